"""Neuron-parallel on-line back-propagation, as on MUSIC (Müller, Kocheisen and Gunzinger 1993, section 2).

Each member owns a range of every hidden layer's neurons, with the weights into them, and the output weights that leave
its neurons of the top hidden layer. A pattern takes some turns. In each, a member reads what all posted in the last
turn, computes, and posts:

    upwards     its neurons' activities, or at the top its part of the output units' sums
    downwards   its part of the errors of the layer below

So weights never travel, and with one hidden layer there is one turn a pattern. Members are threads or ranks.
"""

from collections.abc import Iterator
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from conbrio.core.compilation import inline, kernel
from conbrio.core.lanes import load, load_part, store, window
from conbrio.core.memory import Floats, zeros
from conbrio.core.threads import Crew, Worker
from conbrio.dense.operands import BLOCK, blocks
from conbrio.dense.operations import Examples
from conbrio.dense.outputs import pattern_loss
from conbrio.parallel.data_block import DataBlock
from conbrio.parallel.team import Team
from conbrio.perceptron.network import BIASES, INPUTS, PLACE, STRIDE, Network, count_places, matrix
from conbrio.perceptron.neurons import (
    WIDTH,
    Span,
    Synapses,
    Update,
    add_biases,
    apply_derivative,
    backward,
    forward,
    squash,
)
from conbrio.perceptron.solver import EpochSchedule, optimiser_at

TURN_WORK = 20_000  # the weights that a thread must get in a turn, to outweigh the meeting after it
# A member's vectors. Patterns use the two of activities in turn, since a pending update needs the last pattern's.
EVEN, ODD, ERRORS, SPARE = range(4)


class Run(NamedTuple):
    network: Network
    # Each member's weights and velocities, laid out like the network's. It touches only its own parts. In one shared
    # array, a core's prefetching would keep taking the ends of the output weights' rows from its neighbour.
    values: Floats
    velocities: Floats
    examples: Examples
    members: int


@inline
def take_turn(
    run: Run, schedule: EpochSchedule, turn: int, member: int, own: Floats, inbox: Floats, outbox: Floats
) -> None:
    """Pattern i goes up in the last turns of round i, and down in the first turns of round i + 1."""
    depth = len(run.network.layout) - 2  # of hidden layers
    index, phase = divmod(turn, max(1, 2 * depth - 1))
    layer = abs(phase - max(0, depth - 1))
    if phase < max(1, depth):
        if index > 0:
            _take_errors(run, schedule, index - 1, layer, member, own, inbox)
        if layer > 0:
            rows, errors = _share(run, layer + 1, member), own[ERRORS, run.network.layout[layer + 1, PLACE] :]
            backward(matrix(run.network, layer, run.values[member]), rows, _whole(run, layer), errors, outbox)
            return
    _take_inputs(run, schedule, index, layer, own, inbox)
    if depth > 0:
        _go_up(run, schedule, index, layer, member, own, own[index % 2, run.network.layout[layer + 1, PLACE] :])
    if layer >= depth - 1:
        _go_up(run, schedule, index, depth, member, own, outbox)
    else:
        start, stop = _share(run, layer + 1, member)
        _copy(own[index % 2, run.network.layout[layer + 1, PLACE] + start :], outbox, stop - start)


@inline
def _go_up(run: Run, schedule: EpochSchedule, index: int, layer: int, member: int, own: Floats, sums: Floats) -> None:
    network, layout = run.network, run.network.layout
    place, above, biases = layout[layer, PLACE], layout[layer + 1, PLACE], layout[layer, BIASES]
    weights, velocities = matrix(network, layer, run.values[member]), matrix(network, layer, run.velocities[member])
    synapses = Synapses(weights, run.values[member, biases:], velocities, run.velocities[member, biases:])
    update = Update(
        index > 0, own[1 - index % 2, place:], own[ERRORS, above:], optimiser_at(schedule, schedule.step + index - 1)
    )
    is_hidden = layer < len(layout) - 2
    rows = _share(run, layer + 1, member) if is_hidden else _whole(run, layer + 1)
    columns = _whole(run, layer) if is_hidden else _share(run, layer, member)
    forward(synapses, rows, columns, update, own[index % 2, place:], sums, index % 2 == 1)
    if is_hidden or member == 0:
        add_biases(synapses, rows, update, sums)
    if is_hidden:
        squash(network.kind, rows, sums)


