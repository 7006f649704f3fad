"""The batch rules. Each moves a weight by its own gradient alone, so any slice of the weights can be moved by itself.

A gradient is downhill, a mean over the patterns, with the weight's cost in it. `memory` has a row for each number that
the rule keeps for a weight, and starts as zeros.
"""

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.memory import Floats
from conbrio.dense.operations import OptimiserSettings
from conbrio.dense.updates import accelerate

STEEPEST, RPROP, QUICKPROP = range(3)

GROWTH, SHRINKAGE, LEAST_STEP, MOST_STEP = map(np.float32, (1.2, 0.5, 1e-6, 50))
MU = 1.75


@inline
def apply(
    rule: int, weights: Floats, gradients: Floats, memory: Floats, start: int, stop: int, optimiser: OptimiserSettings
) -> None:
    part = slice(start, stop)
    if rule == STEEPEST:
        steepest(weights[part], gradients[part], memory[0, part], optimiser)
    elif rule == RPROP:
        rprop(weights[part], gradients[part], memory[0, part], memory[1, part], optimiser.rate)
    else:
        quickprop(weights[part], gradients[part], memory[0, part], memory[1, part], optimiser.rate)


@inline
def steepest(weights: Floats, gradients: Floats, velocities: Floats, optimiser: OptimiserSettings) -> None:
    for i in range(len(weights)):
        velocities[i] = accelerate(velocities[i], optimiser.rate * gradients[i], optimiser.momentum)
        weights[i] += velocities[i]


@inline
def rprop(weights: Floats, gradients: Floats, steps: Floats, last_signs: Floats, first_step: float) -> None:
    """iRPROP- (Riedmiller and Braun 1993; Igel and Hüsken 2000): where the gradient changes sign, rest for an epoch."""
    for i in range(len(weights)):
        sign, step = np.sign(gradients[i]), steps[i] if steps[i] else np.float32(first_step)
        if sign * last_signs[i] > 0:
            step = min(step * GROWTH, MOST_STEP)
        elif sign * last_signs[i] < 0:
            sign, step = np.float32(0), max(step * SHRINKAGE, LEAST_STEP)
        weights[i] += sign * step
        steps[i], last_signs[i] = step, sign


@inline
def quickprop(weights: Floats, gradients: Floats, steps: Floats, last_gradients: Floats, rate: float) -> None:
    """Fahlman (1988): jump to the foot of the parabola with the last two gradients, by at most MU last steps."""
    for i in range(len(weights)):
        gradient, last, step = gradients[i], last_gradients[i], steps[i]
        way = np.sign(step)
        if way * gradient > MU / (1 + MU) * way * last:
            jump = MU * step
        else:
            jump = step * gradient / (last - gradient) if last != gradient else 0.0
        steps[i] = accelerate(0.0, jump + (rate * gradient if way * gradient >= 0 else 0.0), 0.0)
        weights[i] += steps[i]
        last_gradients[i] = gradient
