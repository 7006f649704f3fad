"""The operations that dense learning rules are written against, and the records that pass through them.

A rule is a kernel whose first argument is an `Operations`. The fused engine compiles it and runs it on threads; the
tensor engine runs the same function as Python on a PyTorch device. Each engine lays out its own `Units` and
`Connection`, so a rule hands them on without looking inside.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np

from conbrio.core.memory import Array, Floats
from conbrio.dense.responses import LINEAR as LINEAR
from conbrio.dense.responses import LOGISTIC as LOGISTIC
from conbrio.dense.responses import RELU as RELU
from conbrio.dense.responses import SOFTMAX as SOFTMAX
from conbrio.dense.responses import TANH as TANH

type Buffer = Any  # an array or a tensor, wherever the engine computes
type Units = Any  # a layer's activities, one row for each pattern of a batch
type Link = Any  # weights and biases as they are seen in one direction

NO_SAMPLE = -1
DIFFERENCE, SQUARED_DIFFERENCE, ACTIVITY = range(3)  # the rows of the bias statistics
LEAST_VARIANCE = 0.01
ADAM_MEMORY, ADAM_EPSILON = 0.999, 1e-8


class Parameters(NamedTuple):
    """The weights between two layers with the biases of both, or the velocities or squares of these."""

    weights: Floats  # (upper units, lower units)
    lower_bias: Floats
    upper_bias: Floats


class Batch(NamedTuple):
    """How many patterns a step works on, and what its random draws are keyed by."""

    rows: int
    first_row: int  # of the whole batch, where a team has divided it
    step: int
    key: tuple[int, int]


class OptimiserSettings(NamedTuple):
    """With g = gradient / patterns - cost * weight, a weight moves by velocity = momentum * velocity + rate * g.

    Biases have no cost. A connection with squares moves by Adam instead: the velocity and the square are running means
    of g and of g * g, and the step is rate * velocity / sqrt(square).
    """

    rate: float
    momentum: float
    cost: float


class Phases(NamedTuple):
    """A layer's activities with the data clamped, and as the model makes them."""

    positive: Units
    negative: Units
    reconstruction: Units  # what the error is measured on. It may be the negative phase itself
    offsets: Buffer  # taken off both phases in the weights' gradient, to centre it. Empty for none


class Replica(NamedTuple):
    """Chains at one temperature: the lower layer's states, and the upper layer's exact sums from them."""

    states: Units
    sums: Units


class AnnealingPath(NamedTuple):
    """An RBM at every inverse temperature beta, from independent units at 0 to itself at 1.

    A unit's sum is beta times the RBM's, plus 1 - beta times its base. The upper layer's bases are 0.
    """

    rbm: Connection
    lower_bases: Buffer
    upper_bases: Buffer
    upper_kind: int


class Examples(NamedTuple):
    """What a perceptron learns from, with a row in each array for each pattern."""

    inputs: Buffer
    targets: Buffer  # a column for each output unit; or one column of class codes, if the `Criterion` has classes
    weights: Buffer


class Criterion(NamedTuple):
    """The output units and their loss: half the squared error of linear units, and otherwise the cross-entropy."""

    kind: int
    squared: bool  # logistic units with half the squared error, as in Müller et al.
    classes: int = 0  # how many there are, if the largest output names the class. With 0, each output stands alone
    flat_spot: float = 0.0  # added to the logistic's derivative

    def expanded(self, targets: Floats) -> Floats:
        """The `targets` of some `Examples` with a column for each output unit: class codes become one-hot rows."""
        return (targets == np.arange(self.classes, dtype=np.float32)).astype(np.float32) if self.classes else targets


class Connection(Protocol):
    """Parameters in an engine's layout, with all that learning them needs.

    A team divides `weights`, `velocities`, `squares` and `gradients` along their first axis, and adds up its
    `bias_statistics`.
    """

    weights: Buffer
    velocities: Buffer
    squares: Buffer
    gradients: Buffer
    bias_statistics: Buffer  # each unit's sums over a batch

    @property
    def up(self) -> Link: ...
    @property
    def down(self) -> Link: ...


