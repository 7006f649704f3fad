"""Data"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

import conbrio
from conbrio.basic.context import Context
from conbrio.basic.table import builtin, options_of
from conbrio.basic.values import path_of
from conbrio.core.errors import InputError
from conbrio.models.options import MOST_HELD_OUT, TableOptions

if TYPE_CHECKING:
    from conbrio.formats.dataset import Dataset
    from conbrio.models.data import Data


def reading_options() -> dict[str, Any]:
    return options_of(TableOptions)


def data_of(content: Dataset, name: str, like: Data | None = None) -> Data:
    """Numbers in memory, for the task of any data that they are `like`."""
    from conbrio.models.data import Data

    return Data(content, TableOptions(task=like.options.task if like else None), name)


@builtin(options=reading_options)
def read_data(context: Context, path: str, **options: Any) -> Data:
    """Read examples from any file or folder that `conbrio train` reads. Give kinds as "COLUMN=KIND", or several."""
    from conbrio.formats.dataset import Dataset
    from conbrio.models.data import Data

    if "kinds" in options:
        pairs = [str(text).rpartition("=") for text in np.atleast_1d(options["kinds"])]
        options["kinds"] = {name: kind for name, _, kind in pairs}
    if options.get("labels"):
        options["labels"] = path_of(str(options["labels"]))
    context.data_files.update(filter(None, [path_of(path), options.get("labels")]))
    data = Data(path_of(path), TableOptions(**options)._checked())
    if isinstance(content := context.on_each(lambda: data.content), Dataset):
        return data_of(context.on_each(data.numbers), path, data)
    content.named([*data.targets, *map(str, np.atleast_1d(data.options.ignore))])
    return data


@builtin
def small_digits() -> Data:
    """1,347 handwritten digits of 8 x 8 pixels, by Alpaydin and Kaynak, which need no file. The test part has 450."""
    from conbrio.datasets import digits

    training, test = digits.small_digits()
    return data_of(replace(training, test=test), "the small digits")


@builtin
def spirals(points: int = 194, scaled: bool = False) -> Data:
    """The outermost points of the two standard spirals. Their coordinates reach 6.5 or, if scaled, 1."""
    return data_of(conbrio.Dataset(*conbrio.spirals(points, scaled)), "the spirals")


@builtin
def letters(scaled: bool = False) -> Data:
    """The 16 points of a 4 x 4 grid, each an A, an I or an O."""
    return data_of(conbrio.Dataset(*conbrio.letters(scaled)), "the letters")


@builtin
def test_part(data: Data) -> Data:
    """The test data that came with the training data, as in some .mat, .npz and Proben1 files."""
    if not (test := getattr(data.content, "test", None)):
        raise InputError(f"There is no test part in {data.name}. Use hold_out, or read another file.")
    return data_of(test, f"the test part of {data.name}", data)


@builtin
def hold_out(context: Context, data: Data, share: float = 0.2) -> Data:
    """Take a random share of the rows out of the data, the same share of each class, and give them as new data."""
    from conbrio.models.holding_out import Plan

    if not 0 < share <= MOST_HELD_OUT:
        raise InputError(f"The share to hold out is above 0 and at most {MOST_HELD_OUT}, not {share:g}.")
    if not data.is_labelled or len(data) < 4:
        raise InputError(f"Holding out needs labels and at least 4 rows, which {data.name} lacks.")
    training = context.on_each(data.for_perceptron)
    (held,) = Plan("hold-out", share).held_rows(training, context.new_seed())
    rows = np.arange(len(training.y)) if data.rows is None else data.rows
    data.rows = np.delete(rows, held)
    return data.with_rows(rows[held])


@builtin
def row_count(data: Data) -> int:
    """How many examples there are."""
    return len(data)


@builtin
def save_data(context: Context, data: Data, path: str) -> None:
    """Write the rows' numbers, without any labels, as .npy, .csv, .tsv or .mat."""
    from conbrio.formats.writing import write_matrix

    numbers = context.on_each(data.numbers)
    rows, header = numbers.values, numbers.columns or ()
    context.write(path, lambda file: write_matrix(file, [rows], (len(rows), rows.shape[1]), name="data", header=header))
