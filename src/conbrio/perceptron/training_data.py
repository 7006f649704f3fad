"""What a perceptron learns from, and how it is measured."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, fingerprint
from conbrio.dense.operations import Criterion, Examples
from conbrio.perceptron import inference
from conbrio.perceptron.differences import Loss, usual_loss
from conbrio.perceptron.network import Network
from conbrio.preparation.standardising import Scaling


class TrainingData(NamedTuple):
    training: Examples
    validation: Examples | None
    criterion: Criterion
    own_loss: Callable[[Examples], Loss] | None  # the user's, for given examples

    def digest(self) -> str:
        return "; ".join(map(fingerprint, (*self.training, *(self.validation or ()))))

    def loss_of_guessing(self) -> float:
        """The usual loss of always giving the mean target, from a sample of the rows."""
        some = Examples(*(array[:: -(-len(array) // 10_000)] for array in self.training))
        guess = np.average(some.targets, axis=0, weights=some.weights)
        return usual_loss(self.criterion, some)(np.broadcast_to(guess, some.targets.shape))


def bound_loss(loss: Callable[..., float], scaling: Scaling, examples: Examples) -> Loss:
    """The user's function sees the user's units, and a single output as a vector."""
    columns = 0 if examples.targets.shape[1] == 1 else slice(None)
    targets = scaling.undo(examples.targets)[:, columns]
    options = {"sample_weight": examples.weights} if np.ptp(examples.weights) else {}

    def bound(outputs: Array) -> float:
        value = loss(targets, scaling.undo(outputs)[:, columns], **options)
        if np.ndim(value):
            raise InputError("The loss must return one number for all the rows, such as their mean, not an array.")
        return float(value)

    return bound


class Evaluator:
    """Measures nets on a set of examples."""

    def __init__(self, data: TrainingData, examples: Examples, network: Network, threads: int) -> None:
        self._meter = inference.LossMeter(network, examples, threads)
        self._inputs, self._threads = examples.inputs, threads
        self._loss = data.own_loss(examples) if data.own_loss else None

    def __call__(self, network: Network) -> tuple[float, float]:
        """The loss, and the number of outputs that give a wrong class."""
        loss, misses = self._meter.measure(network)
        if self._loss:
            loss = self._loss(
                inference.outputs(network, self._inputs, Scaling.none(), self._threads).astype(np.float64)
            )
        return loss, misses
