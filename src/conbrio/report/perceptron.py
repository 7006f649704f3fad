"""The figures that only a perceptron has."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from conbrio.core.memory import Array
from conbrio.models.scores import Scores
from conbrio.report import mosaic

MOST_OUTPUTS, MOST_LABELS, MOST_POINTS = 6, 30, 5000


class LabelErrors(NamedTuple):
    """Counts of rows, for one of several labels that a row may have."""

    name: str
    missed: int
    false_alarms: int
    guess: int
    baseline: int  # the errors of always giving the guess

    @property
    def wrong(self) -> int:
        return self.missed + self.false_alarms


def draw_losses(net: Any) -> Figure:
    curves = {"training": np.asarray(net.loss_curve_), "validation": np.asarray(net.validation_loss_curve_)}
    figure, axes = plt.subplots(figsize=(mosaic.WIDTH, 3), layout="constrained")
    for name, curve in curves.items():
        if len(curve):
            axes.plot(np.arange(len(curve)) + 1, curve, marker="o" if len(curve) < 4 else "", label=name)
    if len(curves["validation"]) and net.settings_["early_stopping"]:
        axes.axvline(net.best_epoch_, color="gray", linestyle=":", label="weights kept")
    losses = np.concatenate(list(curves.values()))
    is_wide = len(losses) and losses.max() > 20 * losses.min() > 0
    axes.set(xlabel="epoch", ylabel="loss", yscale="log" if is_wide else "linear")
    axes.locator_params("x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def label_errors(scored: Scores) -> list[LabelErrors]:
    """Between 0s and 1s, the lowest residual is a miss, the highest a false alarm, and a mean square an error rate."""
    labels = []
    for output in scored.outputs:
        missed, *_, false_alarms = output["residuals"]["counts"]
        baseline = round(scored.rows * output["baseline_rmse"] ** 2)
        labels.append(LabelErrors(output["name"], missed, false_alarms, int(output["guess"]), baseline))
    return labels


def draw_label_errors(scored: Scores) -> Figure:
    labels = sorted(label_errors(scored), key=lambda label: -label.wrong)[:MOST_LABELS]
    figure, axes = plt.subplots(figsize=(mosaic.WIDTH, 1.2 + 0.3 * len(labels)), layout="constrained")
    places, missed = range(len(labels)), [label.missed for label in labels]
    axes.barh(places, missed, 0.6, label="missed")
    bars = axes.barh(places, [label.false_alarms for label in labels], 0.6, left=missed, label="false alarms")
    axes.bar_label(bars, [f"{label.wrong:,}" for label in labels], padding=4)
    axes.set_yticks(places, [mosaic.shortened(label.name) for label in labels], parse_math=False)
    axes.set(xlabel="rows", xlim=(0, 1.1 * max(1, labels[0].wrong)), ylim=(len(labels) - 0.5, -0.5))
    if len(labels) < len(scored.outputs):
        axes.set_title(f"The {len(labels)} worst of {len(scored.outputs):,} labels", loc="right")
    axes.locator_params("x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def draw_residuals(scored: Scores, y: Array | None = None, predicted: Array | None = None) -> Figure:
    outputs, columns = scored.outputs[:MOST_OUTPUTS], 1 if y is None else 2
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
