"""conbrio fetch, and conbrio info."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import conbrio
from conbrio.cli import options
from conbrio.cli.terminal import answer


class Fetchable(StrEnum):
    MNIST = "mnist"


def fetch(
    name: Annotated[Fetchable, Argument(help="The data set.")],
    folder: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to put the files.")] = Path(),
    mirror: Annotated[str | None, Option(metavar="URL", help="Another address that has the same files.")] = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Download a public data set, and verify its checksums."""
    import pooch

    pooch.get_logger().setLevel(logging.ERROR if quiet else logging.INFO)
    paths = conbrio.fetch_mnist(folder, mirror=mirror)
    answer(json, dict(paths), *map(str, paths.values()))


def info(json: options.Json = False) -> None:
    """Say which path, threads and instructions this machine uses."""
    from conbrio.dense.engines import describe

    facts = {"version": conbrio.__version__} | describe()
    answer(json, facts, *(f"{name.replace('_', ' '):<19}{value}" for name, value in facts.items()))
