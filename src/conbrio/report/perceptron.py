"""The figures that only a perceptron has."""

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.report import mosaic
from conbrio.workflows import scores
from conbrio.workflows.examples import checked_targets
from conbrio.workflows.models import parts_of
from conbrio.workflows.perceptron_parts import PerceptronParts

MOST_OUTPUTS, MOST_POINTS = 6, 5000


def draw_losses(parts: PerceptronParts) -> Figure:
    net = parts.net
    curves = {"training": np.asarray(net.loss_curve_), "validation": np.asarray(net.validation_loss_curve_)}
    figure, axes = plt.subplots(figsize=(mosaic.WIDTH, 3), layout="constrained")
    for name, curve in curves.items():
        if len(curve):
            axes.plot(np.arange(len(curve)) + 1, curve, marker="o" if len(curve) < 4 else "", label=name)
    if len(curves["validation"]) and net.early_stopping:
        axes.axvline(net.best_epoch_, color="gray", linestyle=":", label="weights kept")
    losses = np.concatenate(list(curves.values()))
    is_wide = len(losses) and losses.max() > 20 * losses.min() > 0
    axes.set(xlabel="epoch", ylabel="loss", yscale="log" if is_wide else "linear")
    axes.locator_params("x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def plot_residuals(model: Any, X: Any = None, y: Any = None) -> Figure:
    """A regressor's errors on `X` and `y`, beside the predictions; or else those that `conbrio train` measured."""
    parts = parts_of(model)
    if not isinstance(parts, PerceptronParts) or parts.classes is not None:
        raise InputError("Only an MLPRegressor has residuals. For a classifier, use plot_confusions.")
    if X is None:
        return draw_residuals(measured(parts))
    return draw_residuals(measured(parts, parts.inputs(X), y), np.asarray(y), model.predict(X))


def measured(parts: PerceptronParts, X: Any = None, y: Any = None) -> dict[str, Any]:
    """The scores on prepared inputs `X`, or else the stored ones."""
    if X is not None and y is not None:
        checked = checked_targets(np.array(np.asarray(y).tolist()), parts.classes, "y")
        assert checked is not None
        return scores.test_score(parts, X, checked) | {"on": "given"}
    if X is not None or parts.scores is None:
        raise InputError("Give X and y. Only conbrio train stores test results in a model.")
    return parts.scores


def draw_residuals(scored: dict[str, Any], y: Array | None = None, predicted: Array | None = None) -> Figure:
    outputs, columns = scored["outputs"][:MOST_OUTPUTS], 1 if y is None else 2
    size = mosaic.WIDTH, 3 * len(outputs)
    figure, grid = plt.subplots(len(outputs), columns, figsize=size, squeeze=False, layout="constrained")
    for index, (output, row) in enumerate(zip(outputs, grid, strict=True)):
        reach, counts, name = output["residuals"]["reach"], output["residuals"]["counts"], output["name"]
        row[0].stairs(counts, np.linspace(-reach, reach, len(counts) + 1), fill=True)
        row[0].set_title(mosaic.shortened(name), parse_math=False)
        row[0].set(xlabel="predicted minus true", ylabel="rows")
        if y is not None and predicted is not None:
            true, guessed = (each.reshape(len(y), -1)[:: len(y) // MOST_POINTS + 1, index] for each in (y, predicted))
            row[1].scatter(true, guessed, 8, alpha=0.5, linewidths=0)
            row[1].axline((true[0], true[0]), slope=1, color="gray", linewidth=1)
            row[1].set(xlabel="true", ylabel="predicted")
        for axes in row:
            axes.spines[["top", "right"]].set_visible(False)
    return figure
