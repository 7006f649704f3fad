"""Data"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import conbrio
from conbrio.basic.context import Context
from conbrio.basic.table import builtin
from conbrio.basic.values import path_of
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.options import Option
from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.formats.dataset import Dataset
    from conbrio.formats.reading import Source
    from conbrio.workflows.examples import Expectation
    from conbrio.workflows.training_sets import TrainingSet

READING = dict.fromkeys(
    ("labels", "target", "task", "ignore", "variable", "sheet", "encoding", "decimal"), Option(None, "")
)


@dataclass
class RawTable:
    """What a table's columns mean depends on the model, so that is decided when one asks, and then kept."""

    source: Source
    length: int
    numbers: Callable[[], Dataset]
    training_set: Callable[[], TrainingSet]
    unchanged: Callable[[], Source]  # for reading the file again


@dataclass
class Data:
    """Examples as they were read. Each model prepares them for itself."""

    content: Dataset | RawTable
    name: str
    task: str | None = None
    rows: Array | None = None  # those that it has, once some are held out
    _whole: TrainingSet | None = None

    def numbers(self) -> Dataset:
        whole = self.content.numbers() if isinstance(self.content, RawTable) else self.content
        if self.rows is None:
            return whole
        return replace(whole, values=whole.values[self.rows], y=None if whole.y is None else whole.y[self.rows])

    def training_set(self) -> TrainingSet:
        """For training a perceptron, with a preparation that has seen these rows alone."""
        from conbrio.preparation.table_preparer import TablePreparer

        whole = self.content.training_set() if isinstance(self.content, RawTable) else self._of_numbers(self.content)
        if self.rows is None:
            return whole
        if not isinstance(whole.preparation, TablePreparer):
            return replace(whole, raw=whole.raw[self.rows], X=whole.X[self.rows], y=whole.y[self.rows])
        raw, preparer = whole.raw.iloc[self.rows], whole.preparation.alike()
        return replace(whole, raw=raw, X=preparer.fit_transform(raw), y=whole.y[self.rows], preparation=preparer)

    def prepared(self) -> tuple[Array, Array | None, Expectation]:
        """The inputs and any targets of `training_set`, and what further data must be like."""
        from conbrio.workflows import inputs
        from conbrio.workflows.examples import Expectation

        if self.is_labelled:
            training = self.training_set()
            return training.X, training.y, training.expectation
        data = self.numbers()
        scaler = inputs.fit_scaler(data) if data.image or data.X is not data.values else None
        X = scaler.transform(data.values) if scaler else data.values
        return X, None, Expectation(scaler, X.shape[1], None)

    def examples(self, expected: Expectation, *, for_testing: bool = True) -> tuple[Array, Array | None]:
        """The inputs, for a net that was trained on other data. For testing, only rows with a target, and those too."""
        from conbrio.preparation.table_preparer import TablePreparer
        from conbrio.workflows import examples

        if isinstance(self.content, RawTable) and self.rows is None:
            found = examples.read_examples(self.content.unchanged(), expected, for_testing=for_testing)
        elif isinstance(self.content, RawTable) and isinstance(expected.preparation, TablePreparer):
            whole = self.content.training_set()
            y = examples.checked_targets(whole.y[self.rows], expected.classes, self.name)
            return expected.preparation.transform(whole.raw.iloc[self.rows]), y
        else:
            found = examples.from_numbers(self.numbers(), expected, self.name)
        return found.X, found.y

    @property
    def is_labelled(self) -> bool:
        if isinstance(self.content, RawTable):
            return bool(self.content.source.labels or self.content.source.targets)
        return self.content.y is not None

    def _of_numbers(self, data: Dataset) -> TrainingSet:
        from conbrio.workflows.training_sets import of_dataset

        if data.y is None:
            raise InputError(f"A perceptron needs something to predict. Read {self.name} with labels.")
        if self._whole is None:
            self._whole = of_dataset(data, self.task, self.name)
        return self._whole

    def __len__(self) -> int:
        if self.rows is not None:
            return len(self.rows)
        return self.content.length if isinstance(self.content, RawTable) else len(self.content.values)

    def __str__(self) -> str:
        return f"{counted(len(self), 'row')} of {self.name}"


