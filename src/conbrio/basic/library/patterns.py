"""Patterns"""

from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from conbrio.basic.context import Context
from conbrio.basic.library.data import data_of, read_data, reading_options
from conbrio.basic.library.layers import LARGEST, place
from conbrio.basic.table import builtin
from conbrio.basic.values import number_in
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, check_fits
from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.models.data import Data
    from conbrio.models.examples import Expectation
    from conbrio.perceptron.layers import Layer


class Patterns:
    """Inputs as a layer takes them, with targets that are numbers, or else classes."""

    def __init__(
        self, inputs: Array, labels: Array, expected: Expectation | None = None, origin: Data | None = None
    ) -> None:
        self.origin, self.expected, self.classes = origin, expected, expected.classes if expected else None
        self.inputs: Floats = np.ascontiguousarray(inputs, np.float32)
        self.y: Array = (
            np.array(labels, np.float32, order="C") if self.classes is None else _coded(labels, self.classes)
        )
        self.order = list(range(len(inputs)))  # the rows past it are room for more
        self._codes: dict[tuple[int, bool], Floats] = {}

    @property
    def outputs(self) -> int:
        return int(self.y.shape[1]) if self.classes is None else 1 if len(self.classes) == 2 else len(self.classes)

    def add(self, values: tuple[float, ...]) -> None:
        row, width = len(self.order), self.inputs.shape[1]
        if row == len(self.inputs):
            check_fits(16 * row * len(values), "The patterns")
            self.inputs, self.y = (np.pad(array, ((0, row + 1), (0, 0))) for array in (self.inputs, self.y))
        self.inputs[row], self.y[row] = values[:width], values[width:]
        self.order.append(row)

    def row(self, i: int) -> int:
        return self.order[place(i, len(self.order), "pattern")]

    def targets(self, i: int, layer: Layer) -> Any:
        if self.classes is None and layer.size == self.y.shape[1]:
            return self.y[self.row(i)]
        key = layer.size, layer.activation == "tanh"
        if key not in self._codes:
            if self.classes is None or layer.size not in (self.outputs, len(self.classes)):
                raise InputError(
                    f"The layer has {counted(layer.size, 'neuron')}, and the patterns have "
                    f"{counted(self.outputs, 'output')}."
                )
            # The one-hot rows are windows on one line. The last is for a class that the training patterns lack.
            line = np.full(2 * len(self.classes), -1 if key[1] else 0, np.float32)
            line[len(self.classes)] = 1
            self._codes[key] = sliding_window_view(line, len(self.classes), writeable=True)[::-1, -layer.size :]
        return self._codes[key][self.y[self.row(i)]]

    def as_data(self) -> Data:
        """For a model, which prepares loaded examples in its own way. The rows are not shuffled."""
        from conbrio.formats.dataset import Dataset

        if self.origin is not None:
            return self.origin
        if not self.order:
            raise InputError("There are no patterns yet. Use add_pattern.")
        rows = slice(len(self.order))
        y = self.y[rows, 0] if self.outputs == 1 else self.y[rows]
        return data_of(Dataset(self.inputs[rows], y if y.size else None), "the patterns")

    def __str__(self) -> str:
        return f"{len(self.order):,} of {counted(self.inputs.shape[1], 'input')} and {counted(self.outputs, 'output')}"


def _prepared(data: Data) -> tuple[Array, Array | None, Expectation]:
    """The inputs and any targets, as for a perceptron, and what further data must be like."""
    from conbrio.models.training_set import TrainingSet

    if data.is_labelled:
        training = data.for_perceptron()
    elif (numbers := data.numbers()).image or numbers.X is not numbers.values:
        training = data.for_visible_units("binary")
    else:
        training = TrainingSet(numbers.values, numbers.values, None, None, None)
    return training.X, training.y, training.expectation


def _are_fractions(classes: Array) -> bool:
    """Targets such as 0.1 and 0.9 are meant as they stand, though a model would take them for two classes."""
    numbers = [number_in(str(name)) for name in classes]
    return None not in numbers and any(number and number % 1 for number in numbers)


def _coded(labels: Array, classes: Array) -> Array:
    from conbrio.models.labels import spelt

    numbers = {name: number for number, name in enumerate(spelt(classes).tolist())}
    found, places = np.unique(labels, return_inverse=True)
    return np.array([numbers.get(name, len(numbers)) for name in spelt(found).tolist()])[places]


