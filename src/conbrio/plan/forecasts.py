"""A job's time on each number of processors, and the number that is worth paying for."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import counted
from conbrio.parallel.team import Team
from conbrio.plan.machine import Machine, calibrate
from conbrio.plan.network import NETWORKS, Network, NetworkName
from conbrio.plan.papers import kryuchin_efficiency
from conbrio.plan.schemes.scheme import MOST_PROCESSORS, Curve, Scheme

# Every count up to 16, and then eight in each doubling.
COUNTS = sorted({*range(1, 17), *(eighths << power for eighths in range(9, 17) for power in range(1, 9))})
USUAL_NETWORK: NetworkName = "ethernet-10g"
UNITS = {"latency": "s", "bandwidth": "bytes/s", "message": "s", "collective": "s"}

type Source = Literal["measured", "assumed", "given"]


class Input(NamedTuple):
    value: Any
    unit: str
    source: Source


@dataclass(frozen=True)
class Row:
    processors: int
    time: float
    speedup: float
    efficiency: float
    communication: float | None = None  # its share of the time
    bytes_sent: float | None = None  # by the busiest rank


@dataclass(frozen=True)
class Forecast:
    """A job's predicted time on each number of processors.

    Attributes
    ----------
    title, notes : what the job is, and what to bear in mind.
    rows : a `Row` for each number of processors.
    inputs : the figures that it rests on, each measured, assumed or given.
    time_unit : "seconds"; or "relative" to one processor's time, for a published model.
    threaded_seconds, cores : the time with no ranks, on up to all of so many cores.

    Examples
    --------
    >>> forecast = cb.plan.paper_forecast(cb.plan.boltzmann_speedup, [16, 64], neurons=2048)
    >>> forecast.cost_effective.processors, round(forecast.rows[64].speedup, 1)
    (64, 49.2)
    """

    title: str
    rows: dict[int, Row]
    inputs: dict[str, Input]
    time_unit: Literal["seconds", "relative"] = "relative"
    threaded_seconds: float | None = None
    cores: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def cost_effective(self) -> Row:
        """The knee, where speed-up times efficiency peaks: past it, 1% more speed costs over 1% more processor time."""
        return max(self.rows.values(), key=lambda row: row.speedup * row.efficiency)

    @property
    def fastest(self) -> Row:
        return max(self.rows.values(), key=lambda row: row.speedup)

    @property
    def one_machine_is_best(self) -> bool:
        knee = self.cost_effective
        return knee.processors == 1 or (self.threaded_seconds is not None and self.threaded_seconds <= knee.time)

    def facts(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "cost_effective": self.cost_effective.processors,
            "fastest": self.fastest.processors,
            **{name: getattr(self, name) for name in ("one_machine_is_best", "threaded_seconds", "cores", "time_unit")},
            "inputs": {name: entry._asdict() for name, entry in self.inputs.items()},
            "notes": self.notes,
            "rows": [asdict(row) for row in self.rows.values()],
        }


def forecast(
    scheme: Scheme,
    network: NetworkName | None = None,
    *,
    latency: float | None = None,
    bandwidth: float | None = None,
    processors: Iterable[int] | None = None,
    threads: int = 1,
    team: Team | None = None,
    machine: Machine | None = None,
) -> Forecast:
    """Predict a job's time on ranks like this machine's.

    Parameters
    ----------
    scheme : the job, such as an `OnlineLearning`.
    network : a name from `NETWORKS`. By default the team's is measured, and without one "ethernet-10g" is assumed.
    latency, bandwidth : in seconds and in bytes a second, in place of the network's.
    processors : the numbers of ranks to consider; by default, from 1 to 4,096.
    threads : of each rank.
    team : the ranks to measure. Every member calls this.
    machine : an earlier result of `calibrate` for this scheme. Nothing is measured then.

    Examples
    --------
    >>> job = cb.plan.CellularStrips(32, 32)
    >>> cb.plan.forecast(job, latency=1, machine=cb.plan.calibrate(job, rounds=1), processors=[8]).one_machine_is_best
    True
    """
    if not isinstance(scheme, Scheme):
        raise InputError(f"Give a scheme, such as plan.OnlineLearning((900, 600, 30)), not {scheme!r}.")
    counts, given = _counts(processors), {}
    if network is not None:
        settings.choice(setting("network"), network, list(NETWORKS))
    if latency is not None:
        given["latency"] = settings.real("latency", latency, below=10)
    if bandwidth is not None:
        given["bandwidth"] = settings.real("bandwidth", bandwidth, least=1)
    machine = machine or calibrate(scheme, team, threads)
    inputs = _network_inputs(machine.network, network, given)
    link = Network(*(inputs[name].value for name in Network._fields))
    together = {name: Curve([1], [seconds]) for name, seconds in scheme.assumed.items()} | dict(machine.together)
    try:
        alone = scheme.computing(1, machine.alone)
    except KeyError:
        raise InputError("The machine was measured for another kind of job. Call calibrate with this one.") from None

    def row(ranks: int) -> Row:
        if ranks == 1:
            return Row(1, alone, 1.0, 1.0, 0.0, 0.0)
        communicating = float(sum(times * exchange.seconds(link) for times, exchange in scheme.exchanges(ranks)))
        time, sent = scheme.computing(ranks, together) + communicating, float(scheme.bytes_sent(ranks).max())
        return Row(ranks, time, alone / time, alone / time / ranks, communicating / time, sent)

    threaded, in_job = scheme.computing(1, machine.threaded), machine.ranks > 1
    of_job: Source = "measured" if in_job else "assumed"
    inputs = {
        "rate": Input(scheme.work / alone, "multiply-adds/s", "measured"),
        "threaded_rate": Input(scheme.work / threaded, "multiply-adds/s", "measured"),
        "slowdown": Input(scheme.computing(1, together) / alone if in_job else 1.0, "", of_job),
        **{name: Input(together[name](1), "s", of_job) for name in scheme.assumed},
        **inputs,
    }
    rows, notes = {ranks: row(ranks) for ranks in counts}, _notes(machine, inputs, network)
    return Forecast(scheme.title, rows, inputs, "seconds", min(alone, threaded), machine.cores, notes)


def paper_forecast(model: Callable[..., float], processors: Iterable[int] | None = None, **given: Any) -> Forecast:
    """Tabulate a published model of speed-up.

    Parameters
    ----------
    model : one of the speed-up functions, or `kryuchin_efficiency`.
    processors : the numbers to consider; by default, from 1 to 4,096.
    given : the model's other parameters.

    Examples
    --------
    >>> cb.plan.paper_forecast(cb.plan.boltzmann_speedup, neurons=2048, topology="ring").cost_effective.processors
    352
    """
    rows = {}
    for count in _counts(processors):
        speedup = model(count, **given) * (count if model is kryuchin_efficiency else 1)
        rows[count] = Row(count, 1 / speedup, speedup, speedup / count)
    _, *parameters = inspect.signature(model).parameters.values()
    inputs = {
        each.name: Input(given.get(each.name, each.default), "", "given" if each.name in given else "assumed")
        for each in parameters
    }
    notes = ["The formula is restored from its source's prose, and describes that machine. Nothing was measured."]
    return Forecast(f"The published model, {model.__name__}", rows, inputs, notes=notes)


def _counts(processors: Iterable[int] | None) -> list[int]:
    counts = COUNTS if processors is None else processors if isinstance(processors, Iterable) else [processors]
    return sorted({1, *(settings.whole(setting("processors"), count, most=MOST_PROCESSORS) for count in counts)})


def _network_inputs(measured: Network | None, name: NetworkName | None, given: dict[str, float]) -> dict[str, Input]:
    """A rank's own costs are those of the job, whatever the network."""
    inputs = {}
    for term, assumed in NETWORKS[name or USUAL_NETWORK]._asdict().items():
        if term in given:
            inputs[term] = Input(given[term], UNITS[term], "given")
        elif measured and (name is None or term in Network._field_defaults):
            inputs[term] = Input(getattr(measured, term), UNITS[term], "measured")
        else:
            inputs[term] = Input(assumed, UNITS[term], "assumed")
    return inputs


def _notes(machine: Machine, inputs: dict[str, Input], network: NetworkName | None) -> list[str]:
    rank = f"a rank with {counted(machine.threads, 'thread')} and a link of its own"
    notes = ["These are predictions. The model has been checked on two ranks only.", f"A processor is {rank}."]
    sources = {inputs[term].source for term in ("latency", "bandwidth")}
    if "assumed" in sources:
        notes.append(f"The network is taken to be {network or USUAL_NETWORK}.")
    if "measured" in sources and machine.hosts == 1:
        notes.append("The measured ranks share one machine's memory. A network between machines will be slower.")
    if machine.hosts == 1 and machine.ranks * machine.threads > machine.cores > 1:
        notes.append(f"They had only {machine.cores} cores between them, so the measurements understate them.")
    elif machine.was_busy:
        notes.append("Other programs were using this machine, so the measurements are unreliable. Try again later.")
    return notes
