"""Models"""

from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import conbrio
from conbrio.basic.context import Context
from conbrio.basic.errors import suggestion
from conbrio.basic.library.data import data_of
from conbrio.basic.library.layers import place
from conbrio.basic.library.patterns import Patterns
from conbrio.basic.library.results import save_figure
from conbrio.basic.table import builtin, options_of
from conbrio.basic.values import path_of
from conbrio.belief.options import DBNOptions, RBMOptions
from conbrio.boltzmann.learning.options import MachineOptions
from conbrio.cooperation.options import CohortOptions
from conbrio.core.errors import InputError
from conbrio.core.options import Option, declared
from conbrio.core.phrases import listed
from conbrio.models.options import DataOptions, EvaluationOptions, JobOptions, SamplingOptions
from conbrio.perceptron.options import ClassifierOptions

if TYPE_CHECKING:
    from conbrio.formats.writing import Predictions
    from conbrio.models.data import Data
    from conbrio.models.model import Model

LEARNERS = 4  # where Python's default would make the result depend on the ranks
KEEPING = {name: declared(JobOptions)[name] for name in ("checkpoint", "resume")}


def _perceptron_options() -> dict[str, Option]:
    """The output units differ by task."""
    options = options_of(ClassifierOptions, ["loss"])
    return options | {"output": replace(options["output"], default=None)} | KEEPING


def _as_data(data: Data | Patterns) -> Data:
    return data.as_data() if isinstance(data, Patterns) else data


