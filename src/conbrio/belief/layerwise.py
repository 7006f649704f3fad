"""The training of a stack, in which each layer learns from the mean activities that the one below gives.

Greedy training finishes one layer before it starts the next. Iterative training (Zambra, Testolin and Zorzi) gives
every layer one epoch in turn, so that the whole net develops together.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from conbrio.belief import inference, starting
from conbrio.belief.learner import LayerJob, Learner
from conbrio.belief.options import LayerSettings
from conbrio.belief.state import State
from conbrio.core.errors import InputError
from conbrio.core.memory import Floats, check_fits
from conbrio.core.phrases import counted
from conbrio.dense.engines import Hardware
from conbrio.dense.units import UNITS
from conbrio.parallel.team import Team
from conbrio.training import loop
from conbrio.training.fit import Fit
from conbrio.training.progress import Progress

ENOUGH_ROWS = 100  # to estimate the data's spread from
BYTES_PER_WEIGHT = 40  # the weights and velocities, in the estimator, the engine and a checkpoint
BYTES_PER_ACTIVITY = 28

log = logging.getLogger(__name__)


type Paused = dict[tuple[int, ...], Learner]  # kept between stages, with their memory and their graphs


class Stage(NamedTuple):
    """One layer's training up to the end of an epoch."""

    depth: int
    until: int
    is_watched: bool = False  # the user's callback follows it


@dataclass
class Job:
    """One net's training. The data, the plan and the states are those above its frozen layers."""

    data: Floats
    plan: list[LayerSettings]
    states: list[State]  # of the layers begun so far
    stages: list[Stage]
    hardware: Hardware
    keep: Callable[[Stage | None], None]  # called when the store is due and at any end, with any stage just completed
    fit: Fit[Any]
    n_frozen: int
    _inputs: tuple[int, Floats] | None = None  # the last that were worked out, with their depth

    def layer_job(self, depth: int, team: Team) -> LayerJob:
        height, inputs = self._inputs if self._inputs and self._inputs[0] <= depth else (0, self.data)
        for below in range(height, depth):
            layer = inference.Layer(self.states[below], UNITS[self.plan[below].units], self.hardware, len(inputs))
            inputs = inference.spread_up(inputs, layer, team)
        self._inputs, settings = (depth, inputs), self.plan[depth]
        if depth == len(self.states):
            bases = team.on_lead(lambda: starting.base_rates(settings, inputs))
            self.states.append(starting.initial_state(settings, bases))
        return LayerJob(settings, self.states[depth], inputs)

    def rows_done(self, depth: int) -> int:
        """Over all of a layer's epochs; or -1 if it has not begun."""
        if depth >= len(self.states):
            return -1
        return self.states[depth].epochs * len(self.data) + self.states[depth].epoch_rows


