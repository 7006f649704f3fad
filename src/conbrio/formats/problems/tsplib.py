"""TSPLIB files, with distances rounded as Reinelt's specification says, so that published optima hold."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from conbrio.boltzmann.tasks.tour import MOST_CITIES
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.formats.problems.contents import Contents
from conbrio.formats.problems.lines import Lines

KEYWORD = re.compile(r"\s*(?:([A-Z_]+_SECTION|EOF)\s*:?\s*$|([A-Z_]+)\s*:)", re.IGNORECASE)
SECTIONS = "NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION"
PI, EARTH_RADIUS = 3.141592, 6378.388


def _gaps(points: Array, order: float = 2) -> Array:
    return np.asarray(np.linalg.norm(points[:, None] - points, order, axis=2))


def _nearest(lengths: Array) -> Array:
    return np.floor(lengths + 0.5)


def _geographical(points: Array) -> Array:
    """Kilometres between points that are given as degrees.minutes."""
    degrees = np.trunc(points)
    latitude, longitude = (PI * (degrees + 5 * (points - degrees) / 3) / 180).T
    q1 = np.cos(longitude[:, None] - longitude)
    q2, q3 = np.cos(latitude[:, None] - latitude), np.cos(latitude[:, None] + latitude)
    return np.asarray(np.trunc(EARTH_RADIUS * np.arccos(np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)) + 1))


METRICS: dict[str, Callable[[Array], Array]] = {
    **dict.fromkeys(["EUC_2D", "EUC_3D"], lambda points: _nearest(_gaps(points))),
    **dict.fromkeys(["MAN_2D", "MAN_3D"], lambda points: _nearest(_gaps(points, 1))),
    **dict.fromkeys(["MAX_2D", "MAX_3D"], lambda points: _nearest(_gaps(points, np.inf))),
    "CEIL_2D": lambda points: np.ceil(_gaps(points)),
    "ATT": lambda points: np.ceil(np.sqrt(((points[:, None] - points) ** 2).sum(axis=2) / 10)),
    "GEO": _geographical,
}
# In a symmetric matrix, one triangle by columns is the other by rows.
TRIANGLES: dict[str, Callable[[int], tuple[Array, ...]]] = {
    **dict.fromkeys(["UPPER_ROW", "LOWER_COL"], lambda size: np.triu_indices(size, 1)),
    **dict.fromkeys(["LOWER_ROW", "UPPER_COL"], lambda size: np.tril_indices(size, -1)),
    **dict.fromkeys(["UPPER_DIAG_ROW", "LOWER_DIAG_COL"], np.triu_indices),
    **dict.fromkeys(["LOWER_DIAG_ROW", "UPPER_DIAG_COL"], np.tril_indices),
}


def read_tsplib(lines: Lines) -> Contents:
    parts = _Parts(lines)
    if "TYPE" in parts:
        parts.choice("TYPE", ("TSP", "ATSP"))
    (size,) = parts["DIMENSION"].header(r"(?i:DIMENSION)\s*:\s*{}", "DIMENSION: cities")
    if size > MOST_CITIES:
        parts["DIMENSION"].refuse(0, f"a tour takes at most {MOST_CITIES} cities. For more, use a solver such as LKH.")
    metric = parts.choice("EDGE_WEIGHT_TYPE", ("EXPLICIT", *METRICS))
    if metric == "EXPLICIT":
        layout = parts.choice("EDGE_WEIGHT_FORMAT", ("FULL_MATRIX", *TRIANGLES))
        distances = _explicit(parts["EDGE_WEIGHT_SECTION"], size, layout)
    else:
        distances = METRICS[metric](_points(parts["NODE_COORD_SECTION"], size, metric))
    np.fill_diagonal(distances, 0)
    return Contents(distances)


class _Parts(dict[str, Lines]):
    """Each keyword's line, with those of its section."""

    def __init__(self, lines: Lines) -> None:
        self._path = lines.path
        starts = {row: match for row, text in enumerate(lines.texts) if (match := KEYWORD.match(text))}
        if lines and 0 not in starts:
            lines.refuse(0, f"expected 'KEYWORD: value'. Correct the line, or the {setting('format')}.")
        for (start, match), end in zip(starts.items(), [*list(starts)[1:], None], strict=False):
            key, part = (match[1] or match[2]).upper(), lines[start:end]
            if key.endswith("_SECTION") and key not in SECTIONS:
                part.refuse(0, "conbrio finds plain tours, and cannot honour this section. Remove it.")
            if len(part) > 1 and key not in SECTIONS:
                part.refuse(1, "this is neither 'KEYWORD: value' nor in a section. Correct or remove it.")
            if key in self and key != "COMMENT":
                part.refuse(0, f"line {self[key].numbers[0]} has given this already. Keep one.")
            self[key] = part

    def __missing__(self, key: str) -> Lines:
        raise InputError(f"{self._path} has no {key}. Add it or, if the file is cut off, fetch it again.")

    def choice(self, key: str, known: Collection[str]) -> str:
        word, *_ = [*self[key].texts[0].partition(":")[2].upper().split(), ""]
        if word not in known:
            self[key].refuse(0, f"conbrio reads {', '.join(known)}.")
        return word


def _points(section: Lines, size: int, metric: str) -> Array:
    body = section[1:]
    table = body.table("city x y z" if metric.endswith("3D") else "city x y")
    _check_length(section, len(table), size, "cities")
    cities = body.indices(table[:, :1], 1, size)[:, 0]
    _, order = np.unique(cities, return_index=True)
    body.require(np.isin(np.arange(size), order), "an earlier line has this city's number. Give each its own.")
    return table[order, 1:]


def _explicit(section: Lines, size: int, layout: str) -> Array:
    rows = [text.split() for text in section.texts[1:]]  # line breaks mean nothing here
    numbers = np.repeat(section.numbers[1:], [len(row) for row in rows])
    weights = replace(section, texts=[word for row in rows for word in row], numbers=numbers).table("distance")[:, 0]
    count = size * size if layout == "FULL_MATRIX" else size * (size + 1 if "DIAG" in layout else size - 1) // 2
    _check_length(section, len(weights), count, f"distances in the form {layout}")
    if layout == "FULL_MATRIX":
        return weights.reshape(size, size)
    distances, triangle = np.zeros((size, size)), TRIANGLES[layout](size)
    distances[triangle] = distances.T[triangle] = weights
    return distances


def _check_length(section: Lines, found: int, needed: int, what: str) -> None:
    if found != needed:
        section.refuse(
            0,
            f"the DIMENSION calls for {needed:,} {what}, but there are {found:,} up to line {section.numbers[-1]}. "
            "Correct it or, if the file is cut off, fetch it again.",
        )
