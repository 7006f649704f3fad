"""The dense operations as plain tensor expressions: the path for GPUs, and the fused engine's check.

Nothing in an operation reads a value back to the host, and a step, a key or the optimiser's settings may be made of
tensors. `Units`, gradients and bias statistics are rebound, and last for one step. Whatever outlasts a step is written
in place.

Several nets train at once where the parameters have a leading axis. Each may then have its own table, as (nets, rows,
columns); its own order, as (rows, nets); its own key, as (2, nets); and its own rate.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from conbrio.core.random import salted, uniform
from conbrio.dense.operations import (
    ACTIVITY,
    ADAM_EPSILON,
    ADAM_MEMORY,
    DIFFERENCE,
    LEAST_VARIANCE,
    LINEAR,
    LOGISTIC,
    NO_SAMPLE,
    SOFTMAX,
    SQUARED_DIFFERENCE,
    AnnealingPath,
    Batch,
    Criterion,
    Examples,
    OptimiserSettings,
    Phases,
    Replica,
)
from conbrio.dense.responses import CUMULANTS, DERIVATIVES, DRAWS, RESPONSES

ALIGNMENT = 8  # values in 16 bytes of bfloat16. The fast products of a GPU need rows that are a multiple of this
FEW_BATCHES = 32


@dataclass
class Units:
    values: Tensor
    kind: int
    variances: Tensor  # empty for none


class Link(NamedTuple):
    weights: Tensor  # (source units, target units), aligned, in the products' precision
    bias: Tensor


@dataclass
class Connection:
    """A `Connection` as tensors. The matrices are padded by `aligned`, and learning leaves the padding at 0."""

    lower_size: int
    weights: Tensor
    rounded: Tensor  # the weights in bfloat16, or empty
    velocities: Tensor
    squares: Tensor  # empty but for Adam
    gradients: Tensor
    biases: Tensor  # the lower layer's, and then the upper's
    bias_velocities: Tensor
    bias_squares: Tensor
    bias_statistics: Any  # a tensor for a team; otherwise its rows, for stacking them would cost a kernel

    @property
    def up(self) -> Link:
        return Link(self.down.weights.mT, self.split(self.biases)[1])

    @property
    def down(self) -> Link:
        return Link(self.rounded if len(self.rounded) else self.weights, self.split(self.biases)[0])

    def split(self, both: Tensor) -> tuple[Tensor, Tensor]:
        """Split values for both layers' units into the lower layer's and the upper's."""
        return both[..., : self.lower_size], both[..., self.lower_size :]


def aligned(values: Tensor, axes: int = 1) -> Tensor:
    """Pad the last `axes` with zeros, to multiples of ALIGNMENT."""
    return pad(values, [extra for axis in range(axes) for extra in (0, -values.shape[-1 - axis] % ALIGNMENT)])


def stored(values: Tensor) -> Tensor:
    """Make the compiler compute and store a tensor here, and not again wherever it is used."""
    return values.as_strided(values.shape, values.stride())


def places(table: Any, rows: Tensor) -> tuple[Tensor, ...]:
    """The index that takes the listed rows from a table, net by net."""
    rows = rows.movedim(0, -1)
    return (torch.arange(len(table), device=rows.device)[:, None], rows) if table.ndim == 3 else (rows,)


def _by_net(rate: Any, like: Tensor) -> Any:
    return rate.view(-1, *[1] * (like.ndim - 1)) if isinstance(rate, Tensor) and rate.ndim else rate


def _centred(phases: Phases) -> list[Tensor]:
    both = torch.broadcast_tensors(phases.positive.values, phases.negative.values)
    return [values - phases.offsets[..., None, :] if phases.offsets.numel() else values for values in both]


