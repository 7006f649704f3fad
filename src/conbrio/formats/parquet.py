"""Parquet, through whichever engine pandas finds."""

from pathlib import Path

import pandas as pd

from conbrio.core.errors import InputError
from conbrio.formats.opening import explained


def read_parquet(path: Path) -> pd.DataFrame:
    """An index that has a name becomes a column. The rows count from 1."""
    with explained(path):
        try:
            frame = pd.read_parquet(path)
        except ImportError as error:
            raise InputError(f"{path} is a Parquet file. To read it, run pip install pyarrow.") from error
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    if frame.empty:
        raise InputError(f"{path} has no rows or no columns. Save or download it again.")
    return frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
