"""The fitting that the classifier and the regressor have in common: all but the meaning of their targets."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin

from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, fingerprint
from conbrio.core.phrases import counted
from conbrio.dense.engines import FUSED_DEVICES, Hardware
from conbrio.parallel.team import Team
from conbrio.perceptron import choices
from conbrio.perceptron.choices import Settings, Survey
from conbrio.perceptron.fitted import Fitted
from conbrio.perceptron.learner import Learner
from conbrio.perceptron.noise import noise
from conbrio.perceptron.patterns import Patterns, checked_inputs, largest_magnitude
from conbrio.perceptron.state import Start, State, carried_on, initial_state, resumed
from conbrio.perceptron.trainer import Trainer
from conbrio.perceptron.training_data import TrainingData, bound_loss
from conbrio.preparation.standardising import Scaling, is_tame
from conbrio.training import loop
from conbrio.training.agreement import agree_on_settings
from conbrio.training.automatic import Auto
from conbrio.training.checkpoint import Checkpoint, open_checkpoint
from conbrio.training.progress import Progress
from conbrio.training.resuming import check_same_data
from conbrio.training.seeds import shared_seed
from conbrio.training.validation import undone_if_refused

MANY_COLUMNS = 100  # so many tame columns are taken for pixels or the like, which share one scale
FLAT_SPOT = 0.1
STREAMED_ROWS = 60_000  # what partial_fit's choices assume

log = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Perceptron(Fitted):
    """A multilayer perceptron.

    Parameters
    ----------
    hidden_layer_sizes : the units of each hidden layer, from the bottom.
    activation : of the hidden units: "relu", "tanh" or "logistic".
    output : "logistic" gives the papers' output units, with squared error.
    solver : "online" updates after every pattern; "sgd" and "adam" after each mini-batch; and "steepest", "rprop" and
        "quickprop" after each epoch. "auto" is Adam with a falling rate, a weight cost and standardised inputs.
    learning_rate : times the mean gradient of a step's patterns. For RPROP, the first step size.
    rate_decay : "none", or "linear" to let the rate fall to 0 over the epochs.
    momentum : the share of a step that is carried on. For Adam, the first beta.
    weight_cost : the pull of each weight towards 0.
    dropout, input_dropout : the chance that a hidden unit, or an input, is silenced for a pattern.
    early_stopping : hold `validation_fraction` of the rows out, unless `fit` is given some. Stop after `patience`
        epochs with no gain on them, and keep the best weights.
    stop_at : stop when the loss is this low, on the validation rows if there are any; or, if "learned", when every
        training row gets its class.
    standardize : whether to centre and scale each column. "auto" does where values exceed 10 or hardly vary, and
        also for the automatic solver on fewer than 100 columns.
    loss : a function `loss(targets, outputs)` to minimise instead of the usual one.
    gradient : "backpropagation", or "differences", which a `loss` needs.
    precision : of the mini-batch solvers' products: "float32" or "bfloat16".
    device : where the mini-batch solvers train. "auto" takes a CUDA GPU for a large job; or "cpu", "cuda:1", "mps".

    Attributes
    ----------
    coefs_, intercepts_ : copies of each layer's weights, as (inputs, units), and its biases, for X and y as given.
    weights_ : all of them in one array, for the standardised data.
    sizes_ : the units of every layer, from the inputs on.
    loss_curve_, validation_loss_curve_ : the mean loss in each epoch, without the weight cost.
    n_epochs_, best_epoch_ : the epochs that ran, and the one whose weights were kept.
    seconds_, mcups_ : the time in training, and the millions of weights times patterns a second.
    settings_ : the settings in force, with every "auto" decided.
    """

    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    _: KW_ONLY
    activation: str = "relu"
    output: str = "softmax"
    solver: str = "auto"
    epochs: int | Auto = "auto"
    batch_size: int | Auto = "auto"
    learning_rate: float | Auto = "auto"
    rate_decay: str = "auto"
    momentum: float | Auto = "auto"
    weight_cost: float | Auto = "auto"
    dropout: float = 0.0
    input_dropout: float = 0.0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    patience: int | Auto = "auto"
    stop_at: float | Literal["learned"] | None = None
    standardize: bool | Auto = "auto"
    shuffle: bool = True
    loss: Callable[..., float] | None = None
    gradient: str = "auto"
    precision: str = "auto"
    device: str = "auto"
    threads: int | None = None
    random_state: random.Seed = None
    verbose: bool = False

    @abstractmethod
    def _patterns(self, inputs: Array, y: Any, sample_weight: Any, reset: bool) -> Patterns:
        """With `reset`, take the meaning of the output units from `y`."""

    @abstractmethod
    def _target_scaling(self, targets: Array) -> Scaling: ...

    @property
    def _classifies(self) -> bool:
        return isinstance(self, ClassifierMixin)

    @undone_if_refused
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        validation: tuple[Any, Any] | None = None,
        start: Start = (),
        team: Team | None = None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
    ) -> Self:
        """Learn `y` from `X`.

        `validation` is an (X, y) pair to measure after each epoch. `start` gives the lowest layers' first weights, as
        pairs of weights (inputs, units) and biases.

        With a `team`, every member passes all the data and ends with the same net. With `checkpoint`, that model file
        is written every few seconds and when the run is interrupted. With `resume` too, training goes on from it, if it
        exists, to the same arrays as an unbroken run.
        """
        team = team or Team()
        store, earlier = open_checkpoint(checkpoint, resume, type(self), team)
        plan, state, data = self._begin(X, y, sample_weight, validation, start, team, earlier)
        plan, hardware = self._place(plan, data, plan.epochs, team)
        plan, state = self._join(plan, state, data, team, earlier, kept=bool(store))
        if hasattr(earlier, "cooperation_"):
            raise InputError("Cannot resume: the saved run was cooperative. Give the same settings, or start afresh.")
        return self._train(plan, state, data, hardware, team, store)

    def trainer(
        self, X: Any, y: Any, sample_weight: Any, *, validation: Any, team: Team, earlier: Self | None, kept: bool
    ) -> Trainer:
        """What `Cooperative` needs. The run may go on from an `earlier` one, and may be `kept` in a checkpoint."""
        plan, state, data = self._begin(X, y, sample_weight, validation, (), team, earlier)
        plan, hardware = self._place(plan, data, 0, team)  # learners take a core each, unless a GPU is named
        return Trainer(*self._join(plan, state, data, team, earlier, kept), data, hardware.device, self._keep)

    def _join(
        self, plan: Settings, state: State, data: TrainingData, team: Team, earlier: Self | None, kept: bool
    ) -> tuple[Settings, State]:
        """Check that the other members, and any earlier run, mean the same fit."""
        self.data_digest_ = data.digest() if kept or team.size > 1 else None
        self._agree(team, {"the data": self.data_digest_})
        if not earlier:
            return plan, state
        check_same_data(earlier.data_digest_, self.data_digest_)
        return resumed(earlier._state(), Settings(**earlier.settings_), plan, self._automatic()), earlier._state()

    def _begin(
        self, X: Any, y: Any, sample_weight: Any, validation: Any, start: Start, team: Team, earlier: Self | None
    ) -> tuple[Settings, State, TrainingData]:
        """All that comes before the first epoch."""
        self.check_settings()  # a dry run of `_decide`, so that a slip is refused before the data is gone through
        self.seed_: int = shared_seed(self.random_state, team, earlier)
        inputs = checked_inputs(self, X, reset=True)
        peak, patterns = largest_magnitude(inputs, "X"), self._patterns(inputs, y, sample_weight, reset=True)
        held_out = None
        if validation is not None:
            held_out = self._held_out(validation)
        elif self.early_stopping:
            patterns, held_out = patterns.split(self.validation_fraction, self._classifies, self.seed_)
        rows = len(patterns.inputs)
        if rows <= choices.ONE_BATCH and choices.takes_one_batch(self, rows) and self.loss is None:
            patterns = patterns.merged(self._criterion(self.output))  # a weight of 2 then equals a repeated row

        standardizes = self.standardize
        if standardizes == "auto":
            is_table = self.solver == "auto" and inputs.shape[1] < MANY_COLUMNS
            standardizes = not start and (is_table or not is_tame(inputs, peak))
        starts_whole = len(start) > len(choices.hidden_sizes(self, rows, inputs.shape[1]))
        self._keep_scalings(
            Scaling.standard(patterns.inputs) if standardizes else Scaling.none(),
            Scaling.none() if starts_whole else self._target_scaling(patterns.targets),
        )
        data = self._data(patterns, held_out)
        plan = self._decide(data, len(patterns.inputs))
        return plan, initial_state(plan, data.criterion, team.neighbours, start), data

    def check_settings(self) -> None:
        """Raise now whatever `fit` would raise about the settings."""
        choices.decide(self, Survey(1, 1, 1, 1.0, 0.0, self._classifies), 0)
        settings.real("validation_fraction", self.validation_fraction, below=1)
        if self.standardize != "auto":
            settings.flag("standardize", self.standardize)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, team: Team, reset: bool) -> Self:
        self.check_settings()
        is_new = not self.__sklearn_is_fitted__()
        if self.early_stopping or self.rate_decay == "linear" or (is_new and self.standardize is True):
            raise InputError("partial_fit sees only a part of the data, so it cannot stop early, decay or standardize.")
        inputs = checked_inputs(self, X, reset=is_new)
        peak, patterns = largest_magnitude(inputs, "X"), self._patterns(inputs, y, sample_weight, reset)
        if is_new:
            self.seed_ = shared_seed(self.random_state, team)
            target_peak = 0.0 if self._classifies else float(np.abs(patterns.targets).max())
            for_targets = Scaling.bounded(target_peak, patterns.targets.shape[1])
            self._keep_scalings(Scaling.bounded(peak if self.standardize else 0, inputs.shape[1]), for_targets)
        data, self.data_digest_ = self._data(patterns, None), None
        plan, hardware = self._place(self._decide(data, STREAMED_ROWS), data, 1, team)
        if is_new:
            state = initial_state(plan, data.criterion, team.neighbours)
        else:
            plan, state = carried_on(self._state(), Settings(**self.settings_), plan, self._automatic())
        if team.size > 1:
            self._agree(team, {"the data": data.digest(), "the weights": fingerprint(state.last_weights)})
        batch_size = len(patterns.inputs) if plan.solver in choices.BATCH_RULES else plan.batch_size
        plan = replace(plan, epochs=len(state.loss_curve) + 1, rate_decay="none", batch_size=batch_size)
        return self._train(plan, state, data, hardware, team, None)

    def _train(
        self, plan: Settings, state: State, data: TrainingData, hardware: Hardware, team: Team, store: Checkpoint | None
    ) -> Self:
        for stale in "evaluation_", "cooperation_":  # of the weights that are about to change
            self.__dict__.pop(stale, None)
        learner = Learner(plan, state, data, hardware, team)

        def keep() -> None:
            self._keep(plan, learner.state())
            if store:
                store.write(self.to_step())

        work = (plan.epochs - len(state.loss_curve)) * len(data.training.inputs) - state.epoch_rows
        name = f"{'-'.join(map(str, plan.sizes))}, {plan.solver}: "
        with Progress(work, self.verbose and team.is_lead) as progress:
            loop.run(learner, team, progress, name, keep, store)
            kept = f", keeping epoch {self.best_epoch_}" * plan.early_stopping
            progress.say(
                f"{name}{counted(self.n_epochs_, 'epoch')} at rate {plan.learning_rate:g} in "
                f"{self._state().seconds:.2g} s ({self.mcups_:,.0f} MCUPS){kept}"
            )
        # Too high a rate often kills every unit, with no infinity to show for it.
        is_judged = team.is_lead and self.n_epochs_ - len(state.loss_curve) >= 10 and self.loss is None
        if is_judged and 1e-6 < 0.99 * data.loss_of_guessing() < self._state().loss_curve[-1]:
            log.warning("The net has learned no more than always guessing. Try another rate, or more epochs.")
        return self

    def _automatic(self) -> set[str]:
        return {field.name for field in fields(self) if str(getattr(self, field.name)) == "auto"}

    def _agree(self, team: Team, facts: dict[str, object]) -> None:
        agree_on_settings(self, team, {"using the CPU's kernels": self.device in FUSED_DEVICES} | facts)

    def _decide(self, data: TrainingData, rows: int) -> Settings:
        examples, outputs = data.training, data.criterion.classes or data.training.targets.shape[1]
        some = examples.inputs[:: -(-len(examples.inputs) // 100)]
        length = float(np.square(some, dtype=np.float64).sum()) / len(some)
        is_needed = self.solver == "auto" and self.weight_cost == "auto" and rows < choices.PLENTY
        noisiness = noise(examples, data.criterion, self._classifies) if is_needed else 0.0
        survey = Survey(rows, some.shape[1], outputs, length, noisiness, self._classifies)
        return choices.decide(self, survey, self.seed_)

    def _place(self, plan: Settings, data: TrainingData, epochs: int, team: Team) -> tuple[Settings, Hardware]:
        """Choose the device. Where the members' differ, bfloat16 is automatic only if it suits them all."""
        job = choices.job(plan, len(data.training.inputs), epochs)
        hardware = Hardware(self.device, self.threads).for_job(*job, team)
        plans = team.collect(choices.suited(plan, hardware, self._classifies))
        return min(plans, key=lambda plan: plan.precision == "bfloat16"), hardware

    def _held_out(self, validation: Any) -> Patterns:
        X, y = settings.pair("validation", validation, "X, y")
        inputs = checked_inputs(self, X, reset=False)
        largest_magnitude(inputs, "The validation X")
        return self._patterns(inputs, y, None, reset=False)

    def _data(self, training: Patterns, held_out: Patterns | None) -> TrainingData:
        scalings, criterion = self._scalings(), self._criterion(self.output)
        if self.solver == "quickprop":
            criterion = criterion._replace(flat_spot=FLAT_SPOT)
        own_loss = partial(bound_loss, self.loss, scalings[1], criterion) if self.loss else None
        return TrainingData(
            training.examples(*scalings), held_out.examples(*scalings) if held_out else None, criterion, own_loss
        )
