"""What a trained perceptron holds: its outputs, its layers as the user sees them, and its model file."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from conbrio.core.memory import Array, Floats, read_only
from conbrio.core.model_file import Step
from conbrio.core.saving import Saveable
from conbrio.core.threads import thread_count
from conbrio.dense.operations import Criterion
from conbrio.perceptron import inference
from conbrio.perceptron.choices import ACTIVATIONS, Settings
from conbrio.perceptron.network import Network, count_values
from conbrio.perceptron.patterns import checked_inputs
from conbrio.perceptron.state import State
from conbrio.preparation.standardising import Scaling


class Fitted(BaseEstimator, Saveable, ABC):  # type: ignore[misc]
    loss: Callable[..., float] | None
    threads: int | None

    @abstractmethod
    def _criterion(self, output: str) -> Criterion: ...

    @property
    def coefs_(self) -> list[Array]:
        return [weights for weights, _ in self._plain_layers()]

    @property
    def intercepts_(self) -> list[Array]:
        return [biases for _, biases in self._plain_layers()]

    def to_step(self, name: str | None = None) -> Step:
        step = super().to_step(name)
        if callable(self.loss):
            step.settings["loss"] = getattr(self.loss, "__name__", "a function")
        return step

    def is_trained(self) -> bool:
        """Whether training came to its end, as it has not after an interruption."""
        return self.__sklearn_is_fitted__() and (self._state().stopped or self.n_epochs_ >= self.settings_["epochs"])

    def _keep(self, plan: Settings, state: State) -> None:
        """Take on the outcome of training."""
        self.__dict__.update({f"{name}_": value for name, value in vars(state).items()})
        self.settings_ = dict(vars(plan))
        self.sizes_: tuple[int, ...] = plan.sizes
        self.weights_: Floats = state.weights
        self.n_epochs_ = len(state.loss_curve)
        self.best_epoch_ = state.best_epoch or self.n_epochs_
        self.mcups_ = count_values(plan.sizes) * state.n_patterns / state.seconds / 1e6 if state.seconds else 0.0

    def _keep_scalings(self, inputs: Scaling, targets: Scaling) -> None:
        (self.input_centre_, self.input_factor_), (self.target_centre_, self.target_factor_) = inputs, targets

    def _scalings(self) -> tuple[Scaling, Scaling]:
        return Scaling(self.input_centre_, self.input_factor_), Scaling(self.target_centre_, self.target_factor_)

    def _outputs(self, X: Any, infer: Callable[[Network, Array, Scaling, int], Array] = inference.outputs) -> Array:
        network = self._network()
        inputs = checked_inputs(self, X, reset=False)
        threads = thread_count(self.threads) if len(inputs) > 32 else 1
        return infer(network, inputs, self._scalings()[0], threads)

    def _network(self) -> Network:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        criterion = self._criterion(self.settings_["output"])
        return Network.of(self.sizes_, self.weights_, ACTIVATIONS[self.settings_["activation"]], criterion)

    def _plain_layers(self) -> list[tuple[Array, Array]]:
        """Read-only, since a change to them would be lost."""
        layers = [(weights.T.copy(), biases.copy()) for weights, biases in self._network().layers()]
        layers[0] = self._scalings()[0].before(*layers[0])
        layers[-1] = self._scalings()[1].after(*layers[-1])
        return [(read_only(weights), read_only(biases)) for weights, biases in layers]

    def _state(self) -> State:
        state = State(**{field.name: getattr(self, f"{field.name}_") for field in fields(State)})
        return state if len(state.best_weights) else replace(state, best_epoch=0)

    def _fitted(self) -> dict[str, Any]:
        """`weights_` is one of two other arrays."""
        return {name: value for name, value in super()._fitted().items() if name != "weights_"}

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        plan, state = Settings(**self.settings_), self._state()
        self._keep(plan, state)
        lengths = {len(array) for array in self._scalings()[0]}
        if not state.fits(plan) or self.n_features_in_ != plan.sizes[0] or lengths not in ({0}, {plan.sizes[0]}):
            raise ValueError("its arrays do not fit its layers")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
