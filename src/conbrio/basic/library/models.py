"""Models"""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

import conbrio
from conbrio.basic.context import Context
from conbrio.basic.errors import suggestion
from conbrio.basic.library.data import Data
from conbrio.basic.library.layers import place
from conbrio.basic.library.patterns import Patterns
from conbrio.basic.library.results import save_figure
from conbrio.basic.table import builtin, settings_of
from conbrio.basic.values import path_of
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.options import Option

if TYPE_CHECKING:
    from conbrio.workflows.models import AnyParts

LEARNERS = 4  # where Python's default would make the result depend on the ranks
FLAGS = "standardize", "tempering", "shuffle", "early_stopping", "centered"  # not all their defaults show it


@dataclass
class Model:
    """A net with the preparation that goes before it, and any readout."""

    parts: AnyParts

    def examples(self, data: Data | Patterns, *, for_testing: bool = True) -> tuple[Array, Array | None]:
        from conbrio.workflows.examples import Expectation
        from conbrio.workflows.perceptron_parts import PerceptronParts

        parts = self.parts
        preparation = parts.preparation if isinstance(parts, PerceptronParts) else parts.scaler
        expected = Expectation(preparation, parts.sizes[0], parts.classes)
        if isinstance(data, Data):
            return data.examples(expected, for_testing=for_testing)
        X, y = data.as_data().examples(expected)
        return X[data.order], None if y is None else y[data.order]

    def predict(self, X: Array) -> Array:
        from conbrio.workflows.perceptron_parts import PerceptronParts

        if isinstance(self.parts, PerceptronParts):
            return np.asarray(self.parts.net.predict(X))
        if self.parts.classes is None:
            raise InputError("The model was trained without labels, so it predicts nothing.")
        return self.parts.predict(X)

    def weights(self) -> list[tuple[Array, Array]]:
        """Each layer's, with a row for each unit, and its biases."""
        net: Any = self.parts.net
        if hasattr(net, "coefs_"):
            if len(net.input_centre_):
                raise InputError(
                    "This perceptron's weights are for standardised inputs. Train it with standardize = 0."
                )
            return [(weights.T, biases) for weights, biases in zip(net.coefs_, net.intercepts_, strict=True)]
        if not hasattr(net, "layers_"):
            raise InputError("A Boltzmann machine has no layers to take weights from.")
        if net.visible_units == "gaussian":
            raise InputError("The weights of Gaussian units are for standardised inputs, so they cannot be taken.")
        return [(rbm.components_, rbm.intercept_hidden_) for rbm in net.layers_]

    def __str__(self) -> str:
        return f"{type(self.parts.net).__name__} {'-'.join(map(str, self.parts.sizes))}"


@dataclass
class Predictions:
    y: Array


def _as_data(data: Data | Patterns) -> Data:
    return data.as_data() if isinstance(data, Patterns) else data


def _settings(context: Context, options: dict[str, Any]) -> dict[str, Any]:
    return context.settings({k: bool(v) if k in FLAGS and isinstance(v, int) else v for k, v in options.items()})


def _estimator(context: Context, kind: Any, options: dict[str, Any]) -> Any:
    chosen = _settings(context, options)
    sizes = [chosen.pop("hidden")] if "hidden" in chosen else []
    estimator = kind(*(() if size is None else size for size in sizes), **chosen)
    estimator.check_settings()
    return estimator


def _perceptron_options() -> dict[str, Any]:
    """The output units differ by task."""
    return settings_of(conbrio.MLPClassifier, ("loss",)) | {"output": Option(None, "")}


def _train_stack(context: Context, net: Any, data: Data) -> Model:
    from conbrio.workflows import inputs, readouts
    from conbrio.workflows.models import Parts
    from conbrio.workflows.prototypes import prototypes

    examples = context.on_each(data.numbers)
    scaler = inputs.fit_scaler(examples, net.visible_units)
    X, y = scaler.transform(examples.values), examples.y
    net.fit(X, team=context.team)
    net.prototypes_ = prototypes(X, net.seed_)
    readout = None if y is None else context.on_lead(lambda: readouts.fit_readout(net, (X, y)))
    return Model(Parts(scaler, net, readout))


