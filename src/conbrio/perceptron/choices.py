"""A perceptron's settings, with every "auto" decided from the data's size and scale."""

import math
from dataclasses import fields, replace
from typing import Any, NamedTuple

from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.options import or_auto
from conbrio.dense.engines import FUSED_DEVICES, Hardware
from conbrio.dense.operations import LOGISTIC, RELU, TANH
from conbrio.perceptron.network import count_values
from conbrio.perceptron.options import PerceptronSettings
from conbrio.perceptron.rules import QUICKPROP, RPROP, STEEPEST

ACTIVATIONS = {"logistic": LOGISTIC, "tanh": TANH, "relu": RELU}
BATCH_RULES = {"steepest": STEEPEST, "rprop": RPROP, "quickprop": QUICKPROP}
MINI_BATCH = "sgd", "adam"
SOLVERS = "online", *MINI_BATCH, *BATCH_RULES
ONE_BATCH = 64  # so few rows are not divided
PLENTY = 20_000  # so many rows leave little room to learn noise
MOST_COST = 0.03
MOST_LAYERS = 100


class Survey(NamedTuple):
    """What the choices depend on."""

    rows: int
    inputs: int
    outputs: int
    squared_length: float  # of an input pattern, on average
    noise: float  # in the targets, from 0 to 1
    classifies: bool


def solver_of(mlp: Any) -> str:
    return str(or_auto(mlp.solver, "rprop" if _gradient(mlp) == "differences" else "adam"))


def takes_one_batch(mlp: Any, rows: int) -> bool:
    return _batch_size(mlp, solver_of(mlp), rows) == rows and mlp.solver != "online"


