"""The course of cooperative learning."""

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from conbrio.cooperation.cooperative import by_era
from conbrio.core.errors import InputError
from conbrio.models.storage import named_steps
from conbrio.report import mosaic

MOST_NAMED = 8


def plot_cooperation(model: Any) -> Figure:
    """Each learner's loss and rate by era. The `model` is a `Cooperative`, or one that it saved.

    Examples
    --------
    >>> cohort = cb.Cooperative(cb.MLPRegressor(epochs=5)).fit(np.eye(4), np.arange(4))
    >>> cb.report.plot_cooperation(cohort).savefig("eras.png")
    """
    net = named_steps(model)[-1][1]
    if not getattr(net, "cooperation_", {}).get("eras"):
        raise InputError("This model has had no era of cooperative learning, so there are no learners to plot.")
    losses, rates, combined = (by_era(net, name) for name in ("losses", "rates", "loss"))
    eras, marker = np.arange(len(rates)) + 1, "." if len(rates) < 40 else ""
    figure, (above, below) = plt.subplots(2, sharex=True, figsize=(mosaic.WIDTH, 5), layout="constrained")
    for learner in range(rates.shape[1]):
        label = f"learner {learner + 1}" if rates.shape[1] <= MOST_NAMED else None
        above.plot(eras, losses[:, learner], linewidth=1, marker=marker, label=label)
        below.plot(eras, rates[:, learner], linewidth=1, marker=marker)
    above.plot(eras, combined, color="black", linewidth=1.5, marker=marker, label="combined")
    era, diverged = np.nonzero(np.isnan(losses[: len(losses) - (net.cooperation_["winner"] is not None)]))
    if len(era):
        below.plot(eras[era], rates[era, diverged], "x", color="black", label="diverged")
        below.legend(frameon=False)
    for afresh in np.flatnonzero(np.diff(by_era(net, "attempt"))):
        above.axvline(eras[afresh] + 0.5, color="gray", linestyle=":")
    measured = "validation loss" if len(net.validation_loss_curve_) else "training loss"
    if measured == "training loss" and getattr(net, "settings_", {}).get("weight_cost"):
        measured += " + weight cost"
    above.set(ylabel=measured, yscale="log" if combined.min() > 0 else "linear")
    below.set(xlabel="era", ylabel="learning rate", yscale="log" if rates.min() > 0 else "linear")
    below.locator_params("x", integer=True)
    above.legend(frameon=False, ncols=5, loc="lower left", bbox_to_anchor=(0, 1))
    for axes in above, below:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
