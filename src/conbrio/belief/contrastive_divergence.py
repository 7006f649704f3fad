"""Contrastive divergence (Hinton 2002), as in Figure 1B of Testolin, Stoianov, De Filippo De Grazia and Zorzi (2013).

    change in weights = rate * (<v h> on the data - <v h> after k turns of Gibbs sampling)

In their rule only the hidden states that drive a reconstruction are sampled, and every term of the statistics is
a probability. Three parts can be added to the step.

- A `Ladder` of persistent chains gives the second term instead.
- The centred gradient (Melchior, Fischer and Wiskott 2016) takes each unit's mean off v and h. The biases then make up
  for the weights' move, so that it leaves the mean sums as they were.
- Gaussian units learn their variances, from <v v> in the two phases. The weights are natural parameters, so a narrower
  unit responds less to them, and a rate that is stable at the start stays so.
"""

from typing import NamedTuple

from conbrio.belief import tempering
from conbrio.belief.tempering import Ladder
from conbrio.core.compilation import inline, kernel
from conbrio.dense.operations import (
    NO_SAMPLE,
    Batch,
    Buffer,
    Connection,
    Engine,
    Operations,
    OptimiserSettings,
    Phases,
    Units,
)
from conbrio.parallel.team import Team

ALL = 2**31  # of the weights, as the end of a slice
SLIDE = 0.01  # the share of a batch's mean that enters the offsets


class Rule(NamedTuple):
    batch_size: int
    gibbs_steps: int
    samples_visible: bool
    is_centred: bool
    is_gaussian: bool
    optimiser: OptimiserSettings
    sparsity_target: float  # 1 for none
    sparsity_rate: float
    key: tuple[int, int]


class Run(NamedTuple):
    """What the steps of an epoch work on."""

    rbm: Connection
    visible: Phases
    hidden: Phases
    states: Units  # sampled from the hidden probabilities
    ladder: Ladder | None  # as None, it is not even compiled
    shifts: Buffer  # for centring: what each visible and then each hidden bias must make up for
    shortfalls: Buffer  # for Gaussian units: how far each one's squares fall short of the data's
    rule: Rule
    data: Buffer
    totals: Buffer  # for the learning curves


@inline
def find_phases(dense: Operations, run: Run, ladder: Ladder | None, order: Buffer, start: int, batch: Batch) -> None:
    v, h, states, k = run.visible, run.hidden, run.states, run.rule.gibbs_steps
    dense.gather(run.data, order, start, batch, v.positive)
    dense.propagate(v.positive, run.rbm.up, h.positive, states, batch, 0)
    if ladder is not None:
        dense.propagate(states, run.rbm.down, v.reconstruction, v.reconstruction, batch, NO_SAMPLE)
        tempering.advance(dense, ladder, k, batch)
    else:
        for turn in range(1, k + 1):
            downward_turn = k + turn if run.rule.samples_visible else NO_SAMPLE
            dense.propagate(states, run.rbm.down, v.reconstruction, v.negative, batch, downward_turn)
            dense.propagate(v.negative, run.rbm.up, h.negative, states, batch, turn if turn < k else NO_SAMPLE)
    if run.rule.is_gaussian:
        dense.compare_squares(v, batch, run.shortfalls)


@inline
def find_shifts(dense: Operations, run: Run, start: int, stop: int) -> None:
    if run.rule.is_centred:
        dense.drift(run.rbm, run.visible, run.hidden, (start, stop), run.shifts)


@inline
def conclude(dense: Operations, run: Run, patterns: int) -> None:
    if run.rule.is_gaussian:
        optimiser = run.rule.optimiser
        dense.update_variances(
            run.visible.negative, run.shortfalls, optimiser.rate / (1 - optimiser.momentum) / (2 * patterns)
        )
    if run.rule.is_centred:
        dense.recentre(run.rbm, run.visible, run.hidden, run.shifts, patterns, SLIDE)
    if run.rule.sparsity_target < 1:
        dense.penalise_activity(run.rbm, patterns, run.rule.sparsity_target, run.rule.sparsity_rate)
    dense.record(run.rbm, run.totals)


def learn(engine: Engine, team: Team, run: Run, order: Buffer, step: int) -> None:
    """Take a step for each batch of the rows in `order`, counting on from `step`.

    Each member takes a share of the batch, as in Testolin et al. There a master then averages the updates. Here each
    member sums the gradients of its own slice of the weights and moves that, and the slices are gathered.
    """
    if team.size == 1:
        engine.run_steps(learn_alone, run, order, step)
        return
    rbm, size = run.rbm, run.rule.batch_size
    own = team.share(len(rbm.weights))
    for start in range(0, len(order), size):
        patterns = min(size, len(order) - start)
        share = team.share(patterns)
        batch = Batch(share.stop - share.start, share.start, step + start // size, run.rule.key)
        engine.run(_measure, run, order, start + share.start, batch)
        with engine.on_host(rbm.gradients) as gradients, engine.on_host(rbm.bias_statistics) as bias_statistics:
            team.sum_shares(gradients)
            team.sum(bias_statistics)
        engine.run(_move, run, own.start, own.stop, patterns)
        with engine.on_host(rbm.weights) as weights:
            team.gather_shares(weights)
        for is_used, part in (run.rule.is_centred, run.shifts), (run.rule.is_gaussian, run.shortfalls):
            if is_used:
                with engine.on_host(part) as sums:
                    team.sum(sums)
        if run.ladder and start + 2 * size > len(order):  # until then, each member keeps the same chains
            with engine.on_host(run.ladder.chains) as rungs:
                for chains in rungs:
                    team.gather_shares(chains[:patterns])
        engine.run(_conclude, run, patterns)


@kernel
def learn_alone(dense: Operations, run: Run, order: Buffer, step: int) -> None:
    """With nothing to exchange, the steps need not return to Python, nor the gradients leave the cache."""
    size = run.rule.batch_size
    for start in range(0, len(order), size):
        batch = Batch(min(size, len(order) - start), 0, step + start // size, run.rule.key)
        find_phases(dense, run, run.ladder, order, start, batch)
        dense.learn(run.rbm, run.visible, run.hidden, batch, run.rule.optimiser)
        find_shifts(dense, run, 0, ALL)
        conclude(dense, run, batch.rows)


@kernel
def _measure(dense: Operations, run: Run, order: Buffer, start: int, batch: Batch) -> None:
    dense.refresh(run.rbm)
    find_phases(dense, run, run.ladder, order, start, batch)
    dense.correlate(run.rbm, run.visible, run.hidden, batch)


@kernel
def _move(dense: Operations, run: Run, start: int, stop: int, patterns: int) -> None:
    dense.move(run.rbm, start, stop, patterns, run.rule.optimiser)
    find_shifts(dense, run, start, stop)


@kernel
def _conclude(dense: Operations, run: Run, patterns: int) -> None:
    conclude(dense, run, patterns)


def compile_for(engine: Engine, team: Team, run: Run, order: Buffer) -> None:
    """Compile what `learn` will call, so that no step's time includes that."""
    if team.size == 1:
        engine.prepare(learn_alone, run, order, 0)
    else:
        engine.prepare(_measure, run, order, 0, Batch(0, 0, 0, run.rule.key))
        engine.prepare(_move, run, 0, 0, 0)
        engine.prepare(_conclude, run, 0)
