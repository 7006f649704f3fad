"""The options of a template, and of a run."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from conbrio.core.options import MOST_THREADS, Options, option

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from conbrio.parallel.team import Team

LARGEST = 10**6  # of a weight, a bias or a state. No sum of them overflows
MOST_STEPS = 10**12

type Numbers = ArrayLike  # an alias, so that `inspect.signature` need not find NumPy
type Boundary = float | Literal["zero-flux", "periodic"]
type Start = Literal["image", "second"]


@dataclass(frozen=True, eq=False)
class TemplateOptions(Options):
    A: Numbers = option(
        0, "The feedback weights, in rows, with odd sides. A number is the centre alone; a flat list, the middle row."
    )
    B: Numbers = option(0, "The control weights, in the same form.")
    z: float = option(0.0, "The bias.", least=-LARGEST, most=LARGEST)
    _: KW_ONLY
    start: float | Start = option(0.0, "Every cell's first state, or an image's name.", least=-LARGEST, most=LARGEST)
    boundary: Boundary = option(0.0, "u and y beyond the edges: a number from -1 to 1, or a rule.", least=-1, most=1)
    dt: float | None = option(None, "The step. By default 0.1, or less where A needs it.")
    time: float | None = option(None, "How long to run. By default, until the net has settled.")
    binary: bool = option(False, "It is meant for black-and-white images, so grey ones are thresholded.")
    input: Literal["image", "union"] = option("image", "What u is. The union is black wherever either image is.")
    name: str = option("the template", "For messages.")
    description: str = option("", "What it does.")

    def __post_init__(self) -> None:
        vars(self).update(vars(self._checked()))


@dataclass(eq=False, repr=False, kw_only=True)
class CellularOptions(Options):
    second: Numbers | None = option(None, 'The second image, for templates such as "and".')
    start: Numbers | Start | None = option(None, "In place of the template's own: a number, an array or a name.")
    bias: Numbers = option(0, "Added to z: a number, or an array with one for each cell.")
    boundary: Boundary | None = option(
        None, "In place of the template's own: a number from -1 to 1, or a rule.", least=-1, most=1
    )
    dt: float | None = option(None, "The step. By default, the template's own.", metavar="T")
    steps: int | None = option(None, "Take so many steps. By default, run until settled.", least=0, most=MOST_STEPS)
    time: float | None = option(None, "Run for so many time constants.", metavar="T")
    max_steps: int | None = option(
        None, "Give up if it has not settled by then. By default, when it oscillates.", most=MOST_STEPS
    )
    tolerance: float = option(1e-5, "The net has settled when no |dx/dt| is above this.")
    method: Literal["euler", "heun"] = option("euler", "How to integrate. Heun's method is of second order.")
    frames: int = option(0, "Keep up to so many frames of the transient.", least=0, most=1000, flag=None)
    threads: int | None = option(None, "The most threads to use. By default, every core.", most=MOST_THREADS)
    team: Team | None = option(None, "The ranks that share the run. Each gives the whole image.", flag=None)
    gather: bool = option(True, "Every rank gets the whole result, and not only its own rows.", flag=None)
    verbose: bool = option(False, "Show progress on standard error.", flag=None)
