"""Measurements of a trained model: what its units respond to, and what a linear readout can do with them."""

from conbrio.analysis.comparison import Comparison, compare
from conbrio.analysis.noise import NoiseCurves, accuracy_under_noise, add_noise
from conbrio.analysis.numerosity import Study, numerosity_study
from conbrio.analysis.selectivity import Selectivity, regress_units
from conbrio.analysis.stimuli import read_stimuli, write_stimuli
from conbrio.analysis.tuning import Tuning, tuning_curves
from conbrio.analysis.weber import WeberFit, fit_weber
from conbrio.datasets.numerosity import Stimuli, make_stimuli

__all__ = [
    "Comparison",
    "NoiseCurves",
    "Selectivity",
    "Stimuli",
    "Study",
    "Tuning",
    "WeberFit",
    "accuracy_under_noise",
    "add_noise",
    "compare",
    "fit_weber",
    "make_stimuli",
    "numerosity_study",
    "read_stimuli",
    "regress_units",
    "tuning_curves",
    "write_stimuli",
]