def placed(
    plan: list[LayerSettings], shape: tuple[int, ...], n_frozen: int, asked: Hardware, team: Team, repeats: int
) -> tuple[list[LayerSettings], Hardware]:
    """The layers that learn from data of this `shape`, with their precisions decided, and the device for them."""
    (rows, width), learning = shape, plan[n_frozen:]
    weights = [lower * upper for lower, upper in pairwise([width, *(layer.n_hidden for layer in plan)])][n_frozen:]
    steps = sum(layer.steps(rows) for layer in learning)
    work = repeats * rows * sum(layer.epochs * size for layer, size in zip(learning, weights, strict=True))
    hardware = asked.for_job(steps, work // max(1, steps), team)
    own = [
        replace(layer, precision=hardware.precision(layer.precision, layer.batch_size, size))
        for layer, size in zip(learning, weights, strict=True)
    ]
    # Where the members' CPUs differ, bfloat16 is automatic only if it suits them all.
    return min(team.collect(own), key=lambda theirs: [layer.precision for layer in theirs].count("bfloat16")), hardware


def check_in_step(plan: Sequence[LayerSettings], states: Sequence[State]) -> None:
    """In iterative training, a layer that was added or given more epochs cannot catch up with the others' rounds."""
    rounds = max(state.epochs_begun for state in states)
    for depth, layer in enumerate(plan):
        above = max((state.epochs_begun for state in states[depth + 1 :]), default=0)
        if (states[depth].epochs if depth < len(states) else 0) < min(layer.epochs, max(above, rounds - 1)):
            raise InputError(f"Cannot resume: layer {depth + 1} would lag behind the others. Start afresh.")


def stages(plan: Sequence[LayerSettings], iterative: bool, watched: bool) -> list[Stage]:
    epochs = [layer.epochs for layer in plan]
    if not iterative and not watched:
        return [Stage(depth, last) for depth, last in enumerate(epochs)]
    if not iterative:
        return [Stage(d, epoch, epoch > 0) for d, last in enumerate(epochs) for epoch in range(min(1, last), last + 1)]
    listed = [Stage(depth, 0) for depth in range(len(plan))]  # every layer is there from the start
    for epoch in range(1, max(epochs) + 1):
        learning = [depth for depth, last in enumerate(epochs) if epoch <= last]
        listed += [Stage(depth, epoch, watched and depth == learning[-1]) for depth in learning]
    return listed


def train(jobs: Sequence[Job]) -> None:
    """Go on from where each job stands. Several must differ only in their seeds, and have a tensor engine."""
    first, team, work = jobs[0], jobs[0].fit.team, 0
    rows, widths = len(first.data), [first.data.shape[1], *(layer.n_hidden for layer in first.plan)]
    for depth, layer in enumerate(first.plan):
        _check_size(layer, widths[depth], team.neighbours * len(jobs))
        work += sum(layer.epochs * rows - max(0, job.rows_done(depth)) for job in jobs) * widths[depth] * layer.n_hidden
    for job in jobs:
        if job.states:
            job.keep(None)
    paused: Paused = {}
    with first.fit.progress(work) as progress:
        for stage in first.stages:
            groups = defaultdict(list)  # resumed jobs may have come more or less far
            for job in jobs:
                if job.rows_done(stage.depth) < stage.until * rows:
                    groups[job.rows_done(stage.depth), job.plan[stage.depth].precision].append(job)
            for group in groups.values():
                _take_stage(group, stage, team, progress, paused)


def _take_stage(jobs: Sequence[Job], stage: Stage, team: Team, progress: Progress, paused: Paused) -> None:
    def keep() -> None:
        for job, state in zip(jobs, learner.states(), strict=True):
            earlier, job.states[depth] = job.states[depth], state
            job.keep(stage if earlier.epochs < stage.until == state.epochs else None)

    def place() -> tuple[int, ...]:
        return depth, first.rows_done(depth), *map(id, jobs)

    first, depth = jobs[0], stage.depth
    layers = [job.layer_job(depth, team) for job in jobs]
    layer, _, inputs = layers[0]
    if place() in paused:
        learner = paused.pop(place())
        learner.go_on(layers, stage.until)
    else:
        steps = min(layer.steps(len(inputs)), first.hardware.steps)
        learner = Learner(layers, stage.until, first.hardware._replace(steps=steps), team)
    number, count = first.n_frozen + depth + 1, first.n_frozen + len(first.plan)
    name = f"{len(jobs)} nets, layer " if len(jobs) > 1 else "Layer "
    name += f"{number}/{count} ({inputs.shape[1]}-{layer.n_hidden}): "
    loop.run(learner, team, progress, name, keep, first.fit.store)
    if stage.until < layer.epochs:
        paused[place()] = learner
    elif layer.epochs:
        progress.say(name + _summary(layer, [job.states[depth] for job in jobs], first.hardware, team))
        if any(
            _learned_nothing(job.states[depth], layer_job.data) for job, layer_job in zip(jobs, layers, strict=True)
        ):
            log.warning("%sit reconstructs worse than the mean pattern would. Try a lower learning rate.", name)


def _check_size(layer: LayerSettings, n_visible: int, ranks: int) -> None:
    """`ranks` share this machine, each with all the weights and a part of the batch."""
    size = ranks * layer.n_hidden * (BYTES_PER_WEIGHT * n_visible + 12 * layer.rungs * layer.batch_size)
    size += BYTES_PER_ACTIVITY * layer.batch_size * (n_visible + layer.n_hidden)
    check_fits(size, f"Training a {n_visible:,}-{layer.n_hidden:,} layer in batches of {layer.batch_size:,}")


def _learned_nothing(state: State, inputs: Floats) -> bool:
    if state.epochs < 5 or len(inputs) < ENOUGH_ROWS:
        return False
    return bool(state.error_curve[-1] > 1.5 * starting.some_rows(inputs).var(axis=0).mean() + 0.01)


def _summary(layer: LayerSettings, states: Sequence[State], hardware: Hardware, team: Team) -> str:
    first, seconds = states[0], sum(state.seconds for state in states)
    how = f"batches of {layer.batch_size}, rate {first.rate:g}, {layer.precision}"
    how += "" if hardware.is_fused else f", {hardware.device}"
    if team.size > 1:
        how += f", {team.size} ranks, {first.communication_seconds / seconds:.0%} in communication"
    error = np.mean([state.error_curve[-1] for state in states])
    return f"{counted(layer.epochs, 'epoch')} in {seconds:.1f} s ({how}), reconstruction error {error:.4f}"
