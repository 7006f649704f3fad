"""The command that runs a cellular net on an image, or on a folder of them."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import conbrio
from conbrio.cellular.options import CellularOptions
from conbrio.cli import options
from conbrio.cli.flags import Flags, Given
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer, complain
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_output
from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.cellular import Result, Template
    from conbrio.parallel.team import Team

GIF_FRAMES = 80

log = logging.getLogger(__name__)


def cellular(
    *,
    image: Annotated[Path | None, Argument(metavar="IMAGE", help="A PNG, JPEG, TIFF or PGM file, or a folder.")] = None,
    template: Annotated[
        list[str] | None,
        Option("--template", "-t", metavar="NAME", help="A name or a .toml file. Repeat it for a chain."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="IMAGE", help="The result, or a folder.")] = None,
    listing: Annotated[bool, Option("--list", help="Describe the templates; with --template, in full.")] = False,
    second: Annotated[Path | None, Option(metavar="IMAGE", help="The other image, or the marker.")] = None,
    start: Annotated[
        str | None, Option(metavar="X", help="The first state: a number, image, second or a file.")
    ] = None,
    bias: Annotated[str, Option(metavar="X", help="Added to z: a number, or an image as a map.")] = "0",
    given: Annotated[Given, Flags(CellularOptions, leaving=("second", "start", "bias"))],
    gif: Annotated[Path | None, Option(metavar="FILE", help="An animation of the transient.")] = None,
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Process images with a cellular neural net."""
    if listing:
        _describe(_templates(template or []), json)
        return
    if not (image and template and output):
        missing = "an IMAGE" if not image else "a --template; --list describes them" if not template else "-o FILE"
        raise InputError(f"Give {missing}. For example: conbrio cellular drawing.png -t hole-filling -o filled.png")
    team = assemble(ranks, mpi)
    from conbrio.cellular import run
    from conbrio.core.threads import thread_count

    inputs = [Path(name) for name in (image, second, start, bias, *template) if name]
    pairs = team.on_lead(lambda: _check_outputs(image, output, gif, inputs))
    given |= {
        "template": _templates(template),
        "second": conbrio.read_cells(second) if second else None,
        "start": start if start is None or start in ("image", "second") else _number_or_image("--start", start),
        "bias": _number_or_image("--bias", bias),
        "threads": thread_count(given.get("threads"), team.neighbours),
    }
    warnings = logging.getLogger("conbrio.cellular")
    warnings.setLevel(logging.ERROR)  # the command says these itself, with the file's name
    try:
        if pairs:
            given["verbose"] = False  # the progress shown is the folder's
            process = partial(run, **given)
            _check_settings(process)
            _on_folder(pairs, process, given["threads"], team, json, quiet)
        else:
            _on_image(image, output, gif, partial(run, team=team, **given), team, json)
    finally:
        warnings.setLevel(logging.NOTSET)


def _templates(names: list[str]) -> list[Template]:
    from conbrio.cellular.library import named
    from conbrio.formats.template_file import read_templates

    chain = []
    for name in names:
        for part in [name] if Path(name).suffix and Path(name).is_file() else map(str.strip, name.split(",")):
            chain += read_templates(part) if Path(part).suffix or Path(part).parent.name else [named(part)]
    return chain


def _number_or_image(flag: str, text: str) -> object:
    with suppress(ValueError):
        return float(text)
    if not Path(text).is_file():
        raise InputError(f"{flag} takes a number, such as -0.5, or an image, and there is no file {text}.")
    return conbrio.read_cells(text)


def _describe(chosen: list[Template], json: bool) -> None:
    from conbrio.cellular import TEMPLATES
    from conbrio.formats.template_file import as_table, as_toml

    lines = [f"{'Name':<21} {'Input':<10}What it does"]
    for each in TEMPLATES.values():
        kind = ("binary" if each.binary else "grey") + " x2" * each.needs_second
        lines.append(f"{each.name:<21} {kind:<10}{each.description}")
    facts = {"templates": [as_table(each) for each in chosen or TEMPLATES.values()]}
    answer(json, facts, *(as_toml(chosen).splitlines() if chosen else lines))


