"""Algorithm 2 of Nang, Oh, Yoon and Maeng: the learning cycle, as one member of a team runs it.

    for each example:  clamp it, converge, collect statistics p      (the clamped phase)
    as many times:     run free, converge, collect statistics p'     (the free-running phase)
    adjust the connection strengths of this member's units by p - p'

The examples run side by side, as reads. Statistics are counts of states, which are exact: the two owners of a weight
see the same states and compute the same change, so no weight is ever sent, and the size of the team changes nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.chains import Chains, Model
from conbrio.boltzmann.learning.rules import Statistics, centred_adam
from conbrio.boltzmann.learning.sharing import Share
from conbrio.boltzmann.learning.streams import Stream
from conbrio.boltzmann.tempering import Ladders
from conbrio.core import random
from conbrio.core.memory import Array

RECENCY = 5  # the result is the mean of about the last fifth of the cycles
TEMPERING_SWEEPS = 50  # enough for at least one round of swaps


@dataclass(frozen=True)
class MachineSettings:
    epochs: int
    batch_size: int
    clampings: int
    solver: str
    learning_rate: float
    weight_cost: float
    weight_sd: float
    temperature: float
    schedule: tuple[float, ...]
    sweeps: int
    persistent: bool
    rungs: tuple[float, ...]  # the temperatures of a persistent chain and of its hotter copies
    noise: tuple[float, ...]
    share: str
    seed: int

    @property
    def reads(self) -> int:
        return self.batch_size * self.clampings


class Memory(NamedTuple):
    """What one cycle leaves to the next. The matrices have a row for each unit that is held."""

    strengths: Array  # the weights, with each bias as its unit's loop
    result: Array  # with Adam their recent mean, for they swing about as the persistent chains lag; otherwise a copy
    gradient_mean: Array
    gradient_square: Array
    free_states: Array  # (read, rung, unit): where the free phase ended

    def with_matrices(self, change: Callable[[Array], Array]) -> Memory:
        return Memory._make([*map(change, self[:-1]), self.free_states.copy()])


def learning_cycle(examples: Array, memory: Memory, cycle: int, settings: MachineSettings, share: Share) -> Array:
    """Learn from a batch, in place. Returns the states that this member's clamped reads ended in."""
    model = share.model(memory.strengths, settings.temperature)
    clamped, states = clamped_phase(examples, model, cycle, settings, share)
    free = free_phase(memory.free_states, model, cycle, settings, share)
    adjust_connection_strengths(memory, clamped, free, cycle, settings, share)
    return states


def clamped_phase(
    examples: Array, model: Model, cycle: int, settings: MachineSettings, share: Share
) -> tuple[Statistics, Array]:
    chances = with_noise(examples, *settings.noise).repeat(settings.clampings, axis=0)
    on = clamp(chances, model.size, random.generator(settings.seed, Stream.EXAMPLES, cycle))
    hidden = np.arange(model.size) >= examples.shape[1]
    chains = share.chains(model, on, hidden, random.key(settings.seed, Stream.CLAMPED, cycle))
    chains.sweep(np.array(settings.schedule))
    return collect_statistics(chains, np.arange(chains.reads), settings, share), chains.states()


def free_phase(states: Array, model: Model, cycle: int, settings: MachineSettings, share: Share) -> Statistics:
    """Anneal from random states, as in Nang et al., or go on from the last cycle's `states` and update them.

    Cooling leaves chains in valleys by their width, and not by their depth. Swapping with hotter copies corrects that.
    """
    if not settings.persistent:
        states[:] = random.generator(settings.seed, Stream.START, cycle).random(states.shape, np.float32) < 0.5
    chains = share.chains(model, states, np.ones(model.size, bool), random.key(settings.seed, Stream.FREE, cycle))
    swaps, first = random.key(settings.seed, Stream.SWAPS, cycle), share.reads(settings.reads).start
    ladders = Ladders(chains, np.array(settings.rungs), swaps, first, settings.reads)
    if not settings.persistent:
        chains.sweep(np.array(settings.schedule))
    elif len(settings.rungs) > 1:
        ladders.sweep(TEMPERING_SWEEPS)
    statistics = collect_statistics(chains, ladders.places[:, 0], settings, share)
    states[:] = share.all_reads(chains.states()[ladders.places], settings.reads)
    return statistics


def with_noise(examples: Array, on_to_off: float, off_to_on: float) -> Array:
    return examples * (1 - on_to_off - off_to_on) + off_to_on


def clamp(examples: Array, size: int, generator: np.random.Generator) -> Array:
    """First states: an example gives the chance that each visible unit is on. NaN and hidden units toss a coin."""
    chances = np.full((len(examples), size), 0.5, np.float32)
    np.copyto(chances[:, : examples.shape[1]], examples, where=~np.isnan(examples))
    return generator.random(chances.shape, np.float32) < chances


def collect_statistics(chains: Chains, reads: Array, settings: MachineSettings, share: Share) -> Statistics:
    counts = np.zeros((len(share.units) + 1, chains.model.size))
    for _ in range(settings.sweeps):
        chains.sweep(np.array([settings.temperature]))
        states = chains.states()[reads].astype(np.float32)
        counts[:-1] += states[:, share.units].T @ states
        counts[-1] += states.sum(axis=0)
    share.sum_over_reads(counts)
    return Statistics(counts[:-1], counts[-1])


def adjust_connection_strengths(
    memory: Memory, clamped: Statistics, free: Statistics, cycle: int, settings: MachineSettings, share: Share
) -> None:
    samples, rate = settings.reads * settings.sweeps, settings.learning_rate
    decay = settings.weight_cost * share.links * memory.strengths
    gap = Statistics((clamped.pairs - free.pairs) / samples - decay, (clamped.units - free.units) / samples)
    if settings.solver == "adam":
        moments = memory.gradient_mean, memory.gradient_square
        memory.strengths[:] += centred_adam(gap, clamped.units / samples, moments, cycle, rate, share)
        memory.result[:] += RECENCY / (RECENCY + cycle) * (memory.strengths - memory.result)
    else:
        exists = share.links.copy()
        exists[share.loops] = True
        memory.strengths[:] += rate * exists * (np.sign(gap.pairs) if settings.solver == "sign" else gap.pairs)
        memory.result[:] = memory.strengths
