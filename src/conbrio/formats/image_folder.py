"""A folder of images: one sub-folder a class, or all side by side with no labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits
from conbrio.core.phrases import counted, dimensions, listed
from conbrio.formats.arrays import dataset_from_array
from conbrio.formats.dataset import Dataset
from conbrio.formats.image import is_image, read_image
from conbrio.formats.labels import labels_from_names
from conbrio.formats.opening import explained

CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


def read_image_folder(folder: Path, *, labelled: bool) -> Dataset:
    """The images in the order of their names, with their sub-folders' names as labels if `labelled`."""
    entries = [inner for entry in _entries(folder) for inner in (entry.is_dir() and _entries(entry)) or [entry]]
    for entry in entries:
        if entry.is_dir() and (deep := next(filter(is_image, files_under(entry)), None)):
            raise InputError(
                f"{folder} has images two folders down or more, in {deep.parent}. "
                f"Give the folder whose sub-folders are the classes, such as {deep.parent.parent}."
            )
    paths = [entry for entry in entries if is_image(entry)]
    if not paths:
        raise InputError(f"{folder} holds no images. Name a data file, or a folder with one sub-folder a class.")
    loose = [path for path in paths if path.parent == folder]
    if 0 < len(loose) < len(paths):
        raise InputError(f"{loose[0]} lies outside the sub-folders, so it has no class. Move it into one, or away.")
    dataset = read_images(paths, folder)
    if others := [entry.relative_to(folder).as_posix() for entry in entries if not is_image(entry)]:
        passed = counted(len(others), "entry that is no image", "entries that are no images")
        dataset = dataset.with_notes(f"Passed over {passed}: {listed(others)}.")
    if loose or not labelled:
        return dataset
    return dataset.with_labels(labels_from_names([path.parent.name for path in paths]))


def read_images(paths: Sequence[Path], folder: Path) -> Dataset:
    """Images of one size. One in colour makes them all colour, and a deep one makes them all fractions."""
    first, whites = read_image(paths[0]), dict[int, int]()
    stack = np.empty((0, *first.pixels.shape), first.pixels.dtype)
    for index, path in enumerate(paths):
        pixels, white = read_image(path) if index else first
        whites |= {index: white} if white else {}
        if pixels.shape[:2] != stack.shape[1:3]:
            raise InputError(
                f"{path} is {dimensions(pixels.shape[:2])} pixels (height x width), but {paths[0]} is "
                f"{dimensions(stack.shape[1:3])}. Resize the images to one size."
            )
        shape, dtype = max(stack.shape[1:], pixels.shape, key=len), np.result_type(stack, pixels)
        if stack.shape != (len(paths), *shape) or stack.dtype != dtype:
            check_fits(len(paths) * int(np.prod(shape)) * dtype.itemsize, f"The {len(paths):,} images in {folder}")
            earlier, stack = stack[:index], np.empty((len(paths), *shape), dtype)
            stack[:index] = _widened(earlier, stack)
        stack[index] = _widened(pixels[np.newaxis], stack)
    brightest = max(whites.values(), default=0)
    for index in (index for index, white in whites.items() if white < brightest):  # a dark one is no 8-bit image
        stack[index] = _widened(read_image(paths[index], brightest).pixels[np.newaxis], stack)
    dataset = dataset_from_array(stack, str(folder), "image files")
    if brightest > 1:
        dataset = dataset.with_notes(f"In the images of 32 bits, {brightest:,} is taken as white.")
    if stack.dtype != np.uint8:
        dataset = dataset.with_notes("There are images of more than 8 bits, so pixels run from 0 (black) to 1 (white).")
    return replace(dataset, files=tuple(path.relative_to(folder).as_posix() for path in paths))


def files_under(folder: Path, leaving: Path | None = None) -> Iterator[Path]:
    """At any depth, but for hidden files and the folder `leaving`. A link to a folder is not followed."""
    for entry in sorted(_entries(folder)):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() != leaving:
            yield from [entry] if entry.is_symlink() else files_under(entry, leaving)


def _widened(images: Array, stack: Array) -> Array:
    if images.dtype != stack.dtype:
        images = np.divide(images, 255, dtype=stack.dtype)
    return images[..., np.newaxis] if images.ndim < stack.ndim else images


def _entries(folder: Path) -> list[Path]:
    with explained(folder):
        visible = [entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.name not in CLUTTER]
    return sorted(visible, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """2.png comes before 10.png, as in a file manager."""
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
