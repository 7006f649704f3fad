"""Venkateswaran and Obradovic's two tasks for cooperative learning: points of the plane, with classes."""

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Array

GRID = "AAII", "AOIA", "OOIA", "OOII"
RADIUS = 6.5


def letters(scaled: bool = False) -> tuple[Array, Array]:
    """The 16 points of a 4 x 4 grid, each an A, an I or an O.

    Venkateswaran and Obradovic do not give their layout, so this one is invented.

    Parameters
    ----------
    scaled : let the coordinates run from -1 to 1, and not from 1 to 4.

    Examples
    --------
    >>> X, y = cb.letters()
    >>> X[5], str(y[5])
    (array([2., 2.]), 'O')
    """
    points = np.argwhere(np.ones((4, 4))) + 1.0
    return (points - 2.5) / 1.5 if settings.flag("scaled", scaled) else points, np.array(list("".join(GRID)))


def spirals(points: int = 194, scaled: bool = False) -> tuple[Array, Array]:
    """The points of the two standard spirals, and their classes.

    Parameters
    ----------
    points : how many of the outermost to take, half on each arm. Venkateswaran and Obradovic use 40.
    scaled : let the coordinates reach 1, and not 6.5.

    Examples
    --------
    >>> X, y = cb.spirals(40)
    >>> X.shape, y[:4]
    ((40, 2), array([0, 1, 0, 1]))
    """
    steps = np.arange(settings.whole("points", points, least=2, most=194)) // 2
    classes, angles = np.arange(points) % 2, steps * np.pi / 16
    radii = (1 if settings.flag("scaled", scaled) else RADIUS) * (104 - steps) / 104 * (1 - 2 * classes)
    return radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)]), classes
