"""A template: the program of a cellular net."""

import dataclasses
from numbers import Real
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from conbrio.cellular.stability import check_step, largest_step
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import dimensions

MOST_SIDE = 101
LARGEST = 1e6  # of a weight, a bias or a state. No sum of them overflows
USUAL_STEP = 0.1
BOUNDARIES = "zero-flux", "periodic"
STARTS = "image", "second"


@dataclasses.dataclass(frozen=True, init=False, eq=False)
class Template:
    """dx/dt = -x + A * y + B * u + z, with y = clip(x, -1, 1), and all that is needed to run it.

    Parameters
    ----------
    A, B : the feedback and the control weights, with odd sides. They lie on the image unflipped. A number is the centre
        alone, and a flat list is the middle row.
    z : the bias.
    start : every cell's first state; or "image" or "second", to start from that image.
    boundary : the value of u and y beyond the edges, from -1 to 1; or "zero-flux" or "periodic".
    dt : the step. By default 0.1, or less where A needs it.
    time : how long to run. By default, until the net has settled.
    binary : whether it is meant for black-and-white images. Grey ones are then thresholded.
    input : "image", or "union" if u is black wherever the image or the second image is.
    """

    A: Array
    B: Array
    z: float
    start: float | Literal["image", "second"]
    boundary: float | Literal["zero-flux", "periodic"]
    dt: float
    time: float | None
    binary: bool
    input: Literal["image", "union"]
    name: str
    description: str

    def __init__(
        self,
        A: ArrayLike = 0,
        B: ArrayLike = 0,
        z: float = 0,
        *,
        start: float | str = 0,
        boundary: float | str = 0,
        dt: float | None = None,
        time: float | None = None,
        binary: bool = False,
        input: str = "image",
        name: str = "the template",
        description: str = "",
    ) -> None:
        feedback = _weights("A", A)
        vars(self).update(
            A=feedback,
            B=_weights("B", B),
            z=settings.real("z", z, LARGEST, -LARGEST),
            start=_number_or_word("start", start, LARGEST, STARTS),
            boundary=_number_or_word("boundary", boundary, 1, BOUNDARIES),
            dt=_step(feedback, dt),
            time=None if time is None else settings.real("time", time),
            binary=settings.flag("binary", binary),
            input=settings.choice("input", input, ("image", "union")),
            name=str(name),
            description=str(description),
        )

    def replace(self, **changes: Any) -> Self:
        """A copy with other settings."""
        return type(self)(**vars(self) | changes) if changes else self

    @property
    def needs_second(self) -> bool:
        return self.start == "second" or self.input == "union"

    @property
    def growth(self) -> float:
        """The rate at which a lone grey cell leaves its equilibrium.

        If it is positive, no rest with a grey cell in it is stable (Chua and Yang 1988).
        """
        return float(self.A[len(self.A) // 2, len(self.A) // 2]) - 1


def _weights(name: str, given: ArrayLike) -> Array:
    """A square that cannot be changed."""
    try:
        weights = np.array(given, ndmin=2)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row the same number of weights.") from None
    if weights.dtype.kind not in "biuf" or not (np.abs(weights) <= LARGEST).all():
        raise InputError(f"The weights of {name} must be numbers from {-LARGEST:,.0f} to {LARGEST:,.0f}.")
    if weights.ndim > 2 or not all(side % 2 for side in weights.shape):
        raise InputError(
            f"{name} is {dimensions(weights.shape)}, so it has no centre. "
            "Give it an odd number of rows and of columns, such as 3 x 3 or 5 x 5."
        )
    (rows, columns), side = weights.shape, max(weights.shape)
    if side > MOST_SIDE:
        raise InputError(f"{name} is {dimensions(weights.shape)}. The largest template is {MOST_SIDE} x {MOST_SIDE}.")
    if np.ndim(given) == 1 and side in (9, 25, 49):
        raise InputError(
            f"{name} is a flat list of {side} weights, which could be one row or a square. "
            "Put each row in brackets of its own: [[...], [...], [...]]."
        )
    square = np.zeros((side, side))
    square[(side - rows) // 2 : (side + rows) // 2, (side - columns) // 2 : (side + columns) // 2] = weights
    square.flags.writeable = False
    return square


def _number_or_word(name: str, value: Any, largest: float, words: tuple[str, ...]) -> float | str:
    if isinstance(value, str) and value in words:
        return value
    if isinstance(value, Real) and not isinstance(value, bool) and -largest <= cast(float, value) <= largest:
        return float(value)
    numbers = f"a number from {-largest:,.0f} to {largest:,.0f}"
    raise InputError(f"{name} must be {numbers}, {' or '.join(words)}, not {value!r}.")


def _step(A: Array, dt: float | None) -> float:
    largest = largest_step(A.tobytes(), len(A))
    return check_step(min(USUAL_STEP, largest / 2) if dt is None else settings.real("dt", dt), largest)
