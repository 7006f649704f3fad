"""One layer's training: epochs, shuffling, the schedules of rate and momentum, and the learning curves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from conbrio.belief import contrastive_divergence as cd
from conbrio.belief import starting
from conbrio.belief.options import LayerSettings
from conbrio.belief.state import State
from conbrio.belief.streams import Stream
from conbrio.belief.tempering import Ladder
from conbrio.core import random
from conbrio.core.compilation import clock
from conbrio.core.errors import DivergenceError
from conbrio.core.memory import Array, Floats
from conbrio.dense.engines import Hardware
from conbrio.dense.operations import Buffer, OptimiserSettings, Parameters, Phases
from conbrio.dense.units import BINARY, UNITS
from conbrio.parallel.team import Team
from conbrio.training.validation import check_width

DIVERGED = 1e6
# The fields of a state that live in the engine:
PARAMETERS = "components", "intercept_visible", "intercept_hidden"
VELOCITIES = "components_velocity", "visible_velocity", "hidden_velocity"
BUFFERS = "variances", "visible_offsets", "hidden_offsets"


class LayerJob(NamedTuple):
    settings: LayerSettings
    state: State
    data: Floats


class Learner:
    """Trains a layer until it has finished the epoch `until`.

    A tensor engine can take several layers, along a leading axis. They must differ only in their seeds, and have come
    equally far.
    """

    def __init__(self, layers: Sequence[LayerJob], until: int, hardware: Hardware, team: Team) -> None:
        (settings, first, data), self._team, self._until = layers[0], team, until
        self._settings, self._seeds, self._rows = settings, [job.settings.seed for job in layers], len(data)
        self._n_hidden, self._n_visible = first.components.shape
        check_width(data, self._n_visible)
        self._states = [starting.equipped(job.state, job.settings) for job in layers]
        for state, job in zip(self._states, layers, strict=True):
            if settings.learning_rate != "auto":
                state.rate = settings.learning_rate
            elif state.rate is None:
                state.rate = team.on_lead(partial(starting.automatic_rate, settings, job.data))
        self._engine = hardware.engine(settings.precision, -(-settings.batch_size // team.size), first.components.size)
        self._data, self._run = data, self._new_run(_table(layers))
        self._begin_epoch()
        cd.compile_for(self._engine, team, self._run, self._order)

    def go_on(self, layers: Sequence[LayerJob], until: int) -> None:
        """With the same layers, as this left them. Their data may be new."""
        self._until = until
        if layers[0].data is not self._data:
            self._data, self._run = layers[0].data, self._run._replace(data=self._engine.table(_table(layers)))

    @property
    def finished(self) -> bool:
        return self._states[0].epochs >= self._until

    @property
    def status(self) -> str:
        done = self._states[0].epochs
        error = f", error {np.mean([state.error_curve[-1] for state in self._states]):.4f}" if done else ""
        return f"epoch {min(done + 1, self._until)}/{self._settings.epochs}{error}"

    def advance(self, steps: int) -> tuple[int, float]:
        first, size, team = self._states[0], self._settings.batch_size, self._team
        started, waited = clock(), team.seconds_waited
        order = self._order[first.epoch_rows : first.epoch_rows + steps * size]
        cd.learn(self._engine, team, self._run, order, first.n_steps)
        steps = -(-len(order) // size)
        for state in self._states:
            state.n_steps += steps
            state.epoch_rows += len(order)
        if first.epoch_rows == self._rows:
            self._end_epoch()
        times = np.array([clock() - started, team.seconds_waited - waited]) / team.size / len(self._states)
        team.sum(times)
        for state in self._states:
            state.seconds += float(times[0])
            state.communication_seconds += float(times[1])
        return steps, len(order) * first.components.size * len(self._states)

    def states(self) -> list[State]:
        self._check_divergence()
        engine, run = self._engine, self._run
        with engine.on_host(run.rbm.velocities) as shares:
            self._team.gather_shares(shares)
        parameters, velocities = engine.parameters(run.rbm)
        buffers = run.visible.negative.variances, run.visible.offsets, run.hidden.offsets
        arrays = *parameters, *velocities, *(engine.array(buffer).copy() for buffer in buffers)
        learned = dict(zip((*PARAMETERS, *VELOCITIES, *BUFFERS), arrays, strict=True))
        learned["epoch_totals"] = engine.array(run.totals).astype(np.float64)
        if run.ladder:
            learned["chains"] = np.moveaxis(engine.array(run.ladder.chains), 0, -3).copy()
        return [
            replace(state, **{name: self._apart(values)[net] for name, values in learned.items()})
            for net, state in enumerate(self._states)
        ]

    def _new_run(self, data: Floats) -> cd.Run:
        """The optimiser's settings and the totals are left for each epoch to fill in."""
        engine, s, n_visible, n_hidden = self._engine, self._settings, self._n_visible, self._n_hidden
        kinds = UNITS[s.units]
        parameters, velocities = (Parameters(*map(self._all, names)) for names in (PARAMETERS, VELOCITIES))
        rbm = engine.connect(parameters, velocities, signed=s.centered or kinds.visible is not BINARY)
        variances, lower_offsets, upper_offsets = (engine.buffer(self._all(name).copy()) for name in BUFFERS)
        visible = partial(engine.units, n_visible, kinds.visible.response, variances=variances)
        hidden = partial(engine.units, n_hidden, kinds.hidden.response)
        if s.rungs:
            ladder = Ladder.of(engine, rbm, kinds, self._all("base_rates"), self._all("chains"), variances)
            v1, h1, states = ladder.replicas[0].states, ladder.sampler.hidden, ladder.sampler.states
        else:
            ladder, v1, h1, states = None, visible(), hidden(), hidden()
        rule = cd.Rule(
            s.batch_size,
            s.gibbs_steps,
            samples_visible=kinds.visible is not BINARY or s.rungs > 0,
            is_centred=s.centered,
            is_gaussian=kinds.visible.is_real,
            optimiser=OptimiserSettings(0, 0, 0),
            sparsity_target=1.0 if s.sparsity_target is None else s.sparsity_target,
            sparsity_rate=s.sparsity_rate,
            key=self._numbers([random.key(seed, Stream.TRAINING) for seed in self._seeds], np.int32),
        )
        nets = parameters.weights.shape[:-2]
        return cd.Run(
            rbm,
            visible=Phases(visible(), v1, visible() if rule.samples_visible else v1, lower_offsets),
            hidden=Phases(hidden(), h1, h1, upper_offsets),
            states=states,
            ladder=ladder,
            shifts=engine.buffer(np.zeros((*nets, n_visible + n_hidden), np.float32)),
            shortfalls=engine.buffer(np.zeros((*nets, n_visible), np.float32)),
            rule=rule,
            data=engine.table(data),
            totals=None,
        )

    def _begin_epoch(self) -> None:
        s, epoch, orders = self._settings, self._states[0].epochs, [np.arange(self._rows) for _ in self._seeds]
        for seed, order in zip(self._seeds, orders, strict=True) if s.shuffle else ():
            random.generator(seed, Stream.ORDER, epoch).shuffle(order)
        decay = 1 - epoch / max(1, s.epochs) if s.rate_decay == "linear" else 1.0
        rate = self._numbers([decay * (state.rate or 0) for state in self._states], np.float32)
        optimiser = OptimiserSettings(
            rate, s.initial_momentum if epoch < s.initial_epochs else s.momentum, s.weight_cost
        )
        self._order, totals = (
            self._engine.buffer(_joined(orders).T),
            self._engine.buffer(self._all("epoch_totals").copy()),
        )
        self._run = self._run._replace(rule=self._run.rule._replace(optimiser=optimiser), totals=totals)

    def _end_epoch(self) -> None:
        self._check_divergence()
        totals = self._apart(self._engine.array(self._run.totals))
        for state, (error, batch_error, activity) in zip(self._states, totals, strict=True):
            state.error_curve = np.append(state.error_curve, error / (self._rows * self._n_visible))
            state.batch_error_curve = np.append(state.batch_error_curve, batch_error)
            state.activity_curve = np.append(state.activity_curve, activity / (self._rows * self._n_hidden))
            state.epoch_rows, state.epoch_totals = 0, np.zeros(3)
        self._begin_epoch()

    def _check_divergence(self) -> None:
        if not self._engine.peak(self._run.rbm) < DIVERGED:
            raise DivergenceError(
                f"The weights diverged in epoch {self._states[0].epochs + 1}. Lower the learning rate "
                f"({self._states[0].rate:g}) or the weight cost ({self._settings.weight_cost:g})."
            )

    def _all(self, field: str) -> Array:
        return _joined([getattr(state, field) for state in self._states])

    def _apart(self, joined: Array) -> Array:
        return joined if len(self._states) > 1 else joined[None]

    def _numbers(self, each: list[Any], dtype: Any) -> Buffer:
        """One layer's plain numbers, or all the layers' along a last axis."""
        return self._engine.buffer(np.array(each, dtype).T) if len(each) > 1 else each[0]


def _table(layers: Sequence[LayerJob]) -> Floats:
    is_shared = all(job.data is layers[0].data for job in layers)
    return layers[0].data if is_shared else _joined([job.data for job in layers])


def _joined(arrays: Sequence[Array]) -> Array:
    return np.stack(arrays) if len(arrays) > 1 else arrays[0]
