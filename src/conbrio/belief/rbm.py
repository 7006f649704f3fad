"""The restricted Boltzmann machine."""

from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np

from conbrio.belief.likelihood import QUICK_SUM, Likelihood
from conbrio.belief.net import BeliefNet
from conbrio.belief.options import LayerSettings, RBMOptions
from conbrio.belief.partition import KNOTS, Estimate
from conbrio.belief.starting import BATCH_SIZE, LEAST_BATCH_SIZE, LEAST_BATCHES
from conbrio.belief.state import State, TrainedLayer
from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, Floats, fingerprint
from conbrio.core.options import Seed
from conbrio.dense.operations import Parameters
from conbrio.dense.units import UNITS
from conbrio.preparation.standardising import Scaling


class RBM(RBMOptions, BeliefNet):
    """A restricted Boltzmann machine, trained by contrastive divergence.

    The defaults are plain CD: the rule of Hinton and Salakhutdinov (2006) and of Testolin et al. (2013).

    Attributes
    ----------
    components_ : the weights, (hidden units, visible units).
    intercept_hidden_, intercept_visible_ : the biases.
    error_curve_ : each epoch's mean squared reconstruction error.
    activity_curve_ : each epoch's mean hidden probability.
    input_centre_, input_factor_ : Gaussian units work on z = (X - input_centre_) * input_factor_.
    variances_ : of their noise. Given the hidden states, z is normal about variances_ times its sum.
    rate_ : the learning rate that was used.
    settings_ : the other settings as they were used, with each "auto" and the seed decided.
    seconds_, communication_seconds_ : the time spent training, and the part of it that ranks spent communicating.

    Examples
    --------
    >>> X = np.repeat(np.eye(4), 25, axis=0)
    >>> rbm = cb.RBM(8, epochs=100, random_state=0).fit(X)
    >>> rbm.reconstruct(X[:1]).round()
    array([[1., 0., 0., 0.]], dtype=float32)
    """

    components_: Floats
    intercept_visible_: Floats
    intercept_hidden_: Floats
    error_curve_: Array
    batch_error_curve_: Array
    activity_curve_: Array
    variances_: Floats
    rate_: float | None
    seconds_: float
    communication_seconds_: float

    @classmethod
    def from_parameters(cls, components: Any, intercept_visible: Any, intercept_hidden: Any, **options: Any) -> Self:
        """An RBM with given weights.

        Parameters
        ----------
        components : the weights, (hidden units, visible units).
        intercept_visible, intercept_hidden : the biases.
        options : the constructor's.
        """
        given = map(masked_as_nan, (components, intercept_visible, intercept_hidden))
        weights, lower, upper = parameters = Parameters(*(np.array(array, np.float32, order="C") for array in given))
        if not weights.size or lower.ndim != 1 or upper.ndim != 1 or weights.shape != upper.shape + lower.shape:
            raise InputError(
                f"Weights of shape {weights.shape} do not fit biases of shapes {upper.shape} (hidden) and "
                f"{lower.shape} (visible). They must be (hidden units, visible units)."
            )
        if not all(np.isfinite(array).all() for array in parameters):
            raise InputError("The weights or biases hold NaN or infinity.")
        rbm = cls(len(weights), **options)
        rbm.seed_, rbm.data_digest_, rbm.n_frozen_ = random.settle_seed(rbm.random_state), None, 0
        [settings] = rbm._plan(BATCH_SIZE * LEAST_BATCHES, rbm.seed_)
        visible, hidden, *_ = UNITS[settings.units]
        bases = visible.base_rates(visible.mean(lower + hidden.mean(upper) @ weights), LEAST_BATCH_SIZE)
        scaling = Scaling(np.zeros(len(lower)), np.ones(len(lower))) if visible.is_real else Scaling.none()
        rbm._keep([], [TrainedLayer(settings, State.at_rest(parameters, bases, settings), scaling)])
        return rbm

    @property
    def layers_(self) -> list[RBM]:  # type: ignore[override]
        """The RBM itself, so that code written for a `DBN` serves both."""
        if not hasattr(self, "components_"):
            raise AttributeError("layers_")
        return [self]

    def free_energy(self, X: Any) -> Array:
        """F for each row of `X`, where p(v) = exp(-F(v)) / Z. It compares rows without the cost of finding Z."""
        likelihood = Likelihood(self._stack())
        return likelihood.free_energy(likelihood.rescaled(self.checked(X)))

    def can_sum_exactly(self) -> bool:
        """Whether a layer is small enough for the exact partition function to take only seconds."""
        return Likelihood(self._stack()).cost_of_sum <= QUICK_SUM

    def log_partition(
        self,
        method: Literal["auto", "exact", "ais"] = "auto",
        *,
        runs: int | None = None,
        temperatures: int = KNOTS[-1],
        random_state: Seed = None,
    ) -> Estimate:
        """log Z, in nats, and its standard error.

        Parameters
        ----------
        method : "auto" is exact if that is quick, and otherwise annealed importance sampling.
        runs : of AIS. By default there are 100, and more where a small RBM's error is above 0.03.
        temperatures : in each run.
        random_state : the seed; by default the one that trained the RBM.
        """
        return Likelihood(self._stack()).log_partition(method, runs, temperatures, self._seed(random_state))

    def log_likelihood(
        self,
        X: Any,
        method: Literal["auto", "exact", "ais", "reverse-ais"] = "auto",
        *,
        runs: int | None = None,
        temperatures: int = KNOTS[-1],
        random_state: Seed = None,
    ) -> Estimate:
        """The mean log-likelihood of the rows of `X`, with the standard error that comes from estimating log Z.

        `method`, `runs`, `temperatures` and `random_state` are as in `log_partition`. With "reverse-ais", the runs
        start from rows of `X`.
        """
        likelihood = Likelihood(self._stack())
        data = likelihood.states(self.checked(X))
        log_z = likelihood.log_partition(method, runs, temperatures, self._seed(random_state), data)
        return Estimate(-float(likelihood.free_energy(data).mean()) - log_z.value, log_z.error)

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row of `X`, with `log_partition()`. That is found once for the same weights."""
        likelihood = Likelihood(self._stack())
        energies = likelihood.free_energy(likelihood.states(self.checked(X)))
        digest = [
            fingerprint(array) for array in (*self._layer().state.parameters, self.variances_, self.input_factor_)
        ]
        if getattr(self, "_known", [None])[0] != digest:
            self._known = digest, self.log_partition().value
        return -energies - self._known[1]

    def binarize(self, X: Any, *, random_state: Seed = 0) -> Floats:
        """Visible states drawn with the means `X` and the seed `random_state`, as grey images are for likelihoods."""
        data, kind = self._stack().inputs(self.checked(X)), self.kinds.visible
        if kind.is_real:
            raise InputError("Gaussian units take real values, so there is nothing to binarize.")
        return kind.draw(data, random.generator(random.settle_seed(random_state), Stream.BINARISING))

    def _seed(self, random_state: Seed) -> int:
        return self.seed_ if random_state is None else random.settle_seed(random_state)

    def _untrained(self, seed: int) -> list[Self]:
        rbm = self._checked()
        rbm.random_state = seed
        return [rbm]

    def _keep(self, frozen: list[RBM], layers: list[TrainedLayer]) -> None:
        [(settings, state, (self.input_centre_, self.input_factor_))] = layers
        self._keep_fields(state)
        self.settings_, self.n_features_in_ = asdict(settings), state.components.shape[1]

    def _layer(self) -> TrainedLayer:
        scaling = Scaling(self.input_centre_, self.input_factor_)
        return TrainedLayer(LayerSettings(**self.settings_), self._as_record(State), scaling)

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        self._restore_settings(LayerSettings)
        self._keep_fields(self._as_record(State))
        hidden, visible = (self.settings_["n_hidden"],), (self.n_features_in_,)
        real, floats = visible if self.kinds.visible.is_real else (0,), np.float32
        self._check_arrays(floats, components_=hidden + visible, components_velocity_=hidden + visible)
        self._check_arrays(floats, intercept_hidden_=hidden, hidden_velocity_=hidden, variances_=real)
        self._check_arrays(floats, intercept_visible_=visible, visible_velocity_=visible, base_rates_=visible)
        centred = self.visible_offsets_.size > 0
        self._check_arrays(
            floats, visible_offsets_=visible if centred else (0,), hidden_offsets_=hidden if centred else (0,)
        )
        self._check_arrays(floats, or_empty=True, chains_=(None, None, *hidden))
        self._check_arrays(float, input_centre_=real, input_factor_=real, epoch_totals_=(3,))
        curves: dict[str, Any] = dict.fromkeys(
            ("error_curve_", "batch_error_curve_", "activity_curve_"), (len(self.error_curve_),)
        )
        self._check_arrays(float, finite=False, **curves)  # MATLAB's struct has only one of them
        self._check_counts("n_steps_", "epoch_rows_")
        if (self.variances_ <= 0).any() or (self.input_factor_ <= 0).any():
            raise InputError("variances_ and input_factor_ must be above 0.")
        self._check_start()
