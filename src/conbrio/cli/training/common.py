"""What the train commands share."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from conbrio.cli import options
from conbrio.cli.terminal import check_output
from conbrio.core.errors import InputError

if TYPE_CHECKING:
    from conbrio.formats.dataset import Dataset
    from conbrio.parallel.team import Team
    from conbrio.preparation.scaling import UnitScaler

Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Test = Annotated[Path | None, Option(metavar="DATA", help="Data to measure the error on.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint, or else from MODEL.")]


def each(metavar: str, meaning: str) -> Any:
    return Option(metavar=f"{metavar},...", help=meaning)


def check_files(
    team: Team, output: Path, data: Path, labels: Path | None, test: Path | None, test_labels: Path | None
) -> None:
    team.on_lead(lambda: check_output(output, data, labels, test, test_labels))
    if test_labels and not test:
        raise InputError("--test-labels needs --test, the data that they belong to.")
    from conbrio.workflows import runs

    team.on_lead(lambda: runs.check_model_path(output))


def read_scaled(
    data: Path,
    labels: Path | None,
    target: str | None,
    variable: str | None,
    test: Path | None,
    test_labels: Path | None,
    image_shape: str | None,
    dialect: tuple[str | None, str | None, str | None],
    scaling: UnitScaler | str = "binary",
) -> tuple[UnitScaler, Dataset, Dataset | None, Path | str]:
    """The scaler, which is given or else fitted for such units; the training data; and any test data with its name."""
    from conbrio.core.pictures import checked_layout
    from conbrio.formats.reading import Source
    from conbrio.formats.text import Dialect
    from conbrio.workflows import inputs

    examples = inputs.read_and_tell(Source(data, labels, [target] if target else [], variable, Dialect(*dialect)))
    if shape := options.parse_shape(image_shape):
        examples = replace(examples, image=checked_layout(shape, examples.values.shape[1], examples.image))
    scaler = inputs.fit_scaler(examples, scaling) if isinstance(scaling, str) else scaling
    examples = inputs.matched(examples, scaler, data)
    held_out = examples.test
    if test:
        source = Source(
            test, test_labels, [target] if target and not test_labels else [], dialect=Dialect(*dialect).for_file(test)
        )
        held_out = inputs.read_and_tell(source, scaler, for_testing=True)
    return scaler, examples, held_out, test or f"the test part of {data}"


def parse_each(text: str, none: str | None = None) -> Any:
    """Numbers, words or `none`, with commas between. The estimator says what is wrong with them."""

    def parse(word: str) -> Any:
        kinds: tuple[Callable[[str], Any], ...] = int, float
        for kind in kinds:
            with suppress(ValueError):
                return kind(word)
        return none if word.lower() == "none" else word

    if re.search(r"\d,0\d", text):
        raise InputError(f"Commas separate values, so {text!r} is ambiguous. Write thousands without them.")
    values = tuple(parse(word.strip()) for word in text.split(","))
    return values[0] if len(values) == 1 else values


def error_line(scores: dict[str, Any]) -> str:
    return f"{scores['on'].capitalize()} error: {scores['error']:.2%} of {scores['rows']:,}"
