"""A template: the program of a cellular net."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from conbrio.cellular.options import LARGEST, TemplateOptions
from conbrio.cellular.stability import check_step, largest_step
from conbrio.core.errors import InputError
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array
from conbrio.core.phrases import dimensions

MOST_SIDE = 101
USUAL_STEP = 0.1


class Template(TemplateOptions):
    """dx/dt = -x + A * y + B * u + z, with y = clip(x, -1, 1), and how to run it. Weights lie on the image unflipped.

    Examples
    --------
    >>> shift = cb.cellular.Template(B=[1, 0, 0], boundary=-1)  # each cell follows the pixel to its left
    >>> cb.cellular.run([[True, False, False]], shift).black
    array([[False,  True, False]])
    """

    A: Array
    B: Array
    dt: float

    def __post_init__(self) -> None:
        super().__post_init__()
        A, B = _weights("A", self.A), _weights("B", self.B)
        largest = largest_step(A.tobytes(), len(A))
        vars(self).update(
            A=A, B=B, dt=check_step(min(USUAL_STEP, largest / 2) if self.dt is None else self.dt, largest)
        )

    def replace(self, **changes: Any) -> Self:
        """A copy with other options."""
        return type(self)(**vars(self) | changes) if changes else self

    @property
    def needs_second(self) -> bool:
        return self.start == "second" or self.input == "union"

    @property
    def growth(self) -> float:
        """The rate at which a lone grey cell leaves its equilibrium.

        If it is positive, no equilibrium with a grey cell in it is stable (Chua and Yang 1988).
        """
        return float(self.A[len(self.A) // 2, len(self.A) // 2]) - 1


def _weights(name: str, given: ArrayLike) -> Array:
    """A square that cannot be changed."""
    try:
        weights = np.array(masked_as_nan(given), ndmin=2)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row the same number of weights.") from None
    if weights.dtype.kind not in "biuf" or np.count_nonzero(np.abs(weights) <= LARGEST) < weights.size:
        raise InputError(f"The weights of {name} must be numbers from {-LARGEST:,.0f} to {LARGEST:,.0f}.")
    if weights.ndim > 2 or not all(side % 2 for side in weights.shape):
        raise InputError(
            f"{name} is {dimensions(weights.shape)}, so it has no centre. "
            "Give it an odd number of rows and of columns, such as 3 x 3 or 5 x 5."
        )
    (rows, columns), side = weights.shape, max(weights.shape)
    if side > MOST_SIDE:
        raise InputError(f"{name} is {dimensions(weights.shape)}. The largest template is {MOST_SIDE} x {MOST_SIDE}.")
    if side in (9, 25, 49) and np.ndim(given) == 1:
        raise InputError(
            f"{name} is a flat list of {side} weights, which could be one row or a square. "
            "Put each row in brackets of its own: [[...], [...], [...]]."
        )
    square = np.zeros((side, side))
    square[(side - rows) // 2 : (side + rows) // 2, (side - columns) // 2 : (side + columns) // 2] = weights
    square.flags.writeable = False
    return square
