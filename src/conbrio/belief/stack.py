"""What an RBM and a deep belief net have in common: both are a stack of layers, of one or of several."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from conbrio.belief import inference, layerwise
from conbrio.belief.learner import Settings, State
from conbrio.belief.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Floats, check_fits, fingerprint, pieces
from conbrio.core.saving import Saveable
from conbrio.dense.engines import FUSED_DEVICES, Hardware
from conbrio.parallel.team import Team
from conbrio.training.agreement import agree_on_settings
from conbrio.training.checkpoint import Checkpoint, open_checkpoint
from conbrio.training.validation import probabilities, undone_if_refused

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

    @undone_if_refused
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        team: Team | None = None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
    ) -> Self:
        """Train each layer in turn, from the bottom, on the probabilities that the one below gives for `X`.

        With a `team`, every member passes the whole of `X`, takes a share of each batch, and ends with the same net.

        With `checkpoint`, that model file is written every few seconds and when the run is interrupted. With `resume`
        too, training goes on from it, if it exists, to the same arrays as an unbroken run.
        """
        team, data = team or Team(), probabilities(X, self, reset=True)
        digest = fingerprint(data) if checkpoint or team.size > 1 else None
        self._agree(team, {"the data": digest})
        store, earlier = open_checkpoint(checkpoint, resume, type(self), team)
        seed = earlier.seed_ if earlier and self.random_state is None else self._settle_seed(team)
        plan = self._joint_plan(team, data, seed)
        states: list[State] = []
        if earlier:
            if earlier.data_digest_ != digest:
                raise InputError("Cannot resume: the saved run was not made with a checkpoint on this data.")
            saved = [(rbm.settings_, rbm._state()) for rbm in earlier.layers_]
            plan, states = layerwise.resumable(saved, plan, self.get_params()["precision"] == "auto")
        self.seed_, self.data_digest_ = seed, digest
        self.__dict__.pop("prototypes_", None)
        return self._train(data, plan, states, team, store)

    @undone_if_refused
    def partial_fit(self, X: Any, y: Any = None, *, team: Team | None = None) -> Self:
        """Train each layer, from the bottom, for one more epoch on `X`."""
        team, fitted = team or Team(), self.__sklearn_is_fitted__()
        data = probabilities(X, self, reset=not fitted)
        states = [rbm._state() for rbm in self.layers_] if fitted else []
        if team.size > 1:
            weights = [fingerprint(state.components) for state in states]
            self._agree(team, {"the data": fingerprint(data), "the weights so far": weights})
        if not fitted:
            self.seed_ = self._settle_seed(team)
        plan = self._joint_plan(team, data, self.seed_)
        if [len(state.components) for state in states] != [layer.n_hidden for layer in plan[: len(states)]]:
            raise InputError("The layer sizes have changed since the last fit. Call fit to start again.")
        done = [len(state.error_curve) for state in states] + [0] * len(plan)
        plan = [replace(layer, epochs=epochs + 1) for layer, epochs in zip(plan, done, strict=False)]
        states = [replace(state, epoch_rows=0, epoch_totals=np.zeros(3)) for state in states]
        self.data_digest_ = None
        return self._train(data, plan, states, team, None)

    def check_settings(self) -> None:
        """Raise now whatever `fit` would raise about the settings."""
        self._plan(1, 1, 0)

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
        layers, seed = (
            self._load(None, draws),
            random.settle_seed(self.random_state if random_state is None else random_state),
        )
        top = layers[-1]
        check_fits(4 * draws * (layers[0].n_visible + top.n_visible + 3 * top.n_hidden), f"{draws:,} samples")
        if start is None and not len(getattr(self, "prototypes_", ())):
            noise = random.generator(seed, Stream.START).random((draws, top.n_hidden), np.float32)
            first = top.down(noise < expit(self.layers_[-1].intercept_hidden_))
        else:
            first = (self.prototypes_ if start is None else probabilities(start, self))[:draws]
            first = (inference.through(first, layers[:-1]) if layers[1:] else first)[np.arange(draws) % len(first)]
        return inference.sample(layers, first, gibbs_steps, seed, binary)

    def _agree(self, team: Team, facts: dict[str, object]) -> None:
        fused = self.device in FUSED_DEVICES  # the engines lay their weights out differently
        agree_on_settings(self, team, {"using the CPU's kernels": fused} | facts)

    def _joint_plan(self, team: Team, data: Floats, seed: int) -> list[Settings]:
        """Where the members' CPUs differ, bfloat16 is automatic only if it suits them all."""
        plans = team.collect(self._plan(len(data), data.shape[1], seed))
        return min(plans, key=lambda plan: sum(layer.precision == "bfloat16" for layer in plan))

    def _settle_seed(self, team: Team) -> int:
        return team.on_lead(lambda: random.settle_seed(self.random_state))

    def _train(
        self, data: Floats, plan: list[Settings], states: list[State], team: Team, store: Checkpoint | None
    ) -> Self:
        def keep(states: list[State]) -> None:
            self._keep(plan, states)
            if store:
                store.write(self.to_step())

        hardware, is_due = (
            self._hardware()._replace(neighbours=team.neighbours),
            store.is_due if store else lambda: False,
        )
        layerwise.train(data, plan, states, hardware, team, verbose=self.verbose, keep=keep, is_due=is_due)
        return self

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
