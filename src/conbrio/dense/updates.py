"""How the fused engine moves a block of weights, by momentum or by Adam, and packs it for the next products."""

from typing import NamedTuple

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, load, locate, root, store
from conbrio.core.memory import Array
from conbrio.dense.operands import BLOCK, Ahead, per_word, rows_to_panel, store_pair, store_row
from conbrio.dense.operations import ADAM_EPSILON, ADAM_MEMORY, DIFFERENCE, OptimiserSettings
from conbrio.dense.statistics import Statistics

TINY = 1e-22  # adding and subtracting it clears a velocity that would otherwise decay into the denormals
FLOOR = 1e-30  # keeps Adam's squares out of them


class Link(NamedTuple):
    panels: Array
    bias: Array


class Connection(NamedTuple):
    up: Link
    down: Link  # its panels have no depth where nothing passes down
    weights: Array  # (block, 32 upper units, 32 lower units), the blocks in row-major order
    velocities: Array
    squares: Array  # empty but for Adam
    gradients: Array
    biases: Array  # the lower layer's, padded, then the upper's; the links' biases are views of it
    bias_velocities: Array
    bias_squares: Array
    bias_statistics: Array  # laid out like the biases
    statistics: Statistics
    upper_size: int
    lower_size: int


@inline
def height(connection: Connection, block: int) -> int:
    """How many of a block's rows belong to units."""
    return min(BLOCK, connection.upper_size - block // len(connection.down.panels) * BLOCK)


@inline
def to_update(connection: Connection, block: int) -> Ahead:
    """The memory that moving and packing a block will touch."""
    upper, lower = divmod(block, len(connection.down.panels))
    packed, size = per_word(connection.up.panels), connection.weights.strides[0]
    down = locate(connection.down.panels, (lower, upper * BLOCK // packed)), size // packed
    return (
        (locate(connection.weights, (block,)), size),
        (locate(connection.velocities, (block,)), size),
        (locate(connection.squares, (block,)), size) if len(connection.squares) else down,
        (locate(connection.up.panels, (upper, lower * BLOCK // packed)), size // packed),
    )


@inline
def move_weights(
    connection: Connection, block: int, gradients: Array, patterns: int, optimiser: OptimiserSettings
) -> None:
    arrays = connection.weights, connection.velocities, connection.squares
    for row in range(height(connection, block)):
        _move(arrays, (block, row), load(gradients, (row,), BLOCK), patterns, optimiser)


@inline
def move_biases(connection: Connection, patterns: int, optimiser: OptimiserSettings) -> None:
    arrays, free = (
        (connection.biases, connection.bias_velocities, connection.bias_squares),
        OptimiserSettings(optimiser.rate, optimiser.momentum, 0.0),
    )
    for unit in range(0, len(connection.biases), BLOCK):
        _move(arrays, (unit,), load(connection.bias_statistics, (DIFFERENCE, unit), BLOCK), patterns, free)


@inline
def pack_weights(connection: Connection, block: int, spare: Array) -> None:
    """Copy a block of weights into the panels of both directions."""
    upper, lower = divmod(block, len(connection.down.panels))
    for row in range(0, BLOCK, 2):
        first, second = load(connection.weights, (block, row), BLOCK), load(connection.weights, (block, row + 1), BLOCK)
        if connection.down.panels.shape[1]:
            store_pair(connection.down.panels, lower, (upper * BLOCK + row) // 2, first, second)
        store_row(spare, row, 0, first)
        store_row(spare, row + 1, 0, second)
    rows_to_panel(spare, connection.up.panels, upper, lower * BLOCK)


@inline
def accelerate(velocity: Lanes, push: Lanes, momentum: float) -> Lanes:
    return momentum * velocity + push + TINY - TINY


@inline
def _move(
    arrays: tuple[Array, Array, Array],
    index: tuple[int, ...],
    gradient: Lanes,
    patterns: int,
    optimiser: OptimiserSettings,
) -> None:
    values, velocities, squares = arrays
    value, velocity = load(values, index, BLOCK), load(velocities, index, BLOCK)
    if len(squares):
        gradient = 1 / patterns * gradient - optimiser.cost * value
        velocity = accelerate(velocity, (1 - optimiser.momentum) * gradient, optimiser.momentum)
        square = ADAM_MEMORY * load(squares, index, BLOCK) + ((1 - ADAM_MEMORY) * gradient * gradient + FLOOR)
        store(squares, index, square)
        value += optimiser.rate * velocity / (root(square) + ADAM_EPSILON)
    else:
        velocity = accelerate(
            velocity, optimiser.rate / patterns * gradient - optimiser.rate * optimiser.cost * value, optimiser.momentum
        )
        value += velocity
    store(velocities, index, velocity)
    store(values, index, value)
