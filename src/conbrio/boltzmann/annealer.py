"""Simulated annealing as a `Method`, however the team divides the work."""

import numpy as np

from conbrio.boltzmann import schedule, split, tempering
from conbrio.boltzmann.acceptance import LANES
from conbrio.boltzmann.chains import Chains, Dynamics, Model, start_chains
from conbrio.boltzmann.options import AnnealOptions
from conbrio.boltzmann.setup import Setup, full_batch
from conbrio.boltzmann.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.memory import Array
from conbrio.core.naming import setting


class Annealer:
    """A network made ready for any number of batches."""

    def __init__(self, setup: Setup, options: AnnealOptions) -> None:
        self.setup, self.options, self.sweeps = setup, options, options.sweeps
        network, start, team = setup.network, setup.start, setup.team
        self.temperatures = span = _temperatures(setup, options)
        self.ends: tuple[float, ...]
        self.division = self.rungs = None
        if isinstance(span, schedule.Range):
            self.model, self.ends = Model.of(network, span.cold), tuple(span)
            if options.tempering:
                self.rungs = tempering.search_rungs(span.cold, span.hot, len(start.free))
        else:
            self.model, self.sweeps = Model.of(network, span[span > 0].min(initial=np.inf)), len(span)
            self.ends = (float(span[0]), float(span[-1])) if len(span) else (0.0, 0.0)
        if options.exchange:
            if options.exchange == "colours":
                self.division = split.Division.by_colours(network.starts, network.neighbours, start.free)
            else:
                self.division = split.Division.by_processors(options.processors or team.size, start.free)
            held = ~start.free & team.is_lead  # someone must count the clamped units' energy
            held[self.division.own_units(team)] = True
            self.model = split.part_of(self.model, held)
        self.copies = 1 if self.rungs is None else len(self.rungs)  # chains a read
        self.reads = options.reads or self._default_reads()
        self.stretch, self.error = self.model.stretch(self.reads * self.copies), self.model.error
        if self.division:
            self.stretch = min(self.stretch, 10)

    def batch(self, sweeps: int, number: int) -> AnnealingBatch:
        return AnnealingBatch(self, sweeps, number)

    def _default_reads(self) -> int:
        if (given := self.setup.start.given) is not None:
            return len(given)
        chains = LANES if self.division else full_batch(self.model.size, self.setup.threads, self.setup.team)
        return chains // self.copies


class AnnealingBatch:
    def __init__(self, annealer: Annealer, sweeps: int, number: int) -> None:
        setup, options, reads, copies = annealer.setup, annealer.options, annealer.reads, annealer.copies
        self._annealer, self._sweeps, team = annealer, sweeps, setup.team
        self._own = slice(0, reads) if annealer.division else team.share(reads)
        own = slice(self._own.start * copies, self._own.stop * copies)
        start = setup.start
        if start.given is not None:
            start = start._replace(given=np.repeat(start.given, copies, axis=0))
        on = start.states(random.generator(setup.seed, Stream.START, number), reads * copies, own)
        key = random.key(setup.seed, Stream.TRIALS, number)
        logistic, shuffled = options.rule == "logistic", options.order == "random"
        dynamics = Dynamics(start.free, key, logistic, shuffled, own.start, setup.threads)
        self.chains: Chains = (
            split.SplitChains(annealer.model, on, dynamics, annealer.division, team)
            if annealer.division
            else start_chains(annealer.model, on, dynamics)
        )
        self._ladders = None
        if annealer.rungs is not None:
            swaps = random.key(setup.seed, Stream.SWAPS, number)
            self._ladders = tempering.Ladders(self.chains, annealer.rungs, swaps, self._own.start, reads)
        self.chains.compile()

    def advance(self, sweeps: int) -> None:
        done, given = self.chains.sweeps_done, self._annealer.temperatures
        if self._ladders:
            self._ladders.sweep(sweeps)
        elif isinstance(given, schedule.Range):
            self.chains.sweep(schedule.cooling(given, self._sweeps, done, done + sweeps))
        else:
            self.chains.sweep(given[done : done + sweeps])

    def energies(self, best: bool) -> Array:
        return self.chains.energies(best)

    def quiet_sweeps(self) -> int:
        return self.chains.quiet_sweeps

    def states(self, best: bool) -> Array:
        """A ladder gives the best that any of its copies saw, or its coldest copy."""
        own, team = self.chains.states(best), self._annealer.setup.team
        if self._ladders:
            places = self._ladders.places
            rung = self.chains.energies(best=True)[places].argmin(axis=1) if best else 0
            own = own[places[np.arange(len(places)), rung]]
        if self._annealer.division or team.size == 1:
            return own
        on = np.empty((self._annealer.reads, own.shape[1]), bool)
        on[self._own] = own
        team.gather_shares(on)
        return on


def _temperatures(setup: Setup, options: AnnealOptions) -> schedule.Range | Array:
    given, name = options.temperatures, setting("temperatures")
    if given is None:
        return schedule.automatic_range(setup.network, setup.start.clamped_on, setup.start.free)
    if isinstance(given, tuple):
        if len(given) != 2 or not settings.real(name, given[0]) >= settings.real(name, given[1]) > 0:
            raise InputError(f"{name} must be (hot, cold) with hot >= cold > 0, not {given!r}.")
        return schedule.Range(*map(float, given))
    with as_input_errors():
        listed = np.asarray(given, np.float64)
    if listed.ndim != 1 or not (listed >= 0).all() or options.sweeps not in (None, len(listed)) or options.tempering:
        raise InputError(f"{name} must be a tuple (hot, cold) or, with no tempering, one for each sweep, none below 0.")
    return listed
