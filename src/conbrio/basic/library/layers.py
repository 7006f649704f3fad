"""Layers and weights"""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from conbrio.basic.context import Context
from conbrio.basic.table import builtin
from conbrio.basic.values import path_of
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.models.model import Model
    from conbrio.perceptron.layers import Layer, Weights

LARGEST = 1e30


def place(number: int, count: int, what: str = "neuron") -> int:
    """Programs count from 1."""
    if not 1 <= number <= count:
        raise InputError(f"There is no {what} {number}: they count from 1, and there are {count:,}.")
    return number - 1


@builtin
def new_layer(neurons: int, activation: str = "logistic") -> Layer:
    """A layer whose neurons are "logistic", "tanh", "relu", "linear" or, for outputs, "softmax".

    Each neuron has an activity and an error.
    """
    from conbrio.perceptron.layers import Layer

    return Layer(neurons, activation)


@builtin
def new_weights(context: Context, lower: Layer, upper: Layer) -> Weights:
    """Weights from every neuron of one layer to every neuron of another, and the latter's biases, all randomised."""
    from conbrio.perceptron.layers import Weights

    weights = Weights(lower.size, upper.size, context.team)
    weights.randomize(context.new_seed())
    return weights


@builtin
def randomize_weights(context: Context, weights: Weights, spread: float | None = None) -> None:
    """Draw weights and biases evenly from -spread to spread. By default that is 1 / SQR(the number of inputs)."""
    weights.randomize(context.new_seed(), spread)


@builtin
def propagate(lower: Layer, upper: Layer, weights: Weights) -> None:
    """Set the activities of the upper layer from those of the lower."""
    weights.propagate(lower, upper)


@builtin
def backpropagate(upper: Layer, lower: Layer, weights: Weights) -> None:
    """Set the errors of the lower layer from those of the upper."""
    weights.backpropagate(upper, lower)


@builtin
def update_weights(
    lower: Layer, upper: Layer, weights: Weights, learning_rate: float, momentum: float = 0.0, weight_cost: float = 0.0
) -> None:
    """Move each weight by learning_rate times the upper neuron's error times the lower neuron's activity.

    momentum is the share of its last step that is added, and weight_cost its pull towards 0.
    """
    weights.update(lower, upper, learning_rate, momentum, weight_cost)


@builtin
def neurons(layer: Layer) -> int:
    """How many neurons the layer has."""
    return layer.size


@builtin
def activity(layer: Layer, i: int) -> float:
    """Neuron i's activity."""
    return float(layer.activities[place(i, layer.size)])


@builtin
def set_activity(layer: Layer, i: int, value: float) -> None:
    """Set neuron i's activity."""
    layer.activities[place(i, layer.size)] = _usable(value)


@builtin
def neuron_error(layer: Layer, i: int) -> float:
    """Neuron i's error: how much its sum should rise."""
    return float(layer.errors[place(i, layer.size)])


@builtin
def set_error(layer: Layer, i: int, value: float) -> None:
    """Set neuron i's error."""
    layer.errors[place(i, layer.size)] = _usable(value)


@builtin
def set_errors(layer: Layer, source: Layer, factor: float = 1.0) -> None:
    """Set all the errors to a factor times another layer's activities, or its own, which makes the update Hebb's."""
    if source.size != layer.size:
        raise InputError(f"The layer has {counted(layer.size, 'neuron')}, and the source has {source.size:,}.")
    np.multiply(source.activities, _usable(factor), layer.errors)


@builtin
def copy_activities(source: Layer, target: Layer, first: int = 1) -> None:
    """Copy one layer's activities into another, from its neuron `first` on, as for a recurrent net's context."""
    start = place(first, target.size)
    if start + source.size > target.size:
        raise InputError(f"{source.size:,} activities do not fit from neuron {first} on in a layer of {target.size:,}.")
    target.activities[start : start + source.size] = source.activities


@builtin
def winner(layer: Layer) -> int:
    """The number of the most active neuron."""
    return int(layer.activities.argmax()) + 1


@builtin
def weight(weights: Weights, i: int, j: int) -> float:
    """The weight from neuron i below to neuron j above. With i = 0, it is j's bias."""
    return weights.get(place(j, weights.units), place(i, weights.inputs) if i else None)


@builtin
def set_weight(weights: Weights, i: int, j: int, value: float) -> None:
    """Set the weight from neuron i below to neuron j above or, with i = 0, j's bias."""
    weights.set(place(j, weights.units), place(i, weights.inputs) if i else None, value)


@builtin
def save_weights(context: Context, weights: Weights, path: str) -> None:
    """Write a row for each upper neuron, with its weights and then its bias.

    The name may end in .npy, .csv, .tsv or .mat. Any other gives a safetensors file.
    """
    from conbrio.core.model_file import ModelFile, Step
    from conbrio.formats.writing import MATRIX_SUFFIXES, write_matrix

    table, target = weights.table(), path_of(path)
    if target.suffix.lower() in MATRIX_SUFFIXES:
        context.on_lead(lambda: write_matrix(target, [table], (weights.units, weights.inputs + 1), name="weights"))
    else:
        context.on_lead(lambda: ModelFile([Step("weights", "Weights", {}, {}, {"table": table})], {}).write(target))


@builtin
def load_weights(context: Context, weights: Weights, source: str | Model, layer: int = 1) -> None:
    """Read what save_weights wrote. Or, from a model, take the weights into one of its layers."""
    if isinstance(source, str):
        weights.assign(context.on_lead(lambda: _read_weights(path_of(source))))
    else:
        layers = _weights_of(source)
        weights.assign(np.column_stack(layers[place(layer, len(layers), "layer")]))


def _weights_of(model: Model) -> list[tuple[Array, Array]]:
    """Each layer's, with a row for each unit, and its biases."""
    net = model.net
    if model.generates and not model.layers:
        raise InputError("A Boltzmann machine has no layers to take weights from.")
    if len((model.layers or [net])[0].input_centre_):
        remedy = "Gaussian units always have those." if model.layers else "Train it with standardize = 0."
        raise InputError(f"This model's weights are for standardised inputs, so they cannot be taken. {remedy}")
    layers = [(rbm.components_, rbm.intercept_hidden_) for rbm in model.layers]
    return layers or [(weights.T, biases) for weights, biases in zip(net.coefs_, net.intercepts_, strict=True)]


def _read_weights(path: Path) -> Array:
    from conbrio.core.model_file import ModelFile
    from conbrio.formats.reading import read_data
    from conbrio.formats.writing import MATRIX_SUFFIXES

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.suffix.lower() in MATRIX_SUFFIXES:
        return np.array(read_data(path).values)
    steps = ModelFile.read(path).steps
    if not steps or "table" not in steps[0].arrays:
        raise InputError(f'{path} holds a whole model. Write load_weights(weights, load_model("{path}"), layer).')
    return steps[0].arrays["table"]


def _usable(value: float) -> float:
    return value if -LARGEST < value < LARGEST else settings.real("The value", value, LARGEST, -LARGEST)
