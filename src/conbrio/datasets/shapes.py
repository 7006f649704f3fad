"""The two tasks of Venkateswaran and Obradovic's paper on cooperative learning: points of the plane, with classes."""

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Array

GRID = "AAII", "AOIA", "OOIA", "OOII"
RADIUS = 6.5


def letters(scaled: bool = False) -> tuple[Array, Array]:
    """The 16 points of a 4 x 4 grid, each an A, an I or an O. The paper does not give its layout, so this is invented.

    The coordinates run from 1 to 4 or, if `scaled`, from -1 to 1.
    """
    points = np.argwhere(np.ones((4, 4))) + 1.0
    return (points - 2.5) / 1.5 if settings.flag("scaled", scaled) else points, np.array(list("".join(GRID)))


def spirals(points: int = 194, scaled: bool = False) -> tuple[Array, Array]:
    """The outermost `points` of the two standard spirals, half on each arm. The paper uses 40.

    The coordinates reach 6.5 or, if `scaled`, 1.
    """
    steps = np.arange(settings.whole("points", points, least=2, most=194)) // 2
    classes, angles = np.arange(points) % 2, steps * np.pi / 16
    radii = (1 if settings.flag("scaled", scaled) else RADIUS) * (104 - steps) / 104 * (1 - 2 * classes)
    return radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)]), classes
