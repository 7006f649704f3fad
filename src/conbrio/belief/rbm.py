"""The restricted Boltzmann machine."""

from dataclasses import asdict, fields
from typing import Any, Literal, Self

import numpy as np

from conbrio.belief.learner import Settings, State
from conbrio.belief.stack import Stack
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats
from conbrio.core.random import Seed, settle_seed
from conbrio.dense.operations import Parameters

PAPER_BATCH_SIZE, LEAST_BATCH_SIZE, LEAST_BATCHES = 125, 10, 10


class RBM(Stack):
    """A restricted Boltzmann machine with binary units, trained by contrastive divergence on data within 0..1.

    The defaults are the rule of Hinton and Salakhutdinov (2006) and of Testolin et al. (2013).

    Parameters
    ----------
    n_hidden : the number of hidden units.
    epochs : passes through the data.
    batch_size : patterns a step. "auto" is 125, or less where that would leave few steps in an epoch.
    learning_rate : for the weights and both biases. "auto" is 0.1, or less for inputs with a large mean.
    momentum : the share of each step that is carried into the next.
    initial_momentum, initial_epochs : the lower momentum of the first epochs, and their number.
    weight_cost : each weight is pulled towards 0 by this share of itself, times the learning rate.
    weight_sd : the standard deviation of the starting weights.
    gibbs_steps : the k of CD-k.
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
    rate_ : the learning rate that was used.
    settings_ : the other settings as they were used, with each "auto" and the seed decided.
    seconds_, communication_seconds_ : the time spent training, and the part of it that ranks spent communicating.
    """

    components_: Floats
    intercept_visible_: Floats
    intercept_hidden_: Floats
    error_curve_: Array
    batch_error_curve_: Array
    activity_curve_: Array
    rate_: float | None
    seconds_: float
    communication_seconds_: float

    def __init__(
        self,
        n_hidden: int = 256,
        *,
        epochs: int = 50,
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: float | Literal["auto"] = "auto",
        momentum: float = 0.9,
        initial_momentum: float = 0.5,
        initial_epochs: int = 5,
        weight_cost: float = 0.0002,
        weight_sd: float = 0.1,
        gibbs_steps: int = 1,
        sparsity_target: float | None = None,
        sparsity_rate: float = 0.1,
        shuffle: bool = True,
        precision: str = "auto",
        device: str = "auto",
        threads: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.initial_momentum = initial_momentum
        self.initial_epochs = initial_epochs
        self.weight_cost = weight_cost
        self.weight_sd = weight_sd
        self.gibbs_steps = gibbs_steps
        self.sparsity_target = sparsity_target
        self.sparsity_rate = sparsity_rate
        self.shuffle = shuffle
        self.precision = precision
        self.device = device
        self.threads = threads
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_parameters(cls, components: Any, intercept_visible: Any, intercept_hidden: Any, **options: Any) -> Self:
        """An RBM with given weights, (hidden units, visible units), and biases. `options` are the constructor's."""
        arrays = (np.array(array, np.float32, order="C") for array in (components, intercept_visible, intercept_hidden))
        parameters = _checked(Parameters(*arrays))
        rbm = cls(len(parameters.weights), **options)
        rbm.seed_, rbm.data_digest_ = settle_seed(rbm.random_state), None
        plan = rbm._plan(PAPER_BATCH_SIZE * LEAST_BATCHES, len(parameters.lower_bias), rbm.seed_)
        rbm._keep(plan, [State.at_rest(parameters)])
        return rbm

    @property
    def layers_(self) -> list["RBM"]:  # type: ignore[override]
        """The RBM itself, so that code written for a `DBN` serves both."""
        if not hasattr(self, "components_"):
            raise AttributeError("layers_")
        return [self]

    def _plan(self, rows: int, n_visible: int, seed: int) -> list[Settings]:
        n_hidden, target = settings.whole("n_hidden", self.n_hidden), self.sparsity_target
        if self.batch_size == "auto":
            batch_size = min(PAPER_BATCH_SIZE, max(LEAST_BATCH_SIZE, rows // LEAST_BATCHES))
        else:
            batch_size = settings.whole("batch_size", self.batch_size)
        batch_size = min(batch_size, rows)
        layer = Settings(
            n_hidden=n_hidden,
            epochs=settings.whole("epochs", self.epochs, least=0),
            batch_size=batch_size,
            learning_rate="auto"
            if self.learning_rate == "auto"
            else settings.real("learning_rate", self.learning_rate),
            momentum=settings.real("momentum", self.momentum, below=1),
            initial_momentum=settings.real("initial_momentum", self.initial_momentum, below=1),
            initial_epochs=settings.whole("initial_epochs", self.initial_epochs, least=0),
            weight_cost=settings.real("weight_cost", self.weight_cost),
            weight_sd=settings.real("weight_sd", self.weight_sd, below=100),
            gibbs_steps=settings.whole("gibbs_steps", self.gibbs_steps),
            sparsity_target=None if target is None else settings.real("sparsity_target", target, below=1),
            sparsity_rate=settings.real("sparsity_rate", self.sparsity_rate),
            shuffle=settings.flag("shuffle", self.shuffle),
            precision=self._hardware().precision(self.precision, batch_size, n_visible * n_hidden),
            seed=seed,
        )
        return [layer]

    def _keep(self, plan: list[Settings], states: list[State]) -> None:
        self.__dict__.update({f"{name}_": value for name, value in vars(states[0]).items()})
        self.settings_, self.n_features_in_ = asdict(plan[0]), states[0].components.shape[1]

    def _state(self) -> State:
        return State(**{field.name: getattr(self, f"{field.name}_") for field in fields(State)})

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        _checked(self._state().parameters)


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
