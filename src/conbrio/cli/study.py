"""conbrio study."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import conbrio
from conbrio.analysis.options import ComparisonOptions
from conbrio.cli import options
from conbrio.cli.applying import as_belief_net, open_model
from conbrio.cli.flags import Flags, Given, with_flags
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer, check_output
from conbrio.cli.training.common import each, parse_each
from conbrio.core.errors import InputError
from conbrio.core.naming import setting

if TYPE_CHECKING:
    from conbrio.analysis import Study

NET = {"hidden_layer_sizes": (80, 400), "epochs": 100}
COPIES = 200

app = typer.Typer(no_args_is_help=True, help="Run a study, from its stimuli to its report.")


@app.command()
@with_flags
def numerosity(
    *,
    context: typer.Context,
    stimuli: Annotated[
        Path | None,
        Argument(metavar="[STIMULI]", help="Your own images, labelled by numerosity. By default they are generated."),
    ] = None,
    folder: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where to write the report, the tables and the model.")
    ] = Path("numerosity-study"),
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="New images to test on. By default a fifth of STIMULI is held out.")
    ] = None,
    test_labels: options.Labels = None,
    copies: Annotated[
        int | None, Option(metavar="N", help=f"Images to generate for each numerosity and area. By default {COPIES}.")
    ] = None,
    image_shape: Annotated[
        str | None, Option(metavar="HxW", help="Of the images. Those that are generated are 30x30 by default.")
    ] = None,
    save_stimuli: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the training images, as a .mat file.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Study this trained net, or MATLAB DN struct, and train none.")
    ] = None,
    hidden: Annotated[str | None, each("N", "Hidden units. By default 80,400.")] = None,
    epochs: Annotated[str | None, each("N", f"Passes through the images. By default {NET['epochs']}.")] = None,
    batch_size: Annotated[str | None, each("N", "Images a step.")] = None,
    learning_rate: Annotated[str | None, each("X", "The size of a step.")] = None,
    weight_cost: Annotated[str | None, each("X", "The pull of each weight towards 0.")] = None,
    sparsity_target: Annotated[str | None, each("X", "The mean hidden activity to aim for, or none.")] = None,
    task: Annotated[Given, Flags(ComparisonOptions)],
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint or the model in FOLDER.")] = False,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Repeat Stoianov and Zorzi's numerosity study.

    Train a belief net on images of 1 to 32 objects, find its numerosity detectors, and fit its Weber fraction.
    """
    team = assemble(ranks, mpi)
    learning = "hidden", "epochs", "batch_size", "learning_rate", "weight_cost", "sparsity_target"
    if model:
        _refuse(context, "has no use with --model, which is trained already", *learning, "resume")
    if stimuli:
        _refuse(context, "is for generated images, and has no use with STIMULI", "copies")
    else:
        reading = "labels", "target", "variable", "sheet", "encoding", "decimal", "test"
        _refuse(context, "needs your own images too: conbrio study numerosity STIMULI", *reading)
    if not test:
        _refuse(context, "needs --test, the images that they belong to", "test_labels")
    from conbrio.analysis import study_setup
    from conbrio.analysis.numerosity import checked_stimuli, numerosity_study
    from conbrio.analysis.stimuli import write_stimuli
    from conbrio.core.threads import blas_threads, thread_count
    from conbrio.report.numerosity import prepared, write_study

    net = conbrio.DBN(threads=threads, device=device, verbose=not quiet).set_params(**NET)
    given = {name: parse_each(text) for name in learning if (text := context.params[name]) is not None}
    net.set_params(**{"hidden_layer_sizes" if name == "hidden" else name: value for name, value in given.items()})
    net.check_settings()
    parts = as_belief_net("study numerosity", open_model(model, threads, device), model) if model else None
    saved, shape = folder / "model.safetensors", options.parse_shape(image_shape)
    seed = study_setup.settled_seed(seed, saved if resume else None, team)

    if stimuli:
        source = options.source(stimuli, labels, target, variable, sheet, encoding, decimal)
        column = None if test_labels else target
        new = options.source(test, test_labels, column, None, *source.dialect.for_file(test)) if test else None
        train, held_out = study_setup.from_files(source, new, shape, seed, parts)
    else:
        makers = thread_count(threads, team.neighbours)
        train, held_out = study_setup.generated(COPIES if copies is None else copies, shape, seed, makers)
    if parts:
        study_setup.check_fit(parts, train)
    checked_stimuli(train, held_out, ComparisonOptions(**task)._checked())

    def begin() -> None:
        for path in filter(None, [*prepared(folder), None if model else saved, save_stimuli]):
            check_output(path, stimuli, labels, test, test_labels, model)
        if save_stimuli:
            write_stimuli(train, save_stimuli)

    team.on_lead(begin)
    parts = parts or study_setup.train(net.set_params(random_state=seed), train, held_out, saved, team, resume=resume)
    if parts and team.is_lead:
        with blas_threads(thread_count(threads)):
            study = numerosity_study(parts.pipeline(), train, held_out, **task)
        write_study(study, folder)
        facts, lines = _outcome(study)
        facts |= {"seed": seed, "ranks": team.size, "model": model or saved, "report": folder / "report.html"}
        answer(json, facts, *lines, f"Seed: {seed}", f"Open {facts['report']}. Its numbers are beside it, as CSV.")


def _refuse(context: typer.Context, reason: str, *names: str) -> None:
    for name in names:
        if context.params[name] is not None and context.params[name] is not False:
            raise InputError(f"{setting(name)} {reason}.")


def _outcome(study: Study) -> tuple[dict[str, Any], list[str]]:
    def number(value: float) -> float | None:
        return value if math.isfinite(value) else None  # JSON has no infinity

    pixels, untrained, *layers = (each.weber.fraction for each in study.comparisons.values())
    top, sizes = study.comparison, study.parts.sizes
    facts = {
        "weber_fraction": number(top.weber.fraction),
        "standard_error": number(top.weber.standard_error),
        "accuracy": top.accuracy,
        "layer_weber_fractions": list(map(number, layers)),
        "pixels_weber_fraction": number(pixels),
        "untrained_weber_fraction": number(untrained),
        "detectors": len(study.detectors),
        "untrained_detectors": len(study.untrained_detectors),
        "layers": sizes,
        "images": study.sizes[0],
        "test_images": study.sizes[1],
    }
    return facts, [
        f"Weber fraction: {top.weber.fraction:.3f} ({top.accuracy:.1%} right in {top.trials.sum():,} comparisons)",
        "By layer: " + ", ".join(f"{fraction:.3f}" for fraction in layers),
        f"Baselines: {pixels:.3f} from raw pixels, {untrained:.3f} from the untrained net",
        f"Numerosity detectors: {facts['detectors']} of {sizes[-1]:,} units ({facts['untrained_detectors']} untrained)",
    ]
