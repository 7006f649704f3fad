"""A perceptron's options, and the settings that are decided from them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from conbrio.core.options import Auto, option
from conbrio.dense.options import DenseOptions, Precision, RateDecay

OUTPUT = 'The output units. "logistic" has squared error, in place of softmax for classes or linear for regression.'


@dataclass(eq=False, repr=False)
class PerceptronOptions(DenseOptions):
    hidden_layer_sizes: Sequence[int] | int | Auto = option(
        "auto", "The units of each hidden layer, which may be none."
    )
    _: KW_ONLY
    activation: Literal["relu", "tanh", "logistic"] = option("relu", "Of the hidden units.")
    solver: Literal["auto", "online", "sgd", "adam", "steepest", "rprop", "quickprop"] = option(
        "auto",
        "Online updates after every pattern, sgd and adam after each mini-batch, and the others after each epoch. "
        '"auto" is Adam with a falling rate, a weight cost and standardised inputs.',
    )
    epochs: int | Auto = option("auto", "Passes through the data.", least=0)
    batch_size: int | Auto = option("auto", "Rows a step, for sgd and adam.")
    learning_rate: float | Auto = option("auto", "Times the mean gradient of a step's rows. For RPROP, the first step.")
    rate_decay: RateDecay = option("auto", "How the rate falls to 0 over the epochs.")
    momentum: float | Auto = option(
        "auto", "The share of a step that is carried on. For Adam, the first beta.", below=1
    )
    weight_cost: float | Auto = option("auto", "The pull of each weight towards 0.")
    dropout: float = option(0.0, "The chance that a hidden unit is silenced for a pattern.", below=1)
    input_dropout: float = option(0.0, "The same for an input.", below=1)
    early_stopping: bool | None = option(
        None, "Keep the weights that do best on validation rows. By default, only if a file of data has such a part."
    )
    validation_fraction: float = option(0.1, "The share of rows held out for that, unless some are given.", below=1)
    patience: int | Auto = option("auto", "Epochs with no gain on them before training stops.")
    stop_at: float | Literal["learned"] | None = option(
        None,
        'Stop when the loss is this low, on any validation rows; or, if "learned", when every row gets its class.',
        least=-math.inf,
    )
    standardize: bool | Auto = option(
        "auto",
        "Centre and scale each column. By default, where values exceed 10 or hardly vary, and for the automatic "
        "`solver` on fewer than 100 columns.",
    )
    shuffle: bool = option(True, "Take the rows in a new order in each epoch.")
    loss: Callable[..., float] | None = option(None, "A function of the targets and outputs, to minimise.", flag=None)
    gradient: Literal["auto", "backpropagation", "differences"] = option(
        "auto", "A loss of your own needs differences."
    )
    precision: Precision = option("auto", "Of the mini-batch solvers' products.")


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierOptions(PerceptronOptions):
    output: Literal["softmax", "logistic"] = option("softmax", OUTPUT, flag="output-units")
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(
        None, '"balanced" makes every class count the same, however rare. In Python, it may map classes to weights.'
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RegressorOptions(PerceptronOptions):
    output: Literal["linear", "logistic"] = option("linear", OUTPUT)


@dataclass(frozen=True)
class PerceptronSettings:
    """With every "auto" decided."""

    sizes: tuple[int, ...]
    activation: str
    output: str
    solver: str
    epochs: int
    batch_size: int
    learning_rate: float
    rate_decay: str
    momentum: float
    weight_cost: float
    dropout: float
    input_dropout: float
    early_stopping: bool
    patience: int
    stop_at: float | str | None
    shuffle: bool
    gradient: str
    precision: str
    seed: int

    @property
    def memory(self) -> int:
        """How many numbers the solver keeps for each weight."""
        return {"online": int(self.momentum > 0), "sgd": 1, "steepest": 1}.get(self.solver, 2)
