"""What a column holds, judged from its name and its cells: numbers, categories, dates, or what names a row."""

import re

import numpy as np

from conbrio.preparation.cells import Cells
from conbrio.preparation.dates import DATE, are_compact_dates
from conbrio.preparation.numerals import NUMERAL

SURE_ID = re.compile(r"(.* )?(id|uuid|guid)|id .*|(row|user|customer|patient|sample|subject|record|case|item|order)id")
LIKELY_ID = re.compile(r"(.* )?(no|nr|num|number|key|code|name|serial|ref)|index|idx|row|record|case|unnamed 0|")
TIME = re.compile(r"(.* )?(year|month|week|day|hour|minute|second|time|age|step)s?( .*)?|[txy]")
FEW = 10  # so many different numbers can as well be names
ENOUGH_ROWS = 20  # fewer can all differ by chance
COUNTER = "it numbers the rows"


def recognise(cells: Cells) -> tuple[str, str]:
    """The kind of column and, for an identifier, the evidence."""
    if cells.is_time:
        return "date", ""
    if cells.column.dtype.name == "category":
        return "category", ""
    is_number = cells.is_numeric or cells.column.dtype.kind == "m" or holds_numbers(cells)
    if is_number and (cells.numbers > np.floor(cells.numbers)).any():
        return "number", ""
    if not is_number and cells.share(DATE) >= 0.8:
        return "date", ""
    if not is_number and cells.unit() and len(cells.names) > FEW:
        return "number", ""
    kind = "number" if is_number else "category"
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cells.name))).lower()
    if is_number and not (SURE_ID.fullmatch(words) or LIKELY_ID.fullmatch(words)):
        if are_compact_dates(cells.numbers):
            return "date", ""
        if cells.sample().counts.max(initial=0) > 1:
            return kind, ""  # some values recur, which saves counting them all

    rows, different = int(cells.filled.sum()), len(cells.counts)
    if different < 2:
        return kind, ""
    if SURE_ID.fullmatch(words):  # a store_id of a few values is a category
        return ("category", "") if different <= min(50, rows / 10) else ("identifier", "its name says so")
    if LIKELY_ID.fullmatch(words) and different >= 0.95 * rows:
        return "identifier", "its name says so, and its values differ"
    if is_number and different == len(cells) and not TIME.fullmatch(words) and _counts_rows(cells):
        return "identifier", COUNTER
    if not is_number and (different > max(rows / 2, ENOUGH_ROWS) or different == rows >= FEW):
        return "identifier", "most rows have a text of their own"
    return kind, ""


def holds_numbers(cells: Cells) -> bool:
    """Whether any words are strays among numbers, unlike the "5more" beside 2, 3 and 4."""
    if cells.has_codes:
        return False
    if not (share := cells.share(NUMERAL)):
        return False
    words = [
        count for name, count in zip(cells.names, cells.counts, strict=True) if name and not NUMERAL.fullmatch(name)
    ]
    if sum(map(bool, cells.names)) - len(words) > FEW:
        return share >= 0.8 or len(words) <= 3
    return share > 0.5 and sum(words) <= 2


def _counts_rows(cells: Cells) -> bool:
    """Whole numbers that all differ count the rows if they are in step, or lie too close for chance."""
    if len(cells) < ENOUGH_ROWS:
        return len(cells) >= 5 and cells.numbers[0] in (0, 1) and bool((np.diff(cells.numbers) == 1).all())
    return bool(np.ptp(cells.numbers) < 2 * len(cells))