@dataclass(frozen=True)
class Tensors:
    dtype: torch.dtype  # of the products' operands. Their sums are always float32
    mixes: bool  # whether the device has a product from bfloat16 to float32

    def gather(self, table: Tensor, order: Tensor, start: int, batch: Batch, target: Units) -> None:
        target.values = table[places(table, order[start : start + batch.rows])]
        if isinstance(table, Tensor) and table.shape[-2] <= FEW_BATCHES * batch.rows:
            # It may hold chains, and PyTorch 2.11 would put off the gather until they had been overwritten.
            target.values = stored(target.values)

    def scatter(self, source: Units, batch: Batch, table: Tensor, start: int) -> None:
        table[..., start : start + batch.rows, :] = source.values

    def propagate(self, source: Units, link: Link, target: Units, states: Units, batch: Batch, turn: int) -> None:
        self._respond(self._along(link, source) + link.bias[..., None, :], target, states, batch, turn)

    def sample_tempered(
        self, sums: Units, beta: float, bases: Tensor, target: Units, states: Units, batch: Batch, turn: int
    ) -> None:
        self._respond(beta * sums.values + (1 - beta) * bases[..., None, :], target, states, batch, turn)

    def add_log_ratio(
        self, path: AnnealingPath, replica: Replica, beta: float, other: float, batch: Batch, log_weights: Tensor
    ) -> None:
        tilts = (path.rbm.down.bias - path.lower_bases)[..., None, :] * replica.states.values
        cumulant, sums = CUMULANTS[path.upper_kind], replica.sums.values
        changes = cumulant(other * sums) - cumulant(beta * sums)
        log_weights[..., : batch.rows] += (other - beta) * tilts.sum(-1) + changes.sum(-1)

    def exchange(self, first: Replica, second: Replica, log_weights: Tensor, batch: Batch, turn: int) -> None:
        swaps = self._uniform(first.sums.values[..., :1], batch, turn).log() < log_weights[..., : batch.rows, None]
        for one, other in zip(first, second, strict=True):
            one.values, other.values = other.values.where(swaps, one.values), one.values.where(swaps, other.values)
        log_weights.zero_()

    def correlate(self, connection: Connection, lower: Phases, upper: Phases, batch: Batch) -> None:
        self._contrast(connection, lower, upper)
        connection.bias_statistics = torch.stack(connection.bias_statistics)

    def move(self, connection: Connection, start: int, stop: int, patterns: int, optimiser: OptimiserSettings) -> None:
        c, own = connection, (..., slice(start, stop), slice(None))
        weights = c.weights[own], c.velocities[own], c.squares[own] if len(c.squares) else c.squares, c.gradients[own]
        biases = c.biases, c.bias_velocities, c.bias_squares, c.bias_statistics[DIFFERENCE]
        for (value, velocity, square, gradient), cost in (weights, optimiser.cost), (biases, 0):
            gradient, rate = gradient / patterns - cost * value, _by_net(optimiser.rate, value)
            if len(c.squares):
                velocity.mul_(optimiser.momentum).add_((1 - optimiser.momentum) * gradient)
                square.mul_(ADAM_MEMORY).add_((1 - ADAM_MEMORY) * gradient * gradient)
                value.add_(rate * velocity / (square.sqrt() + ADAM_EPSILON))
            else:
                value.add_(velocity.mul_(optimiser.momentum).add_(rate * gradient))

    def refresh(self, connection: Connection) -> None:
        if len(connection.rounded):
            connection.rounded.copy_(connection.weights)

    def learn(
        self, connection: Connection, lower: Phases, upper: Phases, batch: Batch, optimiser: OptimiserSettings
    ) -> None:
        self._contrast(connection, lower, upper)
        self.move(connection, 0, connection.weights.shape[-2], batch.rows, optimiser)
        self.refresh(connection)

    def drift(self, connection: Connection, lower: Phases, upper: Phases, own: tuple[int, int], shifts: Tensor) -> None:
        moves = connection.velocities[..., : upper.offsets.shape[-1], : connection.lower_size]
        rows = torch.arange(moves.shape[-2], device=moves.device)[:, None]
        moves = moves.where((rows >= own[0]) & (rows < own[1]), 0)
        down, up = (upper.offsets[..., None] * moves).sum(-2), (lower.offsets[..., None, :] * moves).sum(-1)
        shifts.copy_(torch.cat([down, up], -1))

    def recentre(
        self, connection: Connection, lower: Phases, upper: Phases, shifts: Tensor, patterns: int, rate: float
    ) -> None:
        connection.biases.sub_(shifts)
        for phases, sums in zip((lower, upper), connection.split(connection.bias_statistics[ACTIVITY]), strict=True):
            phases.offsets.add_(rate * (sums / patterns - phases.offsets))

    def compare_squares(self, phases: Phases, batch: Batch, shortfalls: Tensor) -> None:
        shortfalls.copy_((phases.positive.values.square() - phases.negative.values.square()).sum(-2))

    def update_variances(self, units: Units, shortfalls: Tensor, rate: float) -> None:
        units.variances.mul_((_by_net(rate, shortfalls) * shortfalls).exp()).clamp_(LEAST_VARIANCE, 1)

    def drop(self, units: Units, batch: Batch, turn: int, chance: float) -> None:
        units.values = torch.where(self._uniform(units.values, batch, turn) < chance, 0, units.values / (1 - chance))

    def loss(
        self, sums: Units, examples: Examples, rows: Tensor, criterion: Criterion, errors: Units, totals: Tensor
    ) -> None:
        x, index = sums.values, places(examples.targets, rows)
        targets, weights = examples.targets[index], examples.weights[index][..., None]
        if criterion.classes:
            targets = (targets == torch.arange(criterion.classes, device=x.device)).float()
        activities = RESPONSES[criterion.kind](x)
        difference = targets - activities
        if criterion.kind == SOFTMAX:
            losses = -targets * x.log_softmax(-1)
        elif criterion.kind == LINEAR or criterion.squared:
            losses = difference.square() / 2
        else:
            losses = softplus(x) - targets * x
        misses = targets * (x < x.amax(-1, keepdim=True)) if criterion.classes else (targets - (x > 0).float()).abs()
        errors.values = weights * difference * (DERIVATIVES[LOGISTIC](activities) if criterion.squared else 1)
        totals += torch.stack([(weights * losses).sum((-2, -1)), misses.sum((-2, -1))], -1)

    def backpropagate(self, above: Units, link: Link, units: Units, errors: Units, batch: Batch, chance: float) -> None:
        errors.values = self._along(link, above) * DERIVATIVES[units.kind](units.values * (1 - chance))
        if chance:
            errors.values = errors.values * (units.values != 0) / (1 - chance)

    def differentiate(self, connection: Connection, inputs: Units, errors: Units, batch: Batch) -> None:
        connection.gradients = self._product(self._operand(errors.values).mT, self._operand(inputs.values))
        connection.bias_statistics = pad(errors.values.sum(-2), (inputs.values.shape[-1], 0))[None]

    def descend(
        self, connection: Connection, inputs: Units, errors: Units, batch: Batch, optimiser: OptimiserSettings
    ) -> None:
        self.differentiate(connection, inputs, errors, batch)
        self.move(connection, 0, connection.weights.shape[-2], batch.rows, optimiser)
        self.refresh(connection)

    def penalise_activity(self, connection: Connection, patterns: int, target: float, rate: float) -> None:
        excess = connection.split(connection.bias_statistics[ACTIVITY])[1] / patterns - target
        connection.up.bias.sub_(rate * excess * (excess.mean(-1, keepdim=True) > 0))

    def record(self, connection: Connection, totals: Tensor) -> None:
        squares, activities = connection.bias_statistics[SQUARED_DIFFERENCE], connection.bias_statistics[ACTIVITY]
        is_upper = torch.arange(squares.shape[-1], device=totals.device) >= connection.lower_size
        # As rows of one length, the three sums take one kernel.
        sums = torch.stack([*[squares.where(~is_upper, 0)] * 2, activities.where(is_upper, 0)], -2).sum(-1)
        totals += sums.sqrt().where(torch.arange(3, device=totals.device) == 1, sums)

    def _contrast(self, connection: Connection, lower: Phases, upper: Phases) -> None:
        """Set the gradients and bias statistics. One product takes both phases, so they cancel in its float32 sums."""
        (v0, v1), (h0, h1), cut = _centred(lower), _centred(upper), connection.weights.shape[-1]
        phases = torch.cat([torch.cat([self._operand(v), self._operand(h)], -1) for v, h in [(v0, h0), (v1, -h1)]], -2)
        visible, hidden = phases[..., :cut], phases[..., cut:]
        connection.gradients = self._product(hidden.mT, visible)
        v0, v1 = visible[..., : v0.shape[-1]].float().tensor_split(2, -2)
        h0, minus_h1 = hidden[..., : h0.shape[-1]].float().tensor_split(2, -2)
        positive, difference = torch.cat([v0, h0], -1), torch.cat([v0 - v1, h0 + minus_h1], -1)
        errors = difference
        if lower.offsets.numel() or lower.reconstruction is not lower.negative:
            v0, h0 = lower.positive.values.expand_as(v0), upper.positive.values
            positive, errors = torch.cat([v0, h0], -1), pad(v0 - lower.reconstruction.values, (0, h0.shape[-1]))
        connection.bias_statistics = difference.sum(-2), errors.square().sum(-2), positive.sum(-2)

    def _respond(self, sums: Tensor, target: Units, states: Units, batch: Batch, turn: int) -> None:
        variances = target.variances[..., None, :] if target.variances.numel() else 1
        target.values = means = RESPONSES[target.kind](sums) * variances
        if turn != NO_SAMPLE:
            states.values = DRAWS[states.kind](means, variances**0.5, self._uniform(means, batch, turn))

    def _uniform(self, like: Tensor, batch: Batch, turn: int) -> Tensor:
        device, (rows, columns) = like.device, like.shape[-2:]
        step, row_key, unit_key = (
            (n if isinstance(n, Tensor) else torch.full((), n, device=device)).int()[..., None]
            for n in (batch.step, batch.key[0], batch.key[1])
        )
        index = torch.arange(-rows, columns, dtype=torch.int32, device=device)  # the rows, and then the units
        is_row = index < 0
        codes = salted(row_key.where(is_row, unit_key), step, turn, index + is_row.int() * (rows + batch.first_row))
        codes = stored(codes)  # once for all the draws
        draws: Tensor = uniform(codes[..., :rows, None], codes[..., None, rows:])
        return draws

    def _along(self, link: Link, source: Units) -> Tensor:
        return self._product(self._operand(source.values), link.weights)[..., : link.bias.shape[-1]]

    def _operand(self, values: Tensor) -> Tensor:
        return aligned(values).to(self.dtype)

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        if not self.mixes:
            return left.float() @ right.float()
        if right.ndim == 2:
            return torch.mm(left, right, out_dtype=torch.float32)
        return torch.bmm(left.expand(len(right), -1, -1), right, out_dtype=torch.float32)
