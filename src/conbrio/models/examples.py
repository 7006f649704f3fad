"""Further data, made ready for a net whose preparation was fitted on other data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.core.pictures import ImageLayout
from conbrio.formats.dataset import Dataset, Settled
from conbrio.formats.table import Table
from conbrio.formats.targets import CLASSIFICATION, REGRESSION, read_targets
from conbrio.models.labels import checked_targets, spelt
from conbrio.models.matching import by_name, matched
from conbrio.preparation.cells import Cells
from conbrio.preparation.recognition import recognise
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer

type Preparation = TablePreparer | UnitScaler | None

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examples:
    X: Any  # as the net takes them
    y: Array | None
    source: str
    identifiers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    image: ImageLayout | None = None


class Expectation(NamedTuple):
    """What a net, trained or about to be, needs of further data."""

    preparation: Preparation
    width: int
    classes: Array | None
    columns: tuple[str, ...] = ()  # the names of the inputs, for a net with no preparation
    notation: tuple[Any, ...] | None = None  # the training table's `Notation`
    predicts: bool = True  # if not, labels mean nothing to it
    settled: Settled | None = None

    @property
    def targets(self) -> list[str]:
        """The training table's columns of targets, in the order of the outputs."""
        target = self.preparation.target if self.preparation else None
        return [target] if isinstance(target, str) else list(target or ())

    def checked(self, y: Array | None, source: str) -> Array | None:
        return checked_targets(y, self.classes, source) if self.predicts else y


def from_numbers(data: Dataset, expected: Expectation, source: str) -> Examples:
    if isinstance(expected.preparation, TablePreparer):
        X = prepared(expected.preparation, pd.DataFrame(data.values, columns=data.columns), source)
    elif expected.preparation:
        X = _scaled(data, expected.preparation, source)
    else:
        X = _of_width(by_name(data, expected.columns, source), expected.width, source)
    return Examples(X, expected.checked(data.y, source), source, {"file": data.files} if data.files else {}, data.image)


def from_table(
    table: Table,
    targets: Sequence[str],
    y: Array | None,
    preparer: TablePreparer,
    expected: Expectation,
    for_testing: bool,
) -> Examples:
    """The inputs and the identifiers; or for testing, the rows with targets, and those. `y` are any given apart."""
    names, given, source = list(table.cells.columns), table.named(targets), str(table.path)
    frame = table.cells if table.has_header else table.cells.drop(columns=given)
    theirs = list(frame.columns)
    frame = frame if table.has_header else frame.set_axis(range(frame.shape[1]), axis="columns")
    found = {name: theirs[place] for name, place in preparer.locate(frame).items()}
    used = {*found.values(), *given}
    if extra := [name for name in theirs if name not in used]:
        log.info("The model does not use these columns of %s: %s.", source, listed(extra))
    if not for_testing:
        doubtful = [*extra, *(found[name] for name in preparer.names_of("ignored") if name in found)]
        carried = {found[name] for name in preparer.names_of("identifier") if name in found}
        carried |= {name for name in doubtful if _is_identifier(table, name)}
        identifiers = {} if table.row_names is None else {"row": table.spelt(None).tolist()}
        identifiers |= {name: table.spelt(place).tolist() for place, name in enumerate(names) if name in carried}
        return Examples(prepared(preparer, frame, source), None, source, identifiers)
    usual, classes = expected.targets, expected.classes
    if y is None and (columns := given or [found[name] for name in usual if found.keys() >= set(usual)]):
        task, known = (REGRESSION, []) if classes is None else (CLASSIFICATION, spelt(classes).tolist())
        kept = [found.get(name, name) for name in preparer.encoding or ()]
        _, _, y, rows, notes = read_targets(table, columns, task, known, kept=kept)
        frame = frame[rows]
        tell(notes)
    elif y is not None:
        frame, y = with_targets(frame, y)
    return Examples(prepared(preparer, frame, source), expected.checked(y, source), source)


def with_targets(frame: pd.DataFrame, y: Array) -> tuple[pd.DataFrame, Array]:
    """The rows for which a file of labels has a value."""
    rows = pd.notna(y).reshape(len(y), -1).all(axis=1)
    return frame[rows], y[rows]


def prepared(preparer: TablePreparer, frame: pd.DataFrame, source: str) -> Array:
    try:
        X, notes = preparer.prepare(frame)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    tell(notes)
    return X


def tell(notes: Sequence[str], level: int = logging.WARNING) -> None:
    """Python shows a warning unasked."""
    for note in notes:
        log.log(level, "%s", note)


def _is_identifier(table: Table, name: str) -> bool:
    column = table.cells[name]
    return column.ndim == 1 and recognise(Cells(column, name, table.decimal))[0] == "identifier"


def _scaled(data: Dataset, scaler: UnitScaler, source: str) -> Array:
    values = _of_width(matched(data, scaler, source), scaler.n_features_in_, source)
    try:
        inputs = scaler.scaled(values, image=bool(data.image))
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    if share := scaler.share_outside(values):
        log.info(
            "%.2g%% of the values in %s lie outside the training range, and are clipped to it.", 100 * share, source
        )
    return inputs


def _of_width(data: Dataset, width: int, source: str) -> Array:
    if (found := data.values.shape[1]) != width:
        hint = f" If one column holds labels, name it with {setting('target')}." * (found == width + 1)
        raise InputError(f"{source} has {found:,} values a row, but the model takes {width:,}.{hint}")
    return data.values
