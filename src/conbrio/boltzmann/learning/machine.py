"""`BoltzmannMachine`, the estimator."""

import math
from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from conbrio.boltzmann.learning.cycle import Memory, Settings
from conbrio.boltzmann.learning.inference import Trained
from conbrio.boltzmann.learning.learner import Learner, State, cycles_an_epoch, initial_state
from conbrio.boltzmann.learning.patterns import output_units, partial_patterns
from conbrio.boltzmann.learning.rules import RATES
from conbrio.boltzmann.learning.topology import Groups, connections
from conbrio.boltzmann.problem import Problem
from conbrio.boltzmann.sampling import sample
from conbrio.boltzmann.tempering import rungs
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, Floats, check_fits, fingerprint
from conbrio.core.saving import Saveable
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training import loop
from conbrio.training.checkpoint import Checkpoint, open_checkpoint
from conbrio.training.progress import Progress
from conbrio.training.validation import probabilities, undone_if_refused

Auto = Literal["auto"]

CYCLES, READS, LEAST_EPOCHS = 1000, 128, 5  # what "auto" aims for
COOLING = 4.0, 3.0, 2.5, 2.0, 1.7, 1.5, 1.3, 1.15, 1.0, 1.0  # in multiples of the temperature
SMALL = 20  # a machine with more units than this takes smaller steps
MOST_TEMPERED, HOTTEST = 64, 5.0  # "auto" tempers up to so many units, to this multiple of the temperature
MOST_READS = 2**24  # float32 counts so far exactly
BYTES_PER_PAIR = 140


