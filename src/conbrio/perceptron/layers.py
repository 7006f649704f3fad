"""Layers and weights as separate objects, from which a program composes its own learning rule, as on MUSIC.

Every member of a team holds all of a layer's activities and errors, and the weights into its own share of the neurons.
So weights never travel: going up the members gather their neurons' sums, and going down they add up their errors.
"""

import numpy as np

from conbrio.core import random, settings
from conbrio.core.compilation import inline, kernel
from conbrio.core.errors import DivergenceError, InputError
from conbrio.core.lanes import full, load, load_part, store, total, window
from conbrio.core.memory import Array, Floats, check_fits, zeros
from conbrio.core.phrases import counted, dimensions
from conbrio.dense.operands import BLOCK, blocks
from conbrio.dense.operations import LINEAR, LOGISTIC, RELU, SOFTMAX, TANH, OptimiserSettings
from conbrio.dense.outputs import activate
from conbrio.parallel.data_block import DataBlock
from conbrio.parallel.team import Team
from conbrio.perceptron.neurons import WIDTH, Synapses, Update, add_biases, apply_derivative, backward, forward, squash

KINDS = {"logistic": LOGISTIC, "tanh": TANH, "relu": RELU, "linear": LINEAR, "softmax": SOFTMAX}
LARGEST = 1e30  # of what a program sets: well within float32
ACTIVITIES, ERRORS = range(2)  # the rows of a layer's state
BIASES, BIAS_VELOCITIES, SUMS, LAST_INPUTS, LAST_ERRORS = range(5)  # and of the vectors that go with weights


class Layer:
    """Neurons, each with an activity and an error. The error is that of its sum, and points downhill."""

    def __init__(self, size: int, activation: str = "logistic") -> None:
        self.size = settings.whole("The number of neurons", size)
        self.activation = settings.choice("activation", activation, list(KINDS))
        check_fits(8 * size, f"A layer of {size:,} neurons")
        self.kind = KINDS[activation]
        self.state = zeros((2, blocks(size) * BLOCK), np.float32)
        self.activities, self.errors = self.state[:, :size]

    def compare(self, targets: Floats, cross_entropy: bool = False) -> float:
        """Set the errors from half the squared distance to `targets`, or the cross-entropy. Returns the mean square."""
        if cross_entropy and self.kind not in (LOGISTIC, SOFTMAX):
            raise InputError(f"The cross-entropy is for logistic or softmax neurons, and these are {self.activation}.")
        return _finite(_compare(self.state, targets, LINEAR if cross_entropy else self.kind)) / self.size

    def mean_squared_error(self, targets: Floats) -> float:
        return _finite(_compare(self.state[:1], targets, LINEAR)) / self.size

    def __str__(self) -> str:
        return counted(self.size, f"{self.activation} neuron")


