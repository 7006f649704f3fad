"""What a perceptron learns from, and how it is measured."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xxhash
from scipy.special import entr

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, fingerprint, pieces
from conbrio.core.phrases import dimensions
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
        return "; ".join(
            f"{fingerprint(inputs)}; {_fingerprint_expanded(targets, self.criterion)}; {fingerprint(weights)}"
            for inputs, targets, weights in filter(None, (self.training, self.validation))
        )

    def loss_of_guessing(self) -> float:
        """The usual loss of always giving the mean target, from a sample of the rows."""
        some = Examples(*(array[:: -(-len(array) // 10_000)] for array in self.training))
        if self.criterion.classes:
            shares = np.bincount(some.targets[:, 0].astype(int), some.weights) / some.weights.sum()
            return float((1 - shares @ shares) / 2 if self.criterion.squared else entr(shares).sum())
        guess = np.average(some.targets, axis=0, weights=some.weights)
        return usual_loss(self.criterion, some)(np.broadcast_to(guess, some.targets.shape))


def _fingerprint_expanded(targets: Floats, criterion: Criterion) -> str:
    """The `fingerprint` of the expanded targets, which is what checkpoints hold. It is taken a piece at a time."""
    shape, hashed = (len(targets), criterion.classes or targets.shape[1]), xxhash.xxh3_64()
    for run in pieces(*shape):
        hashed.update(criterion.expanded(targets[run]).data)
    return f"{dimensions(shape)} values with the hash {hashed.hexdigest()}"


def bound_loss(loss: Callable[..., float], scaling: Scaling, criterion: Criterion, examples: Examples) -> Loss:
    """The user's function sees the user's units, classes as one-hot rows, and a single output as a vector."""
    expanded = scaling.undo(criterion.expanded(examples.targets))
    columns = 0 if expanded.shape[1] == 1 else slice(None)
    targets = expanded[:, columns]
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