class BoltzmannMachine(BaseEstimator, Saveable):  # type: ignore[misc]
    """Stochastic 0/1 units with symmetric weights, which learn by a clamped and a free phase.

    Units are numbered inputs first, then outputs, then hidden. A state s has a probability proportional to
    exp((biases_ @ s + s @ weights_ @ s / 2) / temperature).

    Parameters
    ----------
    n_hidden : "auto" is twice the visible units, from 8 to 128.
    topology : "paper" links the inputs to each other, the outputs to each other, and hidden units to both;
        "restricted" only visible to hidden units; "full" every pair. Or a square matrix of 0 and 1.
    epochs : passes through the data. "auto" makes about 1,000 cycles, and at least 5 passes.
    batch_size, repeats : a cycle clamps so many examples, so many times each. "auto" makes about 128 in all.
    update : "adam"; "gradient", the paper's rate x (p clamped - p free); or "sign", a fixed step along that.
    learning_rate : "auto" suits the update, the temperature and the size.
    weight_cost, weight_sd : the pull of each weight towards 0, and the spread of the first weights.
    temperature : at which statistics are collected, for `sweeps` sweeps.
    schedule : the temperature of each sweep before that. "auto" is ten, from four times the temperature down.
    persistent : whether the free phase goes on from the last cycle's states, instead of annealing from random ones.
    tempering : whether persistent chains swap with hotter copies, to cross between valleys. "auto" is up to 64 units.
    noise : the chances that a clamped unit is turned from on to off, and from off to on.
    share : what a team divides, "examples" or "units".

    Attributes
    ----------
    weights_, biases_, connections_ : over all the units.
    groups_ : the numbers of input, output and hidden units.
    classes_ : only where `y` was a vector of labels.
    learning_curve_ : for each cycle, the mean squared error of a visible unit's probability, given all the others.
    settings_ : those that were used, with every "auto" decided.
    """

    seed_: int
    seconds_: float
    settings_: dict[str, Any]

    def __init__(
        self,
        n_hidden: int | Auto = "auto",
        *,
        topology: Any = "paper",
        epochs: int | Auto = "auto",
        batch_size: int | Auto = "auto",
        repeats: int | Auto = "auto",
        update: str = "adam",
        learning_rate: float | Auto = "auto",
        weight_cost: float = 0.0002,
        weight_sd: float = 0.1,
        temperature: float = 1.0,
        schedule: tuple[float, ...] | Auto = "auto",
        sweeps: int = 5,
        persistent: bool = True,
        tempering: bool | Auto = "auto",
        noise: tuple[float, float] = (0.0, 0.0),
        share: str = "examples",
        random_state: random.Seed = None,
        threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.topology = topology
        self.epochs = epochs
        self.batch_size = batch_size
        self.repeats = repeats
        self.update = update
        self.learning_rate = learning_rate
        self.weight_cost = weight_cost
        self.weight_sd = weight_sd
        self.temperature = temperature
        self.schedule = schedule
        self.sweeps = sweeps
        self.persistent = persistent
        self.tempering = tempering
        self.noise = noise
        self.share = share
        self.random_state = random_state
        self.threads = threads
        self.verbose = verbose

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
        """Learn the joint distribution of `X` and `y`, which is a vector of labels or a matrix of output units.

        A value between 0 and 1 is the chance that its unit is on. With a `team`, every member passes all the data and
        ends with the same machine. `checkpoint` is written every few seconds and on interruption; with `resume`,
        training goes on from it to the arrays of an unbroken run.
        """
        team, inputs = team or Team(), probabilities(X, self, reset=True)
        outputs, classes = output_units(y, len(inputs))
        data = np.hstack([inputs, outputs]) if outputs.size else inputs
        groups, threads = self._groups(inputs.shape[1], outputs.shape[1]), thread_count(self.threads, team.neighbours)
        mask = connections(self.topology, groups)

        store, earlier = open_checkpoint(checkpoint, resume, type(self), team)
        seed = team.on_lead(lambda: random.settle_seed(self.random_state))
        plan = self._plan(len(data), groups, earlier.seed_ if earlier and self.random_state is None else seed)
        facts = {"data": fingerprint(data), "groups": tuple(groups), "topology": fingerprint(mask)} | asdict(plan)
        team.agree(facts)
        cycles = plan.epochs * cycles_an_epoch(len(data), plan.batch_size)
        learner = Learner(
            plan, earlier._resumed(facts, cycles) if earlier else initial_state(plan, mask), data, mask, team, threads
        )

        self.groups_, self.connections_, self.settings_, self.seed_ = tuple(groups), mask, facts, plan.seed
        self.planned_cycles_ = cycles
        self.__dict__.pop("classes_", None)
        if classes is not None:
            self.classes_ = classes

        def keep() -> None:
            self._keep(learner.state())
            if store:
                store.write(self.to_step())

        with Progress(learner.cycles_left, self.verbose and team.is_lead) as progress:
            name = f"Boltzmann machine of {groups.visible} visible and {groups.hidden} hidden units: "
            loop.run(learner, team, progress, name, keep, store.is_due if store else lambda: False)
            progress.say(f"{name}{learner.status}, in {self.seconds_:.1f} s")
        return self

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the settings, whatever the data."""
        groups = self._groups(1, 0)
        self._plan(1, groups, random.settle_seed(self.random_state))
        thread_count(self.threads)
        if isinstance(self.topology, str):
            connections(self.topology, groups)

    def is_trained(self) -> bool:
        """Whether it has had all its epochs, as it has not after an interruption."""
        check_is_fitted(self)
        return len(self.learning_curve_) >= self.planned_cycles_

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, or that each output unit is on."""
        machine = self._trained()
        if not machine.groups.outputs:
            raise InputError("This machine has no output units. Fit it with y, or fill in patterns with complete.")
        inputs = probabilities(X, self)
        return machine.class_probabilities(inputs) if hasattr(self, "classes_") else machine.outputs(inputs)

    def predict(self, X: Any) -> Array:
        """The likeliest label, or each output unit's likelier state."""
        chances = self.predict_proba(X)
        if hasattr(self, "classes_"):
            return np.asarray(self.classes_[chances.argmax(axis=1)])
        return (chances > 0.5).astype(np.int8)

    def complete(self, X: Any, *, proba: bool = False) -> Floats:
        """Replace each NaN by the unit's likelier state given the rest of its row, or by its chance of being on.

        The columns are the inputs, which the outputs may follow.
        """
        machine = self._trained()
        patterns = partial_patterns(X, machine.groups)
        chances = machine.activities(patterns)[:, : patterns.shape[1]]
        return np.where(np.isnan(patterns), chances if proba else chances > 0.5, patterns).astype(np.float32)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of rows predicted wholly right; without `y`, minus the mean squared reconstruction error."""
        machine = self._trained()
        if y is None or not machine.groups.outputs:
            return -machine.reconstruction_error(probabilities(X, self))
        predicted = self.predict(X)
        if np.shape(y) != predicted.shape:
            raise InputError(f"y has the shape {np.shape(y)}, but the predictions have {predicted.shape}.")
        return float((predicted == np.asarray(y)).reshape(len(predicted), -1).all(axis=1).mean())

    def sample(self, draws: int = 1, *, burn_in: int = 1000, random_state: random.Seed = None) -> Array:
        """Rows of the visible units, inputs and then outputs, from the machine's own distribution."""
        machine, seed = self._trained(), self.random_state if random_state is None else random_state
        states = sample(
            self.to_problem(), machine.temperature, draws, burn_in=burn_in, random_state=seed, threads=self.threads
        )
        return states[:, : machine.groups.visible]

    def to_problem(self) -> Problem:
        """The consensus of all the units, to be maximised: for `conbrio.anneal` and `conbrio.sample`."""
        return Problem.from_qubo(np.triu(self._trained().strengths), sense="max")

    def _groups(self, inputs: int, outputs: int) -> Groups:
        hidden = _or_auto(self.n_hidden, min(max(2 * (inputs + outputs), 8), 128))
        groups = Groups(inputs, outputs, settings.whole("n_hidden", hidden, 0))
        check_fits(BYTES_PER_PAIR * groups.size**2, f"Training a machine of {groups.size:,} units")
        return groups

    def _plan(self, rows: int, groups: Groups, seed: int) -> Settings:
        """The checked settings, with every "auto" decided."""
        update, temperature = (
            settings.choice("update", self.update, tuple(RATES)),
            _heat("temperature", self.temperature),
        )
        batch_size = min(rows, settings.whole("batch_size", _or_auto(self.batch_size, READS), most=MOST_READS))
        repeats = _or_auto(self.repeats, max(1, READS // batch_size))
        epochs = _or_auto(self.epochs, max(LEAST_EPOCHS, math.ceil(CYCLES / cycles_an_epoch(rows, batch_size))))
        rate = _or_auto(self.learning_rate, RATES[update] * temperature * min(1, math.sqrt(SMALL / groups.size)))
        schedule = _or_auto(self.schedule, [temperature * factor for factor in COOLING])
        if not isinstance(schedule, tuple | list | np.ndarray):
            raise InputError(f"schedule must be 'auto' or a temperature for each sweep, not {schedule!r}.")
        if not isinstance(self.noise, tuple | list) or len(self.noise) != 2:
            raise InputError(f"noise must be two chances, on to off and off to on, not {self.noise!r}.")
        persistent = settings.flag("persistent", self.persistent)
        tempering = settings.flag("tempering", _or_auto(self.tempering, groups.size <= MOST_TEMPERED))
        hottest = HOTTEST * temperature if persistent and tempering else temperature
        plan = Settings(
            epochs=settings.whole("epochs", epochs),
            batch_size=batch_size,
            repeats=settings.whole("repeats", repeats, most=MOST_READS // batch_size),
            update=update,
            learning_rate=settings.real("learning_rate", rate),
            weight_cost=settings.real("weight_cost", self.weight_cost),
            weight_sd=settings.real("weight_sd", self.weight_sd),
            temperature=temperature,
            schedule=tuple(_heat("Each temperature of the schedule", step) for step in schedule),
            sweeps=settings.whole("sweeps", self.sweeps),
            persistent=persistent,
            rungs=tuple(rungs(temperature, hottest, groups.size).tolist()),
            noise=tuple(settings.real("noise", chance, below=1) for chance in self.noise),
            share=settings.choice("share", self.share, ("examples", "units")),
            seed=seed,
        )
        check_fits(32 * plan.reads * len(plan.rungs) * groups.size, f"{plan.reads:,} examples a cycle")
        return plan

    def _keep(self, state: State) -> None:
        self.last_strengths_, strengths, self.gradient_mean_, self.gradient_square_, self.free_states_ = state.memory
        self.weights_, self.biases_ = strengths * self.connections_, strengths.diagonal().copy()
        self.learning_curve_, self.seconds_ = state.errors, state.seconds

    def _resumed(self, facts: dict[str, Any], cycles: int) -> State:
        """This machine's state, for a run with those `facts` to go on from."""
        for name, value in facts.items():
            if name != "epochs" and value != self.settings_[name]:
                raise InputError(
                    f"Cannot resume: the saved run had {name} {self.settings_[name]}, not {value}. "
                    "Give the same data and settings, or start afresh."
                )
        if len(self.learning_curve_) > cycles:
            raise InputError("Cannot resume: the saved run is already past so many epochs. Ask for no fewer.")
        moments = self.gradient_mean_, self.gradient_square_
        memory = Memory(self.last_strengths_, self._trained().strengths, *moments, self.free_states_)
        return State(memory, self.learning_curve_, self.seconds_)

    def _trained(self) -> Trained:
        check_is_fitted(self, "weights_")
        strengths, groups = self.weights_ + np.diag(self.biases_), Groups(*self.groups_)
        temperature = self.settings_["temperature"]
        return Trained(strengths, self.connections_, groups, temperature, self.seed_, thread_count(self.threads))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        tags.input_tags.sparse = True
        return tags


def _or_auto(value: Any, automatic: Any) -> Any:
    return automatic if isinstance(value, str) and value == "auto" else value


def _heat(name: str, value: Any) -> float:
    return settings.real(name, value, least=1e-9)
