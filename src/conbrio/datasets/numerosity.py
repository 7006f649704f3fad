"""Stoianov and Zorzi's stimuli: images of separate rectangles, whose number and total area vary independently."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conbrio.core import random, settings
from conbrio.core.compilation import inline, kernel
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits, pieces
from conbrio.core.naming import setting
from conbrio.core.pictures import ImageLayout
from conbrio.core.threads import Crew, Worker, thread_count

NUMEROSITIES, AREAS, SHAPE = range(1, 33), range(32, 257, 32), (30, 30)
AREA_SD, SIDE_SD = 0.15, 0.3
TRIES = 200  # to place an object, before its image starts again
STARTS, OBJECTS = 1000, 200_000  # the most that one image may use up, before its objects are taken not to fit
LARGEST_SIDE = 1024
STREAM = 100  # apart from those of a net that is given the same seed


@dataclass(frozen=True, eq=False)
class Stimuli:
    """Images of objects, which can be indexed by rows.

    Parameters
    ----------
    X : the images, one a row.
    numerosity, area : each one's number of objects, and their total area.
    image : how to draw a row.

    Examples
    --------
    >>> stimuli = cb.analysis.Stimuli(np.tri(3), np.array([1, 1, 1]), np.array([1, 2, 3]))
    >>> len(stimuli[stimuli.area > 1])
    2
    """

    X: Array = field(repr=False)
    numerosity: Array = field(repr=False)
    area: Array = field(repr=False)
    image: ImageLayout | None = None

    def __len__(self) -> int:
        return len(self.numerosity)

    def __getitem__(self, rows: Any) -> Stimuli:
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        return Stimuli(self.X[rows], self.numerosity[rows], self.area[rows], self.image)


def make_stimuli(
    copies: int = 200,
    *,
    numerosities: Iterable[int] = NUMEROSITIES,
    areas: Iterable[int] = AREAS,
    shape: tuple[int, ...] = SHAPE,
    random_state: random.Seed = None,
    threads: int | None = None,
) -> Stimuli:
    """Draw images of separate rectangles, which are 1 on a ground of 0.

    No two objects touch, even at a corner. Sides are whole pixels, so an image's `area`, which is counted, lies near
    the one that was asked for. The rows run through every pair before the next copy, and more copies only add rows.

    Parameters
    ----------
    copies : the images for each pair of a numerosity and an area.
    numerosities, areas : the numbers of objects, and their total areas in pixels.
    shape : the height and width.
    random_state : the seed, which fixes the images with any number of threads.
    threads : the most to use. By default, every core.

    Examples
    --------
    >>> cb.analysis.make_stimuli(2, numerosities=[1, 4], areas=[36], random_state=0).numerosity
    array([1, 4, 1, 4])
    """
    copies = settings.whole(setting("copies"), copies)
    if np.shape(shape) != (2,):
        raise InputError(f"shape must be a height and a width, not {shape!r}.")
    height, width = (settings.whole("A side of the image", side, most=LARGEST_SIDE) for side in shape)
    counts = _levels("numerosities", numerosities, height * width)
    totals = _levels("areas", areas, height * width)
    rows = copies * len(counts) * len(totals)
    check_fits(rows * (4 * height * width + 24), f"{rows:,} images")

    numerosity, wanted = (np.tile(grid.ravel(), copies) for grid in np.meshgrid(counts, totals, indexing="ij"))
    images, area = np.zeros((rows, height, width), np.float32), np.zeros(rows, np.int64)
    key, crew = random.key(random.settle_seed(random_state), STREAM), Crew(thread_count(threads))
    crowded = np.full(1, -1)
    for run in pieces(rows, 16 * height * width):  # short runs, so that Ctrl-C is seen where images are crowded
        crew.call(_draw_images, images[run], area[run], numerosity[run], wanted[run], key, run.start, crowded)
        if (row := crowded[0]) >= 0:
            raise InputError(
                f"Found no room for {numerosity[row]:,} separate objects with an area of {wanted[row]:,} in "
                f"{height} x {width} pixels. Ask for fewer objects, a smaller area or a larger image."
            )
    return Stimuli(images.reshape(rows, -1), numerosity, area, ImageLayout((height, width)))


def _levels(name: str, levels: Iterable[int], most: int) -> list[int]:
    listed = levels if isinstance(levels, Iterable) else [levels]
    if not (checked := [settings.whole(f"Each of the {name}", level, most=most) for level in listed]):
        raise InputError(f"{name} is empty. Give at least one.")
    return checked


@kernel
def _draw_images(
    worker: Worker,
    images: Array,
    area: Array,
    numerosity: Array,
    wanted: Array,
    key: tuple[int, int],
    first_row: int,
    crowded: Array,
) -> None:
    """An image that cannot be made leaves its row in `crowded`, which calls off the rest."""
    for row in worker.share(len(images)):
        start = 0
        while not area[row] and crowded[0] < 0:
            area[row] = _draw(images[row], numerosity[row], wanted[row], key, first_row + row, start)
            start += 1
            if not area[row]:
                images[row] = 0
                if start == STARTS or start * numerosity[row] >= OBJECTS:
                    crowded[0] = first_row + row


@inline
def _draw(image: Array, count: int, total: int, key: tuple[int, int], row: int, start: int) -> int:
    """Fill an empty image. Returns the area drawn, or 0 if an object found no place."""
    drawn = 0
    for item in range(count):
        code = random.salted(key[0], row, start, item), random.salted(key[1], row, start, item)
        side = math.sqrt(max((total - drawn) / (count - item) + AREA_SD * _normal(code, 0), 0.0))
        height = min(max(round(side + SIDE_SD * _normal(code, 2)), 1), image.shape[0])
        width = min(max(round(side + SIDE_SD * _normal(code, 4)), 1), image.shape[1])
        if not _place(image, height, width, code):
            return 0
        drawn += height * width
    return drawn


@inline
def _place(image: Array, height: int, width: int, code: tuple[int, int]) -> bool:
    for turn in range(6, 6 + 2 * TRIES, 2):  # the first six chose the size
        top = int(_uniform(code, turn) * (image.shape[0] - height + 1))
        left = int(_uniform(code, turn + 1) * (image.shape[1] - width + 1))
        if _is_empty(image[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]):
            image[top : top + height, left : left + width] = 1
            return True
    return False


@inline
def _is_empty(patch: Array) -> bool:
    for y in range(patch.shape[0]):
        for x in range(patch.shape[1]):
            if patch[y, x]:
                return False
    return True


@inline
def _uniform(code: tuple[int, int], turn: int) -> Any:
    return random.uniform(code[0], random.scramble(code[1] + turn))


@inline
def _normal(code: tuple[int, int], turn: int) -> float:
    """Box and Muller's transform, which takes two turns."""
    return math.sqrt(-2 * math.log(_uniform(code, turn))) * math.cos(2 * math.pi * _uniform(code, turn + 1))
