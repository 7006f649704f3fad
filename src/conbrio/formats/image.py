"""One image file as an array, the way a viewer shows it."""

import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.formats.opening import IMAGE_SUFFIXES, SIGNATURES, Format, explained, format_of

FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP", "GIF", "WEBP")
MOST_PIXELS = 80_000_000
BITS, PHOTOMETRIC = 258, 262  # TIFF tags
DEEP_WHITE = {"I": 65535, "F": 1}  # by the first letter of Pillow's mode
WHITES = 1, 255, 65535


class Picture(NamedTuple):
    """Images of up to 8 bits are uint8 with white at 255, and deeper ones float32 with white at 1."""

    pixels: Array  # height x width, with a last axis of 3 only if there is colour in it
    assumed_white: int | None = None  # for whole numbers in 32 bits, of which the file does not say what is white


def read_image(path: Path, least_white: int = 1) -> Picture:
    # Pillow warns of damaged tags, which hold no pixels, and of sizes that are refused here.
    with explained(path), warnings.catch_warnings(action="ignore"), _opened(path) as file:
        image = ImageOps.exif_transpose(file) or file
        if image.mode[0] in DEEP_WHITE:
            return _deep(image, getattr(file, "tag_v2", {}), least_white, path)
        if image.mode == "LAB":
            raise InputError(f"{path} has Lab colours. Save it as RGB or grey.")
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if image.mode in ("1", "L"):
            return Picture(np.asarray(image.convert("L")))
        colours = np.asarray(image.convert("RGB"))
        return Picture(colours[..., 0] if (colours == colours[..., :1]).all() else colours)


def is_image(path: Path) -> bool:
    """By its name or, as some collections have no such endings, by its first bytes. A backup of an image is not one."""
    if not path.is_file():
        return False
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    if any(suffix.lower().rstrip("~") in IMAGE_SUFFIXES for suffix in path.suffixes) or not os.access(path, os.R_OK):
        return False
    with explained(path), path.open("rb") as file:
        return bool(re.match(SIGNATURES[Format.IMAGE], file.read(512), re.DOTALL))


def _deep(image: Image.Image, tags: Mapping[int, Any], least_white: int, path: Path) -> Picture:
    stored, white, assumed = np.asarray(image), DEEP_WHITE[image.mode[0]], None
    if tags.get(BITS) == (12,):  # as many lab cameras write; Pillow leaves it unscaled
        white = 4095
    elif tags.get(BITS) == (32,) and (stored.dtype.kind != "f" or (stored == np.rint(stored)).all()):
        white = assumed = next((top for top in WHITES if top >= max(stored.max(), least_white)), WHITES[-1])
    pixels = np.divide(stored, white, dtype=np.float32)
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        raise InputError(f"{path} has pixels outside 0..{white}. Save it with 8 or 16 bits a pixel.")
    if tags.get(PHOTOMETRIC) == 0:  # nought is white; Pillow heeds that up to 8 bits
        pixels = 1 - pixels
    if "transparency" in image.info:
        pixels[stored == image.info["transparency"]] = 1
    return Picture(pixels, assumed)


def _opened(path: Path) -> Image.Image:
    too_large = f"has over {MOST_PIXELS:,} pixels. Make it smaller"
    try:
        image = Image.open(path, formats=FORMATS)
    except (UnidentifiedImageError, FileNotFoundError, IsADirectoryError) as error:
        if format_of(path) is Format.IMAGE:  # it explains a file that is missing, empty or misnamed
            raise
        raise InputError(f"{path} is not an image. Save it as PNG, JPEG, TIFF or PGM.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} {too_large}.") from error
    # A camera's JPEG may carry previews as further frames.
    has_pages = image.format != "MPO" and getattr(image, "is_animated", False)
    if has_pages or image.width * image.height > MOST_PIXELS:
        image.close()
        raise InputError(f"{path} {'holds several images. Save each in its own file' if has_pages else too_large}.")
    return image
