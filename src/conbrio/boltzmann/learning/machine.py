"""`BoltzmannMachine`, the estimator."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from conbrio.boltzmann.learning import choices
from conbrio.boltzmann.learning.cycle import MachineSettings, Memory
from conbrio.boltzmann.learning.inference import Trained
from conbrio.boltzmann.learning.learner import Learner, State, cycles_an_epoch, initial_state
from conbrio.boltzmann.learning.options import MachineOptions
from conbrio.boltzmann.learning.patterns import output_units, partial_patterns
from conbrio.boltzmann.learning.topology import Groups, connections
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.sampling import sample
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.masks import masks_as_nan
from conbrio.core.memory import Array, Floats, fingerprint
from conbrio.core.options import Seed
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training.checkpoint import Checkpoint
from conbrio.training.estimator import Estimator, fitting
from conbrio.training.fit import Fit
from conbrio.training.resuming import resumed_settings
from conbrio.training.validation import probabilities


class BoltzmannMachine(MachineOptions, Estimator):
    """Stochastic 0/1 units with symmetric weights, which learn by a clamped and a free phase.

    Units are numbered inputs first, then outputs, then hidden. A state s has a probability proportional to
    exp((biases_ @ s + s @ weights_ @ s / 2) / temperature).

    Attributes
    ----------
    weights_, biases_, connections_ : over all the units.
    groups_ : the numbers of input, output and hidden units.
    classes_ : only where `y` was a vector of labels.
    learning_curve_ : for each cycle, the mean squared error of a visible unit's probability, given all the others.
    settings_ : those that were used, with every "auto" decided.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> machine = cb.BoltzmannMachine(random_state=0).fit(X, ["same", "other", "other", "same"])
    >>> machine.predict(X).tolist()
    ['same', 'other', 'other', 'same']
    """

    seed_: int

    @fitting
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        team: Team | None = None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
    ) -> Self:
        """Learn the joint distribution of the inputs and any outputs.

        Parameters
        ----------
        X : the input units of an example in each row. A value between 0 and 1 is the chance that its unit is on.
        y : a vector of labels, or a matrix of output units.
        team : every member passes all the data, and ends with the same machine.
        checkpoint : a model file that is written every few seconds, and when the run is interrupted.
        resume : go on from the checkpoint, if it exists, to the same arrays as an unbroken run.
        """
        fit, options, inputs = Fit(self, team, checkpoint, resume), self._checked(), probabilities(X, self, reset=True)
        outputs, classes = output_units(y, len(inputs))
        self.__dict__.pop("classes_", None)
        if classes is not None:
            self.classes_ = classes
        data = np.hstack([inputs, outputs]) if outputs.size else inputs
        groups = choices.groups_of(options, inputs.shape[1], outputs.shape[1])
        mask, plan = connections(self.topology, groups), choices.decide(options, len(data), groups, fit.seed)
        fit.agree(lambda: fingerprint(data), {"the units": groups, "the connections": fingerprint(mask)})
        if earlier := fit.earlier:
            if earlier.groups_ != groups or not np.array_equal(earlier.connections_, mask):
                raise InputError(
                    "Cannot resume: the saved run has other units or connections. Give those, or start afresh."
                )
            cycles = cycles_an_epoch(len(data), earlier.settings_["batch_size"])
            plan = resumed_settings(plan, self, earlier, -(-len(earlier.learning_curve_) // cycles))
        state = earlier._state() if earlier else initial_state(plan, mask)
        learner = Learner(plan, state, data, mask, fit.team, thread_count(self.threads, fit.team.neighbours))

        self.groups_: tuple[int, ...] = tuple(groups)
        self.connections_: Array = mask
        self.settings_, self.planned_cycles_ = asdict(plan), plan.epochs * cycles_an_epoch(len(data), plan.batch_size)
        fit.train(
            learner,
            lambda: self._keep(learner.state()),
            learner.cycles_left,
            f"Boltzmann machine of {groups.visible} visible and {groups.hidden} hidden units: ",
            lambda: f"{learner.status}, in {self.seconds_:.1f} s",
        )
        return self

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the options, whatever the data."""
        options = self._checked()
        groups = choices.groups_of(options, 1, 0)
        choices.decide(options, 1, groups, 0)
        if isinstance(self.topology, str):
            connections(self.topology, groups)

    @property
    def sizes_(self) -> tuple[int, ...]:
        """The input units, the hidden units, and any output units."""
        inputs, outputs, hidden = self.groups_
        return (inputs, hidden, outputs) if outputs else (inputs, hidden)

    def is_trained(self) -> bool:
        """Whether it has had all its epochs, as it has not after an interruption."""
        check_is_fitted(self)
        return len(self.learning_curve_) >= self.planned_cycles_

    def predict_proba(self, X: Any) -> Array:
        """For each row of `X`, the probability of each class, or that each output unit is on."""
        machine = self._trained()
        if not machine.groups.outputs:
            raise InputError("This machine has no output units. Fit it with y, or fill in patterns with complete.")
        inputs = probabilities(X, self)
        return machine.class_probabilities(inputs) if hasattr(self, "classes_") else machine.outputs(inputs)

    def predict(self, X: Any) -> Array:
        """For each row of `X`, the likeliest label, or each output unit's likelier state."""
        chances = self.predict_proba(X)
        if hasattr(self, "classes_"):
            return np.asarray(self.classes_[chances.argmax(axis=1)])
        return (chances > 0.5).astype(int)

    def complete(self, X: Any, *, proba: bool = False) -> Floats:
        """Replace each NaN of `X` by the unit's likelier state given the rest of its row, or with `proba` its chance.

        The columns are the inputs, which the outputs may follow.
        """
        machine = self._trained()
        patterns = partial_patterns(X, machine.groups)
        chances = machine.activities(patterns)[:, : patterns.shape[1]]
        return np.where(np.isnan(patterns), chances if proba else chances > 0.5, patterns).astype(np.float32)

    @masks_as_nan
    def score(self, X: Any, y: Any = None) -> float:
        """The share of `X` predicted wholly right; without `y`, minus the mean squared reconstruction error."""
        machine = self._trained()
        if y is None or not machine.groups.outputs:
            return -machine.reconstruction_error(probabilities(X, self))
        predicted = self.predict(X)
        if np.shape(y) not in (predicted.shape, (*predicted.shape, 1)):
            raise InputError(f"y has the shape {np.shape(y)}, but the predictions have {predicted.shape}.")
        return float((predicted == np.reshape(y, predicted.shape)).reshape(len(predicted), -1).all(axis=1).mean())

    def sample(self, draws: int = 1, *, burn_in: int = 1000, random_state: Seed = None) -> Array:
        """So many `draws` of the visible units, inputs and then outputs, from the machine's own distribution.

        Each takes `burn_in` sweeps. The seed, `random_state`, is by default the machine's own.
        """
        machine, seed = self._trained(), self.random_state if random_state is None else random_state
        states = sample(
            self.to_problem(), machine.temperature, draws, burn_in=burn_in, random_state=seed, threads=self.threads
        )
        return states[:, : machine.groups.visible]

    def to_problem(self) -> Problem:
        """The consensus of all the units, to be maximised: for `conbrio.anneal` and `conbrio.sample`."""
        return Problem.from_qubo(np.triu(self._trained().strengths), sense="max")

    def _keep(self, state: State) -> None:
        self.last_strengths_, strengths, self.gradient_mean_, self.gradient_square_, self.free_states_ = state.memory
        self.weights_, self.biases_ = strengths * self.connections_, strengths.diagonal().copy()
        self.learning_curve_, self.seconds_ = state.errors, state.seconds

    def _state(self) -> State:
        moments = self.gradient_mean_, self.gradient_square_
        memory = Memory(self.last_strengths_, self._trained().strengths, *moments, self.free_states_)
        return State(memory, self.learning_curve_, self.seconds_)

    def _trained(self) -> Trained:
        check_is_fitted(self, "weights_")
        strengths, groups = self.weights_ + np.diag(self.biases_), Groups(*self.groups_)
        temperature = self.settings_["temperature"]
        return Trained(strengths, self.connections_, groups, temperature, self.seed_, thread_count(self.threads))

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        self._restore_settings(MachineSettings)
        plan, groups = MachineSettings(**self.settings_), Groups(*self.groups_)
        if min(groups) < 0 or groups.inputs != self.n_features_in_:
            raise InputError("groups_ do not fit the inputs.")
        self._check_counts("planned_cycles_", "seed_")
        square = groups.size, groups.size
        self._check_arrays(
            float, weights_=square, last_strengths_=square, gradient_mean_=square, gradient_square_=square
        )
        self._check_arrays(float, biases_=(groups.size,), learning_curve_=(None,))
        self._check_arrays(bool, connections_=square, free_states_=(plan.reads, len(plan.rungs), groups.size))
        if hasattr(self, "classes_"):
            self._check_arrays(None, classes_=(groups.outputs,))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        tags.input_tags.sparse = True
        return tags