def decide(mlp: Any, survey: Survey, seed: int) -> PerceptronSettings:
    """`mlp` holds checked options. The precision waits for `suited`."""
    solver, rows = solver_of(mlp), survey.rows
    _check_combination(mlp, solver, survey)
    sizes = survey.inputs, *hidden_sizes(mlp, rows, survey.inputs), survey.outputs
    batch_size = _batch_size(mlp, solver, rows)
    steps = -(-rows // batch_size)  # in an epoch
    momentum = or_auto(mlp.momentum, 0.9 if solver in MINI_BATCH else 0.0)
    given = vars(mlp) | {
        "sizes": sizes,
        "solver": solver,
        "epochs": or_auto(mlp.epochs, _epochs(solver, rows, steps)),
        "batch_size": batch_size,
        "learning_rate": or_auto(mlp.learning_rate, _rate(mlp, solver, sizes, survey, batch_size, momentum)),
        "rate_decay": _decay(mlp, solver),
        "momentum": momentum,
        "weight_cost": or_auto(mlp.weight_cost, _weight_cost(mlp, solver, survey)),
        "early_stopping": bool(mlp.early_stopping),
        "patience": or_auto(mlp.patience, max(10, 100 // steps)),
        "gradient": _gradient(mlp),
        "seed": seed,
    }
    return PerceptronSettings(**{each.name: given[each.name] for each in fields(PerceptronSettings)})


def job(plan: PerceptronSettings, rows: int, epochs: int) -> tuple[int, int]:
    """The steps that a GPU could take over, and the work of each."""
    steps = epochs * -(-rows // plan.batch_size) if plan.solver in MINI_BATCH else 0
    return steps, plan.batch_size * count_values(plan.sizes)


def suited(plan: PerceptronSettings, hardware: Hardware, classifies: bool) -> PerceptronSettings:
    """The plan, with a precision for that hardware."""
    asked = plan.precision if plan.solver in MINI_BATCH and classifies else or_auto(plan.precision, "float32")
    return replace(plan, precision=hardware.precision(asked, plan.batch_size, count_values(plan.sizes)))


def _decay(mlp: Any, solver: str) -> str:
    return str(or_auto(mlp.rate_decay, "linear" if mlp.solver == "auto" and solver == "adam" else "none"))


def _gradient(mlp: Any) -> str:
    return str(or_auto(mlp.gradient, "backpropagation" if mlp.loss is None else "differences"))


def _check_combination(mlp: Any, solver: str, survey: Survey) -> None:
    """A setting that the solver would ignore is refused."""
    if mlp.loss is not None and not callable(mlp.loss):
        raise InputError(
            f"loss must be None or a function of the targets and the outputs, not {mlp.loss!r}. A model file keeps "
            "only a function's name. For squared error, use output='logistic'."
        )
    if mlp.loss is not None and _gradient(mlp) != "differences":
        raise InputError("A loss of your own cannot be back-propagated. Use gradient='differences'.")
    if mlp.stop_at == "learned" and not survey.classifies:
        raise InputError(f"{setting('stop_at', 'learned')} is for classes. Give a regressor the loss to stop at.")
    needs = {
        "A gradient by finite differences": (_gradient(mlp) == "differences", tuple(BATCH_RULES)),
        "Dropout": (mlp.dropout or mlp.input_dropout, MINI_BATCH),
        "A batch size": (or_auto(mlp.batch_size, None) is not None, MINI_BATCH),
        f"The device {mlp.device!r}": (mlp.device not in FUSED_DEVICES, MINI_BATCH),
        "bfloat16": (mlp.precision == "bfloat16", MINI_BATCH),
        "Momentum": (or_auto(mlp.momentum, 0), ("online", *MINI_BATCH, "steepest")),
        "A decaying rate": (mlp.rate_decay == "linear", ("online", *MINI_BATCH, "steepest", "quickprop")),
    }
    for what, (is_asked, solvers) in needs.items():
        if is_asked and solver not in solvers:
            raise InputError(f"{what} needs the solver {', '.join(solvers[:-1])} or {solvers[-1]}, not {solver}.")


def hidden_sizes(mlp: Any, rows: int, inputs: int) -> list[int]:
    given = or_auto(mlp.hidden_layer_sizes, (128,) if rows < 2000 else (128, 128) if inputs < 200 else (512, 128))
    sizes = list(given) if isinstance(given, tuple) else [given]
    settings.whole("The number of hidden layers", len(sizes), least=0, most=MOST_LAYERS)
    return sizes


def _batch_size(mlp: Any, solver: str, rows: int) -> int:
    if solver not in MINI_BATCH:
        return 1 if solver == "online" else rows
    automatic = rows if rows <= ONE_BATCH else 32 if rows < 2000 else 64 if rows < PLENTY else 128
    return min(rows, int(or_auto(mlp.batch_size, automatic)))


def _epochs(solver: str, rows: int, steps: int) -> int:
    if solver in BATCH_RULES:
        return 2000 if solver == "steepest" else 500
    wanted = 100_000 if solver == "online" else 3000
    return max(-(-wanted // steps), min(100, max(5, 1_500_000 // rows)))


def _rate(mlp: Any, solver: str, sizes: tuple[int, ...], survey: Survey, batch_size: int, momentum: float) -> float:
    if solver == "rprop":
        return 0.1
    if solver == "adam":  # a rate that falls can start higher
        rates = (0.01, 0.003) if _decay(mlp, solver) == "linear" else (0.003, 0.001)
        return rates[max(sizes) > 256]
    # A step changes a unit's sum by the rate times the squared length of its inputs, which bounds a stable rate.
    length, widest = 1 + survey.squared_length, max(sizes[1:-1], default=0)
    if mlp.activation == "logistic" and widest:
        length = length / 16 + widest / 4
    else:
        length += min(
            length * widest / (sizes[0] + min(sizes[0], widest)), widest if mlp.activation == "tanh" else math.inf
        )
    flatness = 8 if mlp.output == "logistic" else 2 if survey.classifies else 0.5
    rate = 0.25 * flatness * (1 - momentum) * min(batch_size, 16) / max(length, 4)
    return float(f"{rate:.2g}")


def _weight_cost(mlp: Any, solver: str, survey: Survey) -> float:
    if solver == "quickprop":
        return 1e-4 / survey.rows  # Fahlman's, who sums the gradients
    if mlp.solver != "auto" or mlp.loss is not None:
        return 0.0
    cost = (0.02 + 20 * survey.noise * min(1, 500 / survey.rows) ** 0.5) / survey.rows
    return float(f"{min(cost, MOST_COST):.2g}")
