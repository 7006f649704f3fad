"""Pictures of a trained model: one Matplotlib figure a function, and a page that holds them all."""

from conbrio.report.figures import (
    plot_confusions,
    plot_layer_errors,
    plot_learning_curves,
    plot_receptive_fields,
    plot_reconstructions,
    plot_samples,
)
from conbrio.report.page import write_report

__all__ = [
    "plot_confusions",
    "plot_layer_errors",
    "plot_learning_curves",
    "plot_receptive_fields",
    "plot_reconstructions",
    "plot_samples",
    "write_report",
]
