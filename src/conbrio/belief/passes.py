"""What a trained stack does with data: passes up and down, and generating."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from conbrio.belief import inference
from conbrio.belief.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, check_fits, pieces
from conbrio.dense.engines import Hardware
from conbrio.preparation.standardising import Scaling

if TYPE_CHECKING:
    from conbrio.belief.rbm import RBM

FARTHEST = 1e6
PLAIN = 16  # passes are neither fused nor replayed on a GPU, so each must be this much larger to gain


class Passes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """An activity is a unit's mean state, which for a binary unit is its probability."""

    device: str
    threads: int | None
    random_state: random.Seed
    layers_: list[RBM]
    prototypes_: Floats  # only from `conbrio train`

    def transform(self, X: Any, layer: int | None = None) -> Floats:
        """The activities of a hidden layer, counted from 1; by default the top one."""
        data = self._inputs(X)
        return inference.through(data, up=self._load(layer, len(data)))

    def inverse_transform(self, X: Any, layer: int | None = None) -> Floats:
        """The visible activities that activities `X` of a hidden layer lead to."""
        check_is_fitted(self)
        activities = self.layers_[0]._kinds().hidden.checked(X)
        return self._outputs(inference.through(activities, down=self._load(layer, len(activities))))

    def reconstruct(self, X: Any, layer: int | None = None) -> Floats:
        """Pass activities up to a hidden layer and down again."""
        data = self._inputs(X)
        layers = self._load(layer, len(data))
        return self._outputs(inference.through(data, up=layers, down=layers))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of the reconstructions, so that higher is better."""
        data, factor = self._inputs(X), self._scaling().factor
        layers, scale = self._load(None, len(data)), 1 / factor if factor.size else 1
        errors = (scale * (inference.through(data[run], layers, layers) - data[run]) for run in pieces(*data.shape))
        return -float(sum(np.square(error).sum(dtype=np.float64) for error in errors)) / data.size

    def sample(
        self,
        draws: int = 1,
        *,
        gibbs_steps: int = 1000,
        start: Any = None,
        binary: bool = False,
        random_state: random.Seed = None,
    ) -> Floats:
        """Generate patterns: an independent Gibbs chain for each in the top RBM, then one sampled pass down.

        The chains start from the rows of `start`, taken in turn, or else from the model's `prototypes_` or the top's
        hidden biases. The result holds the visible units' activities, or with `binary` their sampled states.

        Long chains give the model's own distribution. After CD-1 that is often unlike the data; ten steps from a
        `start` show what it has learned near them.
        """
        draws, gibbs_steps = settings.whole("draws", draws), settings.whole("gibbs_steps", gibbs_steps, most=10**9)
        layers, seed = (
            self._load(None, draws, 2 * gibbs_steps),
            random.settle_seed(self.random_state if random_state is None else random_state),
        )
        top = layers[-1]
        check_fits(4 * draws * (layers[0].n_visible + top.n_visible + 3 * top.n_hidden), f"{draws:,} samples")
        if start is None and not len(getattr(self, "prototypes_", ())):
            kind, biases = self.layers_[-1]._kinds().hidden, self.layers_[-1].intercept_hidden_
            first = top.down(kind.draw(np.tile(kind.mean(biases), (draws, 1)), random.generator(seed, Stream.START)))
        else:
            first = (self._scaling().apply(self.prototypes_) if start is None else self._inputs(start))[:draws]
            first = (inference.through(first, layers[:-1]) if layers[1:] else first)[np.arange(draws) % len(first)]
        return self._outputs(inference.sample(layers, first, gibbs_steps, seed, binary))

    def checked(self, X: Any) -> Array:
        """`X` as an array, once it is known to suit the net."""
        check_is_fitted(self)
        return self.layers_[0]._kinds().visible.checked(X, self)

    def _inputs(self, X: Any) -> Floats:
        """`X` as the first layer takes it."""
        table, scaling = self.checked(X), self._scaling()
        if scaling.factor.size:
            reach = np.maximum(table.max(axis=0) - scaling.centre, scaling.centre - table.min(axis=0)) * scaling.factor
            if reach.max() > FARTHEST:
                raise InputError(
                    f"Column {reach.argmax()} has a value {reach.max():.2g} standard deviations from its mean in "
                    "training. Give the data on the training data's scale."
                )
        return scaling.apply(table)

    def _outputs(self, visible: Floats) -> Array:
        return self._scaling().undo(visible) if self._scaling().factor.size else visible

    def _scaling(self) -> Scaling:
        return Scaling(self.layers_[0].input_centre_, self.layers_[0].input_factor_)

    def _load(self, layer: int | None, rows: int, passes: int = 1) -> list[inference.Layer]:
        check_is_fitted(self)
        count = len(self.layers_) if layer is None else settings.whole("layer", layer, most=len(self.layers_))
        hardware = self._hardware(rows, passes)
        return [rbm._loaded(hardware, rows) for rbm in self.layers_[:count]]

    def _hardware(self, rows: int, passes: int) -> Hardware:
        weights = sum(rbm.components_.size for rbm in self.layers_)
        return Hardware(self.device, self.threads).for_job(PLAIN * passes, rows * weights // PLAIN)

    @property
    def _n_features_out(self) -> int:
        return len(self.layers_[-1].components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "layers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