class Operations(Protocol):
    def gather(self, table: Buffer, order: Buffer, start: int, batch: Batch, target: Units) -> None:
        """Copy in the rows of `table` that `order` lists from `start` on."""

    def scatter(self, source: Units, batch: Batch, table: Buffer, start: int) -> None:
        """Copy out to the rows of `table` from `start` on."""

    def propagate(self, source: Units, link: Link, target: Units, states: Units, batch: Batch, turn: int) -> None:
        """Set `target` to its response to `source`. Unless `turn` is NO_SAMPLE, also sample `states` from that.

        A response is the mean state: logistic units are 0 or 1, tanh units -1 or 1, and linear ones normal.
        """

    def sample_tempered(
        self, sums: Units, beta: float, bases: Buffer, target: Units, states: Units, batch: Batch, turn: int
    ) -> None:
        """Respond and sample as `propagate` does, from `sums` that are first tempered as on an `AnnealingPath`."""

    def add_log_ratio(
        self, path: AnnealingPath, replica: Replica, beta: float, other: float, batch: Batch, log_weights: Buffer
    ) -> None:
        """Add to each row's log weight log p*(its state) at the `other` inverse temperature, less that at `beta`."""

    def exchange(self, first: Replica, second: Replica, log_weights: Buffer, batch: Batch, turn: int) -> None:
        """Swap each row between the replicas with the chance exp(its log weight), and clear the log weights."""

    def correlate(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        """Set the gradients and the bias statistics to the difference between the two phases' statistics."""

    def move(self, connection: Connection, start: int, stop: int, patterns: int, optimiser: OptimiserSettings) -> None:
        """Update a slice of the weights, and all the biases, from the statistics of so many patterns."""

    def refresh(self, connection: Connection) -> None:
        """Copy the weights into the links, after `move` or a change from outside."""

    def learn(
        self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, optimiser: OptimiserSettings
    ) -> None:
        """`correlate`, `move` and `refresh` for all the weights, in one pass over them."""

    def drift(self, connection: Connection, lower: Phases, upper: Phases, own: tuple[int, int], shifts: Buffer) -> None:
        """Set `shifts` to what the last move of the `own` weights adds to the sums, with the units at their offsets."""

    def recentre(
        self, connection: Connection, lower: Phases, upper: Phases, shifts: Buffer, patterns: int, rate: float
    ) -> None:
        """Take the `shifts` off the biases, and slide the offsets at `rate` towards the last batch's positive means."""

    def compare_squares(self, phases: Phases, batch: Batch, shortfalls: Buffer) -> None:
        """Set each unit's shortfall to the sum of its squares in the positive phase, less that in the negative."""

    def update_variances(self, units: Units, shortfalls: Buffer, rate: float) -> None:
        """Multiply each variance by exp(rate * shortfall), and hold it between LEAST_VARIANCE and 1."""

    def drop(self, units: Units, batch: Batch, turn: int, chance: float) -> None:
        """Silence each activity with the given chance, and scale up the others to make up for it."""

    def loss(
        self, sums: Units, examples: Examples, rows: Buffer, criterion: Criterion, errors: Units, totals: Buffer
    ) -> None:
        """The errors of the output units' `sums` for the listed `rows`. Add their loss and their misses to `totals`."""

    def backpropagate(self, above: Units, link: Link, units: Units, errors: Units, batch: Batch, chance: float) -> None:
        """Find the `errors` of the sums of `units`, which were dropped with that `chance`, from those `above`."""

    def differentiate(self, connection: Connection, inputs: Units, errors: Units, batch: Batch) -> None:
        """Set the gradients and the bias statistics to the downhill gradient."""

    def descend(
        self, connection: Connection, inputs: Units, errors: Units, batch: Batch, optimiser: OptimiserSettings
    ) -> None:
        """`differentiate`, `move` and `refresh` for all the weights, in one pass over them."""

    def penalise_activity(self, connection: Connection, patterns: int, target: float, rate: float) -> None:
        """If the upper layer was more active than `target`, lower each bias by its unit's excess times `rate`."""

    def record(self, connection: Connection, totals: Buffer) -> None:
        """Add to `totals` the last batch's squared difference below, the root of that, and its activity above."""


class Engine(Protocol):
    """Owns the memory for batches of up to a given number of rows, and runs rules."""

    def units(self, size: int, kind: int = LOGISTIC, exact: bool = False, variances: Buffer = None) -> Units:
        """Make a layer of units. With `exact` they are float32, whatever the precision of the products.

        Linear units may have `variances`, which they share with other holders of that buffer. Each also scales its
        unit's response.
        """

    def connect(self, parameters: Parameters, velocities: Parameters | None = None, signed: bool = False) -> Connection:
        """Make the connection of an RBM. Without `velocities`, it can propagate but not learn.

        Unless it is `signed`, all that it correlates lies within 0..1.
        """

    def feed_forward(self, parameters: Parameters, memory: Sequence[Parameters], lowest: bool) -> Connection:
        """Make a connection of a perceptron. Its `memory` is the velocities and, for Adam, the squares."""

    def parameters(self, connection: Connection, which: slice = slice(None)) -> list[Parameters]:
        """Copies of the parameters, their velocities and any squares; or of a slice of these three."""

    def peak(self, connection: Connection) -> float:
        """The largest magnitude among the parameters, or NaN."""

    def table(self, array: Floats) -> Buffer:
        """Make a table of rows for `gather`. Nothing may write to it."""

    def buffer(self, array: Array) -> Buffer:
        """Put `array` where the engine computes. The result may or may not be a copy."""

    def array(self, buffer: Buffer) -> Array:
        """Bring a buffer to the host. The result may or may not be a copy."""

    def on_host(self, buffer: Buffer) -> AbstractContextManager[Array]:
        """Give `buffer` as an array on the host, and keep any changes to that."""

    def prepare(self, rule: Callable[..., None], *arguments: Any) -> None:
        """Compile `rule` for arguments like these, without running it."""

    def run(self, rule: Callable[..., None], *arguments: Any) -> None:
        """Call `rule(operations, *arguments)`."""

    def run_steps(self, rule: Callable[..., None], run: Any, order: Buffer, step: int) -> None:
        """`run`, for a rule that takes a step for each batch of the rows in `order`, counting on from `step`.

        Only the last batch may have fewer rows than the engine's. An engine may hand the rule one batch at a time.
        """
