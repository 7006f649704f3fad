"""conbrio train mlp."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from conbrio.cli import options
from conbrio.cli.ranks import assemble
from conbrio.cli.scores import score_facts, score_lines
from conbrio.cli.terminal import answer
from conbrio.cli.training.common import Resume, Test, check_files, each, parse_each
from conbrio.core.errors import InputError
from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.cooperation.cooperative import Cooperative
    from conbrio.workflows.perceptron_parts import MLP, PerceptronParts

SETTINGS = [
    *("activation", "solver", "epochs", "batch_size", "learning_rate", "rate_decay", "momentum", "weight_cost"),
    *("dropout", "input_dropout", "validation_fraction", "patience", "stop_at", "shuffle", "gradient", "precision"),
]
COHORT_SETTINGS = "learning_rates", "era", "era_seconds", "combine"


def perceptron(
    context: typer.Context,
    data: options.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MODEL", help="The model file. By default, a new one named after DATA."),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column to predict. Repeat it for several quantities or labels."),
    ] = None,
    labels: options.Labels = None,
    ignore: Annotated[list[str] | None, each("COLUMN", "Columns not to learn from.")] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="classification or regression.")] = None,
    encoding: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=KIND|NAME",
            help="Take a column as number, category, date, day-first, month-first or identifier. "
            "Or name the file's text encoding, such as cp1251. It can be repeated.",
        ),
    ] = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    variable: options.Variable = None,
    test: Test = None,
    test_labels: options.Labels = None,
    hold_out: Annotated[
        float | None, Option(metavar="X", help="The share of rows to measure on, with no test data. By default 0.2.")
    ] = None,
    cv: Annotated[int | None, Option(metavar="K", help="Measure by K-fold cross-validation instead.")] = None,
    hidden: Annotated[str, each("N", "Units in each hidden layer, or none.")] = "auto",
    activation: Annotated[str, Option(metavar="NAME", help="relu, tanh or logistic.")] = "relu",
    output_units: Annotated[
        str | None, Option(metavar="NAME", help="logistic, as in the papers. By default softmax, or linear.")
    ] = None,
    solver: Annotated[str, Option(metavar="NAME", help="adam, sgd, online, rprop, quickprop or steepest.")] = "auto",
    epochs: Annotated[str, Option(metavar="N", help="Passes through the data.")] = "auto",
    batch_size: Annotated[str, Option(metavar="N", help="Rows a step, for adam and sgd.")] = "auto",
    learning_rate: Annotated[str, Option(metavar="X", help="auto suits the solver.")] = "auto",
    rate_decay: Annotated[str, Option(metavar="NAME", help="none, or linear down to 0.")] = "auto",
    momentum: Annotated[str, Option(metavar="X", help="The share of a step that is carried on.")] = "auto",
    weight_cost: Annotated[str, Option(metavar="X", help="The pull of each weight towards 0.")] = "auto",
    dropout: Annotated[float, Option(metavar="X", help="The share of hidden units left out of each step.")] = 0.0,
    input_dropout: Annotated[float, Option(metavar="X", help="The same for the inputs.")] = 0.0,
    class_weight: Annotated[
        str | None, Option(metavar="NAME", help="balanced makes every class count the same, however rare.")
    ] = None,
    early_stopping: Annotated[
        bool | None, Option(help="Keep the weights that do best on validation rows. By default, if the file has some.")
    ] = None,
    validation_fraction: Annotated[float, Option(metavar="X", help="The share of rows set apart for that.")] = 0.1,
    patience: Annotated[str, Option(metavar="N", help="Epochs without a gain before it stops.")] = "auto",
    stop_at: Annotated[str | None, Option(metavar="X", help="A loss to stop at, or learned.")] = None,
    standardize: Annotated[bool | None, Option(help="Let the net scale its inputs. By default, if it helps.")] = None,
    shuffle: Annotated[bool, Option(help="Take the rows in a new order in each epoch.")] = True,
    gradient: Annotated[str, Option(metavar="NAME", help="backpropagation, or differences.")] = "auto",
    precision: Annotated[str, Option(metavar="NAME", help="Of the products: float32 or bfloat16.")] = "auto",
    cooperate: Annotated[int | None, Option(metavar="N", help="Let N learners with different rates cooperate.")] = None,
    learning_rates: Annotated[str | None, each("X", "Theirs: auto, dynamic as in the paper, or one for each.")] = None,
    era: Annotated[int | None, Option(metavar="N", help="Epochs between their meetings. By default it grows.")] = None,
    era_seconds: Annotated[float | None, Option(metavar="S", help="The time between their meetings instead.")] = None,
    combine: Annotated[str | None, Option(metavar="NAME", help="search, or mean as in the paper.")] = None,
    resume: Resume = False,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a perceptron on a raw table, or on any other data with labels.

    With no test data, the error is measured by training again with rows held out. The saved model has seen every row.
    """
    team = assemble(ranks, mpi)
    output = output or team.on_lead(lambda: _free_name(data))
    check_files(team, output, data, labels, test, test_labels)
    from conbrio.formats.reading import Source
    from conbrio.formats.text import Dialect
    from conbrio.workflows import perceptron_training, training_sets, trials

    kinds, text_encoding = _encodings(encoding or [])
    dialect = Dialect(sheet, text_encoding, decimal)
    source = Source(data, labels, target or (), variable, dialect)
    training = training_sets.read_training_set(source, task, ignore or (), kinds)
    if test:
        training = training.with_test(Source(test, test_labels, dialect=dialect.for_file(test)), target or ())
    net = make_net(training.task, context.params, has_validation=training.validation is not None)
    learner, plan = cooperating(net, context.params), trials.plan(training, hold_out, cv)
    if parts := perceptron_training.train(learner, training, plan, output, team, resume=resume):
        facts, lines = outcome(parts)
        answer(json, facts | {"ranks": team.size, "model": output}, *lines, f"Saved {output}")


