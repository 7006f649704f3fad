"""Which format a problem file has: by what it declares, then by its name, then by its shape. Never by a guess."""

import re
from typing import get_args

from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.formats.opening import PACKED_SUFFIX
from conbrio.formats.problems.lines import Lines
from conbrio.formats.problems.matrix_market import BANNER
from conbrio.formats.problems.options import ProblemFormat
from conbrio.formats.problems.triples import VARTYPE
from conbrio.formats.problems.tsplib import KEYWORD

FORMATS = get_args(ProblemFormat.__value__)
SUFFIXES = {
    ".mc": "maxcut",
    ".rud": "maxcut",
    ".rudy": "maxcut",
    ".sparse": "biqmac",
    ".qubo": "qubo",
    ".qh": "qubist",
    ".coo": "coo",
    ".mtx": "mtx",
    ".tsp": "tsplib",
    ".atsp": "tsplib",
    ".clq": "dimacs",
    ".col": "dimacs",
}
UNSUPPORTED = {  # by the word after p, or by the suffix
    "cnf": "the clauses of a SAT problem (DIMACS CNF)",
    "wcnf": "the clauses of a MaxSAT problem (WCNF)",
    "sp": "a DIMACS shortest-path problem",
    "max": "a DIMACS maximum-flow problem",
    "min": "a DIMACS minimum-cost flow problem",
    "asn": "a DIMACS assignment problem",
    "lp": "a model in the LP format",
    "mps": "a model in the MPS format",
}
MAXCUT_SETS = re.compile(r"g\d+(\.|$)|(g05|pm1[sd]|p?w0[159])_\d")  # Gset, and Biq Mac's rudy graphs


def format_of_problem(lines: Lines, as_graph: bool) -> str:
    """`as_graph` says that the user has asked for something that only a graph has."""
    first = lines.texts[0] if lines else ""
    words = lines.words(0) if lines else []
    declared = "".join(words[1:2]).lower() if words[:1] == ["p"] else suffix_of(lines)[1:]
    if declared in UNSUPPORTED:
        raise InputError(
            f"{lines.path} holds {UNSUPPORTED[declared]}, which conbrio does not read. Pose it as a QUBO first."
        )
    if BANNER.search(lines.preamble):
        return "mtx"
    if VARTYPE.search(lines.preamble):
        return "coo"
    if words[:1] == ["p"]:
        return "qubo" if words[1:2] == ["qubo"] else "dimacs"
    if named := SUFFIXES.get(suffix_of(lines)):
        return named
    if MAXCUT_SETS.match(lines.path.name.lower()):
        return "maxcut"
    if KEYWORD.match(first):
        return "tsplib"
    if not lines:
        raise InputError(f"{lines.path} has only comments and blank lines.")
    if len(words) > 3 or not all(word.isdecimal() for word in words[:2]):
        lines.refuse(0, f"no format that conbrio reads starts like this. They are {', '.join(FORMATS)}.")
    if as_graph and len(words) > 1:
        return "maxcut"
    if len(words) == 2:
        raise InputError(
            f"{lines.path} could be a graph whose largest cut is wanted, or a QUBO to be minimised, and its name does "
            f"not say which. Give {setting('format', 'maxcut')} or {setting('format', 'biqmac')}."
        )
    return "orlib" if len(words) == 1 else "coo"


def suffix_of(lines: Lines) -> str:
    """The last, not counting those that packing and browsers add."""
    match = re.search(rf"(\.\w+?)(\.txt)?{PACKED_SUFFIX}$", lines.path.name.lower())
    return match[1] if match else ""
