"""What an RBM and a deep belief net have in common: both are a stack of layers, of one or of several."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from conbrio.belief import inference
from conbrio.belief.learner import Learner, Settings, State, check_size, initial_state
from conbrio.belief.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Floats, check_fits, pieces
from conbrio.core.saving import Saveable
from conbrio.dense.engines import Hardware
from conbrio.training import loop
from conbrio.training.checkpoint import Checkpoint, fingerprint
from conbrio.training.progress import Progress
from conbrio.training.validation import probabilities

if TYPE_CHECKING:
    from conbrio.belief.rbm import RBM


class Stack(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, Saveable, ABC):  # type: ignore[misc]
    device: str
    threads: int | None
    random_state: random.Seed
    verbose: bool
    layers_: list[RBM]
    seed_: int
    data_digest_: str | None
    prototypes_: Floats  # only from `conbrio train`

    @abstractmethod
    def _plan(self, rows: int, n_visible: int, seed: int) -> list[Settings]:
        """Each layer's checked settings, with every "auto" decided."""

    @abstractmethod
    def _keep(self, plan: list[Settings], states: list[State]) -> None:
        """Take on the layers that have been trained so far."""

    def fit(
        self, X: Any, y: Any = None, *, checkpoint: PathLike | Checkpoint | None = None, resume: bool = False
    ) -> Self:
        """Train each layer in turn, from the bottom, on the probabilities that the one below gives for `X`.

        With `checkpoint`, that model file is written every few seconds and when the run is interrupted. With `resume`
        too, training goes on from it, if it exists, to the same arrays as an unbroken run.
        """
        if resume and checkpoint is None:
            raise InputError("resume=True needs checkpoint=, the file to resume from.")
        store = checkpoint if checkpoint is None or isinstance(checkpoint, Checkpoint) else Checkpoint(checkpoint)
        data = probabilities(X, self, reset=True)
        digest = fingerprint(data) if store else None
        stored = store.read(type(self).__name__) if store and resume else None
        earlier = type(self).from_step(stored) if stored else None
        seed = earlier.seed_ if earlier and self.random_state is None else random.settle_seed(self.random_state)
        plan = self._plan(len(data), data.shape[1], seed)
        states: list[State] = []
        if earlier:
            plan, states = self._resumable(earlier, plan, digest)
        self.seed_, self.data_digest_ = seed, digest
        self.__dict__.pop("prototypes_", None)
        return self._train(data, plan, states, store)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train each layer, from the bottom, for one more epoch on `X`."""
        fitted = self.__sklearn_is_fitted__()
        data = probabilities(X, self, reset=not fitted)
        if not fitted:
            self.seed_ = random.settle_seed(self.random_state)
        self.data_digest_ = None
        plan = self._plan(len(data), data.shape[1], self.seed_)
        states = (
            [replace(rbm._state(), epoch_rows=0, epoch_totals=np.zeros(3)) for rbm in self.layers_] if fitted else []
        )
        if any(len(state.components) != layer.n_hidden for state, layer in zip(states, plan, strict=False)):
            raise InputError("The layer sizes have changed since the last fit. Call fit to start again.")
        done = [len(state.error_curve) for state in states] + [0] * len(plan)
        plan = [replace(layer, epochs=epochs + 1) for layer, epochs in zip(plan, done, strict=False)]
        return self._train(data, plan, states[: len(plan)], None)

    def is_trained(self) -> bool:
        """Whether every layer has had all its epochs, as it has not after an interruption."""
        check_is_fitted(self)
        planned = len(self._plan(1, self.n_features_in_, self.seed_))
        done = all(len(rbm.error_curve_) >= rbm.settings_["epochs"] or not rbm.n_steps_ for rbm in self.layers_)
        return done and len(self.layers_) == planned

    def transform(self, X: Any, layer: int | None = None) -> Floats:
        """The probabilities of a hidden layer, counted from 1; by default the top one."""
        check_is_fitted(self)
        data = probabilities(X, self)
        return inference.through(data, up=self._load(layer, len(data)))

    def inverse_transform(self, X: Any, layer: int | None = None) -> Floats:
        """The visible probabilities that activities `X` of a hidden layer lead to."""
        activities = probabilities(X)
        layers = self._load(layer, len(activities))
        if activities.shape[1] != layers[-1].n_hidden:
            raise InputError(f"X has {activities.shape[1]} columns, but the layer has {layers[-1].n_hidden} units.")
        return inference.through(activities, down=layers)

    def reconstruct(self, X: Any, layer: int | None = None) -> Floats:
        """Pass probabilities up to a hidden layer and down again."""
        check_is_fitted(self)
        data = probabilities(X, self)
        layers = self._load(layer, len(data))
        return inference.through(data, up=layers, down=layers)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of the reconstructions, so that higher is better."""
        check_is_fitted(self)
        data = probabilities(X, self)
        layers = self._load(None, len(data))
        errors = (inference.through(data[run], layers, layers) - data[run] for run in pieces(*data.shape))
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
        hidden biases. The result holds the visible units' probabilities, or with `binary` their sampled states.

        Long chains give the model's own distribution. After CD-1 that is often unlike the data; ten steps from a
        `start` show what it has learned near them.
        """
        draws, gibbs_steps = settings.whole("draws", draws), settings.whole("gibbs_steps", gibbs_steps, most=10**9)
        layers, seed = self._load(None, draws), random.settle_seed(random_state)
        top = layers[-1]
        check_fits(4 * draws * (layers[0].n_visible + top.n_visible + 3 * top.n_hidden), f"{draws:,} samples")
        if start is None and not len(getattr(self, "prototypes_", ())):
            noise = random.generator(seed, Stream.START).random((draws, top.n_hidden), np.float32)
            first = top.down(noise < expit(self.layers_[-1].intercept_hidden_))
        else:
            first = (self.prototypes_ if start is None else probabilities(start, self))[:draws]
            first = (inference.through(first, layers[:-1]) if layers[1:] else first)[np.arange(draws) % len(first)]
        return inference.sample(layers, first, gibbs_steps, seed, binary)

    def _train(self, data: Floats, plan: list[Settings], states: list[State], store: Checkpoint | None) -> Self:
        hardware, rows = self._hardware(), len(data)
        widths = [data.shape[1], *(layer.n_hidden for layer in plan)]
        work = 0
        for depth, layer in enumerate(plan):
            check_size(layer, widths[depth])
            done = len(states[depth].error_curve) * rows + states[depth].epoch_rows if depth < len(states) else 0
            work += (layer.epochs * rows - done) * widths[depth] * layer.n_hidden
        with Progress(work, self.verbose) as progress:
            for depth, layer in enumerate(plan):
                if depth:
                    data = inference.through(data, [inference.Layer(states[depth - 1].parameters, hardware, rows)])
                if depth == len(states):
                    states.append(initial_state(layer, widths[depth]))
                learner = Learner(layer, states[depth], data, hardware)

                def keep(depth: int = depth, learner: Learner = learner) -> None:
                    states[depth] = learner.state()
                    self._keep(plan, states)
                    if store:
                        store.write(self.to_step())

                name = f"Layer {depth + 1}/{len(plan)} ({widths[depth]}-{layer.n_hidden})"
                loop.run(learner, f"{name}: ", progress, store, keep)
                if layer.epochs:
                    state = states[depth]
                    progress.say(
                        f"{name}: {layer.epochs} epochs in {state.seconds:.1f} s (batches of {layer.batch_size}, "
                        f"{layer.precision}), reconstruction error {state.error_curve[-1]:.4f}"
                    )
        return self

    def _resumable(self, earlier: Self, plan: list[Settings], digest: str | None) -> tuple[list[Settings], list[State]]:
        """The plan, and those of an earlier run's layers that an unbroken run would pass through."""
        if earlier.data_digest_ != digest:
            raise InputError("Cannot resume: the saved run was not made with a checkpoint on this data. Start afresh.")
        states = []
        for depth, rbm in enumerate(earlier.layers_[: len(plan)]):
            if self.get_params()["precision"] == "auto":  # which another machine may have decided otherwise
                plan[depth] = replace(plan[depth], precision=rbm.settings_["precision"])
            for name, value in asdict(plan[depth]).items():
                if name != "epochs" and value != rbm.settings_[name]:
                    raise InputError(
                        f"Cannot resume: layer {depth + 1} was trained with {name} {rbm.settings_[name]}, not {value}. "
                        "Give the same settings, or start afresh."
                    )
            states.append(state := rbm._state())
            begun = len(state.error_curve) + (state.epoch_rows > 0)
            if begun > plan[depth].epochs:
                raise InputError(f"Cannot resume: layer {depth + 1} is already in epoch {begun}. Ask for no fewer.")
            if len(state.error_curve) < plan[depth].epochs:
                break  # it will learn more, so the layers above must start again
        return plan, states

    def _load(self, layer: int | None, rows: int) -> list[inference.Layer]:
        check_is_fitted(self)
        count = len(self.layers_) if layer is None else settings.whole("layer", layer, most=len(self.layers_))
        return [inference.Layer(rbm._state().parameters, self._hardware(), rows) for rbm in self.layers_[:count]]

    def _hardware(self) -> Hardware:
        return Hardware(self.device, self.threads)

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