def _split(context: Context, kind: type, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of a `kind` of estimator, and those of its training. A resumed run keeps the seed that it drew."""
    job: dict[str, Any] = {"team": context.team, "resume": options.pop("resume", False)}
    path = job["checkpoint"] = options.get("checkpoint") and path_of(str(options["checkpoint"]))
    chosen = context.settings({name: value for name, value in options.items() if name != "checkpoint"})
    if path and job["resume"] and "seed" not in options and context.on_lead(path.exists):
        chosen["random_state"] = None
    if "hidden" in chosen:
        sizes = chosen.pop("hidden")
        chosen[next(iter(declared(kind)))] = () if sizes is None else sizes
    return chosen, job


def _train(context: Context, kind: Any, data: Data | Patterns, options: dict[str, Any]) -> Model:
    chosen, job = _split(context, kind, options)
    return conbrio.train(kind(**chosen), _as_data(data), **job)


def _train_perceptron(context: Context, data: Data, options: dict[str, Any], cohort: dict[str, Any] | None) -> Model:
    from conbrio.models.perceptron_training import perceptron_for

    chosen, job = _split(context, ClassifierOptions, options)
    net: Any = context.on_each(lambda: perceptron_for(data, **chosen))
    return conbrio.train(net if cohort is None else conbrio.Cooperative(net, **cohort), data, hold_out=0, **job)


@builtin(options=lambda: options_of(DBNOptions) | KEEPING)
def train_dbn(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a deep belief net and, where there are labels, a linear readout."""
    return _train(context, conbrio.DBN, data, options)


@builtin(options=lambda: options_of(RBMOptions) | KEEPING)
def train_rbm(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a restricted Boltzmann machine and, where there are labels, a linear readout."""
    return _train(context, conbrio.RBM, data, options)


@builtin(options=lambda: options_of(MachineOptions) | KEEPING)
def train_boltzmann(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a Boltzmann machine, with an output unit for each class where there are labels."""
    return _train(context, conbrio.BoltzmannMachine, data, options)


@builtin(options=_perceptron_options)
def train_mlp(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a perceptron, for classification or regression as the data suggests."""
    return _train_perceptron(context, _as_data(data), options, None)


@builtin(options=lambda: options_of(CohortOptions, ["estimator"]) | _perceptron_options())
def train_cooperative(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a perceptron by cooperating learners with different rates. With no list of rates there are 4 by default."""
    cohort = {name: options.pop(name) for name in declared(CohortOptions) if name in options}
    if isinstance(rates := cohort.get("learning_rates", "auto"), str):
        cohort.setdefault("learners", LEARNERS)
    elif not isinstance(rates, tuple):
        cohort["learning_rates"] = (rates,)
    return _train_perceptron(context, _as_data(data), options, cohort)


@builtin(
    options=lambda: {
        name: replace(each, default=None)
        for name, each in _perceptron_options().items()
        if name not in ("hidden", "activation")
    }
)
def fine_tune(context: Context, model: Model, data: Data | Patterns, **options: Any) -> Model:
    """A perceptron that starts from a belief net's weights. The options are train_mlp's, with defaults of their own."""
    from conbrio.models.belief_training import tune
    from conbrio.models.job import Job

    net, scaler = model.belief_net, model.visible_scaler
    training = context.on_each(lambda: _as_data(data).for_visible_units(scaler))
    if training.y is None:
        raise InputError("Fine-tuning needs labels.")
    chosen, job = _split(context, ClassifierOptions, options)
    return tune(net, Job(training, None, **job), chosen)


@builtin
def test_error(context: Context, model: Model, data: Data | Patterns) -> float:
    """The share of rows that get a wrong class or label; or, for regression, the root mean squared error."""

    def measure() -> float:
        rows = model.examples(_as_data(data), for_testing=True)
        if rows.y is None or not model.task:
            raise InputError(
                "A test error needs labels, both in training and now. Read the data with labels or a target."
            )
        scores = model.score("test", rows.y, model.outputs(rows.X))
        return (scores.rmse if model.task == "regression" else scores.error) or 0.0

    return context.on_lead(measure)


@builtin
def reconstruction_error(context: Context, model: Model, data: Data | Patterns) -> float:
    """The mean squared error with which a belief net or a Boltzmann machine gives the data back."""
    if not model.generates:
        raise InputError("A perceptron reconstructs nothing. Use test_error.")
    return context.on_lead(lambda: -float(model.unnamed_net.score(model.prepare(_as_data(data)))))


@builtin(options=lambda: options_of(EvaluationOptions, [*declared(DataOptions), "likelihood"]))
def log_likelihood(context: Context, model: Model, data: Data | Patterns, **options: Any) -> float:
    """An RBM's mean log-likelihood of the rows, in nats: exact if that is quick, and otherwise by AIS."""
    if not hasattr(model.net, "log_likelihood"):
        raise InputError("Only an RBM has a likelihood. Train one with train_rbm.")
    options["random_state"] = options.pop("seed", 0)
    scores = context.on_lead(lambda: model.evaluate(_as_data(data), **options))
    return next(iter(scores.log_likelihood.values())).value


def _sampling(context: Context, options: dict[str, Any]) -> dict[str, Any]:
    if isinstance(start := options.get("start"), Patterns | str):
        options["start"] = path_of(start) if isinstance(start, str) else start.as_data()
    return {name: value for name, value in context.settings(options).items() if name in declared(SamplingOptions)}


@builtin(options=lambda: options_of(SamplingOptions, ["draws"]))
def sample(context: Context, model: Model, draws: int = 64, **options: Any) -> Data:
    """Rows that a belief net or a Boltzmann machine generates, on the scale of its training data."""
    chosen, scaler = _sampling(context, options), model.scaler
    rows = context.on_lead(lambda: model.sample(draws, **chosen))
    columns = (scaler.names if scaler else None) or None
    return data_of(conbrio.Dataset(rows, image=scaler.image if scaler else None, columns=columns), "the samples")


@builtin(options=lambda: options_of(SamplingOptions))
def save_samples(context: Context, model: Model, path: str, **options: Any) -> None:
    """Write samples as `conbrio sample` does: a picture as .png, or numbers as .npy, .csv, .tsv or .mat."""
    from conbrio.report.samples import write_samples

    chosen = SamplingOptions(**_sampling(context, options))._checked()
    context.write(path, lambda file: write_samples(model, file, chosen))


@builtin
def transform(context: Context, model: Model, data: Data | Patterns, layer: int | None = None) -> Data:
    """A belief net's activities in a hidden layer, by default the top one, or another net's prepared inputs.

    Labels stay with their rows, and labelled data loses the rows that have none.
    """
    given, depth = _as_data(data), model.checked_layer(layer)
    rows = context.on_each(lambda: model.examples(given, for_testing=given.is_labelled))
    return data_of(
        conbrio.Dataset(np.concatenate(list(model.activities(rows.X, depth))), rows.y), "the activities", given
    )


@builtin
def predict(context: Context, model: Model, data: Data | Patterns, probabilities: bool = False) -> Predictions:
    """What the model makes of each row, with the probability of each class if that is asked for."""
    found = context.on_lead(lambda: model.predictions(_as_data(data), probabilities=probabilities))
    return found.take(data.order) if isinstance(data, Patterns) else found


@builtin
def prediction(predictions: Predictions, row: int, output: int = 1) -> float:
    """A row's predicted value, or its class if the classes are numbers."""
    values = np.atleast_1d(predictions.y[place(row, len(predictions.y), "row")])
    try:
        return float(values[place(output, len(values), "output")].item())
    except InputError:
        raise
    except ValueError:
        raise InputError("Type mismatch: these classes are text. Use prediction$.") from None


@builtin(name="prediction")
def predicted_label(predictions: Predictions, row: int) -> str:
    """A row's predicted class, as the training data spelt it."""
    return str(predictions.y[place(row, len(predictions.y), "row")])


@builtin
def probability(predictions: Predictions, row: int, label: str | float) -> float:
    """The probability that a row has a class."""
    from conbrio.preparation.names import loosely

    if predictions.probabilities is None or predictions.classes is None:
        raise InputError("These predictions have no probabilities. Use predict(model, data, probabilities = TRUE).")
    names = [str(name) for name in predictions.classes.tolist()]
    alike = [column for column, name in enumerate(names) if loosely(name) == loosely(str(label))]
    if not alike:
        raise InputError(f"There is no class {label}. The classes are {listed(names)}.")
    column = names.index(label) if isinstance(label, str) and label in names else alike[0]
    return float(predictions.probabilities[place(row, len(predictions.y), "row"), column])


@builtin
def save_predictions(context: Context, predictions: Predictions, path: str) -> None:
    """Write them as `conbrio predict` does: as .csv, .tsv, .txt, .npy or .mat."""
    from conbrio.formats.writing import write_predictions

    context.write(path, lambda file: write_predictions(file, predictions))


@builtin
def fact(context: Context, model: Model, name: str) -> float:
    """A number that the model keeps: any attribute that it has in Python, such as "n_epochs", "mcups" or "seed".

    Of a curve, such as "loss_curve", it is the last value. A belief net answers for its top layer.
    """

    def look_up() -> float:
        owners = [*model.layers[-1:], model.net]
        known = {key[:-1]: value for owner in owners for key, value in vars(owner).items() if key.endswith("_")}
        known |= {key: value[-1] for key, value in known.items() if key.endswith("curve") and len(value)}
        numbers = {key: float(value) for key, value in known.items() if isinstance(value, Real)}
        if (key := name.lower().removesuffix("_")) not in numbers:
            hint = suggestion(name, numbers) or f" It has {', '.join(sorted(numbers))}."
            raise InputError(f'The model has no number called "{name}".{hint}')
        return numbers[key]

    return context.on_lead(look_up)


@builtin
def save_model(context: Context, model: Model, path: str) -> None:
    """Write a model file, which the commands and Python read too."""
    context.on_lead(lambda: model.save(path_of(path)))


@builtin
def load_model(context: Context, path: str) -> Model:
    """Read a model file."""
    return context.on_lead(lambda: conbrio.Model.load(path_of(path), threads=context.threads))


@builtin
def plot_learning_curves(context: Context, model: Model, path: str) -> None:
    """Draw the error as the model learned, as .png, .svg or .pdf."""
    save_figure(context, path, lambda: conbrio.report.plot_learning_curves(model))


@builtin
def plot_receptive_fields(context: Context, model: Model, path: str, layer: int = 1) -> None:
    """Draw what a belief net's hidden units respond to."""
    save_figure(context, path, lambda: conbrio.report.plot_receptive_fields(model, layer))


@builtin
def write_report(context: Context, model: Model, path: str, data: Data | Patterns | None = None) -> None:
    """Write the HTML page of `conbrio report`, with the errors on any data that is given."""
    from conbrio.report.page import write_page

    def write(file: Path) -> None:
        rows = None if data is None else model.examples(_as_data(data), for_testing=True)
        write_page(model, file, rows, None, None, 0)

    context.write(path, write)