@inline
def _take_inputs(run: Run, schedule: EpochSchedule, index: int, layer: int, own: Floats, inbox: Floats) -> None:
    """The round after the last pattern is only for its update, and takes that pattern again."""
    inputs = own[index % 2, run.network.layout[layer, PLACE] :]
    if layer == 0:
        pattern = run.examples.inputs[schedule.order.flat[min(index, schedule.order.size - 1)]]
        for column in range(0, len(pattern), WIDTH):
            store(inputs, (column,), load_part(pattern, (column,), WIDTH, len(pattern) - column))
        return
    for member in range(run.members):
        start, stop = _share(run, layer, member)
        _copy(inbox[member], inputs[start:], stop - start)


@inline
def _take_errors(
    run: Run, schedule: EpochSchedule, index: int, layer: int, member: int, own: Floats, inbox: Floats
) -> None:
    """Find the errors of this member's neurons in a layer. Every member finds all those of the output units."""
    network, layout, depth = run.network, run.network.layout, len(run.network.layout) - 2
    rows, errors = _share(run, layer + 1, member), own[ERRORS, layout[layer + 1, PLACE] :]
    if layer < depth - 1:
        _add_up(inbox, rows, errors)
    else:
        outputs, above = _whole(run, depth + 1), own[ERRORS, layout[depth + 1, PLACE] :]
        _add_up(inbox, outputs, above)
        lines, spare = window(above, (0,), blocks(outputs[1]), BLOCK), window(own, (SPARE,), blocks(outputs[1]), BLOCK)
        pattern, totals = schedule.order.flat[index], schedule.totals[member, index // schedule.order.shape[1]]
        pattern_loss(
            lines, spare, run.examples.targets[pattern], run.examples.weights[pattern], network.criterion, totals
        )
        if depth == 0:
            return
        backward(matrix(network, depth, run.values[member]), outputs, rows, above, errors)
    apply_derivative(network.kind, rows, own[index % 2, layout[layer + 1, PLACE] :], errors)


@inline
def _whole(run: Run, level: int) -> Span:
    """The units of a level, where the inputs are level 0."""
    return _part(run, level, 0, 1)


@inline
def _share(run: Run, level: int, member: int) -> Span:
    return _part(run, level, member, run.members)


@inline
def _part(run: Run, level: int, part: int, parts: int) -> Span:
    size, groups = run.network.layout[level, INPUTS], run.network.layout[level, STRIDE] // WIDTH
    return min(size, groups * part // parts * WIDTH), min(size, groups * (part + 1) // parts * WIDTH)


@inline
def _add_up(inbox: Floats, rows: Span, sums: Floats) -> None:
    for row in range(rows[0], rows[1], WIDTH):
        total = load(inbox, (0, row), WIDTH)
        for member in range(1, len(inbox)):
            total += load(inbox, (member, row), WIDTH)
        store(sums, (row,), total)


@inline
def _copy(source: Floats, target: Floats, count: int) -> None:
    for start in range(0, count, WIDTH):
        store(target, (start,), load(source, (start,), WIDTH))


@kernel
def _take_turns(worker: Worker, run: Run, schedule: EpochSchedule, turns: int, vectors: Floats, mail: Floats) -> None:
    for turn in range(turns):
        for member in worker.share(run.members):
            take_turn(run, schedule, turn, member, vectors[member], mail[1 - turn % 2], mail[turn % 2, member])


@kernel
def _take_turn(
    run: Run, schedule: EpochSchedule, turn: int, member: int, own: Floats, inbox: Floats, outbox: Floats
) -> None:
    take_turn(run, schedule, turn, member, own, inbox, outbox)


class Online:
    """Over a team each rank is one member. Alone, a member is a thread, and there are as many as pay."""

    def __init__(self, network: Network, examples: Examples, threads: int, team: Team) -> None:
        self._team, self._compact, network = team, network, network.padded(WIDTH)
        layout, depth = network.layout, len(network.layout) - 2
        self._phases = max(1, 2 * depth - 1)
        members = (
            team.size if team.size > 1 else max(1, min(threads, len(network.values) // (self._phases * TURN_WORK)))
        )
        shape, self._own = (members, len(network.values)), [team.rank] if team.size > 1 else range(members)
        self._run = Run(network, zeros(shape, np.float32), zeros(shape, np.float32), examples, members)
        self._vectors = zeros((members, 4, count_places(network)), np.float32)
        levels = layout[1:, STRIDE].tolist()
        shares = [-(-width // (WIDTH * members)) * WIDTH for width in levels[: max(0, depth - 1)]]
        widths = [*levels[: max(0, depth - 1)][::-1], *shares, levels[-1]]  # of what a member posts in each phase
        if team.size > 1:
            self._blocks = [DataBlock(team, (members, width)) for width in widths]
        else:
            self._crew, self._mail = Crew(members), zeros((2, members, blocks(max(widths)) * BLOCK), np.float32)
        self._keeps_velocities = self._has_trained = False

    def load(self, weights: Floats, memory: Floats) -> None:
        self._keeps_velocities = len(memory) > 0
        if self._has_trained:  # divergence leaves NaN in the padding too
            self._run.values[self._own] = self._run.velocities[self._own] = self._vectors[:] = 0
        for compact, values in zip((weights, *memory), (self._run.values, self._run.velocities), strict=False):
            for whole, part in self._parts(compact, values):
                part[...] = whole

    def train(self, schedule: EpochSchedule) -> None:
        self._has_trained = True
        totals = zeros((self._run.members, len(schedule.totals), 8), np.float64)  # a cache line each
        totals[..., :2] = schedule.totals
        own, turns = schedule._replace(totals=totals), (schedule.order.size + 1) * self._phases
        if self._team.size > 1:
            self._train_together(own, turns)
        else:
            self._crew.call(_take_turns, self._run, own, turns, self._vectors, self._mail)
        schedule.totals[...] = totals[self._team.rank, :, :2]

    def network(self) -> Network:
        if self._run.members == 1:
            return self._run.network._replace(values=self._run.values[0])
        return self._compact._replace(values=self._assembled(self._run.values))

    def memory(self) -> Floats:
        return np.array([self._assembled(self._run.velocities)] if self._keeps_velocities else [], np.float32)

    def _train_together(self, schedule: EpochSchedule, turns: int) -> None:
        run, rank, own = self._run, self._team.rank, self._vectors[self._team.rank]
        inbox, outboxes = self._blocks[-1].wanted, [block.produced[0] for block in self._blocks]
        untyped: Any = _take_turn
        # The entry point skips the finding of the arguments' types, which takes as long as a turn.
        entry = untyped.compile(tuple(map(untyped.typeof_pyval, (run, schedule, 0, rank, own, inbox, outboxes[0]))))
        for turn, (block, outbox) in zip(range(turns), cycle(zip(self._blocks, outboxes, strict=True)), strict=False):
            entry(run, schedule, turn, rank, own, inbox, outbox)
            block.ready()
            inbox = block.wait()

    def _assembled(self, values: Floats) -> Floats:
        compact = np.zeros_like(self._compact.values)
        for whole, part in self._parts(compact, values):
            whole[...] = part
        self._team.sum(compact)
        return compact

    def _parts(self, compact: Floats, values: Floats) -> Iterator[tuple[Floats, Floats]]:
        """What this process's members own: views of `compact`, each with the same part of the members' `values`."""
        run = self._run
        for member in self._own:
            *hidden, (top, own_top) = zip(
                self._compact.layers(compact), run.network.layers(values[member]), strict=True
            )
            for level, (layer, own) in enumerate(hidden, 1):
                rows = slice(*_share(run, level, member))
                yield from ((whole[rows], part[rows]) for whole, part in zip(layer, own, strict=True))
            columns = slice(*_share(run, len(hidden), member))
            yield top[0][:, columns], own_top[0][:, columns]
            if member == 0:
                yield top[1], own_top[1]
