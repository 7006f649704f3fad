"""The restricted Boltzmann machine."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from conbrio.belief import inference
from conbrio.belief.likelihood import Likelihood
from conbrio.belief.options import Options
from conbrio.belief.stack import Stack
from conbrio.belief.state import SAMPLERS, Settings, State, is_papers_rule
from conbrio.belief.units import UNITS, Kinds
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.random import settle_seed
from conbrio.dense.engines import PRECISIONS, Hardware
from conbrio.dense.operations import Parameters
from conbrio.preparation.standardising import Scaling
from conbrio.training.automatic import or_auto

PAPER_BATCH_SIZE, LEAST_BATCH_SIZE, LEAST_BATCHES = 125, 10, 10
PAPER_COST = 0.0002
PRIOR = 0.6  # the precision of a normal prior on the weights, which a cost of this over the rows amounts to


class _Learned:
    """Declared apart, so that they are not taken for settings."""

    components_: Floats
    intercept_visible_: Floats
    intercept_hidden_: Floats
    error_curve_: Array
    batch_error_curve_: Array
    activity_curve_: Array
    input_centre_: Array
    input_factor_: Array
    variances_: Floats
    rate_: float | None
    seconds_: float
    communication_seconds_: float


@dataclass(eq=False, repr=False)
class RBM(Stack, Likelihood, Options, _Learned):
    """A restricted Boltzmann machine, trained by contrastive divergence.

    The defaults are the rule of Hinton and Salakhutdinov (2006) and of Testolin et al. (2013).

    Parameters
    ----------
    n_hidden : the number of hidden units.
    units : "binary" for data within 0..1; "spin" for units of -1 or 1 in both layers; or "gaussian" for real-valued
        visible units below binary ones.
    epochs : passes through the data.
    batch_size : patterns a step. "auto" is 125, or less where that would leave few steps in an epoch.
    learning_rate : for the weights and both biases. "auto" is 0.1 for the paper's rule, or less for inputs with a large
        mean; and what suits any other rule.
    rate_decay : "none", or "linear" to let it fall towards 0 over the epochs. "auto" is "none" for the paper's rule
        alone.
    momentum : the share of each step that is carried into the next. "auto" is 0.9, or 0 with persistent chains.
    initial_momentum, initial_epochs : the lower momentum of the first epochs ("auto": at most 0.5), and their number.
    weight_cost : each weight is pulled towards 0 by this share of itself, times the learning rate. "auto" is 0.0002,
        or with persistent chains less for many rows.
    weight_sd : the standard deviation of the starting weights. "auto" is 0.1 for the paper's rule, else 0.01.
    sampler : where the negative statistics come from: "cd" for chains that start at the data, "pcd" for persistent
        chains, or "tempering" for such chains at several `temperatures`. "auto" is "pcd" for Gaussian units, else "cd".
    gibbs_steps : the k of CD-k, or how far each persistent chain goes in a step.
    centered : whether to follow the centred gradient. "auto" does, but for binary units with "cd".
    sparsity_target, sparsity_rate : while the mean hidden activity is above the target, each hidden bias drops by the
        rate times its unit's excess.
    shuffle : whether each epoch takes the rows in a new order.
    precision : of the products in training: "float32", "bfloat16", or "auto" for bfloat16 where that is faster.
    device : "auto" or "cpu" for the fused kernels; "cuda", "cuda:1", "mps" or "torch-cpu" for PyTorch.
    threads : the most to use; by default, every core. It does not change the result.
    random_state : the seed.
    verbose : whether to show progress on standard error.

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
    """

    n_hidden: int = 256

    @classmethod
    def from_parameters(cls, components: Any, intercept_visible: Any, intercept_hidden: Any, **options: Any) -> Self:
        """An RBM with given weights, (hidden units, visible units), and biases. `options` are the constructor's."""
        arrays = (np.array(array, np.float32, order="C") for array in (components, intercept_visible, intercept_hidden))
        parameters = _checked(Parameters(*arrays))
        rbm = cls(len(parameters.weights), **options)
        rbm.seed_, rbm.data_digest_, rbm.n_frozen_ = settle_seed(rbm.random_state), None, 0
        plan = rbm._plan(PAPER_BATCH_SIZE * LEAST_BATCHES, rbm.seed_)
        visible, hidden = plan[0].kinds
        means = visible.mean(parameters.lower_bias + hidden.mean(parameters.upper_bias) @ parameters.weights)
        width = len(means) * (plan[0].units == "gaussian")
        scaling = Scaling(np.zeros(width), np.ones(width))
        rbm._keep([], scaling, plan, [State.at_rest(parameters, visible.base_rates(means, LEAST_BATCH_SIZE), plan[0])])
        return rbm

    @property
    def layers_(self) -> list[RBM]:  # type: ignore[override]
        """The RBM itself, so that code written for a `DBN` serves both."""
        if not hasattr(self, "components_"):
            raise AttributeError("layers_")
        return [self]

    def _plan(self, rows: int = 1, seed: int = 0) -> list[Settings]:
        n_hidden, target = settings.whole("n_hidden", self.n_hidden), self.sparsity_target
        if self.batch_size == "auto":
            batch_size = min(PAPER_BATCH_SIZE, max(LEAST_BATCH_SIZE, rows // LEAST_BATCHES))
        else:
            batch_size = settings.whole("batch_size", self.batch_size)
        batch_size = min(batch_size, rows)
        units = settings.choice("units", self.units, [*UNITS])
        sampler = settings.choice("sampler", self.sampler, ("auto", *SAMPLERS))
        if sampler == "auto":  # CD never visits the far modes that Gaussian units grow, and so lets them take over
            sampler = "pcd" if units == "gaussian" else "cd"
        is_usual = is_papers_rule(units, sampler, centered=False)
        centered = settings.flag("centered", or_auto(self.centered, not is_usual))
        weight_sd, decay = (0.1, "none") if is_papers_rule(units, sampler, centered) else (0.01, "linear")
        # Persistent chains lag behind the weights, and momentum would make the two swing.
        momentum = _real_or(0.9 if sampler == "cd" else 0.0, "momentum", self.momentum, below=1)
        cost = PAPER_COST if sampler == "cd" else min(PAPER_COST, PRIOR / rows)
        layer = Settings(
            n_hidden=n_hidden,
            units=units,
            epochs=settings.whole("epochs", self.epochs, least=0),
            batch_size=batch_size,
            learning_rate=_real_or("auto", "learning_rate", self.learning_rate),
            rate_decay=settings.choice("rate_decay", or_auto(self.rate_decay, decay), ("auto", "none", "linear")),
            momentum=momentum,
            initial_momentum=_real_or(min(momentum, 0.5), "initial_momentum", self.initial_momentum, below=1),
            initial_epochs=settings.whole("initial_epochs", self.initial_epochs, least=0),
            weight_cost=_real_or(cost, "weight_cost", self.weight_cost),
            weight_sd=_real_or(weight_sd, "weight_sd", self.weight_sd, below=100),
            sampler=sampler,
            gibbs_steps=settings.whole("gibbs_steps", self.gibbs_steps, most=10**6),
            temperatures=settings.whole("temperatures", self.temperatures, least=2, most=1000),
            centered=centered,
            sparsity_target=None if target is None else settings.real("sparsity_target", target, below=1),
            sparsity_rate=settings.real("sparsity_rate", self.sparsity_rate),
            shuffle=settings.flag("shuffle", self.shuffle),
            precision=settings.choice("precision", self.precision, PRECISIONS),
            seed=seed,
        )
        return [layer]

    def _keep(self, frozen: list[RBM], scaling: Scaling, plan: list[Settings], states: list[State]) -> None:
        self.input_centre_, self.input_factor_ = scaling
        self.__dict__.update({f"{name}_": value for name, value in vars(states[0]).items()})
        self.settings_, self.n_features_in_ = asdict(plan[0]), states[0].components.shape[1]

    def _state(self) -> State:
        return State(**{field.name: getattr(self, f"{field.name}_") for field in fields(State)})

    def _kinds(self) -> Kinds:
        return UNITS[str(self.settings_["units"])]

    def _loaded(self, hardware: Hardware, rows: int) -> inference.Layer:
        return inference.Layer(self._state(), self._kinds(), hardware, rows)

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        _checked(self._state().parameters)


def _real_or(automatic: Any, name: str, value: Any, **bounds: float) -> Any:
    return automatic if value == "auto" else settings.real(name, value, **bounds)


def _checked(parameters: Parameters) -> Parameters:
    weights, visible, hidden = parameters
    if not weights.size or visible.ndim != 1 or hidden.ndim != 1 or weights.shape != hidden.shape + visible.shape:
        raise InputError(
            f"Weights of shape {weights.shape} do not fit biases of shapes {hidden.shape} (hidden) and {visible.shape} "
            "(visible). They must be (hidden units, visible units)."
        )
    if not all(np.isfinite(array).all() for array in parameters):
        raise InputError("The weights or biases hold NaN or infinity.")
    return parameters