class Weights:
    """From each of `inputs` neurons to each of `units`, with the latter's biases. Every member makes every call.

    An update is put off until the weights are next used, which as a rule is by `propagate`, in the same pass.
    """

    def __init__(self, inputs: int, units: int, team: Team) -> None:
        check_fits(12 * inputs * units, f"{dimensions((inputs, units))} weights")
        self.inputs, self.units, self._team = inputs, units, team
        stride, groups = _padded(inputs), team.share(_padded(units) // WIDTH)
        self._rows = rows = slice(groups.start * WIDTH, groups.stop * WIDTH)
        self._own = len(range(units)[rows])
        self._matrices = zeros((2, rows.stop - rows.start, stride), np.float32)  # the weights and their velocities
        self._vectors = zeros((5, max(stride, _padded(units))), np.float32)
        self._last_inputs, self._last_errors = self._vectors[LAST_INPUTS, :inputs], self._vectors[LAST_ERRORS, :units]
        self._optimiser, self._due, self._reverse = (0.0, 0.0, 0.0), False, False
        self._ways: set[tuple[Layer, Layer]] = set()  # in which `propagate` has used weights that fit either way
        self._shared = team.size > 1
        if self._shared:
            self._upwards = DataBlock(team, _padded(units), rows)
            self._downwards = DataBlock(team, stride, slice(stride))

    def propagate(self, lower: Layer, upper: Layer) -> None:
        """Set the activities of `upper` from those of `lower`."""
        if lower.size != self.inputs or upper.size != self.units:
            raise self._misfit(lower, upper)
        if self._shared:
            self._sum(lower.state, self._upwards.produced)
            self._upwards.ready()
            check = _respond(self._upwards.wait(), upper.state, upper.size, upper.kind)
        else:
            rate, momentum, cost = self._optimiser
            check = _propagate(
                self._matrices, self._vectors, lower.state, upper.state, upper.size, upper.kind,
                self._due, rate, momentum, cost, self._reverse,
            )  # fmt: skip
            self._due, self._reverse = False, not self._reverse
        if self.inputs == self.units:
            self._ways.add((lower, upper))
        if check:
            _finite(check)

    def backpropagate(self, upper: Layer, lower: Layer) -> None:
        """Set the errors of `lower` from those of `upper`."""
        if lower.size != self.inputs or upper.size != self.units or self._is_swapped(lower, upper):
            raise self._misfit(lower, upper)
        if lower.kind == SOFTMAX:
            raise InputError("Errors cannot pass back into a softmax layer, which is for outputs.")
        if self._due:
            self._settle()
        if self._shared:
            _send_down(self._matrices, upper.state, self._rows.start, self._own, self._downwards.produced)
            self._downwards.ready()
            _take_errors(self._downwards.wait(), lower.state, lower.size, lower.kind)
        else:
            _backpropagate(self._matrices, self._vectors, upper.state, upper.size, lower.state, lower.size, lower.kind)

    def update(self, lower: Layer, upper: Layer, rate: float, momentum: float = 0.0, cost: float = 0.0) -> None:
        """Each weight moves by momentum x its last step + rate x (upper's error x lower's activity - cost x itself)."""
        if lower.size != self.inputs or upper.size != self.units or self._is_swapped(lower, upper):
            raise self._misfit(lower, upper)
        if self._due:
            self._settle()
        if (rate, momentum, cost) != self._optimiser:
            self._change_optimiser(rate, momentum, cost)
        self._last_inputs[...], self._last_errors[...], self._due = lower.activities, upper.errors, True

    def randomize(self, seed: int, spread: float | None = None) -> None:
        """Uniform within the `spread` of 0, which by default is 1 over the root of the number of inputs."""
        spread = self.inputs**-0.5 if spread is None else settings.real("spread", spread, LARGEST)
        table = random.generator(seed).random((self.units, self.inputs + 1), np.float32)
        table -= 0.5
        table *= 2 * spread
        self.assign(table)

    def table(self) -> Floats:
        """A row for each unit: its weights, and then its bias."""
        table = np.zeros((self.units, self.inputs + 1), np.float32)
        table[self._rows, :-1], table[self._rows, -1] = self._own_part()
        self._team.sum(table)
        _finite(float(table.sum(dtype=np.float64)))
        return table

    def assign(self, table: Array) -> None:
        """Start again from a `table`, with no momentum."""
        if table.shape != (self.units, self.inputs + 1):
            found = f"{table.shape[-1] - 1:,} to {len(table):,}" if table.ndim == 2 else "no"
            raise InputError(f"These weights lead from {self}, and those to be loaded from {found} neurons.")
        if not np.abs(table).max() < LARGEST:
            raise InputError("The weights to be loaded are not all finite numbers of a usable size.")
        self._due = False
        weights, biases = self._own_part()
        weights[...], biases[...] = table[self._rows, :-1], table[self._rows, -1]
        self._change_optimiser(0.0, 0.0, 0.0)

    def get(self, unit: int, source: int | None) -> float:
        """The weight from an input to a unit, both from 0; or with no `source`, the unit's bias."""
        value = np.array([self._element(unit, source).sum()])
        self._team.sum(value)
        return _finite(float(value[0]))

    def set(self, unit: int, source: int | None, value: float) -> None:
        self._element(unit, source)[...] = settings.real("A weight", value, LARGEST, -LARGEST)

    def __str__(self) -> str:
        return f"{self.inputs:,} to {counted(self.units, 'neuron')}"

    def _element(self, unit: int, source: int | None) -> Floats:
        """A view of one value, or of none if it is another member's."""
        (weights, biases), row = self._own_part(), unit - self._rows.start
        rows = slice(row, row + 1) if row >= 0 else slice(0)
        return biases[rows] if source is None else weights[rows, source]

    def _own_part(self) -> tuple[Floats, Floats]:
        if self._due:
            self._settle()
        return self._matrices[0, : self._own, : self.inputs], self._vectors[BIASES, : self._own]

    def _settle(self) -> None:
        self._sum(self._vectors[LAST_INPUTS:], self._vectors[SUMS])

    def _sum(self, lower: Floats, sums: Floats) -> None:
        _sum(
            self._matrices,
            self._vectors,
            lower,
            sums,
            self._rows.start,
            self._own,
            self._due,
            *self._optimiser,
            self._reverse,
        )
        self._due, self._reverse = False, not self._reverse

    def _change_optimiser(self, rate: float, momentum: float, cost: float) -> None:
        optimiser = (
            settings.real("learning_rate", rate, LARGEST, -LARGEST),
            settings.real("momentum", momentum, below=1),
            settings.real("weight_cost", cost, LARGEST),
        )
        if self._optimiser[1] and not momentum:  # the kernels would leave the velocities as they are
            self._matrices[1] = self._vectors[BIAS_VELOCITIES] = 0
        self._optimiser = optimiser

    def _is_swapped(self, lower: Layer, upper: Layer) -> bool:
        """Two layers of one size fit either way round, but only a way that `propagate` has gone is meant."""
        return self.inputs == self.units and (upper, lower) in self._ways and (lower, upper) not in self._ways

    def _misfit(self, lower: Layer, upper: Layer) -> InputError:
        if (upper.size, lower.size) == (self.inputs, self.units):
            return InputError(
                f"The layers do not fit the weights, which lead from {self}. Give them the other way round."
            )
        return InputError(
            f"The layers do not fit the weights, which lead from {self}, not from {lower.size:,} to {upper.size:,}."
        )


def _padded(size: int) -> int:
    return -(-size // WIDTH) * WIDTH


def _finite(value: float) -> float:
    if value - value:
        raise DivergenceError("The net has left the finite numbers. Lower the learning rate, or scale the patterns.")
    return value


# A call from Python costs more for each argument, and much more for a tuple. So these take a few plain arrays, and a
# team of one does a whole step in one call.


@kernel
def _propagate(
    matrices: Floats, vectors: Floats, lower: Floats, upper: Floats, size: int, kind: int,
    due: bool, rate: float, momentum: float, cost: float, reverse: bool,
) -> float:  # fmt: skip
    _sum(matrices, vectors, lower, vectors[SUMS], 0, size, due, rate, momentum, cost, reverse)
    return _respond(vectors[SUMS], upper, size, kind)


@kernel
def _backpropagate(
    matrices: Floats, vectors: Floats, upper: Floats, units: int, lower: Floats, size: int, kind: int
) -> None:
    _send_down(matrices, upper, 0, units, vectors[SUMS])
    _take_errors(vectors[SUMS], lower, size, kind)


@kernel
def _sum(
    matrices: Floats, vectors: Floats, lower: Floats, sums: Floats, first: int, count: int,
    due: bool, rate: float, momentum: float, cost: float, reverse: bool,
) -> None:  # fmt: skip
    synapses = Synapses(matrices[0], vectors[BIASES], matrices[1], vectors[BIAS_VELOCITIES])
    update = Update(due, vectors[LAST_INPUTS], vectors[LAST_ERRORS, first:], OptimiserSettings(rate, momentum, cost))
    sums[count : len(matrices[0])] = 0
    forward(synapses, (0, count), (0, matrices.shape[2]), update, lower[ACTIVITIES], sums, reverse)
    add_biases(synapses, (0, count), update, sums)


@kernel
def _respond(sums: Floats, state: Floats, size: int, kind: int) -> float:
    """The result is 0, or NaN if a sum was not finite."""
    activities = state[ACTIVITIES]
    check = _copy(sums, activities, size)
    if kind == SOFTMAX:
        activate(window(activities, (0,), blocks(size), BLOCK), size, True, kind)
    squash(kind, (0, size), activities)
    return check


@kernel
def _send_down(matrices: Floats, upper: Floats, first: int, count: int, errors: Floats) -> None:
    backward(matrices[0], (0, count), (0, matrices.shape[2]), upper[ERRORS, first:], errors)


@kernel
def _take_errors(errors: Floats, state: Floats, size: int, kind: int) -> None:
    _copy(errors, state[ERRORS], size)
    apply_derivative(kind, (0, size), state[ACTIVITIES], state[ERRORS])


@kernel
def _compare(state: Floats, targets: Floats, kind: int) -> float:
    """The sum of the squared differences. They become the errors, if the `state` has that row."""
    size, squares = len(targets), full(WIDTH, 0, np.float32)
    for unit in range(0, size, WIDTH):
        differences = load_part(targets, (unit,), WIDTH, size - unit) - load(state, (ACTIVITIES, unit), WIDTH)
        squares += differences * differences
        if len(state) > ERRORS:
            store(state, (ERRORS, unit), differences)
    if len(state) > ERRORS:
        apply_derivative(kind, (0, size), state[ACTIVITIES], state[ERRORS])
    return float(total(squares))


@inline
def _copy(source: Floats, target: Floats, size: int) -> float:
    check = full(WIDTH, 0, np.float32)
    for unit in range(0, size, WIDTH):
        values = load(source, (unit,), WIDTH)
        store(target, (unit,), values)
        check += values * 0.0
    return float(total(check))
