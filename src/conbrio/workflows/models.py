"""Whole models, from and to files: the scaling, the net and the readout."""

from pathlib import Path
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.belief.readout import LinearReadout
from conbrio.boltzmann.learning.machine import BoltzmannMachine
from conbrio.cooperation.cooperative import Cooperative
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, Floats
from conbrio.core.model_file import read_steps, write_steps
from conbrio.core.saving import Saveable
from conbrio.perceptron.classifier import MLPClassifier
from conbrio.perceptron.regressor import MLPRegressor
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer
from conbrio.workflows import matlab, readouts
from conbrio.workflows.perceptron_parts import PerceptronParts

KINDS: dict[str, type[Saveable]] = {
    kind.__name__: kind
    for kind in (UnitScaler, TablePreparer, RBM, DBN, LinearReadout, BoltzmannMachine, MLPClassifier, MLPRegressor)
}


class Parts(NamedTuple):
    """A belief net with what goes before and after it."""

    scaler: UnitScaler | None
    net: RBM | DBN
    readout: LinearReadout | None

    @classmethod
    def of(cls, model: Any) -> Parts:
        steps = [step for _, step in named_steps(model)]
        scaler = steps.pop(0) if isinstance(steps[0], UnitScaler) else None
        readout = steps.pop() if steps and isinstance(steps[-1], LinearReadout) else None
        if len(steps) != 1 or not isinstance(steps[0], RBM | DBN):
            found = ", ".join(type(step).__name__ for _, step in named_steps(model))
            raise InputError(f"This needs one RBM or DBN, with at most a scaler and a readout. The model has: {found}.")
        return cls(scaler, steps[0], readout)

    def pipeline(self) -> Pipeline:
        names = "scaling", type(self.net).__name__.lower(), "readout"
        return Pipeline([(name, step) for name, step in zip(names, self, strict=True) if step is not None])

    def inputs(self, X: Any) -> Floats:
        """Raw data as the net takes it."""
        return self.scaler.transform(X) if self.scaler else self.net.checked(X)

    @property
    def sizes(self) -> list[int]:
        """The units in each layer, from the input on."""
        return [self.net.n_features_in_, *(len(rbm.components_) for rbm in self.net.layers_)]

    @property
    def classes(self) -> Array | None:
        return self.readout.classes_ if self.readout else None

    def predict(self, X: Floats) -> Array:
        assert self.readout
        return readouts.predict(self.net, self.readout, X)


class MachineParts(NamedTuple):
    """A Boltzmann machine with the scaling that goes before it."""

    scaler: UnitScaler | None
    net: BoltzmannMachine

    def pipeline(self) -> Pipeline:
        return Pipeline([(name, step) for name, step in zip(("scaling", "boltzmann"), self, strict=True) if step])

    @property
    def sizes(self) -> list[int]:
        """The input units, the hidden units, and any output units."""
        inputs, outputs, hidden = self.net.groups_
        return [inputs, hidden, outputs] if outputs else [inputs, hidden]

    @property
    def classes(self) -> Array | None:
        return getattr(self.net, "classes_", None)

    def predict(self, X: Floats) -> Array:
        return self.net.predict(X)


type AnyParts = Parts | MachineParts | PerceptronParts


def parts_of(model: Any) -> AnyParts:
    match [step for _, step in named_steps(model)]:
        case [BoltzmannMachine() as machine]:
            return MachineParts(None, machine)
        case [UnitScaler() as scaler, BoltzmannMachine() as machine]:
            return MachineParts(scaler, machine)
        case [MLPClassifier() | MLPRegressor() as net]:
            return PerceptronParts(None, net)
        case [UnitScaler() | TablePreparer() as preparation, MLPClassifier() | MLPRegressor() as net]:
            return PerceptronParts(preparation, net)
    return Parts.of(model)


def load(path: PathLike) -> Any:
    """Read a model: the estimator if the file has one step, and a `Pipeline` if it has several.

    A .mat file is read as the Padova code's `DN` struct.
    """
    if is_matlab(path):
        return matlab.load(path)
    steps = []
    for step in read_steps(path):
        if step.kind not in KINDS:
            raise InputError(f"{path} holds a {step.kind}, which this conbrio does not know. Upgrade conbrio.")
        try:
            steps.append((step.name, KINDS[step.kind].from_step(step)))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged in its step {step.name}: {error}") from error
    if not steps:
        raise InputError(f"{path} holds no model.")
    return steps[0][1] if len(steps) == 1 else Pipeline(steps)


def save(model: Any, path: PathLike) -> None:
    """Write an estimator of conbrio's, or a `Pipeline` of them. A .mat file gets the net alone, as a `DN` struct."""
    if is_matlab(path):
        matlab.save(Parts.of(model).net, path)
        return
    for name, step in named_steps(model):
        if not isinstance(step, Saveable):
            raise InputError(
                f"The step {name} is a {type(step).__name__}, and a model file holds only {', '.join(KINDS)}. "
                "Use UnitScaler or TablePreparer for scaling, or save the other steps alone."
            )
    write_steps(path, [step.to_step(name) for name, step in named_steps(model)])


def named_steps(model: Any) -> list[tuple[str, Any]]:
    """A cohort stands for its result."""
    steps = list(model.steps) if isinstance(model, Pipeline) else [(None, model)]
    steps = [(name, step.result() if isinstance(step, Cooperative) else step) for name, step in steps]
    return [(name or type(step).__name__.lower(), step) for name, step in steps]


def is_matlab(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".mat"
