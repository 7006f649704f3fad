"""What the training of an RBM and of a deep belief net have in common: both are a stack, of one layer or of several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from conbrio.belief import inference, layerwise, starting
from conbrio.belief.layerwise import ENOUGH_ROWS, Job, Stage
from conbrio.belief.passes import Passes
from conbrio.belief.resuming import resumable
from conbrio.belief.state import Settings, State
from conbrio.belief.units import check_stackable
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, fingerprint
from conbrio.core.phrases import counted
from conbrio.core.saving import Saveable
from conbrio.dense.engines import Hardware
from conbrio.parallel.team import Team
from conbrio.preparation.standardising import Scaling
from conbrio.training.agreement import agree_on_settings
from conbrio.training.checkpoint import Checkpoint, open_checkpoint
from conbrio.training.resuming import check_same_data
from conbrio.training.seeds import shared_seed
from conbrio.training.validation import check_width, undone_if_refused

if TYPE_CHECKING:
    from conbrio.belief.rbm import RBM

type Callback = Callable[[Any, int], object]


class Stack(Passes, Saveable, ABC):
    iterative: bool = False
    verbose: bool
    seed_: int
    data_digest_: str | None
    n_frozen_: int

    @abstractmethod
    def _plan(self, rows: int = 1, seed: int = 0) -> list[Settings]:
        """Each layer's checked settings, with every "auto" decided that does not depend on the data's values.

        With no arguments, it serves for what depends on neither the data nor the seed.
        """

    @abstractmethod
    def _keep(self, frozen: list[RBM], scaling: Scaling, plan: list[Settings], states: list[State]) -> None:
        """Take on the layers that have been trained so far."""

    @undone_if_refused
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        frozen: Stack | Sequence[RBM] = (),
        callback: Callback | None = None,
        team: Team | None = None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
    ) -> Self:
        """Train each layer on the activities that the one below gives for `X`.

        `frozen` is a trained net, or some of its `layers_`. They become the lowest layers, and learn no more.

        `callback(net, epoch)` gets a copy of the net after each epoch. In greedy training that is an epoch of its top
        layer so far. Over a team, only the lead calls it.

        With a `team`, every member passes the whole of `X`, takes a share of each batch, and ends with the same net.

        With `checkpoint`, that model file is written every few seconds and when the run is interrupted. With `resume`
        too, training goes on from it, if it exists, to the same arrays as an unbroken run.
        """
        team = team or Team()
        layerwise.train([self._begin(X, frozen, callback, team, checkpoint, resume)], team)
        return self

    def _begin(
        self,
        X: Any,
        frozen: Stack | Sequence[RBM],
        callback: Callback | None,
        team: Team,
        checkpoint: PathLike | Checkpoint | None,
        resume: bool,
        repeats: int = 1,
    ) -> Job:
        """All of `fit` that comes before the first epoch. So many `repeats` could share a GPU."""
        fixed = self._freeze(frozen)
        kinds = fixed[0]._kinds() if fixed else self._plan()[0].kinds
        table = kinds.visible.checked(X, self, reset=True)
        digest = _digest([table], fixed) if checkpoint or team.size > 1 else None
        self._agree(team, {"the data": digest, "having a callback": callback is not None})
        store, earlier = open_checkpoint(checkpoint, resume, type(self), team)
        seed = shared_seed(self.random_state, team, earlier)
        plan, hardware = self._placed(self._plan(len(table), seed), table, len(fixed), team, repeats)
        states: list[State] = []
        if earlier:
            plan, states = self._resumed(earlier, digest, plan)
        known = fixed[0] if fixed else earlier
        scaling = known._scaling() if known else team.on_lead(lambda: starting.scaling(plan[0], table))
        self.seed_, self.data_digest_, self.n_frozen_ = seed, digest, len(fixed)
        self.__dict__.pop("prototypes_", None)
        return self._job(table, scaling, fixed, plan, states, hardware, team, store, callback)

    @undone_if_refused
    def partial_fit(self, X: Any, y: Any = None, *, team: Team | None = None) -> Self:
        """Train each layer that is not frozen, from the bottom, for one more epoch on `X`.

        The rate does not decay. If it is "auto" and has decayed in `fit`, it stays where that left it.
        """
        team, layers = team or Team(), self.layers_ if self.__sklearn_is_fitted__() else []
        table = self.checked(X) if layers else self._plan()[0].kinds.visible.checked(X, self, reset=True)
        if team.size > 1:
            self._agree(team, {"the data": fingerprint(table), "the weights so far": _digest([], layers)})
        if not layers:
            self.seed_, self.n_frozen_ = shared_seed(self.random_state, team), 0
        fixed, learning = layers[: self.n_frozen_], layers[self.n_frozen_ :]
        one_epoch = [replace(layer, epochs=1) for layer in self._plan(len(table), self.seed_)]
        plan, hardware = self._placed(one_epoch, table, len(fixed), team)
        shapes = [(layer.n_hidden, layer.units) for layer in plan[: len(learning)]]
        if [(len(rbm.components_), rbm.settings_["units"]) for rbm in learning] != shapes:
            raise InputError("The layer sizes or units have changed since the last fit. Call fit to start again.")
        states = [replace(rbm._state(), epoch_rows=0, epoch_totals=np.zeros(3)) for rbm in learning]
        for rbm, state in zip(learning, states, strict=True):
            if rbm.settings_["rate_decay"] == "linear" and state.rate and state.epochs:
                state.rate *= 1 - (state.epochs - 1) / max(state.epochs, rbm.settings_["epochs"])
        if not layers and plan[0].units == "gaussian" and len(table) < ENOUGH_ROWS:
            raise InputError(
                f"Gaussian units take their scale from the first batch, so it needs at least {ENOUGH_ROWS} rows, not "
                f"{len(table)}. Start with a larger one that is typical of the data, or use fit."
            )
        done = [state.epochs for state in states] + [0] * len(plan)
        plan = [replace(layer, epochs=epochs + 1, rate_decay="none") for layer, epochs in zip(plan, done, strict=False)]
        scaling = self._scaling() if layers else team.on_lead(lambda: starting.scaling(plan[0], table))
        self.data_digest_ = None
        job = self._job(table, scaling, fixed, plan, states, hardware, team, None, None)
        layerwise.train([replace(job, stages=layerwise.stages(plan, iterative=False, watched=False))], team)
        return self

    @property
    def visible_units(self) -> str:
        """The `units` of the first layer: as it was trained, or else as it will be."""
        return str(self.layers_[0].settings_["units"] if self.__sklearn_is_fitted__() else self._plan()[0].units)

    def check_settings(self) -> None:
        """Raise now whatever `fit` would raise about the settings."""
        self._plan()

    def is_trained(self) -> bool:
        """Whether every layer has had all its epochs, as it has not after an interruption."""
        check_is_fitted(self)
        learned = [rbm for rbm in self.layers_[self.n_frozen_ :] if rbm.rate_ is not None]  # not from given weights
        done = all(len(rbm.error_curve_) >= rbm.settings_["epochs"] for rbm in learned)
        return done and len(self.layers_) == len(self._plan())

    def _freeze(self, frozen: Stack | Sequence[RBM]) -> list[RBM]:
        """Copies of the layers, once they are known to be the start of this net."""
        nets: Sequence[Any] = frozen if isinstance(frozen, list | tuple) else [frozen]
        if not all(isinstance(net, Stack) and net.__sklearn_is_fitted__() for net in nets):
            raise InputError("frozen must be a trained RBM or DBN, or a list of some of its layers_.")
        layers, plan = [deepcopy(rbm) for net in nets for rbm in net.layers_], self._plan()
        given, planned = [len(rbm.components_) for rbm in layers], [layer.n_hidden for layer in plan]
        if given != planned[:-1][: len(given)]:
            raise InputError(
                f"The net's hidden layers must start with the {counted(len(given), 'frozen layer')}, {given}, and have "
                f"at least one more. They are {planned}."
            )
        check_stackable([*(rbm.settings_["units"] for rbm in layers), plan[len(layers)].units])
        return layers

    def _resumed(self, earlier: Self, digest: str | None, plan: list[Settings]) -> tuple[list[Settings], list[State]]:
        inputs = "this data and these frozen layers" if earlier.n_frozen_ else "this data"
        check_same_data(earlier.data_digest_, digest, inputs)
        if earlier.iterative != self.iterative:
            way = "iterative" if earlier.iterative else "greedy"
            raise InputError(f"Cannot resume: the saved run was {way}. Give the same settings, or start afresh.")
        saved = [(rbm.settings_, rbm._state()) for rbm in earlier.layers_[earlier.n_frozen_ :]]
        return resumable(saved, plan, self.iterative, self.get_params()["precision"] == "auto")

    def _agree(self, team: Team, facts: dict[str, object]) -> None:
        fused = Hardware(self.device, self.threads).is_fused  # the engines lay their weights out differently
        agree_on_settings(self, team, {"using the CPU's kernels": fused} | facts)

    def _placed(
        self, plan: list[Settings], table: Array, n_frozen: int, team: Team, repeats: int = 1
    ) -> tuple[list[Settings], Hardware]:
        """The layers that learn, with their precisions decided, and the device for them."""
        (rows, width), learning = table.shape, plan[n_frozen:]
        weights = [lower * upper for lower, upper in pairwise([width, *(layer.n_hidden for layer in plan)])][n_frozen:]
        steps = sum(layer.steps(rows) for layer in learning)
        work = repeats * rows * sum(layer.epochs * size for layer, size in zip(learning, weights, strict=True))
        hardware = Hardware(self.device, self.threads).for_job(steps, work // max(1, steps), team)
        placed = [
            replace(layer, precision=hardware.precision(layer.precision, layer.batch_size, size))
            for layer, size in zip(learning, weights, strict=True)
        ]
        # Where the members' CPUs differ, bfloat16 is automatic only if it suits them all.
        return min(team.collect(placed), key=lambda own: [layer.precision for layer in own].count("bfloat16")), hardware

    def _job(
        self,
        table: Array,
        scaling: Scaling,
        frozen: list[RBM],
        plan: list[Settings],
        states: list[State],
        hardware: Hardware,
        team: Team,
        store: Checkpoint | None,
        callback: Callback | None,
    ) -> Job:
        def keep(completed: Stage | None) -> None:
            self._keep(frozen, scaling, plan, states)
            # Before the checkpoint, so that no resumed run misses an epoch.
            if callback is not None and completed and completed.is_watched:
                team.on_lead(partial(_call, callback, self, completed.until))
            if store:
                store.write(self.to_step())

        if frozen:
            check_width(table, frozen[0].n_features_in_)
        data = scaling.apply(table)
        for rbm in frozen:
            data = inference.spread_up(data, rbm._loaded(hardware, len(data)), team)
        stages = layerwise.stages(plan, self.iterative, watched=callback is not None)
        return Job(data, plan, states, stages, hardware, keep, store, len(frozen), self.verbose)


def _digest(tables: Sequence[Array], layers: Sequence[RBM]) -> str:
    return "; ".join(map(fingerprint, (*tables, *(rbm.components_ for rbm in layers))))


def _call(callback: Callback, net: Stack, epoch: int) -> None:
    callback(deepcopy(net), epoch)
