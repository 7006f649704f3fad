"""What every search and sampler starts from, the same on each member of the team."""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.acceptance import LANES
from conbrio.boltzmann.network import Network, network_of
from conbrio.boltzmann.options import ChainOptions
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.start import Start
from conbrio.core.compilation import clock
from conbrio.core.errors import InputError
from conbrio.core.memory import fingerprint
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training.seeds import shared_seed

MOST_DEFAULT_STATES = 1 << 27  # reads times variables on a rank: about a gigabyte in all
UNCOMPARED = "random_state", "threads", "verbose", "team", "interrupt", "clamped", "initial_states"  # among ranks


class Setup(NamedTuple):
    started: float  # by `clock`
    problem: Problem
    network: Network
    start: Start
    seed: int
    threads: int
    team: Team

    @classmethod
    def of(cls, problem: Problem, options: ChainOptions) -> Setup:
        if not isinstance(problem, Problem):
            raise InputError(
                f"Give a Problem, not a {type(problem).__name__}: see Problem.from_qubo and from_ising. "
                "For a clique, a colouring or a tour, use conbrio.solve."
            )
        started, team = clock(), options.team or Team()
        start = Start.of(problem, options.clamped, getattr(options, "initial_states", None))
        seed, threads = shared_seed(options.random_state, team), thread_count(options.threads, team.neighbours)
        if team.size > 1:
            starts = [fingerprint(array) for array in start if array is not None]
            shared = {name: value for name, value in vars(options).items() if name not in UNCOMPARED}
            team.agree({"the problem": _fingerprint(problem), "the start": starts, **shared})
        return cls(started, problem, network_of(problem), start, seed, threads, team)


def full_batch(variables: int, threads: int, team: Team) -> int:
    """The chains that fill the lanes of every member's threads, as far as memory allows."""
    return LANES * sum(team.collect(max(1, min(threads, MOST_DEFAULT_STATES // (LANES * max(1, variables))))))


def _fingerprint(problem: Problem) -> str:
    terms = np.concatenate([problem.linear, problem.first, problem.second, problem.couplings, [problem.offset]])
    return f"{problem.sense} over {problem.size} {problem.vartype} variables, {fingerprint(terms)}"
