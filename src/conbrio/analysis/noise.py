"""How a readout's accuracy falls as noise is added to the input."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from conbrio.analysis.measurements import checked_values
from conbrio.belief.readout import LinearReadout
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, map_rows
from conbrio.dense import units
from conbrio.models import readouts
from conbrio.models.labels import check_known, spelt
from conbrio.models.model import Model
from conbrio.training.validation import probabilities

type Kind = Literal["gaussian", "salt-and-pepper", "erase"]

KINDS = {
    "gaussian": "sd of the noise",
    "salt-and-pepper": "share of inputs replaced",
    "erase": "share of inputs erased",
}
STREAM = 101  # apart from those of a net that is given the same seed


class NoiseCurves(NamedTuple):
    """What `accuracy_under_noise` returns.

    Attributes
    ----------
    kind, levels : of the noise.
    accuracy : at each level, by layer; 0 is the input.
    """

    kind: str
    levels: Array
    accuracy: dict[int, Array]


def add_noise(X: Any, level: float, kind: Kind = "gaussian", *, random_state: random.Seed = None) -> Floats:
    """A noisy copy of `X`.

    Parameters
    ----------
    X : rows within 0..1.
    level, kind : "gaussian" adds noise of sd `level`, and clips to 0..1. "salt-and-pepper" sets that share of the
        values to 0 or 1 at random. "erase" sets it to 0.
    random_state : the seed. It makes the same draws at every level, so levels differ only in strength.

    Examples
    --------
    >>> round(float(cb.analysis.add_noise(np.ones((100, 100)), 0.3, "erase", random_state=0).mean()), 1)
    0.7
    """
    level, generator = _checked_level(level, kind), random.generator(random.settle_seed(random_state), STREAM)

    def disturbed(piece: Array) -> Array:
        if kind == "gaussian":
            return np.asarray(piece + level * random.normal(generator, piece.shape, 1.0)).clip(0, 1)
        hit = generator.random(piece.shape, np.float32) < level
        return np.where(hit, 0 if kind == "erase" else generator.integers(2, size=piece.shape, dtype=bool), piece)

    clean = probabilities(X)
    return map_rows(disturbed, clean, clean.shape[1])


def accuracy_under_noise(
    model: Any,
    train: tuple[Any, Any],
    test: tuple[Any, Any],
    levels: Sequence[float] = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1),
    kind: Kind = "gaussian",
    *,
    layers: Sequence[int] | None = None,
    random_state: random.Seed = 0,
) -> NoiseCurves:
    """Fit a linear readout from each layer on clean data, and test it at each level of noise.

    Parameters
    ----------
    model : a trained RBM or belief net, alone or in a pipeline.
    train, test : each a pair of rows and labels.
    levels, kind : as for `add_noise`. The noise comes after the model's scaling, and is relative to the inputs' range.
    layers : by default the input, 0, and every hidden one. All of them see the same noisy rows.
    random_state : the seed.

    Examples
    --------
    >>> data = np.eye(4), [0, 1, 2, 3]
    >>> curves = cb.analysis.accuracy_under_noise(cb.RBM(8, random_state=0).fit(data[0]), data, data, [0, 1], "erase")
    >>> curves.accuracy[0]
    array([1.  , 0.25])
    """
    whole, seed = Model.of(model), random.settle_seed(random_state)
    strengths = [_checked_level(level, kind) for level in checked_values("levels", levels).tolist()]
    top = len(whole.belief_net.layers_)
    asked = range(top + 1) if layers is None else np.ravel(layers).tolist()
    if not (depths := [settings.whole("A layer", layer, least=0, most=top) for layer in asked]):
        raise InputError("layers is empty. Give at least one.")
    (X, y), (test_X, test_y) = _labelled(whole, "train", train), _labelled(whole, "test", test)
    check_known(test_y, np.unique(y), "the test data")
    fitted = {depth: LinearReadout().fit_pieces(readouts.activities(whole.belief_net, X, depth), y) for depth in depths}
    accuracy = {depth: np.empty(len(strengths)) for depth in depths}
    low, span = _range(whole.belief_net.kinds.visible, X)
    fractions = np.clip((test_X - low) / np.where(span > 0, span, 1), 0, 1, dtype=np.float32, casting="unsafe")
    for place, level in enumerate(strengths):
        noisy = low + span * add_noise(fractions, level, kind, random_state=seed)
        for depth, readout in fitted.items():
            predicted = readouts.predict(whole.belief_net, readout, noisy, depth)
            accuracy[depth][place] = 1 - np.mean(spelt(test_y) != spelt(predicted))
    return NoiseCurves(kind, np.array(strengths), accuracy)


def _labelled(model: Model, name: str, pair: Any) -> tuple[Floats, Array]:
    rows, labels = settings.pair(name, pair, "rows, labels")
    X, y = model.inputs(rows), np.ravel(labels)
    if len(y) != len(X):
        raise InputError(f"{name} has {len(X):,} rows, but labels of the shape {np.shape(labels)}. Give one for each.")
    return X, y


def _range(kind: units.Kind, X: Array) -> tuple[Array, Array]:
    """Where the inputs start, and their span. That of Gaussian units is each column's in training."""
    if kind.is_real:
        return X.min(axis=0).astype(np.float64), np.ptp(X, axis=0).astype(np.float64)
    low = np.full(1, kind.low, np.float32)
    return low, 1 - low


def _checked_level(level: float, kind: str) -> float:
    level = settings.real("A level of noise", level, below=1e6)
    if settings.choice("kind", kind, list(KINDS)) != "gaussian" and level > 1:
        raise InputError(f"A level of {kind} noise is a share of the inputs, from 0 to 1, not {level:g}.")
    return level
