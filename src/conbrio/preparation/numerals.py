"""Numbers as people write them in a table: 1,5 and 1,234.50 and $12 and 45%, and missing values."""

import math
import re
import unicodedata
from collections.abc import Collection

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"})
CODE = re.compile(r"0\d+", re.ASCII)  # 007 is a name more often than a number
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)  # 1,234 is a fraction in some countries only

_CURRENCY = r"(?: ?[$€£¥₹] ?)?"
_GROUPED = r"[1-9]\d{0,2}(?:,\d\d)*(?P<group>[., '\u2019\xa0\u202f])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?"
_FORTRAN = r"\d*\.\d+[dD][+-]\d+"
NUMERAL = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[+\u2212-])?{_CURRENCY}(?P<late_sign>-)?"
    rf"(?P<digits>(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:[eE][+-]?\d+)?|{_FORTRAN}|[iI]nf|{_GROUPED})"
    r"(?P<end_sign>(?<=[.,]\d\d)-)?"  # as in accounts; 2- is a grade
    rf"{_CURRENCY}(?P<percent> ?%)?(?(bracket)\))",
    re.ASCII,
)
MEASURE = re.compile(r"[+-]?[0-9][0-9.,]*( [^\W\d_][\w/]{0,9}| ?°[CF]?|[kcmµ]?[gml])")  # 39.1 mm, but not 12A
_PLAIN = {".": str.maketrans("dD", "ee", ", '\u2019\xa0\u202f"), ",": str.maketrans(",", ".", ". '\u2019\xa0\u202f")}


def decimal_mark(cells: Collection[str]) -> str | None:
    """The mark that most cells show to be the decimal one, if any do. One slip does not speak for many cells."""
    matches = [match for cell in cells if ("." in cell or "," in cell) and (match := NUMERAL.fullmatch(cell))]
    marks = list(map(_own_mark, matches))
    points, commas = marks.count("."), marks.count(",")
    mark = "," if commas > points else "." if points else None
    is_slip = points + commas == 1 and sum(str(mark) not in match[0] for match in matches) > 10
    return None if is_slip else mark


def doubtful(cells: Collection[str], strictly: bool = False) -> str | None:
    """A cell that can be read in two ways where the decimal mark is unknown: 1,234, or 1.234 beside 950.

    Unless `strictly`, a point is a decimal one where no whole number suggests otherwise.
    """
    marked = (NUMERAL.fullmatch(cell) for cell in cells if "." in cell or "," in cell)
    unsure = [match[0] for match in marked if match and THOUSANDS.fullmatch(match["digits"])]
    whole = [cell for cell in cells if cell.lstrip("+-0").isdigit()] if unsure else []
    has_hundreds = any(len(cell.lstrip("+-")) == 3 for cell in whole)
    # A program that writes 85 for 85.000 would not write 1.250 for 1.25.
    return next((c for c in unsure if strictly or has_hundreds or "," in c or (whole and c[-1] == "0")), None)


def check_marks(cells: Collection[str], strictly: bool = False) -> None:
    if cell := doubtful(cells, strictly):
        raise InputError(
            f"the mark in {cell!r} could be a decimal or a thousands separator. "
            f"Say which is the decimal mark, with {setting('decimal', 'point')} or {setting('decimal', 'comma')}."
        )


def read_numerals(cells: Collection[str], decimal: str | None = None) -> Array:
    """Each cell's value, or NaN. Where a cell can be read in two ways the others decide, or else `decimal` does."""
    unsure = [cell for cell in cells if "," in cell or cell[-4:-3] == "." or cell[-1:] in "%)$€£¥₹"]
    if any(map(THOUSANDS.search, unsure)) and not (decimal := decimal_mark(cells) or decimal):
        check_marks(cells)
    return np.array([_value(cell, decimal or ".") for cell in cells], np.float64)


def _own_mark(match: re.Match[str]) -> str | None:
    digits, group = match["digits"], match["group"]
    if group in (".", ","):
        return "," if group == "." else "."
    return None if THOUSANDS.fullmatch(digits) else "," if "," in digits else "." if "." in digits else None


def _value(cell: str, decimal: str) -> float:
    if decimal == "." and cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell)
    match = NUMERAL.fullmatch(unicodedata.normalize("NFKC", cell))  # East Asian keyboards type wide digits
    if match is None:
        return math.nan
    try:
        value = float(match["digits"].translate(_PLAIN[_own_mark(match) or decimal]))
    except ValueError:  # 1,23.456.789
        return math.nan
    is_negative = match["bracket"] or match["late_sign"] or match["end_sign"] or match["sign"] not in (None, "+")
    return (-value if is_negative else value) / (100 if match["percent"] else 1)
