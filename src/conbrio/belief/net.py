"""What an RBM and a deep belief net have in common: both are a stack, of one layer or of several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from conbrio.belief import inference, layerwise, starting
from conbrio.belief.layerwise import ENOUGH_ROWS, Job, Stage
from conbrio.belief.options import LayerOptions, LayerSettings
from conbrio.belief.prototypes import cluster_means
from conbrio.belief.stack import Stack
from conbrio.belief.state import State, TrainedLayer
from conbrio.belief.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, Floats, fingerprint
from conbrio.core.options import Seed
from conbrio.core.phrases import counted
from conbrio.dense.engines import Hardware
from conbrio.dense.units import UNITS, Kinds, check_stackable
from conbrio.parallel.team import Team
from conbrio.preparation.standardising import Scaling
from conbrio.training.checkpoint import Checkpoint
from conbrio.training.estimator import Estimator, fitting
from conbrio.training.fit import Fit
from conbrio.training.resuming import resumed_settings
from conbrio.training.validation import check_width

type Callback = Callable[[Any, int], object]
type Frozen = BeliefNet | Sequence[BeliefNet]


class TopLayer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):  # type: ignore[misc]
    """scikit-learn wraps this `transform` for `set_output`, with a column's name for each unit of the top layer."""

    def transform(self, X: Any) -> Any:
        return self.activities(X)