@builtin
def new_patterns(inputs: int, outputs: int) -> Patterns:
    """An empty set of patterns."""
    widths = settings.whole("inputs", inputs), settings.whole("outputs", outputs, least=0)
    return Patterns(np.zeros((0, widths[0])), np.zeros((0, widths[1])))


@builtin
def add_pattern(patterns: Patterns, *values: float | Layer) -> None:
    """Add a pattern: its inputs, and then its targets. A layer stands for all its activities."""
    if patterns.expected:
        raise InputError("These patterns were loaded. Only those from new_patterns can be added to.")
    numbers = tuple(x for value in values for x in ([value] if isinstance(value, float) else value.activities.tolist()))
    if len(numbers) != (wanted := patterns.inputs.shape[1] + patterns.outputs):
        raise InputError(f"A pattern has {wanted:,} values with its targets, and this has {len(numbers):,}.")
    settings.real("The size of a pattern's value", max(map(abs, numbers)), LARGEST)
    patterns.add(numbers)


@builtin(options=reading_options)
def load_patterns(context: Context, source: str | Data, like: Patterns | None = None, **options: Any) -> Patterns:
    """Patterns from data, or from any file that read_data reads.

    8-bit pixels are scaled into 0..1, a table's columns are prepared as for train_mlp, and other numbers stay as they
    are. Each class gets an output, except that two may share one. Give test patterns the training patterns as `like`,
    so that they are scaled and numbered in the same way.
    """
    if options and not isinstance(source, str):
        raise InputError(f"{next(iter(options))} is for reading a file, and the data has been read.")
    data = read_data(context, source, **options) if isinstance(source, str) else source
    if like and not like.expected:
        raise InputError("like takes patterns that were loaded, and not those from new_patterns.")
    if like and like.expected:
        expected = like.expected
        rows = context.on_each(lambda: data.examples(expected, for_testing=True))
        X, y = rows.X, rows.y
    else:
        X, y, expected = context.on_each(lambda: _prepared(data))
    if not like and y is not None and expected.classes is not None and _are_fractions(expected.classes):
        y, expected = y.astype(float), expected._replace(classes=None)
    if y is None:
        y, expected = np.zeros((len(X), 0)), expected._replace(classes=None)
    elif expected.classes is None:
        y = y.reshape(len(X), -1)
    return Patterns(X, y, expected, copy(data))  # which a later hold_out leaves as it is


@builtin
def pattern_count(patterns: Patterns) -> int:
    """How many patterns there are."""
    return len(patterns.order)


@builtin
def input_count(patterns: Patterns) -> int:
    """How many inputs a pattern has."""
    return int(patterns.inputs.shape[1])


@builtin
def output_count(patterns: Patterns) -> int:
    """How many outputs a pattern has."""
    return patterns.outputs


@builtin
def shuffle_patterns(context: Context, patterns: Patterns) -> None:
    """Put the patterns in a random order."""
    context.random.shuffle(patterns.order)


@builtin
def set_pattern(layer: Layer, patterns: Patterns, i: int) -> None:
    """Set a layer's activities to the inputs of pattern i."""
    inputs = patterns.inputs[patterns.row(i)]
    if len(inputs) != layer.size:
        raise InputError(
            f"The layer has {counted(layer.size, 'neuron')}, and the patterns have {len(inputs):,} inputs."
        )
    layer.activities[...] = inputs


@builtin
def compare(layer: Layer, patterns: Patterns, i: int, cross_entropy: bool = False) -> float:
    """Set an output layer's errors from the targets of pattern i, and give their mean squared error.

    The errors are those of half the squared error or, if asked for and always with softmax, of the cross-entropy.
    """
    return layer.compare(patterns.targets(i, layer), cross_entropy)


@builtin
def mean_squared_error(layer: Layer, patterns: Patterns, i: int) -> float:
    """The mean over the neurons of (target - activity) ^ 2, for pattern i. It leaves the errors as they are."""
    return layer.mean_squared_error(patterns.targets(i, layer))


@builtin
def is_right(layer: Layer, patterns: Patterns, i: int) -> bool:
    """Whether the most active neuron is that with pattern i's highest target. A lone one must be on the right side."""
    targets = patterns.targets(i, layer)
    if layer.size > 1:
        return bool(targets[layer.activities.argmax()] == targets.max() > targets.min())
    middle = 0 if layer.activation == "tanh" else 0.5
    return bool((layer.activities[0] > middle) == (targets[0] > middle))
