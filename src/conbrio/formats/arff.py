"""Weka's ARFF: a table whose header declares each column's kind."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.externals import (
    _arff,  # liac-arff, which only scikit-learn keeps up. SciPy's lacks strings and sparse rows
)

from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.formats.opening import explained

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
ATTRIBUTE = re.compile(
    rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(?:(\{{.*\}})|(numeric|real|integer|string|date)\b\s*({QUOTED}|[^\s%]*))",
    re.IGNORECASE,
)
JAVA_DATES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "EEEE": "%A",
    "EEE": "%a",
    "DDD": "%j",
    "Z": "%z",
    "X": "%z",
    "XX": "%z",
    "XXX": "%z",
    "z": "%Z",
    "zzz": "%Z",
}


def read_arff(path: Path, text: str) -> pd.DataFrame:
    """Numbers, categories, text and dates as declared, with the rows going by their line in the file."""
    lines = [line.strip() for line in text.split("\n")]
    start = next((number for number, line in enumerate(lines, 1) if line[:5].lower() == "@data"), len(lines))
    index = pd.Index([n for n, line in enumerate(lines[start:], start + 1) if line and line[0] != "%"], name="line")
    if index.empty:
        raise InputError(f"{path} has no rows below a line @data. Save or download it again.")
    names, date_patterns = _simplify_header(path, lines, start)
    check_fits(48 * len(index) * len(names), f"Reading the {len(index):,} x {len(names):,} table in {path}")
    with explained(path):
        try:
            decoded = _arff.loads(lines)
        except _arff.ArffException as error:
            faults = {
                _arff.BadNominalValue: "a value is none of those that its @attribute line declares",
                _arff.BadNumericalValue: "a numeric attribute has a value that is no number. A missing one is ?",
                _arff.BadDataFormat: f"expected {len(names):,} values, parted by commas, and no weight",
            }
            fault = faults.get(type(error), "this is not ARFF. A value with a space or a comma needs quotation marks")
            raise _refusal(path, error.line, lines[error.line - 1], fault) from error
    columns = {}
    for name, (_, kind), values in zip(names, decoded["attributes"], np.array(decoded["data"], object).T, strict=True):
        column = pd.Series(values, index, _dtype(kind), name)
        columns[name] = _dates(path, column, date_patterns[name]) if name in date_patterns else column
    return pd.DataFrame(columns)


def _simplify_header(path: Path, lines: list[str], end: int) -> tuple[list[str], dict[str, str]]:
    """Take the names and the dates' patterns out of `lines`.

    The library knows no dates, cuts the fraction off an `integer`, which in Weka is any number, and trips on tabs.
    """
    names, date_patterns = dict[str, None](), {}
    for row, line in enumerate(lines[:end]):
        if line.lower().startswith("@relation"):
            lines[row] = "@relation r"
        if not line.lower().startswith("@attribute"):
            continue
        if not (match := ATTRIBUTE.match(line)):
            raise _refusal(path, row + 1, line, "expected a name, then numeric, string, date or a {list of values}")
        name, kind = _unquoted(match[1]), (match[3] or "").lower()
        if name in names:
            raise _refusal(path, row + 1, line, "an earlier attribute has this name")
        names[name] = None
        if kind == "date":
            date_patterns[name] = _unquoted(match[4])
        lines[row] = f"@attribute a{row} {match[2] or ('string' if kind in ('string', 'date') else 'numeric')}"
    return list(names), date_patterns


def _dtype(kind: str | list[str | None]) -> Any:
    if isinstance(kind, list):
        return pd.CategoricalDtype(list(dict.fromkeys(filter(None, kind))))
    return "str" if kind == "STRING" else float


def _dates(path: Path, column: pd.Series, pattern: str) -> pd.Series:
    """`pattern` is in the letters of Java's SimpleDateFormat, or empty for ISO 8601."""
    try:
        layout = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda m: JAVA_DATES[m[0]] if m[2] else m[1], pattern)
    except KeyError as error:
        raise InputError(f"{path}: the dates of {column.name} have {error} in their format. Use yyyy-MM-dd.") from error
    dates = pd.to_datetime(column, format=layout or "ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    if (unread := dates.isna() & column.notna()).any():
        line = unread.idxmax()
        raise _refusal(path, line, column[line], f"{column.name} is declared as a date, {pattern or 'in ISO 8601'}")
    return dates


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if re.fullmatch(QUOTED, word) else word


def _refusal(path: Path, line: int, text: str, fault: str) -> InputError:
    return InputError(f"{path}, line {line} ({text[:60]!r}): {fault}. Correct the line.")