class BeliefNet(LayerOptions, TopLayer, Estimator, ABC, auto_wrap_output_keys=None):
    iterative: bool = False
    layers_: list[Any]  # an RBM for each
    n_frozen_: int
    seed_: int
    start_states_: Floats  # of the top hidden layer, for `sample`

    @abstractmethod
    def _untrained(self, seed: int) -> list[Any]:
        """An RBM with each layer's checked options and its own seed."""

    @abstractmethod
    def _keep(self, frozen: list[Any], layers: list[TrainedLayer]) -> None:
        """Take on the layers that have been trained so far."""

    @fitting
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        frozen: Frozen = (),
        callback: Callback | None = None,
        team: Team | None = None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
    ) -> Self:
        """Train each layer on the activities that the one below gives.

        Parameters
        ----------
        X : a pattern in each row.
        y : not used.
        frozen : a trained net, or some of its `layers_`. They become the lowest layers, and learn no more.
        callback : `callback(net, epoch)` gets a copy of the net after each epoch, on the lead. In greedy training that
            is an epoch of its top layer so far.
        team : every member passes the whole of `X`, takes a share of each batch, and ends with the same net.
        checkpoint : a model file that is written every few seconds, and when the run is interrupted.
        resume : go on from the checkpoint, if it exists, to the same arrays as an unbroken run.
        """
        layerwise.train([self._begin(X, frozen, callback, Fit(self, team, checkpoint, resume))])
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any = None, *, team: Team | None = None) -> Self:
        """Train each layer that is not frozen, from the bottom, for one more epoch.

        `X`, `y` and `team` are as in `fit`. The rate does not decay: an "auto" one stays where `fit` left it.
        """
        layers = self._stack().layers if self.__sklearn_is_fitted__() else []
        fit, table = Fit(self, team, goes_on=bool(layers)), self.kinds.visible.checked(X, self, reset=not layers)
        self._agree(fit, table, layers, {})
        self.n_frozen_, self.data_digest_ = self.n_frozen_ if layers else 0, None
        learning, one_epoch = layers[self.n_frozen_ :], [replace(s, epochs=1) for s in self._plan(len(table), fit.seed)]
        plan, hardware = layerwise.placed(one_epoch, table.shape, self.n_frozen_, self._hardware(), fit.team, 1)
        shapes = [(s.n_hidden, s.units) for s in plan[: len(learning)]]
        if [(layer.settings.n_hidden, layer.settings.units) for layer in learning] != shapes:
            raise InputError("The layer sizes or units have changed since the last fit. Call fit to start again.")
        if not layers and self.kinds.visible.is_real and len(table) < ENOUGH_ROWS:
            raise InputError(
                f"Gaussian units take their scale from the first batch, so it needs at least {ENOUGH_ROWS} rows, not "
                f"{len(table)}. Start with a larger one that is typical of the data, or use fit."
            )
        states = [replace(layer.state, epoch_rows=0, epoch_totals=np.zeros(3)) for layer in learning]
        for layer, state in zip(learning, states, strict=True):
            if layer.settings.rate_decay == "linear" and state.rate and state.epochs:
                state.rate *= 1 - (state.epochs - 1) / max(state.epochs, layer.settings.epochs)
        done = [state.epochs for state in states] + [0] * len(plan)
        plan = [replace(s, epochs=epochs + 1, rate_decay="none") for s, epochs in zip(plan, done, strict=False)]
        frozen = self.layers_[: self.n_frozen_] if layers else []
        job = self._job(fit, table, layers[0].scaling if layers else None, frozen, plan, states, hardware, None)
        layerwise.train([replace(job, stages=layerwise.stages(plan, iterative=False, watched=False))])
        return self

    def transform(self, X: Any, layer: int | None = None) -> Floats:
        """The activities that the rows of `X` give in a hidden `layer`, counted from 1; by default the top one."""
        net = self
        if layer is not None and settings.whole("layer", layer, most=len(self._stack().layers)) < len(self.layers_):
            net = copy(self)
            net.layers_ = self.layers_[:layer]
        return TopLayer.transform(net, X)  # type: ignore[no-any-return]

    def activities(self, X: Any, layer: int | None = None) -> Floats:
        """`transform` of `X` to a `layer`, as an array whatever scikit-learn's output is set to."""
        return self._stack().up(self.checked(X), layer)

    def inverse_transform(self, X: Any, layer: int | None = None) -> Floats:
        """The visible activities that activities `X` of a hidden `layer` lead to."""
        return self._stack().down(self.kinds.hidden.checked(X), layer)

    def reconstruct(self, X: Any, layer: int | None = None) -> Floats:
        """Pass the rows of `X` up to a hidden `layer` and down again."""
        return self._stack().reconstruct(self.checked(X), layer)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of reconstructing `X`, so that higher is better. `y` is not used."""
        return -self._stack().reconstruction_error(self.checked(X))

    def sample(
        self,
        draws: int = 1,
        *,
        gibbs_steps: int = 1000,
        start: Any = None,
        binary: bool = False,
        random_state: Seed = None,
    ) -> Floats:
        """Generate patterns: an independent Gibbs chain for each in the top RBM, then one sampled pass down.

        Parameters
        ----------
        draws : how many.
        gibbs_steps : each chain's length. Long chains give the model's own distribution. After CD-1 that is often
            unlike the data; ten steps show what it has learned near their start.
        start : rows for the chains to start from, in turn. By default they are the `prototypes_` or, if the net has
            none, draws from the top's hidden biases.
        binary : give the visible units' sampled states, and not their activities.
        random_state : the seed; by default the net's own.
        """
        draws, gibbs_steps = settings.whole("draws", draws), settings.whole("gibbs_steps", gibbs_steps, most=10**9)
        seed = random.settle_seed(self.random_state if random_state is None else random_state)
        first, states = (
            None if start is None else self.checked(start),
            getattr(self, "start_states_", np.zeros(0, np.float32)),
        )
        return self._stack().sample(draws, gibbs_steps, first, states, binary, seed)

    def find_prototypes(self, X: Any) -> Self:
        """Keep a start for `sample` near each large cluster of the rows of `X`, as `conbrio.train` does."""
        stack = self._stack()
        means = stack.outputs(cluster_means(stack.inputs(self.checked(X)), self.seed_))
        hidden = stack.up(means, None) if len(means) else np.zeros((0, self._n_features_out), np.float32)
        self.start_states_ = self.kinds.hidden.draw(hidden, random.generator(self.seed_, Stream.START))
        return self

    @property
    def prototypes_(self) -> Array:
        """The patterns that `sample` starts from."""
        states = self.start_states_
        return self.inverse_transform(states) if len(states) else np.zeros((0, self.n_features_in_), np.float32)

    @property
    def visible_units(self) -> str:
        """The `units` of the first layer: as it was trained, or else as it will be."""
        return str(self.layers_[0].settings_["units"] if self.__sklearn_is_fitted__() else self._plan()[0].units)

    @property
    def kinds(self) -> Kinds:
        """All that is particular to those units."""
        return UNITS[self.visible_units]

    @property
    def sizes_(self) -> tuple[int, ...]:
        """The units of every layer, from the inputs on."""
        return self.n_features_in_, *(len(rbm.components_) for rbm in self.layers_)

    def checked(self, X: Any) -> Array:
        """`X` as an array, once it is known to suit the net."""
        check_is_fitted(self)
        return self.kinds.visible.checked(X, self)

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the options, whatever the data."""
        self._plan()

    def is_trained(self) -> bool:
        """Whether every layer has had all its epochs, as it has not after an interruption."""
        layers = self._stack().layers
        learned = [layer for layer in layers[self.n_frozen_ :] if layer.state.rate is not None]  # not given weights
        return all(layer.state.epochs >= layer.settings.epochs for layer in learned) and len(layers) == len(
            self._plan()
        )

    def _plan(self, rows: int = 1, seed: int = 0) -> list[LayerSettings]:
        """Each layer's settings. With no arguments, it serves for what depends on neither the data nor the seed."""
        plan = [starting.decide(rbm, rows, rbm.random_state) for rbm in self._untrained(seed)]
        check_stackable([layer.units for layer in plan])
        return plan

    def _begin(self, X: Any, frozen: Frozen, callback: Callback | None, fit: Fit[Self], repeats: int = 1) -> Job:
        """All of `fit` that comes before the first epoch. So many `repeats` could share a GPU."""
        fixed = self._freeze(frozen)
        below = [rbm._layer() for rbm in fixed]
        table = (below[0].kinds if below else UNITS[self._plan()[0].units]).visible.checked(X, self, reset=True)
        self._agree(fit, table, below, {"having a callback": callback is not None})
        plan = self._plan(len(table), fit.seed)
        plan, hardware = layerwise.placed(plan, table.shape, len(fixed), self._hardware(), fit.team, repeats)
        plan, states = self._resumed(fit.earlier, plan) if fit.earlier else (plan, [])
        known = below or (fit.earlier._stack().layers if fit.earlier else [])
        self.n_frozen_ = len(fixed)
        self.__dict__.pop("start_states_", None)
        return self._job(fit, table, known[0].scaling if known else None, fixed, plan, states, hardware, callback)

    def _freeze(self, frozen: Frozen) -> list[Any]:
        """Copies of the layers, once they are known to be the start of this net."""
        nets: Sequence[Any] = frozen if isinstance(frozen, list | tuple) else [frozen]
        if not all(isinstance(net, BeliefNet) and net.__sklearn_is_fitted__() for net in nets):
            raise InputError("frozen must be a trained RBM or DBN, or a list of some of its layers_.")
        layers, plan = [deepcopy(rbm) for net in nets for rbm in net.layers_], self._plan()
        given, planned = [len(rbm.components_) for rbm in layers], [layer.n_hidden for layer in plan]
        if given != planned[:-1][: len(given)]:
            raise InputError(
                f"The net's hidden layers must start with the {counted(len(given), 'frozen layer')}, {given}, and have "
                f"at least one more. They are {planned}."
            )
        check_stackable([*(rbm.visible_units for rbm in layers), plan[len(layers)].units])
        return layers

    def _agree(self, fit: Fit[Self], table: Array, layers: list[TrainedLayer], facts: dict[str, object]) -> None:
        arrays = table, *(layer.state.components for layer in layers)
        if fit.team.size > 1:  # or other weights would be reported as other data
            fit.team.agree({"the weights so far": "; ".join(map(fingerprint, arrays[1:])) or "none"})
        facts = {"using the CPU's kernels": self._hardware().is_fused} | facts  # the engines' layouts differ
        data = "this data and these frozen layers" if fit.earlier and fit.earlier.n_frozen_ else "this data"
        fit.agree(lambda: "; ".join(map(fingerprint, arrays)), facts, data)

    def _resumed(self, earlier: Self, plan: list[LayerSettings]) -> tuple[list[LayerSettings], list[State]]:
        """The plan, and those of an earlier run's layers that an unbroken run would pass through."""
        if earlier.iterative != self.iterative:
            way = "iterative" if earlier.iterative else "greedy"
            raise InputError(f"Cannot resume: the saved run was {way}. Give the same settings, or start afresh.")
        saved, asked = earlier.layers_[earlier.n_frozen_ :], self._untrained(0)[earlier.n_frozen_ :]
        if len(saved) > len(plan):
            raise InputError(
                f"Cannot resume: the saved net has {len(saved)} layers, and the top would be lost. Start afresh."
            )
        states = []
        for depth, rbm in enumerate(saved):
            states.append(state := rbm._layer().state)
            plan[depth] = resumed_settings(plan[depth], asked[depth], rbm, state.epochs_begun, f"layer {depth + 1}")
            if not self.iterative and state.epochs < plan[depth].epochs:
                break  # it will learn more, so the layers above must start again
        if self.iterative:
            layerwise.check_in_step(plan, states)
        return plan, states

    def _job(
        self,
        fit: Fit[Self],
        table: Array,
        known: Scaling | None,
        frozen: list[Any],
        plan: list[LayerSettings],
        states: list[State],
        hardware: Hardware,
        callback: Callback | None,
    ) -> Job:
        def keep(completed: Stage | None) -> None:
            scalings = [Scaling.none() if frozen or depth else scaling for depth in range(len(states))]
            self._keep(frozen, list(map(TrainedLayer, plan, states, scalings, strict=False)))
            # Before the checkpoint, so that no resumed run misses an epoch.
            if callback is not None and completed and completed.is_watched:
                fit.team.on_lead(partial(_call, callback, self, completed.until))
            fit.save()

        if frozen:
            check_width(table, frozen[0].n_features_in_)
        scaling = known or fit.team.on_lead(lambda: starting.scaling(plan[0], table))
        data = scaling.apply(table)
        for layer in (rbm._layer() for rbm in frozen):
            data = inference.spread_up(data, inference.Layer(layer.state, layer.kinds, hardware, len(data)), fit.team)
        stages = layerwise.stages(plan, self.iterative, watched=callback is not None)
        return Job(data, plan, states, stages, hardware, keep, fit, len(frozen))

    def _hardware(self) -> Hardware:
        return Hardware(self.device, self.threads)

    def _stack(self) -> Stack:
        check_is_fitted(self)
        return Stack([rbm._layer() for rbm in self.layers_], self._hardware())

    def _check_start(self) -> None:
        self._check_counts("n_frozen_", "seed_")
        if hasattr(self, "start_states_"):
            self._check_arrays(np.float32, start_states_=(None, self._n_features_out))

    @property
    def _n_features_out(self) -> int:
        return self.sizes_[-1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "layers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _call(callback: Callback, net: BeliefNet, epoch: int) -> None:
    callback(deepcopy(net), epoch)
