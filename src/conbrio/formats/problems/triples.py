"""The formats whose lines are `i j value`. They look alike, and differ in numbering, sense and what a line counts."""

import re
from dataclasses import replace

import numpy as np

from conbrio.boltzmann.problem import Problem, Sense
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import counted
from conbrio.formats.line_index import LineIndex
from conbrio.formats.problems.contents import Contents, Edges
from conbrio.formats.problems.lines import Lines

VARTYPE = re.compile(r"#.*?vartype\s*[:=]\s*(\S*)", re.IGNORECASE)
CONSTANT = re.compile(r"^\s*c\s+(scale|offset)\s*[:=]\s*([-+]?[.\d]\S*)\s*$", re.IGNORECASE | re.MULTILINE)


def read_maxcut(lines: Lines) -> Contents:
    if _is_bare_edge_list(lines):
        lines.refuse(
            0,
            "this looks like a list of edges with no header. Put a line 'n m' above it, with the number of vertices "
            f"and m = {len(lines)}, and write each edge as 'i j weight', with vertices numbered from 1.",
        )
    size, pairs, weights = _block(lines, "vertices edges")
    return Contents(Edges(size, pairs, weights), repeats(size, pairs))


def read_biqmac(lines: Lines, sense: Sense = "min") -> Contents:
    size, pairs, values = _block(lines, "variables entries")
    return Contents(symmetric_qubo(size, pairs, values, sense), repeats(size, pairs))


def read_orlib(lines: Lines, index: int | None) -> Contents:
    """A count of problems, and each as in Biq Mac but to be maximised."""
    (count,) = lines.header("{}", "problems")
    unusual = np.flatnonzero(~LineIndex.of("\n".join(lines.texts)).of_width(3, " ")).tolist()
    starts = [1] * (len(lines) > 1) + [row for row in unusual if row > 1 and len(lines.words(row)) == 2]
    blocks = [lines[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    if len(blocks) != count or not count:
        _find_miscount(lines)
        lines.refuse(0, f"this promises {counted(count, 'problem')}, but there are {len(blocks):,}. Correct the count.")
    if index is None and count > 1:
        raise InputError(f"{lines.path} holds {count:,} problems. Choose one with {setting('index')}, from 1.")
    chosen = settings.whole(f"{setting('index')} for {lines.path}", index or 1, most=count)
    return read_biqmac(blocks[chosen - 1], "max")


def read_qubo(lines: Lines) -> Contents:
    size, diagonal, couplers = lines.header(r"p qubo \S+ {} {} {}", "p qubo 0 maxNodes nDiagonal nCouplers")
    lines.check_size(size)
    pairs, values = lines[1:].entries(0, size)
    lines.check_count(diagonal + couplers)
    if (found := int((pairs[:, 0] == pairs[:, 1]).sum())) != diagonal:
        lines.refuse(0, f"this promises {diagonal:,} diagonal entries, but there are {found:,}. Correct the counts.")
    scale, offset = _constants(lines)
    problem = Problem.from_terms(size, pairs[:, 0], pairs[:, 1], scale * values, offset=scale * offset)
    stated = f"As its comments say, the value is {scale:g} * (x'Qx + {offset:g})."
    return Contents(problem, (stated,) * ((scale, offset) != (1, 0)) + repeats(size, pairs))


def read_qubist(lines: Lines) -> Contents:
    """D-Wave's Qubist Hamiltonian: the sites of a chip, of which those that occur are the spins."""
    sites, count = lines.header("{} {}", "sites entries")
    pairs, values = lines[1:].entries(0, sites)
    lines.check_count(count)
    problem, notes = _of_those_that_occur(pairs, values)
    return Contents(replace(problem, vartype="spin"), notes)


def read_coo(lines: Lines, task: str | None) -> Contents:
    """As in dimod, the variables are those that occur, and `i i bias` is a linear term for spins too."""
    declared = match[1].upper() if (match := VARTYPE.search(lines.preamble)) else None
    asked = {"qubo": "BINARY", "ising": "SPIN", None: declared}[task]
    if declared not in ("BINARY", "SPIN", None):
        raise InputError(f"{lines.path} declares the vartype {declared!r}. Make it BINARY or SPIN.")
    if declared not in (asked, None):
        raise InputError(
            f"{lines.path} declares the vartype {declared}, which is not {task}. Leave out {setting('task')}."
        )
    table = lines.table("i j bias")
    problem, notes = _of_those_that_occur(lines.indices(table[:, :2], 0, 2**53), table[:, 2])
    guess = f"There is no '# vartype=' line, so the variables are 0 or 1. For spins, give {setting('task', 'ising')}."
    return Contents(replace(problem, vartype="spin" if asked == "SPIN" else "binary"), (guess,) * (not asked) + notes)


def symmetric_qubo(size: int, pairs: Array, values: Array, sense: Sense = "min") -> Problem:
    """x'Qx, from one triangle of a symmetric Q."""
    rows, columns = pairs.T
    return Problem.from_terms(size, rows, columns, np.where(rows == columns, values, 2 * values), sense=sense)


def pair_keys(size: int, pairs: Array) -> Array:
    """A number for each pair, the same in both directions."""
    keys: Array = np.maximum(*pairs.T) * size + np.minimum(*pairs.T)
    return keys


def repeats(size: int, pairs: Array) -> tuple[str, ...]:
    count = int((np.diff(np.sort(pair_keys(size, pairs))) == 0).sum())
    return (f"Added {counted(count, 'line')} to an earlier one for the same pair.",) if count else ()


def _of_those_that_occur(pairs: Array, values: Array) -> tuple[Problem, tuple[str, ...]]:
    """The variables keep their numbers as labels if some are unused."""
    labels, places = np.unique(pairs, return_inverse=True)
    size, pairs = len(labels), places.reshape(-1, 2)
    named = labels.tolist() if size and labels[-1] >= size else None
    return Problem.from_terms(size, pairs[:, 0], pairs[:, 1], values, labels=named), repeats(size, pairs)


def _constants(lines: Lines) -> tuple[float, float]:
    """The scale and the offset that bqpjson writes as comments of a qubo file."""
    given = {name.lower(): value for name, value in CONSTANT.findall(lines.preamble)}
    try:
        scale, offset = float(given.get("scale", 1)), float(given.get("offset", 0))
    except ValueError as error:
        raise InputError(f"{lines.path} has a scale or an offset that is no number ({error}). Correct it.") from error
    if scale <= 0:
        raise InputError(f"{lines.path} has the scale {scale:g}. Make it positive, or remove that comment.")
    return scale, offset


def _is_bare_edge_list(lines: Lines) -> bool:
    """Whether the first line is like the next, and does not count the rest."""
    if len(lines) < 2:
        return False
    first, second = lines.words(0), lines.words(1)
    return len(first) == len(second) and (len(first) == 3 or (len(first) == 2 and first[1] != str(len(lines) - 1)))


def _block(lines: Lines, layout: str) -> tuple[int, Array, Array]:
    size, count = lines.header("{} {}", layout)
    lines.check_size(size)
    pairs, values = lines[1:].entries(1, size)
    lines.check_count(count)
    return size, pairs, values


def _find_miscount(lines: Lines) -> None:
    """Read an OR-Library file by its own counts, to meet the line that has lost or gained a number."""
    start = 1
    while start < len(lines):
        _, count = lines[start : start + 1].header("{} {}", "variables entries")
        _block(lines[start : start + count + 1], "variables entries")
        start += count + 1
