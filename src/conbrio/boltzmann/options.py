"""The options of `anneal`, `solve` and `sample`."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Literal, SupportsInt

from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.options import RunOptions, option

if TYPE_CHECKING:
    from conbrio.core.memory import Array
    from conbrio.parallel.team import Team

type Exchange = Literal["colours", "trials"]
type Keep = Literal["best", "last"]
type MethodName = Literal["annealing"]

METHODS: dict[MethodName, str] = {"annealing": "conbrio.boltzmann.annealer:Annealer"}  # each is a `method.Method`


@dataclass(eq=False, repr=False, kw_only=True)
class ChainOptions(RunOptions):
    clamped: Mapping[Any, SupportsInt] | None = option(None, "Variables that are held, with their values.", flag=None)
    team: Team | None = option(None, "The ranks that share the work. By default, this process alone.", flag=None)


@dataclass(eq=False, repr=False)
class AnnealOptions(ChainOptions):
    reads: int | None = option(None, "Independent runs. By default, 64 for each thread, or one for each initial state.")
    sweeps: int | None = option(None, "The trials of each variable in a read. By default, 1000.", least=0)
    _: KW_ONLY
    time_limit: float | None = option(
        None,
        "Seconds. Unless both `reads` and `sweeps` are given, batches of reads go on until then, and without `sweeps` "
        "they grow longer.",
        metavar="S",
    )
    stop_at: float | None = option(None, "Stop at a value at least this good.", least=-inf, metavar="VALUE")
    patience: int | None = option(None, "End a batch when no read's value has changed for so many sweeps.")
    temperatures: tuple[float, float] | list[float] | Array | None = option(
        None,
        "The pair (hot, cold) or, in Python, a list with one for each sweep. By default, they suit the problem.",
        metavar="HOT,COLD",
    )
    rule: Literal["metropolis", "logistic"] = option("metropolis", "How a flip is accepted.")
    order: Literal["sequential", "random"] = option("sequential", "The order in which variables are tried.")
    tempering: bool = option(False, "Use parallel tempering, which suits long runs on hard problems.")
    initial_states: Any = option(None, "One state or several, which the reads take in turn.", flag=None)
    keep: Keep = option("best", "Which of each read's states at the end of a sweep is its result.")
    exchange: Exchange | None = option(None, "Divide the variables among the ranks, instead of the reads.")
    processors: int | None = option(None, "How many an `exchange` by trials simulates. By default, one for each rank.")
    interrupt: Callable[[], bool] | None = option(None, "Called between sweeps; True stops the search.", flag=None)

    def __post_init__(self) -> None:
        if self.interrupt is not None and not callable(self.interrupt):
            raise InputError(f"interrupt must be a function, not {self.interrupt!r}.")
        if self.processors is not None and self.exchange != "trials":
            raise InputError(f"{setting('processors')} is for {setting('exchange', 'trials')}.")
        if self.exchange and (self.tempering or self.order != "sequential"):
            raise InputError(f"With {setting('exchange')} the order of trials is fixed, and there is no tempering.")


@dataclass(eq=False, repr=False, kw_only=True)
class SolveOptions(AnnealOptions):
    method: MethodName = option("annealing", "The method of search.")


@dataclass(eq=False, repr=False)
class SampleOptions(ChainOptions):
    temperature: float = option(1.0, "Above 0, in the problem's units.")
    draws: int = option(1000, "How many states to return.")
    _: KW_ONLY
    burn_in: int = option(1000, "The sweeps of each chain before its first draw.")
    spacing: int = option(100, "The sweeps between a chain's draws.")
    chains: int | None = option(None, "Independent chains, which give the draws in turn. By default, up to 1024.")
    tempering: bool = option(True, "Use parallel tempering below the temperature at which the problem freezes.")
