"""Back-propagation on mini-batches (Rumelhart, Hinton and Williams 1986), with momentum or Adam (Kingma and Ba 2015).

It is written against the dense operations, so it runs on the CPU's kernels and on any PyTorch device. Over a team each
member takes a share of the batch, and moves its own slice of the weights.
"""

from typing import NamedTuple

import numpy as np

from conbrio.core.compilation import inline, kernel
from conbrio.core.memory import Floats
from conbrio.dense.operations import (
    ADAM_MEMORY,
    LINEAR,
    NO_SAMPLE,
    Batch,
    Buffer,
    Connection,
    Criterion,
    Engine,
    Examples,
    Operations,
    OptimiserSettings,
    Parameters,
    Units,
)
from conbrio.parallel.team import Team
from conbrio.perceptron.network import Network
from conbrio.perceptron.solver import EpochSchedule, optimiser_at

SLOTS = 4  # the layers are repeated up to a multiple of this, so that most depths share one compiled kernel


class Layer(NamedTuple):
    connection: Connection
    inputs: Units
    errors: Units  # of its units' sums
    dropout: float  # of its inputs


class Run(NamedTuple):
    layers: tuple[Layer, ...]
    depth: int
    sums: Units  # of the output units
    criterion: Criterion
    examples: Examples
    batch_size: int
    key: tuple[int, int]
    optimiser: OptimiserSettings
    decay: float
    totals: Buffer  # of the epoch


@inline
def find_errors(dense: Operations, run: Run, rows: Buffer, batch: Batch, totals: Buffer) -> None:
    top = run.layers[run.depth - 1]
    dense.gather(run.examples.inputs, rows, 0, batch, run.layers[0].inputs)
    for depth in range(run.depth):
        layer = run.layers[depth]
        if layer.dropout:
            dense.drop(layer.inputs, batch, depth, layer.dropout)
        if depth + 1 < run.depth:
            above = run.layers[depth + 1].inputs
            dense.propagate(layer.inputs, layer.connection.up, above, above, batch, NO_SAMPLE)
    dense.propagate(top.inputs, top.connection.up, run.sums, run.sums, batch, NO_SAMPLE)
    dense.loss(run.sums, run.examples, rows, run.criterion, top.errors, totals)
    for depth in range(run.depth - 1, 0, -1):
        layer, below = run.layers[depth], run.layers[depth - 1]
        dense.backpropagate(layer.errors, layer.connection.down, layer.inputs, below.errors, batch, layer.dropout)


@inline
def bias_corrected(run: Run, step: int) -> OptimiserSettings:
    """Adam's running means start from 0, for which its rate makes up."""
    optimiser = optimiser_at(run, step)
    if not len(run.layers[0].connection.squares):
        return optimiser
    correction = (1 - ADAM_MEMORY ** (step + 1.0)) ** 0.5 / (1 - optimiser.momentum ** (step + 1.0))
    return OptimiserSettings(optimiser.rate * correction, optimiser.momentum, optimiser.cost)


