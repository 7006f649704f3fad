"""`read_table`: a table as a DataFrame, for the user's own code."""

import logging
from pathlib import Path

import pandas as pd

from conbrio.core.files import PathLike
from conbrio.formats.reading import open_any_table
from conbrio.formats.targets import read_targets
from conbrio.formats.text import Dialect
from conbrio.preparation.options import Missing

log = logging.getLogger(__name__)


def read_table(
    path: PathLike,
    *,
    target: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    missing: Missing = (),
) -> pd.DataFrame:
    """Read a table as people save them: numbers as numbers, missing values as NaN, and all else as text.

    `attrs["notes"]` of the result says what was left out.

    Parameters
    ----------
    path : a CSV, TSV, .xlsx, ARFF or Parquet file.
    target : a column of labels. It keeps its spelling, and rows that have none are left out.
    sheet : a workbook's, by name or by number from 1.
    encoding, decimal : such as "cp1251", and "point" or "comma", for a file that leaves them in doubt.
    header : whether the table's top row names its columns.
    separator : one sign, or "tab" or "space".
    missing : further values that stand for a missing one, such as -999.

    Examples
    --------
    >>> _ = Path("pets.csv").write_text("mass;kind\\n3,5;cat\\n24;dog\\n")
    >>> cb.read_table("pets.csv").mass.tolist()
    [3.5, 24.0]
    """
    dialect = Dialect(sheet, encoding, decimal, header, separator, missing)
    table = open_any_table(Path(path).expanduser(), [target] if target else [], dialect)
    frame, notes = table.cells, list(table.notes)
    if target is not None:
        targets = read_targets(table, [target])
        frame = frame[targets.rows].assign(**{targets.names[0]: targets.y})
        notes += targets.notes
    for note in notes:
        log.warning("%s: %s", table.path.name, note)
    frame.index = pd.RangeIndex(len(frame))
    frame.attrs["notes"] = tuple(notes)
    return frame
