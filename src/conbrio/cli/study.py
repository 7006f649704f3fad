"""conbrio study."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import conbrio
from conbrio.analysis.options import ComparisonOptions
from conbrio.belief.options import DBNOptions, PerLayer
from conbrio.cli import options
from conbrio.cli.flags import Flags, Given
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer
from conbrio.core.errors import InputError
from conbrio.core.files import check_output
from conbrio.core.naming import setting
from conbrio.core.options import declared, option
from conbrio.models.options import DataOptions

if TYPE_CHECKING:
    from conbrio.analysis import Study

LEARNING = {"hidden_layer_sizes", "epochs", "batch_size", "learning_rate", "weight_cost", "sparsity_target"}
COPIES = 200


@dataclass(eq=False, repr=False, kw_only=True)
class StudyNet(DBNOptions):
    hidden_layer_sizes: PerLayer[int] = option((80, 400), "The units of each hidden layer, from the bottom.")
    epochs: PerLayer[int] = option(100, "Passes through the images.", least=0)


def numerosity(
    *,
    stimuli: Annotated[
        Path | None,
        Argument(metavar="[STIMULI]", help="Your own images, labelled by numerosity. By default they are generated."),
    ] = None,
    folder: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where to write the report, the tables and the model.")
    ] = Path("numerosity-study"),
    reading: Annotated[Given, Flags(DataOptions)],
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
    learning: Annotated[Given, Flags(StudyNet, leaving=declared(DBNOptions).keys() - LEARNING)],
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
    given = {name: value for name, value in learning.items() if name != "verbose"}
    if model:
        _refuse("has no use with --model, which is trained already", **given, resume=resume or None)
    if stimuli:
        _refuse("is for generated images, and has no use with STIMULI", copies=copies)
    else:
        _refuse("needs your own images too: conbrio study numerosity STIMULI", **reading, test=test)
    if not test:
        _refuse("needs --test, the images that they belong to", test_labels=test_labels)
    from conbrio.analysis import study_setup
    from conbrio.analysis.numerosity import checked_stimuli, numerosity_study
    from conbrio.analysis.stimuli import write_stimuli
    from conbrio.core.threads import blas_threads, thread_count
    from conbrio.models.data import Data
    from conbrio.report.numerosity import prepared, write_study

    net = conbrio.DBN(**vars(StudyNet(**learning, threads=threads, device=device)))
    net.check_settings()
    trained = conbrio.Model.load(model, threads=threads, device=device) if model else None
    saved, shape = folder / "model.safetensors", options.parse_shape(image_shape)
    seed = study_setup.settled_seed(seed, saved if resume else None, team)

    if stimuli:
        source = Data(stimuli, DataOptions(**reading))
        new = source.further(test, test_labels, has_target=False) if test else None
        train, held_out = study_setup.from_files(source, new, shape, seed, trained)
    else:
        makers = thread_count(threads, team.neighbours)
        train, held_out = study_setup.generated(COPIES if copies is None else copies, shape, seed, makers)
    if trained and trained.belief_net:
        trained.examples(study_setup.images_of(train))
    checked_stimuli(train, held_out, ComparisonOptions(**task)._checked())

    def begin() -> None:
        for path in filter(None, [*prepared(folder), None if model else saved, save_stimuli]):
            check_output(path, stimuli, reading.get("labels"), test, test_labels, model)
        if save_stimuli:
            write_stimuli(train, save_stimuli)

    team.on_lead(begin)
    images, new_images = map(study_setup.images_of, (train, held_out))
    net.set_params(random_state=seed)
    trained = trained or conbrio.train(net, images, test=new_images, output=saved, resume=resume, team=team)
    if team.is_lead:
        with blas_threads(thread_count(threads)):
            study = numerosity_study(trained, train, held_out, **task)
        write_study(study, folder)
        facts, lines = _outcome(study)
        facts |= {"seed": seed, "ranks": team.size, "model": model or saved, "report": folder / "report.html"}
        answer(json, facts, *lines, f"Seed: {seed}", f"Open {facts['report']}. Its numbers are beside it, as CSV.")


def _refuse(reason: str, **given: object) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"{setting(name)} {reason}.")


def _outcome(study: Study) -> tuple[dict[str, Any], list[str]]:
    def number(value: float) -> float | None:
        return value if math.isfinite(value) else None  # JSON has no infinity

    pixels, untrained, *layers = (each.weber.fraction for each in study.comparisons.values())
    top, sizes = study.comparison, study.model.sizes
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
