"""A model's figures. Each takes a `Model`, a `Pipeline` or a trained estimator, and returns a Matplotlib figure."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.colors import CenteredNorm, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from conbrio.analysis.receptive_fields import receptive_fields
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.options import Seed
from conbrio.core.pictures import ImageLayout
from conbrio.core.random import settle_seed
from conbrio.dense.units import BINARY
from conbrio.models.examples import Examples
from conbrio.models.labels import spelt
from conbrio.models.model import Model
from conbrio.models.readouts import unnamed
from conbrio.models.scores import Scores
from conbrio.report import mosaic, perceptron

type Shape = tuple[int, ...] | None

CHAIN_STEPS = 3, 10, 100, 1000
MOST_CLASSES = 40


def plot_learning_curves(model: Any) -> Figure:
    """The `model`'s reconstruction errors and hidden activities, or a perceptron's losses, as it learned.

    Examples
    --------
    >>> model = cb.RBM(4, epochs=2).fit(np.eye(4))
    >>> cb.report.plot_learning_curves(model).savefig("figure.png")
    """
    whole = Model.of(model)
    if not whole.generates:
        return perceptron.draw_losses(whole.net)
    rbms = whole.layers
    curves = {"mean squared reconstruction error": [rbm.error_curve_ for rbm in rbms] or [whole.net.learning_curve_]}
    if rbms:
        curves["mean hidden activity"] = [rbm.activity_curve_ for rbm in rbms]
    if rbms and np.isnan(rbms[0].error_curve_).any():  # trained in MATLAB
        curves = {"sum of each batch's root squared error": [rbm.batch_error_curve_ for rbm in rbms]}
    figure, grid = plt.subplots(1, len(curves), figsize=(mosaic.WIDTH, 3), squeeze=False, layout="constrained")
    for axes, (name, layers) in zip(grid[0], curves.items(), strict=True):
        for depth, curve in enumerate(layers, 1):
            axes.plot(np.arange(len(curve)) + 1, curve, marker="o" if len(curve) < 4 else "", label=f"layer {depth}")
        axes.set(xlabel="epoch" if rbms else "cycle", title=name, ylim=(0, None))
        axes.locator_params("x", integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    if rbms:
        grid[0, 0].legend(frameon=False)
    return figure


def plot_receptive_fields(model: Any, layer: int = 1, *, units: int | None = None, shape: Shape = None) -> Figure:
    """So many `units` of a hidden `layer` of the `model`, each on its own scale: red is positive, and blue negative.

    `shape` is the images' (height, width), where the model does not know it.

    Examples
    --------
    >>> model = cb.RBM(4, epochs=2).fit(np.eye(4))
    >>> cb.report.plot_receptive_fields(model, shape=(2, 2)).savefig("figure.png")
    """
    whole = Model.of(model)
    return draw_fields(whole, mosaic.layout_of(whole, shape), receptive_fields(whole, layer), units)


def plot_reconstructions(model: Any, X: Any, *, shape: Shape = None) -> Figure:
    """Patterns taken evenly from `X`, as images of any `shape`, and what comes back from each of the `model`'s layers.

    Examples
    --------
    >>> model = cb.RBM(4, epochs=2).fit(np.eye(4))
    >>> cb.report.plot_reconstructions(model, np.eye(4)).savefig("figure.png")
    """
    whole = Model.of(model)
    return draw_reconstructions(whole, whole.inputs(X), mosaic.layout_of(whole, shape))


def plot_samples(model: Any, X: Any = None, *, random_state: Seed = 0, shape: Shape = None) -> Figure:
    """The `model`'s Gibbs chains, one a column, after 3, 10, 100 and 1000 steps, as images of any `shape`.

    They start from patterns in `X`, if it is given. `random_state` is their seed.

    Examples
    --------
    >>> model = cb.RBM(4, epochs=2).fit(np.eye(4))
    >>> cb.report.plot_samples(model).savefig("figure.png")
    """
    whole = Model.of(model)
    layout = mosaic.layout_of(whole, shape)
    return draw_patterns(whole, layout, chains(whole, None if X is None else whole.inputs(X), layout, random_state))


def plot_layer_errors(model: Any) -> Figure:
    """The error of a linear readout from each hidden layer of a `model`, as `conbrio.train` measured it.

    Examples
    --------
    >>> model = cb.train(cb.DBN((4, 4), epochs=2), (np.eye(4), [0, 0, 1, 1]))
    >>> cb.report.plot_layer_errors(model).savefig("figure.png")
    """
    whole = Model.of(model)
    scores = whole.scores
    if not scores or not scores.layer_errors:
        raise InputError("The model holds no test results. Only conbrio train, given labels, stores them.")
    figure, axes = plt.subplots(figsize=(mosaic.WIDTH, 0.8 + 0.35 * len(whole.sizes)), layout="constrained")
    names = [f"layer {depth} ({size} units)" for depth, size in enumerate(whole.sizes[1:], 1)]
    names = names[-len(scores.layer_errors) :]  # a snapshot has only those of the layers that were learning
    axes.bar_label(axes.barh(names, scores.layer_errors, 0.6), fmt="{:.2%}", padding=4)
    axes.set(xlabel=f"{scores.on} error", xlim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_residuals(model: Any, X: Any = None, y: Any = None) -> Figure:
    """A regression `model`'s errors on `X` and `y`, beside its predictions; or else those that training measured.

    Examples
    --------
    >>> model = cb.MLPRegressor(epochs=5).fit(np.eye(4), np.arange(4))
    >>> cb.report.plot_residuals(model, np.eye(4), np.arange(4)).savefig("figure.png")
    """
    whole = Model.of(model)
    if whole.task != "regression":
        raise InputError("Only an MLPRegressor has residuals. For a classifier, use plot_confusions.")
    rows = given(whole, X, y)
    return perceptron.draw_residuals(measured(whole, rows), *((rows.y, whole.outputs(rows.X)) if rows else ()))


def plot_confusions(model: Any, X: Any = None, y: Any = None) -> Figure:
    """The `model`'s confusion matrix on `X` and `y`, or else the one that training measured.

    Where a row may have several labels, it is each label's misses and false alarms.

    Examples
    --------
    >>> model = cb.train(cb.MLPClassifier(epochs=5), (np.eye(4), [0, 0, 1, 1]))
    >>> cb.report.plot_confusions(model).savefig("figure.png")
    """
    whole = Model.of(model)
    if whole.task == "regression":
        raise InputError("An MLPRegressor has no classes to confuse. Use plot_residuals.")
    if not whole.task:
        raise InputError("The model has no readout of classes, so it has no confusions. Train it with labels.")
    scores = measured(whole, given(whole, X, y))
    if whole.classes is None:
        return perceptron.draw_label_errors(scores)
    shown, matrix, title = confusions(scores, whole.classes)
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


def confusions(scores: Scores, classes: Array) -> tuple[list[str], Array, str]:
    """The classes to show, their matrix, and a remark if that is not all of them."""
    counts = {(true, guess): count for true, guess, count in scores.confusions}
    names = list(dict.fromkeys([*spelt(classes).tolist(), *(true for true, _ in counts)]))
    errors = Counter(dict.fromkeys(names, 0))
    for (true, guess), count in counts.items():
        errors.update(dict.fromkeys({true, guess}, count * (true != guess)))
    worst = dict(errors.most_common(MOST_CLASSES))
    shown = [name for name in names if name in worst]
    matrix = np.array([[counts.get((true, guess), 0) for guess in shown] for true in shown])
    return shown, matrix, f"The {len(shown)} most confused of {len(names):,} classes." * (len(shown) < len(names))


def given(model: Model, X: Any, y: Any) -> Examples | None:
    """Rows and targets, as a `Pipeline` takes them."""
    labels = None if y is None else model.expectation.checked(np.array(np.asarray(y).tolist()), "y")
    return None if X is None else Examples(model.inputs(X), labels, "")


def measured(model: Model, rows: Examples | None) -> Scores:
    """The scores on the rows, or else the stored ones."""
    if rows and rows.y is not None:
        return model.score("given", rows.y, model.outputs(rows.X))
    if rows or model.scores is None:
        raise InputError("Give X and y. Only conbrio train stores test results in a model.")
    return model.scores


def chains(model: Model, inputs: Floats | None, layout: ImageLayout | None, random_state: Seed) -> dict[str, Floats]:
    start, seed = None if inputs is None else _spread(inputs, layout), settle_seed(random_state)
    sample = partial(unnamed(model.belief_net).sample, mosaic.across(layout), start=start, random_state=seed)
    return {f"{steps} steps": sample(gibbs_steps=steps) for steps in CHAIN_STEPS}


def draw_fields(model: Model, layout: ImageLayout | None, fields: Array, units: int | None = None) -> Figure:
    fields = fields[: units or 4 * mosaic.across(layout)]
    peaks = np.abs(fields).max(axis=1, keepdims=True)
    return mosaic.draw(model, layout, {"units": 0.5 + fields / np.where(peaks > 0, 2 * peaks, 1)}, "RdBu_r")


def draw_patterns(model: Model, layout: ImageLayout | None, bands: dict[str, Array]) -> Figure:
    """Named groups of visible activities, from black to white over their range."""
    low, high = visible_range(model, layout, np.concatenate(list(bands.values())))
    span = np.where(high > low, high - low, 1)
    return mosaic.draw(model, layout, {name: (band - low) / span for name, band in bands.items()})


def draw_reconstructions(model: Model, inputs: Floats, layout: ImageLayout | None) -> Figure:
    patterns = _spread(inputs, layout)
    back = {
        f"from layer {layer}": model.unnamed_net.reconstruct(patterns, layer) for layer in range(1, len(model.sizes))
    }
    return draw_patterns(model, layout, {"patterns": patterns} | back)


def draw_weights(machine: Model) -> Figure:
    figure, axes = plt.subplots(figsize=(6, 5), layout="constrained")
    figure.colorbar(axes.imshow(machine.net.weights_, "RdBu_r", norm=CenteredNorm(), interpolation="nearest"))
    axes.set(xlabel="unit", ylabel="unit")
    axes.locator_params(integer=True)
    return figure


def visible_range(model: Model, layout: ImageLayout | None, rows: Array) -> tuple[Any, Any]:
    """Real-valued units have none, so it is that of the rows: of a whole image, or of each column of a table."""
    kind = model.belief_net.kinds.visible if model.layers else BINARY
    axis = None if layout else 0
    return (rows.min(axis), rows.max(axis)) if kind.is_real else (kind.low, kind.high)


def _spread(inputs: Floats, layout: ImageLayout | None) -> Floats:
    return inputs.take(np.linspace(0, len(inputs) - 1, mosaic.across(layout)).astype(int), axis=0)
