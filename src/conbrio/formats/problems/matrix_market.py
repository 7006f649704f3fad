"""Matrix Market files, as a graph, a QUBO's Q or an Ising model's J."""

import io
import re
from dataclasses import replace

import numpy as np

from conbrio.boltzmann.problem import Problem
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.formats.problems.contents import Contents, Edges
from conbrio.formats.problems.lines import Lines
from conbrio.formats.problems.triples import repeats, symmetric_qubo

BANNER = re.compile(r"^\s*%+\s*MatrixMarket\b(.*)", re.IGNORECASE | re.MULTILINE)


def read_matrix_market(lines: Lines, task: str | None) -> Contents:
    words = match[1].lower().split() if (match := BANNER.search(lines.preamble)) else []
    if len(words) >= 4:
        return _contents(lines, " ".join(words), task)
    # What a short banner leaves out, the lines show. Only a QUBO's value depends on the symmetry.
    layout = "array" if lines and len(lines.words(0)) == 2 else "coordinate"
    field = "pattern" if len(lines) > 1 and len(lines.words(1)) == 2 else "real"
    banner = " ".join(words + ["matrix", layout, field, "general"][len(words) :])
    if task == "qubo":
        raise InputError(
            f"{lines.path} does not say whether an entry off the diagonal counts once or twice. Make its first line "
            f"'%%MatrixMarket {banner}' for once, or end that in 'symmetric' for twice."
        )
    body, notes = _contents(lines, banner, task)
    return Contents(body, (f"The banner is short or missing, so the file was read as '{banner}'.", *notes))


def _contents(lines: Lines, banner: str, task: str | None) -> Contents:
    size, pairs, values, symmetric = _entries(lines, banner)
    pairs, values = pairs[values != 0], values[values != 0]
    notes = repeats(size, pairs) if symmetric else ()
    if task == "qubo" and symmetric:
        return Contents(symmetric_qubo(size, pairs, values), notes)
    if task == "qubo":
        return Contents(Problem.from_terms(size, pairs[:, 0], pairs[:, 1], values))
    if task not in ("ising", "maxcut"):
        return Contents(Edges(size, pairs, values))
    terms = _each_pair_once(lines, size, pairs, values, symmetric)
    if task == "maxcut":
        return Contents(Edges(size, np.column_stack([terms.first, terms.second]), terms.couplings), notes)
    fields = ("Took the diagonal as the fields h.",) if terms.linear.any() else ()
    return Contents(replace(terms, vartype="spin"), (*notes, *fields))


def _entries(lines: Lines, banner: str) -> tuple[int, Array, Array, bool]:
    """SciPy reads only the banner, since its mmread takes a malformed value such as 2,5 for 2."""
    from scipy.io import mminfo

    counts = lines.header("{} {}", "rows columns") if "array" in banner else None
    size, width, *promised = counts or lines.header("{} {} {}", "rows columns entries")
    lines.check_size(size)
    if width != size:
        lines.refuse(0, "a problem's matrix must be square.")
    try:
        *_, layout, field, symmetry = mminfo(
            io.BytesIO(f"%%MatrixMarket {banner}\n0 0{' 0' * len(promised)}\n".encode())
        )
    except ValueError as error:
        raise InputError(f"{lines.path}: {error} Correct that line, or the {setting('format')}.") from error
    if field == "complex" or symmetry not in ("general", "symmetric"):
        raise InputError(
            f"{lines.path}, line 1: the matrix is {field} {symmetry}. Give a real, general or symmetric one."
        )
    symmetric = symmetry == "symmetric"
    if layout == "coordinate":
        pairs, values = lines[1:].entries(1, size, weighted=field != "pattern")
        lines.check_count(promised[0])
        return size, pairs, values, symmetric
    values = lines[1:].table("value")[:, 0]
    lines.check_count(size * (size + 1) // 2 if symmetric else size * size)
    columns, rows = np.triu_indices(size, 0 if symmetric else -size)
    return size, np.column_stack([rows, columns]), values, symmetric


def _each_pair_once(lines: Lines, size: int, pairs: Array, values: Array, symmetric: bool) -> Problem:
    """The diagonal as linear terms, and couplings that a general matrix may give in one triangle or in both."""
    from scipy.sparse import coo_array

    rows, columns = pairs.T
    if symmetric:
        return Problem.from_terms(size, rows, columns, values)
    diagonal = np.bincount(rows[rows == columns], values[rows == columns], size)
    try:
        terms = Problem.from_ising(diagonal, coo_array((values * (rows != columns), (rows, columns)), (size, size)))
    except InputError as error:
        raise InputError(
            f"{lines.path} gives some pair in both triangles, yet is not symmetric. Give each pair once, or "
            f"{setting('task', 'qubo')}."
        ) from error
    return terms
