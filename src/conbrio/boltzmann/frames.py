"""pandas' DataFrames and Series, whose names say which variable a value belongs to. pandas itself is not imported."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

from conbrio.core.errors import InputError

type Labels = tuple[Hashable, ...]


def is_pandas(given: Any, axes: int) -> bool:
    return hasattr(given, "reindex") and given.ndim == axes


def has_names(axis: Any) -> bool:
    """Whether an index says more than 0, 1, 2..."""
    return axis.name is not None or axis.tolist() != list(range(len(axis)))


def ordered_labels(found: Iterable[Hashable]) -> Labels:
    """In order of appearance, but whole numbers in their own order."""
    labels: list[Any] = list(dict.fromkeys(found))
    return tuple(sorted(labels) if all(isinstance(label, Integral) for label in labels) else labels)


def as_dict(series: Any) -> dict[Hashable, Any]:
    return dict(zip(_names(series.index), series.tolist(), strict=True))


def square(matrix: Any, absent: float) -> tuple[Any, Labels | None]:
    """A DataFrame as a matrix with a row and a column for each name, and the names. All else is returned as it came."""
    if not is_pandas(matrix, 2):
        return matrix, None
    rows, columns = _names(matrix.index), _names(matrix.columns)
    named = [names for names, axis in ((rows, matrix.index), (columns, matrix.columns)) if has_names(axis)]
    if not named or (len(named) == 1 and len(rows) == len(columns)):
        return matrix.to_numpy(), tuple(named[0]) if named else None
    as_text = {str(name): name for name in rows}  # read_csv gives the numbers of a header as text
    columns = [as_text.get(str(name), name) for name in columns]
    is_pivoted = matrix.index.name is not None and matrix.columns.name is not None
    if not is_pivoted and not set(rows) & set(columns):
        raise InputError(
            "The DataFrame's rows and columns have no name in common. Name them alike, or give its values."
        )
    labels = tuple(rows) if set(rows) == set(columns) else ordered_labels(rows + columns)
    place = {label: number for number, label in enumerate(labels)}
    numbered = matrix.set_axis([place[name] for name in rows]).set_axis([place[name] for name in columns], axis=1)
    return numbered.reindex(index=range(len(labels)), columns=range(len(labels)), fill_value=absent).to_numpy(), labels


def _names(axis: Any) -> list[Hashable]:
    if axis.has_duplicates:
        raise InputError(f"The name {axis[axis.duplicated()].tolist()[0]!r} is used twice. Give each variable its own.")
    return list(axis.tolist())
