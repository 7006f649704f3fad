"""A machine's training: epochs, shuffling and the learning curve."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from conbrio.boltzmann.learning.cycle import MachineSettings, Memory, learning_cycle
from conbrio.boltzmann.learning.sharing import ByExamples, ByUnits
from conbrio.boltzmann.learning.streams import Stream
from conbrio.core import random
from conbrio.core.compilation import clock
from conbrio.core.memory import Array, Floats
from conbrio.parallel.team import Team

GRAIN = 2**16  # sums of whole grains are exact, so the curve too is the same on any team


class State(NamedTuple):
    """All that a resumed run needs."""

    memory: Memory  # of all the units
    errors: Array  # for each cycle so far, the reconstruction error
    seconds: float


def initial_state(settings: MachineSettings, mask: Array) -> State:
    generator = random.generator(settings.seed, Stream.WEIGHTS)
    upper = np.triu(generator.normal(0, settings.weight_sd, mask.shape) * mask)
    free_states = generator.random((settings.reads, len(settings.rungs), len(mask))) < 0.5
    strengths, moments = upper + upper.T, np.zeros((2, *mask.shape))
    return State(Memory(strengths, strengths, moments[0], moments[1], free_states), np.zeros(0), 0.0)


def cycles_an_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


class Learner:
    def __init__(
        self, settings: MachineSettings, state: State, data: Floats, mask: Array, team: Team, threads: int
    ) -> None:
        self._settings, self._data, self._team = settings, data, team
        by_units = settings.share == "units"
        self.share = ByUnits(mask, data.shape[1], team, threads) if by_units else ByExamples(mask, team, threads)
        self.memory = state.memory.with_matrices(lambda matrix: matrix[self.share.units])
        self._errors, self._seconds = state.errors.tolist(), state.seconds
        self._epoch_cycles = cycles_an_epoch(len(data), settings.batch_size)
        self._order = self._shuffled()

    @property
    def cycles_left(self) -> int:
        return self._settings.epochs * self._epoch_cycles - len(self._errors)

    @property
    def finished(self) -> bool:
        return self.cycles_left <= 0

    @property
    def status(self) -> str:
        epoch = cycles_an_epoch(len(self._errors), self._epoch_cycles)
        return f"epoch {epoch}/{self._settings.epochs}, error {np.mean(self._errors[-self._epoch_cycles :]):.4f}"

    def advance(self, steps: int) -> tuple[int, float]:
        started, steps = clock(), min(steps, self.cycles_left)
        for _ in range(steps):
            cycle = len(self._errors)
            examples = self._data[self._order[cycle % self._epoch_cycles]]
            states = learning_cycle(examples, self.memory, cycle, self._settings, self.share)
            self._errors.append(self._reconstruction_error(states))
            if len(self._errors) % self._epoch_cycles == 0:
                self._order = self._shuffled()
        self._seconds += clock() - started
        return steps, steps

    def state(self) -> State:
        return State(self.memory.with_matrices(self.share.all_units), np.array(self._errors), self._seconds)

    def _reconstruction_error(self, states: Array) -> float:
        """The mean squared error of each visible unit's probability, given all the other units."""
        share, visible = self.share, self._data.shape[1]
        grains, shown = np.rint(self.memory.result / self._settings.temperature * GRAIN), share.units < visible
        fields = states @ (grains * share.links)[shown].T + grains[share.loops][shown]
        errors = np.square(expit(fields / GRAIN) - states[:, share.units[shown]])
        total = np.array([np.rint(errors * GRAIN).sum()], np.int64)
        self._team.sum(total)
        return float(total[0] / (GRAIN * self._settings.reads * visible))

    def _shuffled(self) -> Array:
        """The rows of each batch of this epoch. The last is filled up from the first."""
        generator = random.generator(self._settings.seed, Stream.ORDER, len(self._errors) // self._epoch_cycles)
        return np.resize(generator.permutation(len(self._data)), (self._epoch_cycles, self._settings.batch_size))
