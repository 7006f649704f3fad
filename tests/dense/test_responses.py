"""Every kind of unit, on lanes and on tensors."""

import numpy as np
import pytest
import torch

from conbrio.core.compilation import kernel
from conbrio.core.lanes import load, store
from conbrio.dense import responses
from conbrio.dense.engines import Hardware
from conbrio.dense.responses import CUMULANTS, DERIVATIVES, DRAWS, RESPONSES, SOFTMAX


@kernel
def on_lanes(kind, sums, chances, results):
    x, ones = load(sums, (0,), 32), 0.0 * load(sums, (0,), 32) + 1.0
    means = responses.respond(kind, x)
    store(results, (0,), means)
    store(results, (1,), responses.pass_back(kind, means, ones, 0.0))
    store(results, (2,), responses.draw(kind, means, ones, load(chances, (0,), 32)))
    store(results, (3,), responses.cumulant_change(kind, 0.5 * x, x))


@pytest.mark.parametrize("kind", sorted(RESPONSES.keys() - {SOFTMAX}))
def test_kernels_and_tensors_agree_and_a_kind_without_states_gives_nan(kind):
    sums, chances = np.linspace(-5, 5, 32, dtype=np.float32), np.random.default_rng(0).random(32, np.float32)
    on_lanes(kind, sums, chances, actual := np.empty((4, 32), np.float32))
    x, nan = torch.tensor(sums, dtype=torch.float64, requires_grad=True), torch.full((32,), torch.nan)
    means = RESPONSES[kind](x)
    (derivative,) = torch.autograd.grad(means.sum(), x)
    torch.testing.assert_close(DERIVATIVES[kind](means) * torch.ones_like(x), derivative)
    states = DRAWS[kind](means, 1, torch.tensor(chances)) if kind in DRAWS else nan
    change = CUMULANTS[kind](x) - CUMULANTS[kind](x / 2) if kind in CUMULANTS else nan
    np.testing.assert_allclose(actual, torch.stack([means, derivative, states, change]).detach(), atol=2e-5)


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("kind", [-1, SOFTMAX, len(RESPONSES), "tanh"])
def test_an_engine_refuses_an_unknown_kind(device, kind):
    with pytest.raises(ValueError, match=f"kind {kind!r}"):
        Hardware(device, 1).engine("float32", 1, 1).units(3, kind)