def make_net(task: str, given: dict[str, Any], *, has_validation: bool) -> MLP:
    """The estimator that the command's options describe."""
    from conbrio.perceptron.classifier import MLPClassifier
    from conbrio.perceptron.regressor import MLPRegressor

    settings = {name: parse_each(given[name]) if isinstance(given[name], str) else given[name] for name in SETTINGS}
    hidden = parse_each(given["hidden"])
    settings |= {
        "hidden_layer_sizes": () if hidden is None else hidden if isinstance(hidden, str | tuple) else (hidden,),
        "rate_decay": given["rate_decay"],
        "early_stopping": has_validation if given["early_stopping"] is None else given["early_stopping"],
        "standardize": "auto" if given["standardize"] is None else given["standardize"],
        "random_state": given["seed"],
        "threads": given["threads"],
        "device": given["device"],
        "verbose": not given["quiet"],
    }
    if given["output_units"]:
        settings["output"] = given["output_units"]
    if task == "regression" and given["class_weight"]:
        raise InputError("--class-weight is for classes, and the task is regression. Leave it out, or give --task.")
    net = (
        MLPRegressor(**settings)
        if task == "regression"
        else MLPClassifier(class_weight=given["class_weight"], **settings)
    )
    net.check_settings()
    return net


def cooperating(net: MLP, given: dict[str, Any]) -> MLP | Cooperative:
    """The net, within a cohort if the command's options ask for one."""
    from conbrio.cooperation.cooperative import Cooperative

    settings = {name: given[name] for name in COHORT_SETTINGS if given[name] is not None}
    if given["cooperate"] is None:
        if settings:
            raise InputError(f"--{next(iter(settings)).replace('_', '-')} needs --cooperate N, the number of learners.")
        return net
    if "learning_rates" in settings:
        rates = parse_each(settings["learning_rates"])
        settings["learning_rates"] = (rates,) if isinstance(rates, int | float) else rates
    cohort = Cooperative(net, learners=given["cooperate"], **settings)
    cohort.check_settings()
    return cohort


def outcome(parts: PerceptronParts) -> tuple[dict[str, Any], list[str]]:
    net, scores = parts.net, parts.scores
    assert scores
    facts = {"task": parts.task, "layers": parts.sizes, "solver": net.settings_["solver"], "epochs": net.n_epochs_}
    facts |= score_facts(scores) | {"seed": net.seed_, "seconds": net.seconds_, "mcups": net.mcups_}
    if parts.classes is not None:
        facts["classes"] = parts.classes.tolist()
    if parts.preparer:
        facts["columns"] = parts.preparer.describe()
    trained = (
        f"Trained a {'-'.join(map(str, parts.sizes))} net by {facts['solver']} for {net.n_epochs_:,} epochs, "
        f"in {net.seconds_:.2f} s ({net.mcups_:,.0f} MCUPS)."
    )
    if eras := getattr(net, "cooperation_", {}).get("eras"):
        rates = eras[-1]["rates"]
        facts |= {"learners": len(rates), "eras": len(eras), "learning_rates": rates}
        trained += f"\n{counted(len(rates), 'learner')} met {counted(len(eras), 'time')}, "
        trained += f"and ended at rates from {min(rates):.2g} to {max(rates):.2g}."
    return facts, [trained, *score_lines(scores)]


def _free_name(data: Path) -> Path:
    """An interrupted run has written no model yet, so --resume comes to the same name."""
    stem = data.resolve().name.partition(".")[0] or "model"
    names = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.safetensors") for number in count(1))
    return next(name for name in names if not name.exists())


def _encodings(texts: list[str]) -> tuple[dict[str, str], str | None]:
    """How to take some columns, and the file's text encoding."""
    from conbrio.preparation.table_preparer import ENCODINGS

    kinds, of_text = {}, None
    for text in texts:
        name, _, kind = text.rpartition("=")
        if name:
            kinds[name] = kind.strip().lower()
        elif kind in ENCODINGS:
            raise InputError(f"Say which column is meant: --encoding COLUMN={kind}.")
        else:
            of_text = kind
    return kinds, of_text
