"""Each function takes a model, as `conbrio.load` gives it or a bare estimator, and returns a Matplotlib figure.

`shape` is the images' (height, width), where the model does not know it.
"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from conbrio.analysis.receptive_fields import receptive_fields
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.pictures import ImageLayout
from conbrio.core.random import Seed, settle_seed
from conbrio.report import mosaic, perceptron
from conbrio.workflows import readouts
from conbrio.workflows.models import Parts, parts_of
from conbrio.workflows.perceptron_parts import PerceptronParts

type Shape = tuple[int, ...] | None

CHAIN_STEPS = 3, 10, 100, 1000
MOST_CLASSES = 40


def plot_learning_curves(model: Any) -> Figure:
    """Each layer's reconstruction error and mean hidden activity, or a perceptron's losses, by epoch."""
    if isinstance(parts := parts_of(model), PerceptronParts):
        return perceptron.draw_losses(parts)
    rbms = Parts.of(model).net.layers_
    curves = {
        "mean squared reconstruction error": [rbm.error_curve_ for rbm in rbms],
        "mean hidden activity": [rbm.activity_curve_ for rbm in rbms],
    }
    if np.isnan(rbms[0].error_curve_).any():  # trained in MATLAB
        curves = {"sum of each batch's root squared error": [rbm.batch_error_curve_ for rbm in rbms]}
    figure, grid = plt.subplots(1, len(curves), figsize=(mosaic.WIDTH, 3), squeeze=False, layout="constrained")
    for axes, (name, layers) in zip(grid[0], curves.items(), strict=True):
        for depth, curve in enumerate(layers, 1):
            axes.plot(np.arange(len(curve)) + 1, curve, marker="o" if len(curve) < 4 else "", label=f"layer {depth}")
        axes.set(xlabel="epoch", title=name, ylim=(0, None))
        axes.locator_params("x", integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].legend(frameon=False)
    return figure


def plot_receptive_fields(model: Any, layer: int = 1, *, units: int | None = None, shape: Shape = None) -> Figure:
    """The first units of a hidden layer, each on its own scale: red is positive, and blue negative."""
    parts = Parts.of(model)
    return draw_fields(parts, mosaic.layout_of(parts, shape), receptive_fields(model, layer), units)


def draw_fields(parts: mosaic.Inputs, layout: ImageLayout | None, fields: Array, units: int | None = None) -> Figure:
    fields = fields[: units or 4 * mosaic.across(layout)]
    peaks = np.abs(fields).max(axis=1, keepdims=True)
    return mosaic.draw(parts, layout, {"units": 0.5 + fields / np.where(peaks > 0, 2 * peaks, 1)}, "RdBu_r")


def draw_patterns(parts: Parts, layout: ImageLayout | None, bands: dict[str, Array]) -> Figure:
    """Named groups of visible activities, from black to white over their range."""
    low, high = visible_range(parts, layout, np.concatenate(list(bands.values())))
    span = np.where(high > low, high - low, 1)
    return mosaic.draw(parts, layout, {name: (band - low) / span for name, band in bands.items()})


def visible_range(parts: Parts, layout: ImageLayout | None, rows: Array) -> tuple[Any, Any]:
    """Gaussian units have none, so it is that of the rows: of a whole image, or of each column of a table."""
    if parts.net.visible_units != "gaussian":
        return -1 if parts.net.visible_units == "spin" else 0, 1
    axis = None if layout else 0
    return rows.min(axis), rows.max(axis)


def plot_reconstructions(model: Any, X: Any, *, shape: Shape = None) -> Figure:
    """A line of patterns taken evenly from `X`, and under it their reconstructions from each hidden layer in turn."""
    parts = Parts.of(model)
    return draw_reconstructions(parts, parts.inputs(X), mosaic.layout_of(parts, shape))


def draw_reconstructions(parts: Parts, inputs: Floats, layout: ImageLayout | None) -> Figure:
    patterns = _spread(inputs, layout)
    back = {f"from layer {layer}": parts.net.reconstruct(patterns, layer) for layer in range(1, len(parts.sizes))}
    return draw_patterns(parts, layout, {"patterns": patterns} | back)


def plot_samples(model: Any, X: Any = None, *, random_state: Seed = 0, shape: Shape = None) -> Figure:
    """Gibbs chains, one a column, after each of CHAIN_STEPS steps. They start from patterns in `X`, if it is given."""
    parts = Parts.of(model)
    layout = mosaic.layout_of(parts, shape)
    return draw_patterns(parts, layout, chains(parts, None if X is None else parts.inputs(X), layout, random_state))


def chains(parts: Parts, inputs: Floats | None, layout: ImageLayout | None, random_state: Seed) -> dict[str, Floats]:
    start, seed = None if inputs is None else _spread(inputs, layout), settle_seed(random_state)
    sample = partial(parts.net.sample, mosaic.across(layout), start=start, random_state=seed)
    return {f"{steps} steps": sample(gibbs_steps=steps) for steps in CHAIN_STEPS}


def plot_layer_errors(model: Any) -> Figure:
    """The error of a linear readout from each hidden layer, as `conbrio train` measured it."""
    parts = Parts.of(model)
    evaluation = _stored_evaluation(parts)
    figure, axes = plt.subplots(figsize=(mosaic.WIDTH, 0.8 + 0.35 * len(parts.sizes)), layout="constrained")
    names = [f"layer {depth} ({size} units)" for depth, size in enumerate(parts.sizes[1:], 1)]
    names = names[-len(evaluation["layer_errors"]) :]  # a snapshot has only those of the layers that were learning
    axes.bar_label(axes.barh(names, evaluation["layer_errors"], 0.6), fmt="{:.2%}", padding=4)
    axes.set(xlabel=f"{evaluation['on']} error", xlim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_confusions(model: Any, X: Any = None, y: Any = None) -> Figure:
    """The confusion matrix on `X` and `y`, or else the one that `conbrio train` measured.

    Where a row may have several labels, it is each label's misses and false alarms.
    """
    parts = parts_of(model)
    if isinstance(parts, PerceptronParts) and parts.task == "regression":
        raise InputError("An MLPRegressor has no classes to confuse. Use plot_residuals.")
    if isinstance(parts, PerceptronParts) and parts.task == "multi-label":
        return perceptron.draw_label_errors(perceptron.measured(parts, None if X is None else parts.inputs(X), y))
    if parts.classes is None:
        raise InputError("The model has no readout of classes, so it has no confusions. Train it with labels.")
    if isinstance(parts, PerceptronParts):
        scores = perceptron.measured(parts, None if X is None else parts.inputs(X), y)
    else:
        scores = _stored_evaluation(Parts.of(model)) if X is None else readouts.score(np.asarray(y), model.predict(X))
    shown, matrix, title = confusions(scores, parts.classes)
    side = min(mosaic.WIDTH, 2.2 + 0.35 * len(shown))
    figure, axes = plt.subplots(figsize=(side, side), layout="constrained")
    shade = PowerNorm(0.4, 0, max(1, matrix.max()))  # so that rare errors show beside the diagonal
    axes.imshow(matrix, "Blues", norm=shade)
    for (row, column), count in np.ndenumerate(matrix):
        if count:
            colour, size = "white" if shade(count) > 0.6 else "black", 8 if len(shown) <= 20 else 5
            axes.text(column, row, str(count), ha="center", va="center", color=colour, size=size)
    labels = list(map(mosaic.shortened, shown))
    axes.set_xticks(range(len(shown)), labels, parse_math=False, rotation=90 if max(map(len, labels)) > 3 else 0)
    axes.set_yticks(range(len(shown)), labels, parse_math=False)
    axes.set(xlabel="predicted", ylabel="true", title=title)
    return figure


def confusions(scores: dict[str, Any], classes: Array) -> tuple[list[str], Array, str]:
    """The classes to show, their matrix, and a remark if that is not all of them."""
    counts = {(true, guess): count for true, guess, count in scores["confusions"]}
    names = list(dict.fromkeys([*readouts.spelt(classes).tolist(), *(true for true, _ in counts)]))
    errors = Counter(dict.fromkeys(names, 0))
    for (true, guess), count in counts.items():
        errors.update(dict.fromkeys({true, guess}, count * (true != guess)))
    worst = dict(errors.most_common(MOST_CLASSES))
    shown = [name for name in names if name in worst]
    matrix = np.array([[counts.get((true, guess), 0) for guess in shown] for true in shown])
    return shown, matrix, f"The {len(shown)} most confused of {len(names):,} classes." * (len(shown) < len(names))


def _spread(inputs: Floats, layout: ImageLayout | None) -> Floats:
    return inputs.take(np.linspace(0, len(inputs) - 1, mosaic.across(layout)).astype(int), axis=0)


def _stored_evaluation(parts: Parts) -> dict[str, Any]:
    if parts.readout is None or not hasattr(parts.readout, "evaluation_"):
        raise InputError("The model holds no test results. Only conbrio train, given labels, stores them.")
    return parts.readout.evaluation_
