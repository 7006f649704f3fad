"""What a run gives."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conbrio.core.memory import Floats

type Ending = Literal["settled", "time", "limit"]


class Frame(NamedTuple):
    """A moment of a transient.

    Attributes
    ----------
    step, output : when, and y then. That of a large image is shrunk.
    """

    step: int
    output: Floats


@dataclass(frozen=True, eq=False)
class Result:
    """What `run` returns.

    Attributes
    ----------
    output, state : y, from -1 (white) to 1 (black), and x.
    steps, time : how far the net has run. For a chain, the sums.
    settled : whether the net has come to rest. If not, `output` is one moment of a transient. In a chain, so must
        have every earlier template that has no time of its own.
    ended_by : "settled"; "time", when the time or steps asked for were over; or "limit", when it would not settle.
    template : the name of the template that ran last.
    thresholded : whether a grey image was made black and white for a template that needs that.
    seconds : how long the run took, compiling apart.
    frames : the transient, if it was asked for.

    Examples
    --------
    >>> result = cb.cellular.run([[True, False]], "not")
    >>> result.ended_by, result.black
    ('settled', array([[False,  True]]))
    """

    output: Floats = field(repr=False)
    state: Floats = field(repr=False)
    steps: int
    time: float
    settled: bool
    ended_by: Ending
    template: str
    thresholded: bool
    seconds: float
    frames: list[Frame] = field(repr=False)

    @property
    def black(self) -> NDArray[np.bool_]:
        return self.output > 0
