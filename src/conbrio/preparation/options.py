"""The options of a table's preparation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from conbrio.core.options import Options, option

type ColumnKind = Literal["number", "category", "date", "day-first", "month-first", "identifier"]
type Missing = str | float | Sequence[str | float]


@dataclass(eq=False, repr=False, kw_only=True)
class PreparerOptions(Options):
    ignore: str | Sequence[str] = option((), "Columns to leave out.")
    encoding: Mapping[str, ColumnKind] | None = option(None, "The kind of each column that is not to be guessed.")
    target: str | Sequence[str] = option((), "Columns that hold what is to be predicted. They are left out too.")
    missing: Missing = option((), "Further values that stand for a missing one, such as -999.", least=-math.inf)
    max_categories: int = option(100, "The most inputs for one column's categories. The rarer ones share another.")
    verbose: bool = option(True, "Log a warning for each column that is left out, and for cells that cannot be used.")
