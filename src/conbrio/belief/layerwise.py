"""Greedy training of a stack: one layer after another, each on the probabilities that the one below gives."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from conbrio.belief import inference
from conbrio.belief.learner import Learner, Settings, State, check_size, initial_state, some_rows
from conbrio.core.errors import InputError
from conbrio.core.memory import Floats
from conbrio.core.phrases import counted
from conbrio.dense.engines import Hardware
from conbrio.parallel.team import Team
from conbrio.training import loop
from conbrio.training.progress import Progress

log = logging.getLogger(__name__)


def train(
    data: Floats,
    plan: Sequence[Settings],
    states: list[State],
    hardware: Hardware,
    team: Team,
    *,
    verbose: bool,
    keep: Callable[[list[State]], None],
    is_due: Callable[[], bool],
) -> None:
    """Go on from `states`, those of the layers begun so far. `keep` gets them whenever it `is_due`, and at any end."""
    rows, widths, work = len(data), [data.shape[1], *(layer.n_hidden for layer in plan)], 0
    for depth, layer in enumerate(plan):
        check_size(layer, widths[depth], team.neighbours)
        done = len(states[depth].error_curve) * rows + states[depth].epoch_rows if depth < len(states) else 0
        work += (layer.epochs * rows - done) * widths[depth] * layer.n_hidden

    def keep_layer(depth: int, learner: Learner) -> None:
        states[depth] = learner.state()
        keep(states)

    with Progress(work, verbose and team.is_lead) as progress:
        for depth, layer in enumerate(plan):
            if depth:
                data = inference.spread_up(data, inference.Layer(states[depth - 1].parameters, hardware, rows), team)
            if depth == len(states):
                states.append(initial_state(layer, widths[depth]))
            learner = Learner(layer, states[depth], data, hardware, team)
            name = f"Layer {depth + 1}/{len(plan)} ({widths[depth]}-{layer.n_hidden}): "
            loop.run(learner, team, progress, name, partial(keep_layer, depth, learner), is_due)
            if layer.epochs:
                progress.say(name + _summary(layer, states[depth], team))
            if layer.epochs >= 5 and states[depth].error_curve[-1] > 1.5 * some_rows(data).var(axis=0).mean() + 0.01:
                log.warning("%sit reconstructs worse than the mean pattern would. Try a lower learning rate.", name)


def resumable(
    saved: Sequence[tuple[dict[str, Any], State]], plan: list[Settings], keep_precision: bool
) -> tuple[list[Settings], list[State]]:
    """The plan, and those of an earlier run's layers that an unbroken run would pass through.

    `keep_precision` is for "auto", which another machine may have decided otherwise.
    """
    if len(saved) > len(plan):
        raise InputError(
            f"Cannot resume: the saved net has {len(saved)} layers, and the top would be lost. Start afresh."
        )
    plan, states = list(plan), []
    for depth, (used, state) in enumerate(saved):
        if keep_precision:
            plan[depth] = replace(plan[depth], precision=used["precision"])
        for name, value in asdict(plan[depth]).items():
            if name != "epochs" and value != used[name]:
                raise InputError(
                    f"Cannot resume: layer {depth + 1} was trained with {name} {used[name]}, not {value}. "
                    "Give the same settings, or start afresh."
                )
        states.append(state)
        begun = len(state.error_curve) + (state.epoch_rows > 0)
        if begun > plan[depth].epochs:
            raise InputError(f"Cannot resume: layer {depth + 1} is already in epoch {begun}. Ask for no fewer.")
        if len(state.error_curve) < plan[depth].epochs:
            break  # it will learn more, so the layers above must start again
    return plan, states


def _summary(layer: Settings, state: State, team: Team) -> str:
    how = f"batches of {layer.batch_size}, rate {state.rate:g}, {layer.precision}"
    if team.size > 1:
        how += f", {team.size} ranks, {state.communication_seconds / state.seconds:.0%} in communication"
    epochs = counted(layer.epochs, "epoch")
    return f"{epochs} in {state.seconds:.1f} s ({how}), reconstruction error {state.error_curve[-1]:.4f}"
