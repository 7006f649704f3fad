import numpy as np
from scipy import stats

from conbrio.core import random


def block(seed=0, step=0, turn=0):
    first, second = random.key(seed)
    step, index = np.int32([step]), np.arange(500, dtype=np.int32)
    return random.uniform(random.salted(first, step, turn, index[:, None]), random.salted(second, step, turn, index))


def test_the_scramble_is_murmur3s_finaliser():
    # MurmurHash3 of no bytes is the finaliser of its seed.
    assert random.scramble(np.int32([0, 1, -1])).view(np.uint32).tolist() == [0, 0x514E28B7, 0x81F16F39]


def test_draws_are_uniform():
    assert stats.kstest(block().ravel(), "uniform").pvalue > 0.01


def test_normal_draws_are_normal_and_their_pairs_independent():
    draws = random.normal(random.generator(0), (501, 333), 0.1).ravel()
    assert stats.kstest(draws, stats.norm(0, 0.1).cdf).pvalue > 0.01
    assert stats.pearsonr(draws[:80_000] ** 2, draws[len(draws) // 2 + 1 :][:80_000] ** 2).pvalue > 0.01


def test_neighbours_in_every_direction_are_independent():
    u = block()
    pairs = [(u, block(seed=1)), (u, block(step=1)), (u, block(turn=1)), (u[1:], u[:-1]), (u[:, 1:], u[:, :-1])]
    for first, second in [*pairs, (block(step=1), block(turn=1))]:
        counts, *_ = np.histogram2d(first.ravel(), second.ravel(), 16, [(0, 1), (0, 1)])
        assert stats.chisquare(counts.ravel()).pvalue > 0.001
