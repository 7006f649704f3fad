"""A dimod sampler that takes the place of D-Wave's `SimulatedAnnealingSampler` by a change of import."""

import inspect
from collections.abc import Callable, Sequence
from time import perf_counter_ns
from typing import Any

import numpy as np

from conbrio.boltzmann.annealing import anneal
from conbrio.boltzmann.options import Keep
from conbrio.boltzmann.problem import Problem, Vartype
from conbrio.boltzmann.search import SWEEPS
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import spelt
from conbrio.parallel.team import Team
from conbrio.training.seeds import shared_seed

try:
    import dimod
except ImportError as error:
    raise ImportError('conbrio.ocean needs dimod. In conbrio\'s folder, run pip install ".[ocean]".') from error

SCHEDULES = "linear", "geometric", "custom"
CRITERIA = "metropolis", "gibbs"


class BoltzmannSampler(dimod.Sampler, dimod.Initialized):  # type: ignore[misc]
    """A dimod sampler that takes the keywords of `SimulatedAnnealingSampler` and returns each read's last state.

    Examples
    --------
    >>> cb.ocean.BoltzmannSampler().sample_ising({"a": 1}, {("a", "b"): -1}, num_reads=10, seed=0).first.energy.item()
    -2.0
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: ["beta_schedule_options"] * (name == "beta_schedule_type") for name in _KEYWORDS}

    @property
    def properties(self) -> dict[str, Any]:
        return {"beta_schedule_options": SCHEDULES}

    def sample(
        self,
        bqm: Any,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], bool] | None = None,
        beta_schedule: Sequence[float] | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        time_limit: float | None = None,
        stop_at: float | None = None,
        tempering: bool = False,
        keep: Keep = "last",
        threads: int | None = None,
        team: Team | None = None,
        **others: Any,
    ) -> Any:
        """Anneal a binary quadratic model, and return a `dimod.SampleSet`.

        Parameters
        ----------
        bqm : The model.
        beta_range : The first and last inverse temperatures. By default, conbrio's own.
        num_reads : Independent runs. By default 1, or one for each initial state, or as `time_limit` allows.
        num_sweeps : The trials of each variable in a read. By default, 1000.
        num_sweeps_per_beta : How many of them are made at each temperature.
        beta_schedule_type : "geometric", "linear" or "custom".
        seed : Fixes every random draw.
        interrupt_function : Called between sweeps; True stops all reads.
        beta_schedule : The inverse temperatures of a "custom" schedule.
        initial_states : Samples to start from.
        initial_states_generator : Where they are fewer than the reads: "random", "tile", or "none" for an error.
        randomize_order : Try variables that are picked at random.
        proposal_acceptance_criteria : "Metropolis" or "Gibbs".
        time_limit, stop_at, tempering, keep, threads, team : As in `conbrio.anneal`.
        others : Ignored, with dimod's warning.

        Examples
        --------
        >>> import dimod
        >>> len(cb.ocean.BoltzmannSampler().sample(dimod.generators.ran_r(1, 5, seed=0), num_reads=3, seed=0))
        3
        """
        started = perf_counter_ns()
        self.remove_unknown_kwargs(**others)
        labels, states = list(bqm.variables), None
        if initial_states is not None or initial_states_generator != "random":
            seed = shared_seed(seed, team or Team())  # every rank must fill in the same states
            parsed = self.parse_initial_states(bqm, initial_states, initial_states_generator, num_reads, seed)
            labels, states = list(parsed.initial_states.variables), parsed.initial_states.record.sample
        elif num_reads is None and time_limit is None:
            num_reads = 1
        linear, (rows, columns, couplings), offset = bqm.to_numpy_vectors(labels)
        vartype: Vartype = "spin" if bqm.vartype is dimod.SPIN else "binary"
        problem = Problem.from_terms(
            len(labels), rows, columns, couplings, linear=linear, offset=offset, vartype=vartype
        )

        kind = settings.choice("beta_schedule_type", beta_schedule_type, SCHEDULES)
        betas = _betas(problem, kind, beta_range, beta_schedule, num_sweeps, num_sweeps_per_beta)
        rule = settings.choice("proposal_acceptance_criteria", proposal_acceptance_criteria.lower(), CRITERIA)
        temperatures: Any = None
        if betas is not None:
            temperatures = np.divide(1, betas, out=np.full(len(betas), np.inf), where=betas > 0)
            if tempering:
                num_sweeps, temperatures = len(betas), (temperatures.max(), temperatures.min())
        prepared = perf_counter_ns()
        with spelt(reads="num_reads", sweeps="num_sweeps", temperatures="beta_range"):
            result = anneal(
                problem,
                num_reads,
                num_sweeps,
                temperatures=temperatures,
                rule="logistic" if rule == "gibbs" else "metropolis",
                order="random" if randomize_order else "sequential",
                initial_states=states,
                interrupt=interrupt_function,
                time_limit=time_limit,
                stop_at=stop_at,
                tempering=tempering,
                keep=keep,
                random_state=seed,
                threads=threads,
                team=team,
            )
        annealed = perf_counter_ns()
        info = {
            "beta_range": [1 / t if t else np.inf for t in result.temperatures] if beta_range is None else beta_range,
            "beta_schedule_type": kind,
            "ended_by": result.ended_by,
        }
        samples = dimod.SampleSet.from_samples((result.states, labels), bqm.vartype, result.values, info)
        samples.info["timing"] = {
            "preprocessing_ns": prepared - started,
            "sampling_ns": annealed - prepared,
            "postprocessing_ns": perf_counter_ns() - annealed,
        }
        return samples


SimulatedAnnealingSampler = BoltzmannSampler
_KEYWORDS = list(inspect.signature(BoltzmannSampler.sample).parameters)[2:-1]


def _betas(problem: Problem, kind: str, span: Any, listed: Any, sweeps: int | None, each: int) -> Array | None:
    """One for each sweep, or None for conbrio's own schedule."""
    each = settings.whole("num_sweeps_per_beta", each)
    if (kind == "custom") != (listed is not None):
        raise InputError('beta_schedule and beta_schedule_type="custom" go together.')
    if kind == "custom":
        betas = np.asarray(listed, np.float64)
        if sweeps not in (None, each * len(betas)):
            raise InputError("num_sweeps must be the length of beta_schedule times num_sweeps_per_beta, or None.")
    elif span is None and kind == "geometric" and each == 1:
        return None
    else:
        count, rest = divmod(settings.whole("num_sweeps", SWEEPS if sweeps is None else sweeps, least=0), each)
        if span is None:
            span = [1 / t for t in anneal(problem, 1, 0).temperatures]
        if rest or len(span) != 2 or (kind == "geometric" and min(span) <= 0):
            raise InputError(
                "num_sweeps must be a multiple of num_sweeps_per_beta, and beta_range a pair, above 0 if geometric."
            )
        spacing = np.linspace if kind == "linear" else np.geomspace
        betas = spacing(span[1], span[0], count)[::-1]  # backwards, so that a single beta is the last
    if not (betas >= 0).all():
        raise InputError("No beta can be below 0.")
    return np.repeat(betas, each)
