"""`sample`: states from the Boltzmann distribution at one temperature."""

import logging
from collections.abc import Iterator

import numpy as np

from conbrio.boltzmann import schedule
from conbrio.boltzmann import tempering as ladders
from conbrio.boltzmann.chains import Dynamics, Model, start_chains
from conbrio.boltzmann.options import SampleOptions
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.setup import Setup
from conbrio.boltzmann.start import as_values
from conbrio.boltzmann.streams import Stream
from conbrio.core import random
from conbrio.core.compilation import clock
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits
from conbrio.core.naming import setting
from conbrio.core.options import takes
from conbrio.training.progress import Progress

MOST_CHAINS = 1024

log = logging.getLogger(__name__)


@takes(SampleOptions)
def sample(problem: Problem, options: SampleOptions) -> Array:
    """Draw rows of states by Gibbs sampling, with probabilities proportional to exp(-value / temperature).

    For the sense "max" it is exp(+value / temperature). The columns are in the order of `problem.labels`.

    Parameters
    ----------
    problem : A `Problem`.

    Examples
    --------
    >>> cb.sample(cb.Problem.from_qubo([[-9, 0], [0, 9]]), temperature=0.5, draws=2, random_state=0).tolist()
    [[1, 0], [1, 0]]
    """
    temperature, draws, burn_in, spacing = options.temperature, options.draws, options.burn_in, options.spacing
    if not temperature:
        raise InputError(f"{setting('temperature')} must be above 0. For the best state, use anneal.")
    _, _, network, start, seed, threads, team = Setup.of(problem, options)
    count = min(draws, options.chains or MOST_CHAINS)
    check_fits(3 * draws * problem.size, f"{draws:,} draws of {problem.size:,} variables")
    hot = max(temperature, schedule.mixing_temperature(network, start.clamped_on, start.free))
    rungs = ladders.rungs(temperature, hot if options.tempering else temperature, int(start.free.sum()))
    if options.tempering and hot > 2 * rungs[-1]:
        log.warning(
            "The ladder reaches a temperature of %.3g, and the problem melts at about %.3g. The draws may give its "
            "valleys the wrong weights.",
            rungs[-1],
            hot,
        )

    own, model = team.share(count), Model.of(network, temperature)
    copies = slice(own.start * len(rungs), own.stop * len(rungs))
    on = start.states(random.generator(seed, Stream.START), count * len(rungs), copies)
    dynamics = Dynamics(start.free, random.key(seed, Stream.TRIALS), True, False, copies.start, threads)
    machine = start_chains(model, on, dynamics)
    ladder = ladders.Ladders(machine, rungs, random.key(seed, Stream.SWAPS), own.start, count)
    stretch = model.stretch(count * len(rungs))
    cooling = np.geomspace(hot * temperature / rungs[-1], temperature, burn_in // 2 if hot > 1.001 * rungs[-1] else 0)
    rounds = np.empty((-(-draws // count), count, problem.size), bool)

    def stretches(sweeps: int) -> Iterator[tuple[int, int]]:
        for done in range(0, sweeps, stretch):
            started, length = clock(), min(stretch, sweeps - done)
            yield done, length
            progress.advance(length, clock() - started, "sampling")

    with Progress(burn_in + spacing * (len(rounds) - 1), options.verbose and team.is_lead) as progress:
        for done, length in stretches(len(cooling)):
            machine.sweep(cooling[done : done + length])
        for number, states in enumerate(rounds):
            for _, length in stretches(spacing if number else burn_in - len(cooling)):
                ladder.sweep(length)
            states[own] = machine.states()[ladder.places[:, 0]]
            team.gather_shares(states)
    return as_values(rounds.reshape(len(rounds) * count, problem.size)[:draws], problem)