@builtin(options=lambda: READING)
def read_data(context: Context, path: str, **options: Any) -> Data:
    """Read examples from any file or folder that `conbrio train` reads. The options are those of that command."""
    from conbrio.formats.dataset import Dataset
    from conbrio.formats.reading import Source, open_data
    from conbrio.formats.targets import TASKS
    from conbrio.formats.text import Dialect
    from conbrio.workflows import inputs, training_sets

    given = dict.fromkeys(READING) | options
    (labels, variable, encoding, decimal), targets, ignore = (
        [None if given[name] is None else str(given[name]) for name in ("labels", "variable", "encoding", "decimal")],
        *(_texts(given[name]) for name in ("target", "ignore")),
    )
    task = None if given["task"] is None else settings.choice("task", given["task"], TASKS)
    dialect = Dialect(given["sheet"], encoding, decimal)
    source = Source(path_of(path), path_of(labels) if labels else None, targets, variable, dialect)
    content = context.on_each(lambda: open_data(source))
    if isinstance(content, Dataset):
        if ignore:
            raise InputError(f"ignore names the columns of a table, and {path} is none.")
        return Data(context.on_each(lambda: inputs.told(content, source, None, for_testing=False)), path, task)

    def numbers() -> Dataset:
        if ignore or len(targets) > 1:
            raise InputError("Only a perceptron's data can have columns to ignore, or several targets.")
        return inputs.told(content, source, None, for_testing=False)

    def unchanged() -> Source:
        if _stamp(source.path) != stamp:
            raise InputError(f"{path} has changed since read_data read it. Read it again, or use another name.")
        return source

    stamp = _stamp(source.path)
    content.named([*targets, *ignore])
    training = cache(lambda: training_sets.read_training_set(unchanged(), task, ignore, {}))
    return Data(RawTable(source, len(content.cells), cache(numbers), training, unchanged), path)


@builtin
def small_digits() -> Data:
    """1,347 handwritten digits of 8 x 8 pixels, by Alpaydin and Kaynak, which need no file. The test part has 450."""
    from conbrio.datasets import digits

    training, test = digits.small_digits()
    return Data(replace(training, test=test), "the small digits")


@builtin
def spirals(points: int = 194, scaled: bool = False) -> Data:
    """The outermost points of the two standard spirals. Their coordinates reach 6.5 or, if scaled, 1."""
    return Data(conbrio.Dataset(*conbrio.spirals(points, scaled)), "the spirals")


@builtin
def letters(scaled: bool = False) -> Data:
    """The 16 points of a 4 x 4 grid, each an A, an I or an O."""
    return Data(conbrio.Dataset(*conbrio.letters(scaled)), "the letters")


@builtin
def test_part(data: Data) -> Data:
    """The test data that came with the training data, as in some .mat, .npz and Proben1 files."""
    if isinstance(data.content, RawTable) or not data.content.test:
        raise InputError(f"There is no test part in {data.name}. Use hold_out, or read another file.")
    return Data(data.content.test, f"the test part of {data.name}", data.task)


@builtin
def hold_out(context: Context, data: Data, share: float = 0.2) -> Data:
    """Take a random share of the rows out of the data, the same share of each class, and give them as new data."""
    from conbrio.workflows.trials import MOST_HELD_OUT, Plan

    if not 0 < share <= MOST_HELD_OUT:
        raise InputError(f"The share to hold out is above 0 and at most {MOST_HELD_OUT}, not {share:g}.")
    if not data.is_labelled or len(data) < 4:
        raise InputError(f"Holding out needs labels and at least 4 rows, which {data.name} lacks.")
    training = context.on_each(data.training_set)
    (held,) = Plan("hold-out", share).held_rows(training, context.new_seed())
    rows = np.arange(len(training.y)) if data.rows is None else data.rows
    data.rows = np.delete(rows, held)
    return replace(data, rows=rows[held])


@builtin
def row_count(data: Data) -> int:
    """How many examples there are."""
    return len(data)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _texts(given: Any) -> tuple[str, ...]:
    return () if given is None else tuple(map(str, given if isinstance(given, tuple) else [given]))
