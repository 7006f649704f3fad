"""Contrastive divergence (Hinton 2002), as in Figure 1B of Testolin, Stoianov, De Filippo De Grazia and Zorzi (2013).

    change in weights = rate * (<v h> on the data - <v h> after k turns of Gibbs sampling)

Only the hidden states that drive a reconstruction are sampled. Every term of the statistics is a probability.
"""

from typing import NamedTuple

from conbrio.core.compilation import inline, kernel
from conbrio.dense.operations import NO_SAMPLE, Batch, Buffer, Connection, Operations, Pace, Phases, Units


class Chain(NamedTuple):
    """The activities of one batch."""

    visible: Phases
    hidden: Phases
    states: Units  # sampled from the hidden probabilities


class Rule(NamedTuple):
    batch_size: int
    gibbs_steps: int
    pace: Pace
    sparsity_target: float  # 1 for none
    sparsity_rate: float
    key: tuple[int, int]


@inline
def reconstruct(dense: Operations, rbm: Connection, chain: Chain, batch: Batch, k: int) -> None:
    (v0, v1), (h0, h1), states = chain.visible, chain.hidden, chain.states
    dense.propagate(v0, rbm.up, h0, states, batch, 0)
    for turn in range(1, k + 1):
        dense.propagate(states, rbm.down, v1, v1, batch, NO_SAMPLE)
        dense.propagate(v1, rbm.up, h1, states, batch, turn if turn < k else NO_SAMPLE)


@kernel
def learn(
    dense: Operations, rbm: Connection, chain: Chain, rule: Rule, data: Buffer, order: Buffer, step: int, totals: Buffer
) -> None:
    """Take a step for each batch of the rows in `order`, counting on from `step`."""
    for start in range(0, len(order), rule.batch_size):
        batch = Batch(min(rule.batch_size, len(order) - start), 0, step + start // rule.batch_size, rule.key)
        dense.gather(data, order, start, batch, chain.visible.positive)
        reconstruct(dense, rbm, chain, batch, rule.gibbs_steps)
        dense.learn(rbm, chain.visible, chain.hidden, batch, rule.pace)
        if rule.sparsity_target < 1:
            dense.restrain(rbm, batch.rows, rule.sparsity_target, rule.sparsity_rate)
        dense.record(rbm, totals)
