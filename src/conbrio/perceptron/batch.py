"""Weight-partitioned batch training (Kryuchin).

Each member of a team owns a slice of the weights and of the rule's memory. It finds that slice's gradients, moves it,
and the slices are gathered. By finite differences a slice's gradients need nothing from the others. By back-propagation
each member takes a share of the patterns instead, and the gradients are added up at their owners.

An epoch moves the weights and then measures them, so its loss is that of the weights which it leaves.
"""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline, kernel
from conbrio.core.memory import Array, Floats, zeros
from conbrio.core.threads import Crew, Worker
from conbrio.dense.operands import BLOCK
from conbrio.dense.operations import Examples, OptimiserSettings
from conbrio.parallel.team import Team
from conbrio.perceptron import rules, sweep
from conbrio.perceptron.differences import Differences
from conbrio.perceptron.network import BIASES, Network
from conbrio.perceptron.solver import EpochSchedule, optimiser_at

SLICE = 1 << 14  # the weights in a thread's task


class Run(NamedTuple):
    network: Network
    rule: int
    memory: Floats
    examples: Examples  # this rank's share
    patterns: int  # of all ranks
    # With a part for each thread:
    gradients: Floats
    transposed: Floats
    tables: Floats
    totals: Array


@inline
def measure(worker: Worker, run: Run) -> None:
    """Leave the gradients, summed over this rank's patterns, in the first thread's part; and likewise the totals."""
    shares = len(run.gradients)
    for share in worker.share(shares):
        tables, buffers = run.tables[share], sweep.GradientBuffers(run.transposed[share], run.gradients[share])
        sweep.clear_gradients(run.network, tables, buffers)
        run.totals[share] = 0
        for top in sweep.chunks(len(run.examples.inputs), share, shares):
            sweep.chunk_loss(run.network, run.examples, top, tables, run.totals[share])
            sweep.add_gradients(run.network, tables, buffers)
        sweep.finish_gradients(run.network, tables, buffers)
    for task in worker.share(_count_slices(run.gradients.shape[1]) if shares > 1 else 0):
        for share in range(1, shares):
            _add(run.gradients[0, task * SLICE :][:SLICE], run.gradients[share, task * SLICE :])
            if task == 0:
                _add(run.totals[0], run.totals[share])


@inline
def move(worker: Worker, run: Run, start: int, stop: int, optimiser: OptimiserSettings) -> None:
    weights, gradients, first_bias = run.network.values, run.gradients[0], run.network.layout[0, BIASES]
    for task in worker.share(_count_slices(stop - start)):
        first, last = start + task * SLICE, min(start + (task + 1) * SLICE, stop)
        for i in range(first, last):
            gradients[i] = gradients[i] / run.patterns - (optimiser.cost * weights[i] if i < first_bias else 0.0)
        rules.apply(run.rule, weights, gradients, run.memory, first, last, optimiser)


@inline
def _count_slices(length: int) -> int:
    return (length + SLICE - 1) // SLICE


@inline
def _add(sums: Array, terms: Array) -> None:
    for i in range(len(sums)):
        sums[i] += terms[i]


@kernel
def _learn(worker: Worker, run: Run, schedule: EpochSchedule, start: int, stop: int, measures: bool) -> None:
    """With an empty slice it only measures. One kernel serves all these uses, so that only one is compiled."""
    for epoch in range(len(schedule.totals)):
        move(worker, run, start, stop, optimiser_at(schedule, schedule.step + epoch))
        if measures:
            measure(worker, run)
            for _ in worker.share(1):
                schedule.totals[epoch, 0], schedule.totals[epoch, 1] = run.totals[0, 0], run.totals[0, 1]


class Batch:
    """With `differences` the gradients come from there, and otherwise from back-propagation."""

    def __init__(
        self, network: Network, examples: Examples, rule: int, differences: Differences | None, threads: int, team: Team
    ) -> None:
        self._team, self._differences, self._is_measured = team, differences, False
        network, patterns = network.padded(1 if differences else BLOCK), len(examples.inputs)
        examples = Examples(*(array[team.share(patterns)] for array in examples))
        shares, size = sweep.count_shares(network, len(examples.inputs), threads), len(network.values)
        memory = zeros((1 if rule == rules.STEEPEST else 2, size), np.float32)
        scratch = (
            zeros((shares, size), np.float32),
            zeros((shares, size), np.float32),
            sweep.empty_tables(network, shares),
        )
        self._run = Run(network, rule, memory, examples, patterns, *scratch, zeros((shares, 8), np.float64))
        self._crew, self._own = Crew(shares), team.share(size)

    def load(self, weights: Floats, memory: Floats) -> None:
        network, self._is_measured = self._run.network, False
        for compact, values in zip((weights, *memory), (network.values, *self._run.memory), strict=True):
            network.pad(compact, values)

    def train(self, schedule: EpochSchedule) -> None:
        if not self._is_measured:
            self._measure(schedule._replace(totals=np.zeros((1, 2))))
            self._is_measured = True
        if self._team.size == 1 and not self._differences:
            self._crew.call(_learn, self._run, schedule, self._own.start, self._own.stop, True)
            return
        for epoch in range(len(schedule.totals)):
            one = schedule._replace(step=schedule.step + epoch, totals=schedule.totals[epoch : epoch + 1])
            self._crew.call(_learn, self._run, one, self._own.start, self._own.stop, False)
            self._team.gather_shares(self._run.network.values)
            self._measure(one)

    def network(self) -> Network:
        return self._run.network

    def memory(self) -> Floats:
        for row in self._run.memory:
            self._team.gather_shares(row)
        return np.array([self._run.network.compact(row) for row in self._run.memory])

    def _measure(self, schedule: EpochSchedule) -> None:
        run = self._run
        if self._differences:
            schedule.totals[0] = self._differences.measure(run.network, self._own, run.gradients[0]), 0
            return
        self._crew.call(_learn, run, schedule, 0, 0, True)
        self._team.sum_shares(run.gradients[0])
        self._team.sum(schedule.totals)
