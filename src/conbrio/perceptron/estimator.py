"""What the classifier and the regressor have in common: all but the meaning of their targets."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, Floats, fingerprint, read_only
from conbrio.core.model_file import Step
from conbrio.core.phrases import counted
from conbrio.core.threads import thread_count
from conbrio.dense.engines import FUSED_DEVICES, Hardware
from conbrio.dense.operations import Criterion
from conbrio.parallel.team import Team
from conbrio.perceptron import choices, inference
from conbrio.perceptron.choices import ACTIVATIONS, Survey
from conbrio.perceptron.learner import Learner
from conbrio.perceptron.network import Network, count_values
from conbrio.perceptron.noise import noise
from conbrio.perceptron.options import PerceptronOptions, PerceptronSettings
from conbrio.perceptron.patterns import Patterns, checked_inputs, largest_magnitude
from conbrio.perceptron.state import Start, State, carried_on, initial_state
from conbrio.perceptron.trainer import Trainer
from conbrio.perceptron.training_data import TrainingData, bound_loss
from conbrio.preparation.standardising import Scaling, is_tame
from conbrio.training.checkpoint import Checkpoint
from conbrio.training.estimator import Estimator, fitting
from conbrio.training.fit import Fit
from conbrio.training.resuming import automatic, resumed_settings

MANY_COLUMNS = 100  # so many tame columns are taken for pixels or the like, which share one scale
FLAT_SPOT = 0.1
STREAMED_ROWS = 60_000  # what partial_fit's choices assume

log = logging.getLogger(__name__)


class Perceptron(PerceptronOptions, Estimator, ABC):
    """A multilayer perceptron.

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

    output: str
    seed_: int

    @abstractmethod
    def _patterns(self, inputs: Array, y: Any, sample_weight: Any, reset: bool) -> Patterns:
        """With `reset`, take the meaning of the output units from `y`."""

    @abstractmethod
    def _criterion(self, output: str) -> Criterion: ...

    @abstractmethod
    def _target_scaling(self, targets: Array) -> Scaling: ...

    @abstractmethod
    def _count_outputs(self) -> int: ...

    @fitting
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
        """Learn the targets from the inputs.

        Parameters
        ----------
        X, y, sample_weight : the inputs, the targets and any weight of each row.
        validation : an (X, y) pair to measure after each epoch.
        start : the lowest layers' first weights, as pairs of weights (inputs, units) and biases.
        team : every member passes all the data, and ends with the same net.
        checkpoint : a model file that is written every few seconds, and when the run is interrupted.
        resume : go on from the checkpoint, if it exists, to the same arrays as an unbroken run.
        """
        fit = Fit(self, team, checkpoint, resume)
        if hasattr(fit.earlier, "cooperation_"):
            raise InputError("Cannot resume: the saved run was cooperative. Give the same settings, or start afresh.")
        return self._train(fit, *self._begin(fit, X, y, sample_weight, validation, start, alone=True))

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the options, whatever the data."""
        choices.decide(self._checked(), Survey(1, 1, 1, 1.0, 0.0, self._classifies), 0)

    @property
    def coefs_(self) -> list[Array]:
        return [weights for weights, _ in self._plain_layers()]

    @property
    def intercepts_(self) -> list[Array]:
        return [biases for _, biases in self._plain_layers()]

    def to_step(self, name: str | None = None) -> Step:
        """The estimator as a step, called `name`, of a model file. That keeps only the name of a loss function."""
        step = super().to_step(name)
        if callable(self.loss):
            step.settings["loss"] = getattr(self.loss, "__name__", "a function")
        return step

    def is_trained(self) -> bool:
        """Whether training came to its end, as it has not after an interruption."""
        return self.__sklearn_is_fitted__() and (self._state().stopped or self.n_epochs_ >= self.settings_["epochs"])

    def trainer(self, fit: Fit[Self], X: Any, y: Any, sample_weight: Any, validation: Any) -> Trainer:
        """What `Cooperative` needs for a `fit` on `X`, `y`, `sample_weight` and `validation`."""
        plan, state, data, hardware = self._begin(fit, X, y, sample_weight, validation, (), alone=False)
        return Trainer(plan, state, data, hardware.device, self._keep)

    def _begin(
        self, fit: Fit[Self], X: Any, y: Any, sample_weight: Any, validation: Any, start: Start, alone: bool
    ) -> tuple[PerceptronSettings, State, TrainingData, Hardware]:
        """All that comes before the first epoch. A learner that is not `alone` takes a core, unless a GPU is named."""
        options, inputs = self._checked(), checked_inputs(self, X, reset=True)
        peak, patterns = largest_magnitude(inputs, "X"), self._patterns(inputs, y, sample_weight, reset=True)
        held_out = None
        if validation is not None:
            held_out = self._held_out(validation)
        elif self.early_stopping:
            patterns, held_out = patterns.split(self.validation_fraction, self._classifies, self.seed_)
        rows = len(patterns.inputs)
        if rows <= choices.ONE_BATCH and choices.takes_one_batch(options, rows) and self.loss is None:
            patterns = patterns.merged(self._criterion(self.output))  # a weight of 2 then equals a repeated row

        standardizes = options.standardize
        if standardizes == "auto":
            is_table = self.solver == "auto" and inputs.shape[1] < MANY_COLUMNS
            standardizes = not start and (is_table or not is_tame(inputs, peak))
        starts_whole = len(start) > len(choices.hidden_sizes(options, rows, inputs.shape[1]))
        self._keep_scalings(
            Scaling.standard(patterns.inputs) if standardizes else Scaling.none(),
            Scaling.none() if starts_whole else self._target_scaling(patterns.targets),
        )
        data = self._training_data(patterns, held_out)
        plan = self._decide(data, len(patterns.inputs))
        plan, hardware = self._place(plan, data, plan.epochs * alone, fit.team)
        fit.agree(data.digest, {"using the CPU's kernels": self.device in FUSED_DEVICES})
        if not fit.earlier:
            return plan, initial_state(plan, data.criterion, fit.team.neighbours, start), data, hardware
        state = fit.earlier._state()
        return resumed_settings(plan, self, fit.earlier, state.epochs_begun), state, data, hardware

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, team: Team | None, reset: bool) -> Self:
        is_new = not self.__sklearn_is_fitted__()
        if self.early_stopping or self.rate_decay == "linear" or (is_new and self.standardize is True):
            raise InputError("partial_fit sees only a part of the data, so it cannot stop early, decay or standardize.")
        fit, inputs = Fit(self, team, goes_on=not is_new), checked_inputs(self, X, reset=is_new)
        peak, patterns = largest_magnitude(inputs, "X"), self._patterns(inputs, y, sample_weight, reset)
        if is_new:
            target_peak = 0.0 if self._classifies else float(np.abs(patterns.targets).max())
            for_targets = Scaling.bounded(target_peak, patterns.targets.shape[1])
            self._keep_scalings(Scaling.bounded(peak if self.standardize else 0, inputs.shape[1]), for_targets)
        data = self._training_data(patterns, None)
        plan, hardware = self._place(self._decide(data, STREAMED_ROWS), data, 1, fit.team)
        if is_new:
            state = initial_state(plan, data.criterion, fit.team.neighbours)
        else:
            plan, state = carried_on(self._state(), PerceptronSettings(**self.settings_), plan, automatic(self))
        facts: dict[str, object] = {"using the CPU's kernels": self.device in FUSED_DEVICES}
        fit.agree(lambda: f"{data.digest()}, and weights of {fingerprint(state.last_weights)}", facts)
        batch_size = len(patterns.inputs) if plan.solver in choices.BATCH_RULES else plan.batch_size
        plan = replace(plan, epochs=len(state.loss_curve) + 1, rate_decay="none", batch_size=batch_size)
        return self._train(fit, plan, state, data, hardware)

    def _train(
        self, fit: Fit[Self], plan: PerceptronSettings, state: State, data: TrainingData, hardware: Hardware
    ) -> Self:
        def summary() -> str:
            kept = f", keeping epoch {self.best_epoch_}" * plan.early_stopping
            speed = f"{self.seconds_:.2g} s ({self.mcups_:,.0f} MCUPS)"
            return f"{counted(self.n_epochs_, 'epoch')} at rate {plan.learning_rate:g} in {speed}{kept}"

        self.__dict__.pop("cooperation_", None)
        learner = Learner(plan, state, data, hardware, fit.team)
        work = (plan.epochs - len(state.loss_curve)) * len(data.training.inputs) - state.epoch_rows
        label = f"{'-'.join(map(str, plan.sizes))}, {plan.solver}: "
        fit.train(learner, lambda: self._keep(plan, learner.state()), work, label, summary)
        # Too high a rate often kills every unit, with no infinity to show for it.
        is_checked = fit.team.is_lead and self.n_epochs_ - len(state.loss_curve) >= 10 and self.loss is None
        if is_checked and 1e-6 < 0.99 * data.loss_of_guessing() < self.loss_curve_[-1]:
            log.warning("The net has learned no more than always guessing. Try another rate, or more epochs.")
        return self

    @property
    def _classifies(self) -> bool:
        return isinstance(self, ClassifierMixin)

    def _decide(self, data: TrainingData, rows: int) -> PerceptronSettings:
        examples, outputs = data.training, data.criterion.classes or data.training.targets.shape[1]
        some = examples.inputs[:: -(-len(examples.inputs) // 100)]
        length = float(np.square(some, dtype=np.float64).sum()) / len(some)
        is_needed = self.solver == "auto" and self.weight_cost == "auto" and rows < choices.PLENTY
        noisiness = noise(examples, data.criterion, self._classifies) if is_needed else 0.0
        survey = Survey(rows, some.shape[1], outputs, length, noisiness, self._classifies)
        return choices.decide(self._checked(), survey, self.seed_)

    def _place(
        self, plan: PerceptronSettings, data: TrainingData, epochs: int, team: Team
    ) -> tuple[PerceptronSettings, Hardware]:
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

    def _training_data(self, training: Patterns, held_out: Patterns | None) -> TrainingData:
        scalings, criterion = self._scalings(), self._criterion(self.output)
        if self.solver == "quickprop":
            criterion = criterion._replace(flat_spot=FLAT_SPOT)
        own_loss = partial(bound_loss, self.loss, scalings[1], criterion) if self.loss else None
        return TrainingData(
            training.examples(*scalings), held_out.examples(*scalings) if held_out else None, criterion, own_loss
        )

    def _keep(self, plan: PerceptronSettings, state: State) -> None:
        """Take on the outcome of training."""
        self._keep_fields(state)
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
        state = self._as_record(State)
        return state if len(state.best_weights) else replace(state, best_epoch=0)

    def _fitted(self) -> dict[str, Any]:
        """`weights_` is one of two other arrays."""
        return {name: value for name, value in super()._fitted().items() if name != "weights_"}

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        self._restore_settings(PerceptronSettings)
        plan = PerceptronSettings(**self.settings_)
        inputs, *_, outputs = (settings.whole("A layer's size", size) for size in plan.sizes)
        self._keep(plan, self._state())
        values = count_values(plan.sizes)
        self._check_arrays(np.float32, last_weights_=(values,))
        self._check_arrays(np.float32, or_empty=not plan.memory, memory_=(plan.memory, values))
        self._check_arrays(np.float32, or_empty=True, best_weights_=(values,))
        self._check_arrays(float, or_empty=True, input_centre_=(inputs,), target_centre_=(outputs,))
        self._check_arrays(float, input_factor_=self.input_centre_.shape, target_factor_=self.target_centre_.shape)
        self._check_arrays(float, epoch_totals_=(2,), loss_curve_=(None,))
        self._check_arrays(float, finite=False, validation_loss_curve_=(None,))
        self._check_counts("n_steps_", "n_patterns_", "epoch_rows_", "best_epoch_", "seed_")
        if (inputs, outputs) != (self.n_features_in_, self._count_outputs()):
            raise InputError("its layers do not fit its inputs and outputs.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
