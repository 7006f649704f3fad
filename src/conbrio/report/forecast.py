"""A job's predicted time, speed-up and efficiency."""

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from conbrio.plan.forecasts import Forecast


def plot_forecast(forecast: Forecast) -> Figure:
    """Plot time, speed-up and efficiency against the number of processors, with the cost-effective number marked.

    Parameters
    ----------
    forecast : from `plan.forecast` or `plan.paper_forecast`.

    Examples
    --------
    >>> forecast = cb.plan.paper_forecast(cb.plan.boltzmann_speedup, [16, 64], neurons=2048)
    >>> len(cb.report.plot_forecast(forecast).axes)
    3
    """
    knee, counts = forecast.cost_effective, np.array(list(forecast.rows))
    figure, panels = plt.subplots(1, 3, figsize=(12, 4.2), layout="constrained", sharex=True)
    for axes, name in zip(panels, ("time", "speedup", "efficiency"), strict=True):
        values = [getattr(row, name) for row in forecast.rows.values()]
        axes.plot(counts, values, marker="." if len(counts) < 20 else "", label="predicted")
        axes.plot(knee.processors, getattr(knee, name), "o", label=f"cost-effective: {knee.processors:,}", zorder=3)
        axes.set_xscale("log", base=2)
        axes.set_xlabel("processors")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
    time, speedup, efficiency = panels
    time.set(yscale="log", ylabel="seconds" if forecast.time_unit == "seconds" else "time, against one processor's")
    if forecast.threaded_seconds is not None:
        time.axhline(forecast.threaded_seconds, color="C2", linewidth=1, label="this machine's threads")
    low, high = time.get_ylim()
    time.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    time.yaxis.set_major_formatter("{x:g}")
    time.yaxis.set_minor_formatter(NullFormatter())
    speedup.set(ylabel="speed-up", ylim=(0, 1.1 * forecast.fastest.speedup))
    speedup.plot(counts, counts, ":", color="grey")
    efficiency.set(ylabel="efficiency", ylim=(0, None))
    efficiency.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*time.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(forecast.title)
    return figure
