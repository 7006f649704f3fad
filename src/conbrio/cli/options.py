"""The arguments and options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from conbrio.cli.terminal import show_messages
from conbrio.core.errors import InputError

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, or a MATLAB file with a DN struct.")]
Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A table; an IDX, .npy, .npz, .mat, FANN or Proben1 file; or a folder of images."),
]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A file with a label for each row.")]
ImageShape = Annotated[str | None, Option(metavar="HxW", help="How to draw a row, where the data does not say.")]
Seed = Annotated[int | None, Option(metavar="N", help="Fixes every random draw.")]
Threads = Annotated[int | None, Option(metavar="N", help="The most threads to use. By default, every core.")]
Device = Annotated[str, Option(metavar="NAME", help="auto takes a CUDA GPU for large jobs; or cpu, cuda, cuda:1, mps.")]
Ranks = Annotated[int | None, Option(metavar="N", help="Share the work among N MPI processes on this machine.")]
Mpi = Annotated[bool, Option("--mpi", help="Share the work among the processes that mpiexec or srun started.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Quiet = Annotated[bool, Option("--quiet", "-q", callback=show_messages, help="Show no progress or messages.")]


def parse_shape(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d+ *[x,] *\d+( *[x,] *3)?", text.lower()):
        raise InputError(
            f"--image-shape takes a height and a width, such as 28x28, or 32x32x3 in colour, not {text!r}."
        )
    return tuple(map(int, re.findall(r"\d+", text)))
