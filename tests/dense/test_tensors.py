"""What a GPU will ask of the tensor operations."""

import numpy as np
import torch

from conbrio.belief import contrastive_divergence as cd
from conbrio.dense.operations import Pace, Parameters, Phases
from conbrio.dense.tensors import TensorEngine

RANDOM = np.random.default_rng(0)
DATA = RANDOM.random((25, 7), np.float32)
NETS = Parameters(*(RANDOM.standard_normal(shape, np.float32) for shape in [(3, 5, 7), (3, 7), (3, 5)]))


def train(parameters, device="cpu", number=lambda value: value):
    engine = TensorEngine(torch.device(device), "float32")
    rbm = engine.connect(parameters, Parameters(*map(np.zeros_like, parameters)))
    chain = cd.Chain(
        Phases(engine.units(7), engine.units(7)), Phases(engine.units(5), engine.units(5)), engine.units(5)
    )
    rule = cd.Rule(10, 2, Pace(number(0.1), number(0.5), number(0.01)), 0.1, 0.1, (1, 2))
    totals = engine.buffer(np.zeros((*parameters.weights.shape[:-2], 3)))
    engine.run(
        cd.learn_alone, cd.Run(rbm, chain, rule, engine.table(DATA), totals), engine.buffer(np.arange(25)), number(4)
    )
    return rbm.weights, totals


def test_a_leading_axis_trains_several_nets_at_once():
    together = train(NETS)
    for net in range(3):
        torch.testing.assert_close([part[net] for part in together], train(Parameters(*(a[net] for a in NETS))))


def test_a_step_reads_nothing_back_and_takes_its_counters_as_tensors():
    weights, _ = train(NETS, "meta", lambda value: torch.tensor(value, device="meta"))
    assert weights.is_meta
    torch.testing.assert_close(train(NETS, number=torch.tensor), train(NETS))
