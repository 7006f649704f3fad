"""Whether a table's top row names its columns, where it has words above words or numbers above numbers."""

import numpy as np
import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.preparation.numerals import MISSING, NUMERAL, read_numerals

MOST_COLUMNS = 200  # enough to tell
LONG_SERIES = 8  # so many numbers are in order by chance once in 20,000 rows
ENOUGH_ROWS = 10  # for a row to be unlike all the others


def is_header(top: list[str], below: pd.DataFrame, where: str, usual: bool | None) -> bool:
    """Names do not recur in their columns. Numbers that are names, such as years or wavelengths, form a series.

    Where the table leaves it open, it is like a `usual` one that had no header.
    """
    top = top[: min(MOST_COLUMNS, below.shape[1])]
    places = [place for place, cell in enumerate(top) if NUMERAL.fullmatch(cell)]
    words = [(cell, below[place]) for place, cell in enumerate(top) if cell not in MISSING and place not in places]
    new = [column for cell, column in words if not (column == cell).any()]
    if below.empty or not places:
        return usual is not False and not places and len(top) > 1 and 2 * len(new) >= len(words) > 0
    odd_words = sum(column.dtype.kind in "iuf" or 4 * column.nunique() <= len(column) for column in new)
    is_doubtful = odd_words >= max(2, len(words)) and len(below) >= ENOUGH_ROWS
    series = read_numerals([top[place] for place in places], ".")
    steps = np.diff(series)
    if np.isfinite(series).all() and ((steps > 0).all() or (steps < 0).all()):
        values = below[places].apply(pd.to_numeric, errors="coerce")
        low, high, others = values.min().to_numpy(float), values.max().to_numpy(float), values.to_numpy(float)
        is_far = len(series) > 1 and np.mean(np.maximum(series - high, low - series) > 3 * np.maximum(high, -low)) > 0.5
        are_years = len(series) > 1 and np.isin(series, range(1800, 2101)).all() and np.abs(steps).max() <= 10
        is_even = len(series) > 2 and np.allclose(steps, steps[0])
        is_alone = (
            not np.isclose(np.diff(others, 2), 0).all(axis=1).any()
            if is_even
            else not np.isin(others, range(1800, 2101)).all(axis=1).any()
        )
        counts = (series == np.arange(len(series))).all()  # as pandas does above columns with no names
        lacks_last = not ((others % 1 == 0) & (others >= series[-1])).any()
        if counts and not top[0] and below[0].notna().all():  # the corner above pandas' index
            return True
        if is_far and (is_even or are_years or odd_words or len(series) >= LONG_SERIES):
            return True
        if is_alone and (are_years or is_even) and (odd_words or (counts and lacks_last) or len(series) >= LONG_SERIES):
            return True
        is_unlike = is_far or (is_alone and is_even) or (counts and len(series) == 2 and (others % 1 > 0).all())
        is_doubtful |= bool((is_alone and are_years) or (is_unlike and len(below) >= ENOUGH_ROWS))
    if is_doubtful and usual is not False:
        raise InputError(
            f"{where} could be a header or a row of data: {listed(top)}. "
            f"Say which, with {setting('header', True)} or {setting('header', False)}."
        )
    return False
