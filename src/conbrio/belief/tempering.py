"""Gibbs sampling at any temperature, and the chains that outlive a step of learning.

With one temperature they are persistent contrastive divergence (Tieleman 2008). With several they are parallel
tempering (Desjardins, Courville, Bengio, Vincent and Delalleau 2010): neighbouring replicas swap their states with the
chance p_cold(v_hot) p_hot(v_cold) / (p_cold(v_cold) p_hot(v_hot)), so that what mixes in the heat can cool.
"""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.memory import Floats
from conbrio.dense.operations import (
    LINEAR,
    NO_SAMPLE,
    AnnealingPath,
    Batch,
    Buffer,
    Connection,
    Engine,
    Operations,
    Replica,
    Units,
)
from conbrio.dense.units import Kinds


class Sampler(NamedTuple):
    path: AnnealingPath
    visible_sums: Units
    hidden: Units  # the means, from which the states are drawn
    states: Units

    @classmethod
    def of(cls, engine: Engine, rbm: Connection, kinds: Kinds, bases: Floats, n_hidden: int) -> Sampler:
        """`bases` are the visible biases at infinite temperature."""
        kind, flat = kinds.hidden.response, np.zeros((*bases.shape[:-1], n_hidden), np.float32)
        return cls(
            AnnealingPath(rbm, engine.buffer(bases.copy()), engine.buffer(flat), kind),
            visible_sums=engine.units(bases.shape[-1], LINEAR, exact=True),
            hidden=engine.units(n_hidden, kind),
            states=engine.units(n_hidden, kind),
        )


class Ladder(NamedTuple):
    """A batch of persistent chains on each rung, the coldest first."""

    sampler: Sampler
    betas: Buffer
    chains: Buffer  # (rung, chain, hidden unit)
    order: Buffer  # each chain's number
    replicas: tuple[Replica, Replica]  # for the even rungs and the odd
    log_weights: Buffer

    @classmethod
    def of(
        cls, engine: Engine, rbm: Connection, kinds: Kinds, bases: Floats, chains: Floats, variances: Buffer
    ) -> Ladder:
        *nets, rungs, count, n_hidden = chains.shape
        even, odd = (new_replica(engine, kinds, bases.shape[-1], n_hidden, variances) for _ in range(2))
        return cls(
            Sampler.of(engine, rbm, kinds, bases, n_hidden),
            betas=engine.buffer(np.linspace(1, 0, rungs)),
            chains=engine.buffer(np.moveaxis(chains, -3, 0).copy()),
            order=engine.buffer(np.arange(count)),
            replicas=(even, odd),
            log_weights=engine.buffer(np.zeros((*nets, count))),
        )


def new_replica(engine: Engine, kinds: Kinds, n_visible: int, n_hidden: int, variances: Buffer = None) -> Replica:
    return Replica(
        engine.units(n_visible, kinds.visible.response, variances=variances), engine.units(n_hidden, LINEAR, exact=True)
    )


@inline
def draw_hidden(dense: Operations, sampler: Sampler, replica: Replica, beta: float, batch: Batch, turn: int) -> None:
    dense.sample_tempered(replica.sums, beta, sampler.path.upper_bases, sampler.hidden, sampler.states, batch, turn)


@inline
def draw_visible(dense: Operations, sampler: Sampler, replica: Replica, beta: float, batch: Batch, turn: int) -> None:
    rbm, sums = sampler.path.rbm, sampler.visible_sums
    dense.propagate(sampler.states, rbm.down, sums, sums, batch, NO_SAMPLE)
    dense.sample_tempered(sums, beta, sampler.path.lower_bases, replica.states, replica.states, batch, turn)
    dense.propagate(replica.states, rbm.up, replica.sums, replica.sums, batch, NO_SAMPLE)


@inline
def advance(dense: Operations, ladder: Ladder, gibbs_steps: int, batch: Batch) -> None:
    """Move every chain, from the hottest rung down. The first replica and the sampler are left with the coldest."""
    sampler, betas, turns = ladder.sampler, ladder.betas, 2 * gibbs_steps + 1
    for rung in range(len(betas) - 1, -1, -1):
        cold, hot, first = ladder.replicas[rung % 2], ladder.replicas[1 - rung % 2], 1 + rung * turns
        dense.gather(ladder.chains[rung], ladder.order, batch.first_row, batch, sampler.states)
        for sweep in range(gibbs_steps):
            if sweep:
                draw_hidden(dense, sampler, cold, betas[rung], batch, first + 2 * sweep)
            draw_visible(dense, sampler, cold, betas[rung], batch, first + 2 * sweep + 1)
        if rung + 1 < len(betas):
            dense.add_log_ratio(sampler.path, cold, betas[rung], betas[rung + 1], batch, ladder.log_weights)
            dense.add_log_ratio(sampler.path, hot, betas[rung + 1], betas[rung], batch, ladder.log_weights)
            dense.exchange(cold, hot, ladder.log_weights, batch, first + turns - 1)
            _keep(dense, ladder, rung + 1, batch, first + turns)
    _keep(dense, ladder, 0, batch, 1)


@inline
def _keep(dense: Operations, ladder: Ladder, rung: int, batch: Batch, turn: int) -> None:
    draw_hidden(dense, ladder.sampler, ladder.replicas[rung % 2], ladder.betas[rung], batch, turn)
    dense.scatter(ladder.sampler.states, batch, ladder.chains[rung], batch.first_row)
