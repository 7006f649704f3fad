"""conbrio train, and conbrio demo."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import conbrio
from conbrio.belief.options import DBNOptions, RBMOptions
from conbrio.boltzmann.learning.options import MachineOptions
from conbrio.cli import options, outcomes
from conbrio.cli.flags import Flags, Given, parse
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer
from conbrio.cooperation.options import CohortOptions
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.files import check_output
from conbrio.core.naming import setting
from conbrio.core.options import declared
from conbrio.models.options import MOST_REPEATS, BeliefJob, MachineJob, PerceptronJob, TrainingOptions
from conbrio.perceptron.options import ClassifierOptions

if TYPE_CHECKING:
    from conbrio.parallel.team import Team

Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Repeats = Annotated[
    int, Option(metavar="N", help="Train so many nets, with seeds that count on, and give the errors' mean and sd.")
]


def dbn(
    data: options.Data,
    output: Output,
    job: Annotated[Given, Flags(BeliefJob)],
    net: Annotated[Given, Flags(DBNOptions)],
    repeats: Repeats = 1,
    image_shape: options.ImageShape = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a deep belief net and, where there are labels, a linear readout or a fine-tuned classifier.

    An option shown with ',...' takes one value for all layers, or one for each: --epochs 20,20,50.
    """
    team = assemble(ranks, mpi)
    _train_belief_nets(conbrio.DBN(**net), data, _job(job, output, image_shape, team), repeats, team, json)


def rbm(
    data: options.Data,
    output: Output,
    job: Annotated[Given, Flags(BeliefJob, leaving=["frozen"])],
    net: Annotated[Given, Flags(RBMOptions)],
    repeats: Repeats = 1,
    image_shape: options.ImageShape = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a restricted Boltzmann machine and, where there are labels, a linear readout."""
    team = assemble(ranks, mpi)
    _train_belief_nets(conbrio.RBM(**net), data, _job(job, output, image_shape, team), repeats, team, json)


def mlp(
    data: options.Data,
    job: Annotated[Given, Flags(PerceptronJob)],
    net: Annotated[Given, Flags(ClassifierOptions)],
    cohort: Annotated[Given, Flags(CohortOptions)],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MODEL", help="The model file. By default, a new one named after DATA."),
    ] = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a perceptron on a raw table, or on any other data with labels.

    With no test data, the error is measured by training again with rows held out. The saved model has seen every row.
    """
    if cohort and "learners" not in cohort:
        raise InputError(f"{setting(next(iter(cohort)))} needs --cooperate N, the number of learners.")
    team = assemble(ranks, mpi)
    from conbrio.models import outputs
    from conbrio.models.data import Data
    from conbrio.models.perceptron_training import perceptron_for

    with nullcontext(output) if output else outputs.free_name(data, team) as path:
        team.on_lead(lambda: check_output(path, data))
        examples = Data(data, PerceptronJob(**job)._checked())
        learner: Any = perceptron_for(examples, **net)
        learner = conbrio.Cooperative(learner, **cohort) if cohort else learner
        model = conbrio.train(learner, examples, output=path, team=team, **job)
    _tell(outcomes.saved(outcomes.of_perceptron(model), path), team, json)


def boltzmann(
    data: options.Data,
    output: Output,
    job: Annotated[Given, Flags(MachineJob)],
    net: Annotated[Given, Flags(MachineOptions)],
    image_shape: options.ImageShape = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a Boltzmann machine, with an output unit for each class where there are labels."""
    team = assemble(ranks, mpi)
    model = conbrio.train(conbrio.BoltzmannMachine(**net), data, **_job(job, output, image_shape, team))
    _tell(outcomes.saved(outcomes.of_machine(model), output), team, json)


COMMANDS = dbn, rbm, mlp, boltzmann


def demo(
    folder: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")] = Path(),
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a small net on built-in digits, and write its report."""
    path, page = folder / "conbrio-demo.safetensors", folder / "conbrio-demo.html"
    check_output(page)
    from conbrio.datasets.digits import small_digits

    examples, test = small_digits()
    net = conbrio.DBN((100, 300), batch_size=25, random_state=seed, threads=threads, device=device, verbose=not quiet)
    model = conbrio.train(net, examples, test=test, output=path)
    conbrio.report.write_report(model, page, test.values, title="A deep belief net on small digits")
    facts, lines = outcomes.saved(outcomes.of_belief_net(model), path)
    answer(json, facts | {"report": page}, *lines, f"Open {page} to see what it learned.")


def _job(given: Given, output: Path, image_shape: str | None, team: Team) -> Given:
    known, tuning = declared(ClassifierOptions), given.get("fine_tune_with", {})
    tuning = {name.strip().replace("-", "_"): text for name, text in tuning.items()}
    parsed = {name: parse(known[name], text) if name in known else text for name, text in tuning.items()}
    shape = options.parse_shape(image_shape)
    return (
        given | {"output": output, "image_shape": shape, "team": team} | ({"fine_tune_with": parsed} if parsed else {})
    )


def _train_belief_nets(net: Any, data: Path, job: Given, repeats: int, team: Team, json: bool) -> None:
    from conbrio.models.belief_training import PRETRAINED
    from conbrio.models.outputs import beside
    from conbrio.models.training import train_each

    count, told = settings.whole("--repeats", repeats, most=MOST_REPEATS), []
    for number, (model, *tuned) in enumerate(train_each(net, data, TrainingOptions(**job)._checked(), count), 1):
        path, outcome = beside(job["output"], number) if count > 1 else job["output"], outcomes.of_belief_net(model)
        told.append(
            outcomes.saved(outcomes.of_tuned(outcome, beside(path, PRETRAINED), *tuned) if tuned else outcome, path)
        )
    _tell(told[0] if count == 1 else outcomes.of_repeats([facts for facts, _ in told]), team, json)


def _tell(outcome: outcomes.Outcome, team: Team, json: bool) -> None:
    if team.is_lead:
        answer(json, outcome[0] | {"ranks": team.size}, *outcome[1])