@builtin(options=lambda: settings_of(conbrio.DBN))
def train_dbn(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a deep belief net and, where there are labels, a linear readout."""
    return _train_stack(context, _estimator(context, conbrio.DBN, options), _as_data(data))


@builtin(options=lambda: settings_of(conbrio.RBM))
def train_rbm(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a restricted Boltzmann machine and, where there are labels, a linear readout."""
    return _train_stack(context, _estimator(context, conbrio.RBM, options), _as_data(data))


@builtin(options=lambda: settings_of(conbrio.BoltzmannMachine))
def train_boltzmann(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a Boltzmann machine, with an output unit for each class where there are labels."""
    from conbrio.workflows import inputs
    from conbrio.workflows.models import MachineParts

    machine, examples = _estimator(context, conbrio.BoltzmannMachine, options), context.on_each(_as_data(data).numbers)
    scaler = inputs.fit_scaler(examples)
    return Model(MachineParts(scaler, machine.fit(scaler.transform(examples.values), examples.y, team=context.team)))


def _train_perceptron(context: Context, data: Data, options: dict[str, Any], cohort: dict[str, Any] | None) -> Model:
    from conbrio.workflows.perceptron_parts import PerceptronParts

    training = context.on_each(data.training_set)
    if training.task == "regression" and "class_weight" in options:
        raise InputError("class_weight is for classes, and the task is regression.")
    validation = (training.validation.X, training.validation.y) if training.validation else None
    kind = conbrio.MLPRegressor if training.task == "regression" else conbrio.MLPClassifier
    net = _estimator(context, kind, {"early_stopping": bool(validation)} | options)
    trainer = net if cohort is None else conbrio.Cooperative(net, **cohort)
    trainer.fit(training.X, training.y, validation=validation, team=context.team)
    return Model(PerceptronParts(training.preparation, net if cohort is None else trainer.best_estimator_))


@builtin(options=_perceptron_options)
def train_mlp(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a perceptron, for classes or for quantities as the data has them.

    It stops early by default if the file has a validation part.
    """
    return _train_perceptron(context, _as_data(data), options, None)


@builtin(options=lambda: settings_of(conbrio.Cooperative) | _perceptron_options())
def train_cooperative(context: Context, data: Data | Patterns, **options: Any) -> Model:
    """Train a perceptron by cooperating learners with different rates. With no list of rates there are 4 by default."""
    cohort = {name: options.pop(name) for name in settings_of(conbrio.Cooperative) if name in options}
    if isinstance(rates := cohort.get("learning_rates", "auto"), str):
        cohort.setdefault("learners", LEARNERS)
    elif not isinstance(rates, tuple):
        cohort["learning_rates"] = (rates,)
    return _train_perceptron(context, _as_data(data), options, cohort)


@builtin(
    options=lambda: {name: Option(None, "") for name in _perceptron_options() if name not in ("hidden", "activation")}
)
def fine_tune(context: Context, model: Model, data: Data | Patterns, **options: Any) -> Model:
    """A perceptron that starts from a belief net's weights. The options are train_mlp's, with defaults of their own."""
    from conbrio.workflows.models import Parts
    from conbrio.workflows.perceptron_parts import PerceptronParts

    parts = Parts.of(model.parts.pipeline())
    X, y = context.on_each(lambda: Model(parts._replace(readout=None)).examples(data))
    if y is None:
        raise InputError("Fine-tuning needs labels.")
    return Model(
        PerceptronParts(
            parts.scaler, conbrio.fine_tune(parts.net, X, y, team=context.team, **_settings(context, options))
        )
    )


@builtin
def test_error(context: Context, model: Model, data: Data | Patterns) -> float:
    """The share of rows that get a wrong class or label; or, for quantities, the root mean squared error."""
    from conbrio.workflows import readouts, scores
    from conbrio.workflows.perceptron_parts import PerceptronParts

    def measure() -> float:
        X, y = model.examples(data)
        if y is None:
            raise InputError("A test error needs labels. Read the data with labels or a target.")
        if isinstance(parts := model.parts, PerceptronParts) and parts.classes is None:
            return float(scores.test_score(parts, X, y)["rmse" if parts.task == "regression" else "error"])
        return float(readouts.score(y, model.predict(X))["error"])

    return context.on_lead(measure)


@builtin
def reconstruction_error(context: Context, model: Model, data: Data | Patterns) -> float:
    """The mean squared error with which a belief net or a Boltzmann machine gives the data back."""
    from conbrio.workflows.perceptron_parts import PerceptronParts

    if isinstance(parts := model.parts, PerceptronParts):
        raise InputError("A perceptron reconstructs nothing. Use test_error.")
    return context.on_lead(lambda: -parts.net.score(model.examples(data, for_testing=False)[0]))


@builtin
def predict(context: Context, model: Model, data: Data | Patterns) -> Predictions:
    """What the model makes of each row."""
    return Predictions(context.on_lead(lambda: model.predict(model.examples(data, for_testing=False)[0])))


@builtin
def prediction(predictions: Predictions, row: int, output: int = 1) -> float:
    """A row's predicted quantity, or its class if the classes are numbers."""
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
def fact(context: Context, model: Model, name: str) -> float:
    """A number that the model keeps: any attribute that it has in Python, such as "n_epochs", "mcups" or "seed".

    Of a curve, such as "loss_curve", it is the last value. A belief net answers for its top layer.
    """

    def look_up() -> float:
        owners = [*getattr(model.parts.net, "layers_", [])[-1:], model.parts.net]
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
    context.on_lead(lambda: conbrio.save(model.parts.pipeline(), path_of(path)))


@builtin
def load_model(context: Context, path: str) -> Model:
    """Read a model file."""
    from conbrio.workflows.models import parts_of

    parts = parts_of(context.on_lead(lambda: conbrio.load(path_of(path))))
    parts.net.set_params(threads=context.threads)
    return Model(parts)


@builtin
def plot_learning_curves(context: Context, model: Model, path: str) -> None:
    """Draw the error by epoch, as .png, .svg or .pdf."""
    save_figure(context, path, lambda: conbrio.report.plot_learning_curves(model.parts.pipeline()))


@builtin
def plot_receptive_fields(context: Context, model: Model, path: str, layer: int = 1) -> None:
    """Draw what a belief net's hidden units respond to."""
    save_figure(context, path, lambda: conbrio.report.plot_receptive_fields(model.parts.pipeline(), layer))


@builtin
def write_report(context: Context, model: Model, path: str) -> None:
    """Write the HTML page of `conbrio report`."""
    context.on_lead(lambda: conbrio.report.write_report(model.parts.pipeline(), path_of(path)))