def _check_outputs(image: Path, output: Path, gif: Path | None, inputs: list[Path]) -> list[tuple[Path, Path]]:
    """For a folder, each image with its output."""
    from conbrio.cellular_folder import pair_files
    from conbrio.formats.cells import check_image_name

    if image.is_dir():
        if gif:
            raise InputError("--gif shows the transient of one image. Name an image, not a folder.")
        pairs = pair_files(image, output)
        linked = [source for source, _ in pairs if source.is_symlink()]
        for target in (target for _, target in pairs if target.exists()):
            check_output(target, *inputs, *linked)
        return pairs
    if not image.exists():
        raise InputError(f"There is no file or folder {image}.")
    check_output(output, *inputs)
    check_image_name(output)
    if gif:
        check_output(gif, *inputs)
        if gif.suffix.lower() != ".gif":
            raise InputError(f"--gif writes a GIF. End the name {gif} in .gif.")
    return []


def _check_settings(process: partial[Result]) -> None:
    """A fault in the settings is one fault, not one for each image of a folder."""
    import numpy as np

    corners = {name: value[:1, :1] for name, value in process.keywords.items() if isinstance(value, np.ndarray)}
    process(np.zeros((1, 1), bool), **corners)


def _on_image(
    image: Path, output: Path, gif: Path | None, process: Callable[..., Result], team: Team, json: bool
) -> None:
    from conbrio.cellular_folder import facts_of
    from conbrio.formats.cells import cells_and_bits, write_cells, write_transient

    cells, bits = cells_and_bits(image)
    result = process(cells, frames=GIF_FRAMES if gif else 0)
    del cells
    facts = facts_of(result, image, output) | {"ranks": team.size}

    def deliver() -> None:
        if result.thresholded:
            log.warning("%s", _thresholded("Grey"))
        if gif:
            write_transient(gif, result.frames)
            log.info("Wrote the transient to %s", gif)
        if result.ended_by != "limit":
            write_cells(output, result.output, bits)
            log.info("Wrote the output to %s", output)
        effort = f"{counted(result.steps, 'step')} (time {result.time:g}) in {result.seconds:.2f} s"
        answer(json, facts, f"{'Settled' if result.settled else 'Still moving'} after {effort}.")

    team.on_lead(deliver)
    if result.ended_by == "limit":
        raise ConbrioError(_unsettled(facts))


def _on_folder(
    pairs: list[tuple[Path, Path]], process: Callable[..., Result], threads: int, team: Team, json: bool, quiet: bool
) -> None:
    """Each rank takes whole images, which needs no rims and shares out the decoding too."""
    from conbrio import cellular_folder

    own = cellular_folder.process(pairs[team.share(len(pairs))], process, threads, team.is_lead and not quiet)
    outcomes = [outcome for part in team.collect(own) for outcome in part]
    failures = [outcome for outcome in outcomes if not outcome.get("output")]
    if team.is_lead:
        if grey := sum(outcome.get("thresholded", False) for outcome in outcomes):
            log.warning("%s", _thresholded(f"The grey in {counted(grey, 'image')}"))
        for outcome in failures:
            complain(outcome.get("error") or _unsettled(outcome))
        written = len(outcomes) - len(failures)
        facts = {"written": written, "failed": len(failures), "ranks": team.size, "images": outcomes}
        moving = sum(outcome.get("ended_by") == "time" and not outcome["settled"] for outcome in outcomes)
        answer(json, facts, f"Wrote {counted(written, 'image')}" + f", {moving:,} still moving" * bool(moving) + ".")
    if failures:
        kind = InputError if any("error" in outcome for outcome in failures) else ConbrioError
        raise kind(f"{len(failures):,} of {counted(len(outcomes), 'image')} gave no output.")


def _thresholded(what: str) -> str:
    return f"{what} was thresholded at its middle, since the template is for black-and-white images."


def _unsettled(facts: dict[str, Any]) -> str:
    return (
        f"On {facts['image']}, {facts['template']} has not settled after {counted(facts['steps'], 'step')}, "
        "so no output was written. Give a larger --max-steps, or --time to take the state at a given time."
    )
