"""The batch rules by themselves, on gradients that are given."""

import numpy as np
import pytest
import torch

from conbrio.core.compilation import kernel
from conbrio.dense.operations import OptimiserSettings
from conbrio.perceptron import rules

apply = kernel(rules.apply)


def trace(rule, gradients, rate, cuts=()):
    """The weights after each row of downhill `gradients`, from zeros, moved in the slices between `cuts`."""
    gradients = np.array(gradients, np.float32).reshape(len(gradients), -1)
    weights, memory, seen = np.zeros(gradients.shape[1], np.float32), np.zeros((2, gradients.shape[1]), np.float32), []
    for row in gradients:
        for start, stop in zip((0, *cuts), (*cuts, len(row)), strict=True):
            apply(rule, weights, row, memory, start, stop, OptimiserSettings(rate, 0.5, 0.0))
        seen.append(weights.copy())
    return np.array(seen)


def test_rprop_equals_pytorch_through_zeros_and_both_limits():
    random = np.random.default_rng(0)
    gradients = random.choice([-1.0, 0.0, 1.0], (60, 50)) * 10.0 ** random.integers(-15, 15, (60, 50))
    gradients[:, 0], gradients[:, 1] = 1, (-1) ** (np.arange(60) // 2)
    gradients[:, 2] = np.tile([1, -1, -1, 1], 15) * np.repeat((-1) ** np.arange(15), 4)
    weights = torch.zeros(50, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Rprop([weights], 0.1, (0.5, 1.2), (1e-6, 50))
    for row, ours in zip(gradients, trace(rules.RPROP, gradients, 0.1), strict=True):
        weights.grad = -torch.tensor(row)
        optimiser.step()
        np.testing.assert_allclose(ours, weights.detach(), rtol=1e-5, atol=2e-7)
    steps = optimiser.state[weights]["step_size"]
    assert (steps.min(), steps.max()) == (1e-6, 50)


def test_quickprop_follows_a_worked_trace():
    gradients_and_steps = [
        (2.0, 0.1 * 2),  # no last step: the rate times the gradient
        (1.0, 0.2 * 1 / (2 - 1) + 0.1),  # the parabola's foot, and the rate's term while the gradient keeps its sign
        (0.9, 1.75 * 0.3 + 0.09),  # 0.9 is above 1.75 / 2.75 of 1: the largest growth
        (-0.3, 0.615 * -0.3 / (0.9 + 0.3)),  # overshot: the parabola alone
        (-0.6, 1.75 * -0.15375 - 0.06),  # steeper in the same direction
        (0.0, 0.0),
        (-1.0, -0.1),
    ]
    gradients, steps = zip(*gradients_and_steps, strict=True)
    np.testing.assert_allclose(trace(rules.QUICKPROP, gradients, 0.1)[:, 0], np.cumsum(steps), rtol=1e-6)


@pytest.mark.parametrize(
    ("gradients", "steps"),
    [
        ([1, 1, 1], [0.1, 0.275, 0.58125]),
        ([0, 0, 0], [0, 0, 0]),
        ([1, -3, -3], [0.1, -0.075, -0.43125]),
        ([2, 3, -1, 4, 4], [0.2, 0.65, -0.1625, 0.13, 0.6275]),
    ],
)
def test_quickprop_survives_equal_gradients(gradients, steps):
    np.testing.assert_allclose(trace(rules.QUICKPROP, gradients, 0.1)[:, 0], np.cumsum(steps), rtol=1e-6)


@pytest.mark.parametrize("rule", [rules.STEEPEST, rules.RPROP, rules.QUICKPROP])
def test_slices_are_independent(rule):
    gradients = np.random.default_rng(0).integers(-2, 3, (30, 100))
    whole = trace(rule, gradients, 0.1)
    assert np.isfinite(whole).all()
    np.testing.assert_array_equal(trace(rule, gradients, 0.1, cuts=(1, 1, 37)), whole)
