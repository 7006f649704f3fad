"""A forecast in words: its table, its inputs and its verdict."""

from typing import TYPE_CHECKING

from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.plan.forecasts import Forecast, Row

MEANINGS = {
    "rate": "One rank",
    "threaded_rate": "All this machine's cores",
    "slowdown": "Slowdown beside other ranks",
    "turn": "Python in a turn",
    "latency": "Latency",
    "bandwidth": "Bandwidth",
    "message": "A rank's cost for a message",
    "collective": "And for a collective call",
}
UNITS = {"s": (1e-6, "µs"), "bytes/s": (1e9, "GB/s"), "multiply-adds/s": (1e9, "billion multiply-adds/s")}


def describe(forecast: Forecast, shows_all: bool) -> str:
    parts = [forecast.title], _table(forecast, shows_all), _inputs(forecast), forecast.notes, _verdict(forecast)
    return "\n\n".join(map("\n".join, parts))


def _table(forecast: Forecast, shows_all: bool) -> list[str]:
    """The powers of two, and the counts that the verdict names."""
    in_seconds = forecast.time_unit == "seconds"
    marks = {forecast.fastest.processors: "fastest", forecast.cost_effective.processors: "cost-effective"}
    lines = [f"Processors{'Time':>11}   Speed-up  Efficiency" + "  Communicating" * in_seconds]
    for count, row in forecast.rows.items():
        if shows_all or count.bit_count() == 1 or count in marks:
            time = _duration(row.time) if in_seconds else f"{row.time:.3g}"
            cells = f"{count:>10,}{time:>11}{_speedup(row):>11}{row.efficiency:>12.0%}"
            share = f"{row.communication:>15.0%}" if in_seconds else ""
            lines.append(f"{cells}{share}  {marks.get(count, '')}".rstrip())
    return lines


def _inputs(forecast: Forecast) -> list[str]:
    lines = []
    for name, (value, unit, source) in forecast.inputs.items():
        scale, word = UNITS.get(unit, (1, ""))
        shown = f"{_figures(value / scale)} {word}" if isinstance(value, float) else str(value)
        lines.append(f"{MEANINGS.get(name, name.strip('_').replace('_', ' ')):<29}{source:<10}{shown}".rstrip())
    return lines


def _verdict(forecast: Forecast) -> list[str]:
    knee, threaded = forecast.cost_effective, forecast.threaded_seconds
    count = f"The cost-effective number of processors is {knee.processors:,}"
    lines = [f"{count}, for a speed-up of {_speedup(knee)}." if knee.processors > 1 else f"{count}."]
    if threaded is not None and forecast.cores:
        cores = f"{counted(forecast.cores, 'core')} and no ranks, this one takes {_duration(threaded)}"
        against = f", against {_duration(knee.time)} on {knee.processors:,} ranks" if knee.processors > 1 else ""
        opening = "One machine is the best choice" if forecast.one_machine_is_best else "Ranks beat one machine"
        lines.append(f"{opening}: with {cores}{against}.")
    elif forecast.one_machine_is_best:
        lines.append("One machine is the best choice.")
    return lines


def _speedup(row: Row) -> str:
    return f"{row.speedup:,.1f}" if row.speedup >= 10 else f"{row.speedup:.2f}"


def _duration(seconds: float) -> str:
    scale, unit = next(
        (each for each in ((86400, "days"), (3600, "h"), (60, "min")) if seconds >= 2 * each[0]), (1, "s")
    )
    return f"{_figures(seconds * 1e3)} ms" if seconds < 1 else f"{_figures(seconds / scale)} {unit}"


def _figures(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"