@inline
def take_steps(dense: Operations, run: Run, order: Buffer, step: int, totals: Buffer) -> None:
    for start in range(0, len(order), run.batch_size):
        rows = order[start : start + run.batch_size]
        batch = Batch(len(rows), 0, step + start // run.batch_size, run.key)
        optimiser = bias_corrected(run, batch.step)
        find_errors(dense, run, rows, batch, totals)
        for depth in range(run.depth):
            layer = run.layers[depth]
            dense.descend(layer.connection, layer.inputs, layer.errors, batch, optimiser)


@kernel
def learn_alone(dense: Operations, run: Run, order: Buffer, step: int) -> None:
    take_steps(dense, run, order, step, run.totals)


@kernel
def learn_epochs(dense: Operations, run: Run, orders: Buffer, step: int, totals: Buffer) -> None:
    """On the CPU a small epoch takes less time than a call from Python."""
    steps = -(-orders.shape[1] // run.batch_size)
    for epoch in range(len(orders)):
        take_steps(dense, run, orders[epoch], step + epoch * steps, totals[epoch])


@kernel
def _measure(dense: Operations, run: Run, rows: Buffer, batch: Batch, totals: Buffer) -> None:
    for depth in range(run.depth):
        dense.refresh(run.layers[depth].connection)
    find_errors(dense, run, rows, batch, totals)
    for depth in range(run.depth):
        layer = run.layers[depth]
        dense.differentiate(layer.connection, layer.inputs, layer.errors, batch)


@kernel
def _move(
    dense: Operations, connection: Connection, start: int, stop: int, patterns: int, optimiser: OptimiserSettings
) -> None:
    dense.move(connection, start, stop, patterns, optimiser)


class MiniBatch:
    def __init__(
        self,
        network: Network,
        examples: Examples,
        batch_size: int,
        dropouts: list[float],
        key: tuple[int, int],
        engine: Engine,
        team: Team,
        is_fused: bool,
    ) -> None:
        self._is_fused = is_fused
        self._network, self._dropouts, self._engine, self._team = network, dropouts, engine, team
        examples = Examples(*map(engine.table, examples))
        sums = engine.units(network.sizes[-1], LINEAR, exact=True)
        still, totals = OptimiserSettings(0.0, 0.0, 0.0), engine.buffer(np.zeros(2))
        self._run = Run((), len(dropouts), sums, network.criterion, examples, batch_size, key, still, 0.0, totals)
        self._units = [engine.units(size, network.kind) for size in network.sizes[:-1]]
        self._errors = [engine.units(size, LINEAR) for size in network.sizes[1:]]

    def load(self, weights: Floats, memory: Floats) -> None:
        parts = zip(*(self._parameters(values) for values in (weights, *memory)), strict=True)
        connections = [self._engine.feed_forward(own[0], own[1:], depth == 0) for depth, own in enumerate(parts)]
        layers = list(map(Layer, connections, self._units, self._errors, self._dropouts, strict=False))
        self._run = self._run._replace(layers=(*layers, *layers[-1:] * (-len(layers) % SLOTS)))

    def prepare(self, optimiser: OptimiserSettings) -> None:
        """Let a GPU compile its step now, so that no epoch's time includes that."""
        if self._team.size == 1 and not self._is_fused:
            rows = np.arange(min(self._run.batch_size, len(self._run.examples.inputs)))
            self._engine.prepare(learn_alone, self._run._replace(optimiser=optimiser), self._engine.buffer(rows), 0)

    def train(self, schedule: EpochSchedule) -> None:
        engine, run = self._engine, self._run._replace(optimiser=schedule.optimiser, decay=schedule.decay)
        if self._team.size > 1:
            self._train_together(run, schedule)
        elif self._is_fused:
            engine.run(learn_epochs, run, schedule.order, schedule.step, schedule.totals)
        else:
            totals, steps = engine.buffer(schedule.totals), -(-schedule.order.shape[1] // run.batch_size)
            for epoch, order in enumerate(engine.buffer(schedule.order.astype(np.int64))):
                engine.run_steps(learn_alone, run._replace(totals=totals[epoch]), order, schedule.step + epoch * steps)
            schedule.totals[...] = engine.array(totals)

    def network(self) -> Network:
        return self._network._replace(values=self._read(slice(1))[0])

    def memory(self) -> Floats:
        for layer in self._run.layers[: self._run.depth]:
            for shared in layer.connection.velocities, layer.connection.squares:
                with self._engine.on_host(shared) as shares:
                    self._team.gather_shares(shares)
        return self._read(slice(1, None))

    def _train_together(self, run: Run, schedule: EpochSchedule) -> None:
        engine, team, step = self._engine, self._team, schedule.step
        for order, totals in zip(engine.buffer(schedule.order), schedule.totals, strict=True):
            for start in range(0, len(order), run.batch_size):
                rows, own_totals = order[start : start + run.batch_size], engine.buffer(np.zeros(2))
                share = team.share(len(rows))
                batch = Batch(share.stop - share.start, share.start, step, run.key)
                engine.run(_measure, run, rows[share], batch, own_totals)
                for layer in run.layers[: run.depth]:
                    self._move_together(layer.connection, len(rows), bias_corrected(run, step))
                with engine.on_host(own_totals) as batch_totals:
                    team.sum(batch_totals)
                    totals += batch_totals
                step += 1

    def _move_together(self, connection: Connection, patterns: int, optimiser: OptimiserSettings) -> None:
        engine, team, own = self._engine, self._team, self._team.share(len(connection.weights))
        with (
            engine.on_host(connection.gradients) as gradients,
            engine.on_host(connection.bias_statistics) as bias_statistics,
        ):
            team.sum_shares(gradients)
            team.sum(bias_statistics)
        engine.run(_move, connection, own.start, own.stop, patterns, optimiser)
        with engine.on_host(connection.weights) as weights:
            team.gather_shares(weights)

    def _parameters(self, values: Floats) -> list[Parameters]:
        layers = self._network.layers(values)
        return [Parameters(weights, np.zeros(weights.shape[1], np.float32), biases) for weights, biases in layers]

    def _read(self, which: slice) -> Floats:
        """Some of the weights, the velocities and the squares, each as a flat row."""
        layers = [self._engine.parameters(layer.connection, which) for layer in self._run.layers[: self._run.depth]]
        rows = np.empty((len(layers[0]), len(self._network.values)), np.float32)
        for row, parts in zip(rows, zip(*layers, strict=True), strict=True):
            np.concatenate([*(part.weights.ravel() for part in parts), *(part.upper_bias for part in parts)], out=row)
        return rows
