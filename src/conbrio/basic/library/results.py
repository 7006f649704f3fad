"""Results"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from conbrio.basic.context import Context
from conbrio.basic.table import builtin
from conbrio.basic.values import path_of, rounded, spell
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.files import whole_file
from conbrio.core.phrases import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = ".png", ".svg", ".pdf"


@dataclass
class Table:
    columns: tuple[str, ...]
    rows: list[tuple[float | str, ...]] = field(default_factory=list)

    def column(self, name: str) -> list[Any]:
        if name not in self.columns:
            raise InputError(f'The table has no column "{name}". It has {listed(self.columns)}.')
        return [row[self.columns.index(name)] for row in self.rows]

    def __str__(self) -> str:
        return f"{counted(len(self.rows), 'row')} of {listed(self.columns)}"


@builtin
def new_table(column: str, *columns: str) -> Table:
    """An empty table of results, with these headings."""
    if len({column, *columns}) <= len(columns):
        raise InputError("Two columns of the table have the same heading.")
    return Table((column, *columns))


@builtin
def add_row(table: Table, *values: float | str) -> None:
    """Add a number or a string to each column."""
    if len(values) != len(table.columns):
        raise InputError(f"The table has {counted(len(table.columns), 'column')}, and this row has {len(values)}.")
    table.rows.append(values)


@builtin
def cell(table: Table, row: int, column: str) -> float:
    """A number in the table."""
    if not table.rows:
        raise InputError("The table has no rows yet.")
    value = table.column(column)[settings.whole("The row", row, most=len(table.rows)) - 1]
    if isinstance(value, str):
        raise InputError(f'Type mismatch: row {row} has a string under "{column}", and cell gives a number.')
    return float(value)


@builtin
def print_table(context: Context, table: Table, decimals: int | None = None) -> None:
    """Print the table in columns, with so many decimals in those that have fractions."""
    places = None if decimals is None else settings.whole("decimals", decimals, least=0, most=20)
    columns = []
    for name in table.columns:
        values = table.column(name)
        has_fractions = any(isinstance(value, float) and value % 1 for value in values)
        cells = [name, *(_text(value, places if has_fractions else None) for value in values)]
        align = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        width = max(map(len, cells))
        columns.append([align(text, width) for text in cells])
    for row in zip(*columns, strict=True):
        context.say("  ".join(row).rstrip())


@builtin
def write_table(context: Context, table: Table, path: str) -> None:
    """Write the table as .csv or .tsv. Called after each experiment, it keeps what a long series has found so far."""
    from conbrio.formats.writing import SEPARATORS, Predictions, write_predictions

    if not table.rows:
        raise InputError("The table has no rows yet.")
    cells = np.array([[v if isinstance(v, str) else spell(v, 15) for v in row] for row in table.rows], object)
    target = _named(path, tuple(SEPARATORS))
    context.on_lead(lambda: write_predictions(target, Predictions(cells, table.columns)))


@builtin
def plot(
    context: Context,
    table: Table,
    path: str,
    x: str | None = None,
    y: str | None = None,
    by: str | None = None,
    title: str = "",
    log_x: bool = False,
    log_y: bool = False,
) -> None:
    """Draw column y against column x, as .png, .svg or .pdf.

    By default x is the first column, and every other column of numbers is drawn. `by` names a column whose values each
    get a line of their own.
    """
    x = table.columns[0] if x is None else x
    numeric = [name for name in table.columns if all(isinstance(value, float) for value in table.column(name))]
    ups = [name for name in numeric if name not in (x, by)] if y is None else [y]
    across = [value if x in numeric else _text(value) for value in table.column(x)]
    groups = [""] * len(across) if by is None else list(map(_text, table.column(by)))
    if not table.rows or not ups or (table.column(ups[0]) and ups[0] not in numeric):
        raise InputError(f"There is nothing to plot against {x}: that needs some rows, and another column of numbers.")
    for name in [x] * log_x + ups * log_y:
        if name not in numeric or min(table.column(name)) <= 0:
            raise InputError(f'A logarithmic axis needs numbers above 0, and "{name}" has others.')
    lines: dict[str, tuple[list[Any], list[Any]]] = {}
    for name in ups:
        for group, *point in zip(groups, across, table.column(name), strict=True):
            label = name if by is None else f"{name}, " * (len(ups) > 1) + f"{by} {group}"
            for values, value in zip(lines.setdefault(label, ([], [])), point, strict=True):
                values.append(value)

    def draw() -> Figure:
        from conbrio.report.series import plot_series

        return plot_series(lines, x, ups[0] if len(ups) == 1 else "", title=title, log_x=log_x, log_y=log_y)

    save_figure(context, path, draw)


def save_figure(context: Context, path: str, draw: Callable[[], Figure]) -> None:
    def save() -> None:
        from matplotlib import pyplot

        figure = draw()
        pyplot.close(figure)
        # Matplotlib warns of each letter that its font lacks.
        with whole_file(target) as file, warnings.catch_warnings(action="ignore", category=UserWarning):
            figure.savefig(file, format=target.suffix[1:].lower(), dpi=150)

    target = _named(path, FIGURE_SUFFIXES)
    context.on_lead(save)


def _text(value: float | str, decimals: int | None = None) -> str:
    if isinstance(value, str):
        return value
    return spell(value) if decimals is None else f"{rounded(value, decimals):z.{decimals}f}"


def _named(path: str, suffixes: tuple[str, ...]) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell which format to write from the name {path}. End it in {listed(suffixes)}.")
    return path_of(path)
