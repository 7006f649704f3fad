"""Models from and to files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.belief.readout import LinearReadout
from conbrio.boltzmann.learning.machine import BoltzmannMachine
from conbrio.cooperation.cooperative import Cooperative
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.model_file import ModelFile
from conbrio.models import matlab
from conbrio.perceptron.classifier import MLPClassifier
from conbrio.perceptron.regressor import MLPRegressor
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer
from conbrio.training.estimator import Estimator, with_tuples

type Net = RBM | DBN | BoltzmannMachine | MLPClassifier | MLPRegressor
type Loaded = Net | LinearReadout | UnitScaler | TablePreparer | Pipeline

STEP_NAMES: dict[type[Estimator], str] = {
    UnitScaler: "scaling",
    TablePreparer: "preparation",
    RBM: "rbm",
    DBN: "dbn",
    LinearReadout: "readout",
    BoltzmannMachine: "boltzmann",
    MLPClassifier: "mlp",
    MLPRegressor: "mlp",
}
KINDS = {kind.__name__: kind for kind in STEP_NAMES}


def load(path: PathLike) -> Loaded:
    """Read a model: the estimator if the file has one step, and a scikit-learn `Pipeline` if it has several.

    `Model.load` gives the same as a `Model`, which takes files of data too.

    Parameters
    ----------
    path : a model file; or a .mat file, which is read as the Padova code's `DN` struct.

    Examples
    --------
    >>> cb.RBM(3, epochs=1).fit(np.eye(4)).save("rbm.safetensors")
    >>> cb.load("rbm.safetensors")
    RBM(epochs=1, n_hidden=3)
    """
    if is_matlab(path):
        return matlab.load(path)
    stored, steps = ModelFile.read(path), []
    for step in stored.steps:
        if step.kind not in KINDS:
            raise InputError(f"{path} holds a {step.kind}, which this conbrio does not know. Upgrade conbrio.")
        try:
            steps.append((step.name, KINDS[step.kind].from_step(step)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    if not steps:
        raise InputError(f"{path} holds no model.")
    attach(with_tuples(stored.metadata), [step for _, step in steps])
    return steps[0][1] if len(steps) == 1 else Pipeline(steps)


def save(model: Any, path: PathLike) -> None:
    """Write a model file. It takes the place of an earlier model, but of no other file.

    Parameters
    ----------
    model : an estimator of conbrio's, a `Pipeline` of them, or a `Model`.
    path : a name that ends in .mat gets a belief net alone, as a `DN` struct.

    Examples
    --------
    >>> cb.save(cb.DBN((3, 2), epochs=1).fit(np.eye(4)), "DN.mat")
    >>> cb.load("DN.mat").sizes_
    (4, 3, 2)
    """
    steps = named_steps(model)
    for name, step in steps:
        if not isinstance(step, Estimator):
            raise InputError(
                f"The step {name} is a {type(step).__name__}, and a model file holds only {', '.join(KINDS)}. "
                "Use UnitScaler or TablePreparer for scaling, or save the other steps alone."
            )
    if is_matlab(path):
        matlab.save([step for _, step in steps if not isinstance(step, UnitScaler | LinearReadout)], path)
    else:
        ModelFile([step.to_step(name) for name, step in steps], metadata_of([step for _, step in steps])).write(path)


def named_steps(model: Any) -> list[tuple[str, Any]]:
    """Of a `Model`, a `Pipeline` or an estimator. A `Cooperative` is replaced by the net that it trained."""
    steps = getattr(model, "steps", [(None, model)])
    steps = [(name, step.result() if isinstance(step, Cooperative) else step) for name, step in steps]
    return [(name or type(step).__name__.lower(), step) for name, step in steps]


def attach(metadata: Mapping[str, Any], parts: Sequence[Estimator]) -> None:
    """The last part holds a model's metadata. The others note that it has scores, until they are fitted again."""
    for part in parts:
        part._metadata = metadata if part is parts[-1] else {"scores": None}


def metadata_of(parts: Sequence[Estimator]) -> dict[str, Any]:
    is_stale = not all("scores" in part._metadata for part in parts)
    return {key: value for key, value in parts[-1]._metadata.items() if value and not (is_stale and key == "scores")}


def step_name(part: Estimator) -> str:
    return next(name for kind, name in STEP_NAMES.items() if isinstance(part, kind))


def is_matlab(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".mat"
