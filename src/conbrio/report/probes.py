"""Figures of what `conbrio.analysis` measures. Each function returns a Matplotlib figure."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from conbrio.analysis import Comparison, NoiseCurves, Selectivity, Tuning
from conbrio.analysis.noise import KINDS
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.report.mosaic import WIDTH

MARKERS = "os^vD"
COLUMNS, MOST_UNITS = 4, 64


def plot_psychometric(comparisons: Comparison | Mapping[str, Comparison]) -> Figure:
    """Plot the share of "larger" answers against the ratio to the reference, with the fit.

    Parameters
    ----------
    comparisons : a result of `analysis.compare`, or several by name.

    Examples
    --------
    >>> data = [[4.0], [16.0]], [4, 16]
    >>> figure = cb.report.plot_psychometric(cb.analysis.compare(data, data, references=8, span=(0.5, 2)))
    """
    named = {"fit": comparisons} if isinstance(comparisons, Comparison) else comparisons
    references = np.unique(np.concatenate([each.reference for each in named.values()])).tolist()
    markers = {reference: MARKERS[place % len(MARKERS)] for place, reference in enumerate(references)}
    figure, axes = plt.subplots(figsize=(WIDTH, 4.2), layout="constrained")
    for name, each in named.items():
        ratios = np.geomspace(each.ratio.min(), each.ratio.max(), 200)
        (line,) = axes.plot(ratios, each.weber.predict(ratios), label=f"{name}: w = {each.weber.fraction:.3f}")
        for reference, marker in markers.items():
            rows = each.reference == reference
            axes.plot(each.ratio[rows], each.larger[rows], marker, color=line.get_color(), markersize=4.5)
    for reference, marker in markers.items():
        axes.plot([], [], marker, color="0.4", markersize=4.5, label=f"reference {reference:g}")
    ticks = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(*axes.dataLim.intervalx)
    _log_axis(axes, [tick for tick in ticks if tick > 0])
    axes.axvline(1, color="0.85", linewidth=1, zorder=0)
    axes.set(xlabel="ratio to the reference", ylabel='answers of "larger"', ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _finished(figure, axes)


def plot_tuning_curves(tuning: Tuning | Mapping[str, Tuning], units: Any, name: str = "numerosity") -> Figure:
    """Plot each unit's mean activity against a property, in a panel of its own.

    Parameters
    ----------
    tuning : a result of `analysis.tuning_curves`, shown within a band of one sd; or several by name.
    units : those to show, counted from 0.
    name : the property's, for the axis.

    Examples
    --------
    >>> len(cb.report.plot_tuning_curves(cb.analysis.tuning_curves(np.eye(3), [1, 2, 3]), units=[0, 2]).axes)
    2
    """
    named = {"": tuning} if isinstance(tuning, Tuning) else tuning
    width, levels = next(iter(named.values())).mean.shape[1], np.concatenate([each.levels for each in named.values()])
    shown = [settings.whole("A unit", unit, least=0, most=width - 1) for unit in np.ravel(units).tolist()]
    if not 0 < len(shown) <= MOST_UNITS:
        raise InputError(f"A figure shows from 1 to {MOST_UNITS} units, not {len(shown):,}.")
    rows = math.ceil(len(shown) / COLUMNS)
    figure = plt.figure(figsize=(WIDTH, 0.7 + 1.9 * rows), layout="constrained")
    for place, unit in enumerate(shown, 1):
        axes = figure.add_subplot(rows, min(COLUMNS, len(shown)), place)
        for label, each in named.items():
            mean, sd = each.mean[:, unit], each.sd[:, unit]
            axes.plot(each.levels, mean, label=label)
            if len(named) == 1:
                axes.fill_between(each.levels, mean - sd, mean + sd, alpha=0.2, linewidth=0)
        if 0 < 8 * levels.min() <= levels.max():
            powers = np.arange(math.floor(math.log2(levels.min())), math.log2(levels.max()) + 1)
            _log_axis(axes, 2.0 ** powers[:: math.ceil(len(powers) / 7)])
        axes.set_title(f"unit {unit}", size="medium")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(name, size="medium", parse_math=False)
    figure.supylabel("mean activity", size="medium")
    if len(named) > 1:
        figure.legend(handles=list(axes.lines), loc="outside upper center", ncols=len(named), frameon=False)
    return figure


def plot_selectivity(selectivity: Selectivity, of: str = "numerosity", against: str | None = None) -> Figure:
    """Plot each unit's coefficient for one property against that for another.

    Parameters
    ----------
    selectivity : from `analysis.regress_units`.
    of : the property whose detectors are marked.
    against : by default the first other property, or R² if there is none.

    Examples
    --------
    >>> figure = cb.report.plot_selectivity(cb.analysis.regress_units(np.eye(3), {"area": [1, 2, 4]}), of="area")
    """
    detectors, coefficients = selectivity.detectors(of), selectivity.coefficients
    other = against or next((name for name in coefficients if name != of), None)
    x = coefficients[of]
    y = coefficients[settings.choice("against", other, list(coefficients))] if other else selectivity.r_squared
    figure, axes = plt.subplots(figsize=(WIDTH, 4), layout="constrained")
    axes.axhline(0, color="0.85", linewidth=1)
    axes.axvline(0, color="0.85", linewidth=1)
    axes.plot(np.delete(x, detectors), np.delete(y, detectors), ".", color="0.6", label="other units")
    axes.plot(x[detectors], y[detectors], "o", color="tab:red", markersize=4.5, label=f"{of} detectors")
    axes.set(xlabel=f"coefficient of {of}", ylabel=f"coefficient of {other}" if other else "R²")
    return _finished(figure, axes)


def plot_noise(curves: NoiseCurves) -> Figure:
    """Plot the accuracy of each layer's readout against the level of noise.

    Parameters
    ----------
    curves : from `analysis.accuracy_under_noise`.

    Examples
    --------
    >>> figure = cb.report.plot_noise(cb.analysis.NoiseCurves("erase", np.array([0, 1]), {0: np.array([0.9, 0.1])}))
    """
    figure, axes = plt.subplots(figsize=(WIDTH, 3.8), layout="constrained")
    order = np.argsort(curves.levels)
    for layer, accuracy in curves.accuracy.items():
        axes.plot(curves.levels[order], accuracy[order], marker="o", label=f"layer {layer}" if layer else "input")
    axes.set(xlabel=KINDS[curves.kind], ylabel="test accuracy", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _finished(figure, axes)


def _log_axis(axes: Axes, ticks: Any) -> None:
    axes.set_xscale("log")
    limits = axes.get_xlim()
    axes.set(xticks=ticks, xlim=limits)
    axes.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator())


def _finished(figure: Figure, axes: Axes) -> Figure:
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
