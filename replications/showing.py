"""What the scripts share: the command line, Markdown tables and figure files. Under MPI only the lead shows results."""

import argparse
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import conbrio as cb

Options = argparse.Namespace

team = cb.Team.world()


def command(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", action="store_true", help="a quick run, on smaller tasks or fewer seeds")
    parser.add_argument("--figures", type=Path, default=Path(), metavar="FOLDER", help="by default the current one")
    return parser


def count(text: str) -> int:
    """The type of an option that takes a whole number from 1 up."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run(parser: argparse.ArgumentParser, **parts: Callable[[Options], None]) -> None:
    parser.add_argument("--only", choices=parts, help="run this part alone")
    options = parser.parse_args()
    options.figures.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.WARNING)  # runs that never reach their goal are results here
    try:
        for name in [options.only] if options.only else parts:
            parts[name](options)
    except cb.InputError as error:
        parser.error(str(error))


def say(text: str) -> None:
    if team.is_lead:
        print(text, flush=True)


def row(*cells: object) -> None:
    say(f"| {' | '.join(map(str, cells))} |")


def heading(*cells: object) -> None:
    say("")
    row(*cells)
    row(*["---"] * len(cells))


@contextmanager
def panels(columns: int, path: Path) -> Iterator[list[Axes]]:
    """Axes side by side, which get their legends and are written to `path` at the end."""
    figure = Figure((5.5 * columns, 4.2), layout="constrained")
    yield list(figure.subplots(1, columns, squeeze=False)[0])
    for axes in figure.axes:
        axes.legend()
    if team.is_lead:
        figure.savefig(path, dpi=150)
