"""Gradients by finite differences, which serve any loss and divide perfectly among a team (Kryuchin).

They are taken in float64. A nudged weight changes the sum of one unit, so only what lies above that is computed again.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit, softmax, xlog1py, xlogy

from conbrio.core.memory import Array, Floats
from conbrio.core.threads import blas_threads
from conbrio.dense.operations import LINEAR, LOGISTIC, RELU, SOFTMAX, TANH, Criterion, Examples
from conbrio.perceptron.network import Network

type Loss = Callable[[Array], float]  # of the output units' activities, with a row for each pattern

NUDGE = 1e-7
RESPONSES: dict[int, Callable[[Array], Array]] = {  # with a row for each unit
    LOGISTIC: expit,
    TANH: np.tanh,
    RELU: lambda sums: np.maximum(sums, 0),
    LINEAR: lambda sums: sums,
    SOFTMAX: lambda sums: softmax(sums, axis=0),
}


def usual_loss(criterion: Criterion, examples: Examples) -> Loss:
    """The loss that back-propagation descends."""
    targets = criterion.expanded(examples.targets).astype(np.float64)
    weights, edge = examples.weights / len(examples.weights), 1e-15

    def loss(outputs: Array) -> float:
        if criterion.kind == LINEAR or criterion.squared:
            losses = np.square(outputs - targets) / 2
        elif criterion.kind == SOFTMAX:
            losses = -xlogy(targets, outputs + edge)
        else:
            losses = -xlogy(targets, outputs + edge) - xlog1py(1 - targets, edge - outputs)
        return float((weights @ losses).sum())

    return loss


class Differences:
    def __init__(self, inputs: Floats, loss: Loss) -> None:
        self._inputs, self._loss = np.ascontiguousarray(inputs.T, np.float64), loss

    @blas_threads(1)
    def measure(self, network: Network, own: slice, gradients: Floats) -> float:
        """Fill in the `own` slice of the downhill `gradients`, and return the loss. Both are sums over patterns."""
        layers = [
            (weights.astype(np.float64), biases[:, None].astype(np.float64)) for weights, biases in network.layers()
        ]
        responses = [RESPONSES[network.kind]] * (len(layers) - 1) + [RESPONSES[network.criterion.kind]]
        activities, sums = [self._inputs], []
        for (weights, biases), response in zip(layers, responses, strict=True):
            sums.append(weights @ activities[-1] + biases)
            activities.append(response(sums[-1]))

        def nudged(layer: int, unit: int, change: Array | float) -> Array:
            if layer == len(layers) - 1:
                above = sums[layer].copy()
                above[unit] += change
                return responses[layer](above)
            shift = responses[layer](sums[layer][unit] + change) - activities[layer + 1][unit]
            above = responses[layer + 1](sums[layer + 1] + layers[layer + 1][0][:, unit, None] * shift)
            for (weights, biases), response in zip(layers[layer + 2 :], responses[layer + 2 :], strict=True):
                above = response(weights @ above + biases)
            return above

        loss, patterns = self._loss(activities[-1].T.copy()), self._inputs.shape[1]
        places = network.layers(np.arange(len(network.values)))
        for layer, (weights, biases) in enumerate(places if math.isfinite(loss) else ()):
            for (unit, source), place in np.ndenumerate(np.column_stack([weights, biases])):
                if own.start <= place < own.stop:
                    change = NUDGE * activities[layer][source] if source < weights.shape[1] else NUDGE
                    gradients[int(place)] = (loss - self._loss(nudged(layer, unit, change).T)) * patterns / NUDGE
        return float(loss * patterns)
