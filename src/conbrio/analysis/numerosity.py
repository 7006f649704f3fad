"""The numerosity study of Stoianov and Zorzi (2012), on a net that has learned from images without their labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from conbrio.analysis.comparison import Comparison, compare, trials_of
from conbrio.analysis.measurements import checked_values
from conbrio.analysis.options import ComparisonOptions
from conbrio.analysis.selectivity import Selectivity, design_of, regress_units
from conbrio.analysis.tuning import Tuning, grouped, tuning_curves
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.options import takes
from conbrio.core.pictures import ImageLayout
from conbrio.datasets.numerosity import Stimuli
from conbrio.formats.dataset import Dataset
from conbrio.models import readouts
from conbrio.models.matching import in_layout, matched
from conbrio.models.model import Model

PIXELS, UNTRAINED = "raw pixels", "untrained net"
AREA_BANDS, EXAMPLES = 3, 32


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `numerosity_study` returns. All but the comparisons are of the top layer, on the test stimuli.

    Attributes
    ----------
    model : the net, with its scaling.
    comparisons : from the raw pixels, the untrained net's top layer, and each layer in turn.
    selectivity, untrained_selectivity : the regressions of the units, after training and before.
    tuning, tuning_by_area : the tuning curves, over all stimuli and in three bands of area.
    sizes : the counts of training and test stimuli.
    examples : some test stimuli, by rising numerosity.

    Examples
    --------
    >>> train, test = (cb.analysis.make_stimuli(1, random_state=seed) for seed in (0, 1))
    >>> study = cb.analysis.numerosity_study(cb.RBM(8, epochs=1, random_state=0).fit(train.X), train, test)
    >>> study.sizes, study.tuning.mean.shape
    ((256, 256), (32, 8))
    """

    model: Model
    comparisons: dict[str, Comparison]
    selectivity: Selectivity
    untrained_selectivity: Selectivity
    tuning: Tuning
    tuning_by_area: dict[str, Tuning]
    sizes: tuple[int, int]
    examples: Stimuli

    @property
    def comparison(self) -> Comparison:
        """That from the top layer."""
        return list(self.comparisons.values())[-1]

    @property
    def weber_fraction(self) -> float:
        return self.comparison.weber.fraction

    @property
    def detectors(self) -> Array:
        """The top layer's numerosity detectors, counted from 0, the best first."""
        return self.selectivity.detectors("numerosity")

    @property
    def untrained_detectors(self) -> Array:
        return self.untrained_selectivity.detectors("numerosity")

    def __repr__(self) -> str:
        return f"<Study: Weber fraction {self.weber_fraction:.3f}, {len(self.detectors)} detectors>"


@takes(ComparisonOptions)
def numerosity_study(model: Any, train: Stimuli, test: Stimuli, options: ComparisonOptions) -> Study:
    """Find a trained belief net's detectors, and run the comparison task on its layers and on two baselines.

    The baselines are the raw pixels, and the same net with the weights that it started from.

    Parameters
    ----------
    model : a trained RBM or belief net, alone or in a pipeline.
    train, test : the stimuli from which the readouts learn, and those on which everything is measured.

    Examples
    --------
    >>> train, test = (cb.analysis.make_stimuli(1, random_state=seed) for seed in (0, 1))
    >>> study = cb.analysis.numerosity_study(cb.RBM(8, epochs=1, random_state=0).fit(train.X), train, test)
    >>> list(study.comparisons)
    ['raw pixels', 'untrained net', 'layer 1']
    """
    whole = Model.of(model)
    train_rows, test_rows = checked_stimuli(train, test, options)
    train = _as_in_training(train, whole, train.image, "the training stimuli")
    test = _as_in_training(test, whole, train.image, "the test stimuli")
    X, test_X = whole.inputs(np.asarray(train.X)[train_rows]), whole.inputs(test.X)
    net, top = readouts.unnamed(whole.belief_net), len(whole.layers)
    untrained = clone(net).set_params(epochs=0, random_state=net.seed_, verbose=False).fit(X)
    counts, test_counts = np.ravel(train.numerosity)[train_rows], np.ravel(test.numerosity)
    shown, properties = _properties(test)

    comparisons = {PIXELS: compare((X, counts), (test_X[test_rows], test_counts[test_rows]), **vars(options))}
    selectivity = {}
    sources = {UNTRAINED: (untrained, top)} | {f"layer {layer}": (net, layer) for layer in range(1, top + 1)}
    for name, (source, layer) in sources.items():
        activities = source.activities(test_X, layer)
        comparisons[name] = compare((source.activities(X, layer), counts), (activities, test_counts), **vars(options))
        if layer == top:
            selectivity[source is net] = regress_units(activities[shown], properties)

    areas = np.ravel(test.area)
    by_area = {
        f"area {areas[rows].min():.4g} to {areas[rows].max():.4g}": tuning_curves(activities[rows], test_counts[rows])
        for rows in grouped(areas, AREA_BANDS)
    }
    examples = np.argsort(test_counts, kind="stable")[np.linspace(0, len(test) - 1, EXAMPLES).astype(int)]
    return Study(
        whole,
        comparisons,
        selectivity[True],
        selectivity[False],
        tuning_curves(activities, test_counts),
        by_area,
        (len(train), len(test)),
        Stimuli(test_X[examples], test_counts[examples], areas[examples], test.image),
    )


def _as_in_training(stimuli: Stimuli, model: Model, layout: ImageLayout | None, name: str) -> Stimuli:
    """In the model's layout, or else in the one given."""
    data, scaler = Dataset(np.asarray(stimuli.X), image=stimuli.image), model.scaler
    data = matched(data, scaler, name) if scaler and scaler.image else in_layout(data, layout, name)
    return replace(stimuli, X=data.values, image=data.image)


def checked_stimuli(train: Stimuli, test: Stimuli, options: ComparisonOptions) -> tuple[Array, Array]:
    """Raise now what the study would about its stimuli. Returns a mask of those in each part that are compared."""
    masks = []
    for part, stimuli in ("training", train), ("test", test):
        if not isinstance(stimuli, Stimuli):
            found = type(stimuli).__name__
            raise InputError(f"The {part} stimuli must be Stimuli(X, numerosity, area), not this {found}.")
        counts = checked_values(f"The {part} stimuli's numerosity", stimuli.numerosity, len(stimuli.X))
        checked_values(f"The {part} stimuli's area", stimuli.area, len(stimuli.X))
        masks.append(np.any(list(trials_of(counts, options, part).values()), axis=0))
    shown, properties = _properties(test)
    design_of(properties, int(shown.sum()), log=True)
    return masks[0], masks[1]


def _properties(stimuli: Stimuli) -> tuple[Array, dict[str, Array]]:
    """What the units are regressed on, in the images that show something. An area that is held fixed is left out."""
    counts, areas = np.ravel(stimuli.numerosity), np.ravel(stimuli.area)
    shown = (counts > 0) & (areas > 0)
    varies = len(np.unique(areas[shown])) > 1
    return shown, {"numerosity": counts[shown]} | ({"area": areas[shown]} if varies else {})
