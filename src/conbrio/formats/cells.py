"""Image files as a cellular net sees them: black is 1, and white is -1."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from conbrio.cellular.images import as_cells, checked_image
from conbrio.cellular.result import Frame
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, whole_file
from conbrio.core.memory import Array, pieces
from conbrio.formats.image import read_image

# For each suffix, Pillow's name for the format and the bits a pixel that it can have.
WRITTEN = {
    ".png": ("PNG", (1, 8, 16)),
    ".tif": ("TIFF", (1, 8, 16)),
    ".tiff": ("TIFF", (1, 8, 16)),
    ".pgm": ("PPM", (8, 16)),
    ".pbm": ("PPM", (1,)),
    ".bmp": ("BMP", (1, 8)),
    ".jpg": ("JPEG", (8,)),
    ".jpeg": ("JPEG", (8,)),
}
SAVING = {"PNG": {"compress_level": 3}, "JPEG": {"quality": 95}}
FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 80, 1500

log = logging.getLogger(__name__)


def read_cells(path: PathLike) -> Array:
    """Read a black-and-white image as bool, with True for black, and any other as float32 from -1 to 1.

    Parameters
    ----------
    path : an image file. Colour becomes its brightness.

    Examples
    --------
    >>> cb.write_cells("pair.png", [[1, -1]])
    >>> cb.read_cells("pair.png")
    array([[ True, False]])
    """
    return cells_and_bits(path)[0]


def cells_and_bits(path: PathLike) -> tuple[Array, int]:
    """Also the bits a pixel that a grey result needs, to lose nothing of the file's depth."""
    cells, bits, had_colour = read_as_cells(path)
    if had_colour:
        log.warning("%s is in colour, and a cellular net takes its brightness.", path)
    return cells, bits


def read_as_cells(path: PathLike) -> tuple[Array, int, bool]:
    """The cells, the bits, and whether there was colour."""
    pixels = read_image(Path(path)).pixels
    if had_colour := pixels.ndim == 3:
        pixels = np.asarray(Image.fromarray(pixels).convert("L"))
    bits, white = (8, 255) if pixels.dtype == np.uint8 else (16, 1)
    black = pixels == 0
    if np.count_nonzero(black) + np.count_nonzero(pixels == white) == pixels.size:
        return black, bits, had_colour
    cells = np.subtract(white / 2, pixels, dtype=np.float32)
    cells /= white / 2
    return cells, bits, had_colour


def check_image_name(path: Path) -> None:
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"The name {path} does not say how to write the image. End it in one of {', '.join(WRITTEN)}.")


def write_cells(path: PathLike, cells: ArrayLike, bits: int = 8) -> None:
    """Write cells as an image file.

    Parameters
    ----------
    path : its ending chooses PNG, TIFF, PGM, PBM, BMP or JPEG.
    cells : True or 1 is black, and False or -1 is white.
    bits : 8 or 16, for a grey pixel. Pure black and white takes one, as far as the format allows.

    Examples
    --------
    >>> cb.write_cells("ramp.png", [[-1, 0.5, 1]], bits=16)
    >>> cb.read_cells("ramp.png").round(3)
    array([[-1. ,  0.5,  1. ]], dtype=float32)
    """
    check_image_name(path := Path(path))
    if bits not in (8, 16):
        raise InputError(f"bits must be 8 or 16, not {bits!r}.")
    format, depths = WRITTEN[path.suffix.lower()]
    pixels = _pixels(checked_image("The image", cells), np.uint16 if bits == 16 and 16 in depths else np.uint8)
    white = pixels > np.iinfo(pixels.dtype).max // 2
    is_plain = np.count_nonzero(pixels) == np.count_nonzero(pixels == np.iinfo(pixels.dtype).max)
    image = Image.fromarray(white if depths == (1,) or (is_plain and 1 in depths) else pixels)
    with whole_file(path) as file:
        image.save(file, format, **SAVING.get(format, {}))


def write_transient(path: PathLike, frames: Sequence[Frame]) -> None:
    """Write an animated GIF, which pauses on the last frame and starts again.

    Parameters
    ----------
    path : the file.
    frames : those of a run's result.

    Examples
    --------
    >>> cb.write_transient("blur.gif", cb.cellular.run(np.eye(8), "diffusion", frames=10).frames)
    """
    if not frames:
        raise InputError("There are no frames to write. Ask run for some, with frames=60 say.")
    first, *later = (Image.fromarray(_pixels(frame.output, np.uint8)) for frame in frames)
    durations = [FRAME_MILLISECONDS] * len(later) + [LAST_FRAME_MILLISECONDS]
    with whole_file(path) as file:
        first.save(file, "GIF", save_all=True, append_images=later, duration=durations, loop=0, optimize=False)


def _pixels(cells: Array, dtype: type[np.uint8 | np.uint16]) -> Array:
    pixels, half = np.empty(cells.shape, dtype), np.iinfo(dtype).max / 2
    for rows in pieces(len(cells), 32 * cells.shape[1]):
        pixels[rows] = np.rint(half - half * as_cells(cells[rows]))
    return pixels
