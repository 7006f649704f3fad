"""A perceptron's output units: their activities, their loss and their errors.

The sums lie in lines of 32 lanes. With `across`, the lines hold the units of one pattern, end to end. Without it, each
line is one unit, and each lane a pattern.
"""

import numpy as np

from conbrio.core.compilation import inline
from conbrio.core.lanes import Lanes, arange, full, largest, load, load_part, store, total, where
from conbrio.core.memory import Array
from conbrio.dense.operands import BLOCK, blocks
from conbrio.dense.operations import LINEAR, SOFTMAX, Criterion
from conbrio.dense.responses import LOG2_E, exp2, log, pass_back, respond


@inline
def activate(lines: Array, units: int, across: bool, kind: int) -> None:
    """Replace the sums by the activities."""
    peak = _peak(lines, units, across)
    norm = _norm(lines, units, across, kind, peak)
    for line in range(blocks(units) if across else units):
        store(lines, (line,), _activity(kind, load(lines, (line,), BLOCK), peak, norm))


@inline
def loss(
    lines: Array, targets: Array, weights: Lanes, units: int, across: bool, criterion: Criterion, totals: Array
) -> None:
    """Replace the sums by their errors. Add to `totals` the weighted loss, and the outputs that give a wrong class."""
    kind, peak = criterion.kind, _peak(lines, units if criterion.classes else 0, across)
    norm = _norm(lines, units, across, kind, peak)
    losses = misses = full(BLOCK, 0, np.float32)
    for line in range(blocks(units) if across else units):
        sums, target = load(lines, (line,), BLOCK), load(targets, (line,), BLOCK)
        activity = _activity(kind, sums, peak, norm)
        errors = target - activity
        if kind == SOFTMAX:
            loss = target * (log(norm) + (peak - sums))
        elif kind == LINEAR or criterion.squared:
            loss = 0.5 * errors * errors
        else:
            excess = where(sums > 0.0, sums, 0.0)
            loss = excess - target * sums + log(1.0 + exp2((sums - 2.0 * excess) * LOG2_E))
        if criterion.squared:
            errors = pass_back(kind, activity, errors, criterion.flat_spot)
        elif kind != LINEAR:
            errors = errors + 1.0 - 1.0  # float32 cannot tell a smaller error from none where the target is 1
        missed = where(sums < peak, target, 0.0) if criterion.classes else where(sums > 0.0, 1.0 - target, target)
        counts = _is_unit(line, units, across) & (weights > 0.0)
        store(lines, (line,), where(counts, weights * errors, 0.0))
        losses += where(counts, weights * loss, 0.0)
        misses += where(counts, missed, 0.0)
    totals[0] += total(losses)
    totals[1] += total(misses)


@inline
def pattern_loss(
    lines: Array, spare: Array, targets: Array, weight: float, criterion: Criterion, totals: Array
) -> None:
    """`loss` for one pattern, whose `targets` are a row of `Examples`. `spare` is as large as `lines`."""
    units = criterion.classes or len(targets)
    for line in range(blocks(units)):
        if criterion.classes:
            store(spare, (line,), indicator(arange(BLOCK), int(targets[0]) - line * BLOCK))
        else:
            store(spare, (line,), load_part(targets, (line * BLOCK,), BLOCK, units - line * BLOCK))
    loss(lines, spare, full(BLOCK, weight, np.float32), units, True, criterion, totals)


@inline
def indicator(codes: Lanes, code: int) -> Lanes:
    """1 where the whole numbers in `codes` equal `code`, and elsewhere 0."""
    return where((codes > code - 1) & (codes < code + 1), 1.0, 0.0)


@inline
def _is_unit(line: int, units: int, across: bool) -> Lanes:
    return arange(BLOCK) < (units - line * BLOCK if across else BLOCK)


@inline
def _activity(kind: int, sums: Lanes, peak: Lanes, norm: Lanes) -> Lanes:
    return exp2((sums - peak) * LOG2_E) / norm if kind == SOFTMAX else respond(kind, sums)


@inline
def _peak(lines: Array, units: int, across: bool) -> Lanes:
    peak = full(BLOCK, -np.inf, np.float32)
    for line in range(blocks(units) if across else units):
        sums = load(lines, (line,), BLOCK)
        peak = where(_is_unit(line, units, across) & (sums > peak), sums, peak)
    return full(BLOCK, largest(peak), np.float32) if across else peak


@inline
def _norm(lines: Array, units: int, across: bool, kind: int, peak: Lanes) -> Lanes:
    """The denominator of the softmax."""
    norm = full(BLOCK, 0, np.float32)
    if kind != SOFTMAX:
        return norm
    for line in range(blocks(units) if across else units):
        norm += where(_is_unit(line, units, across), exp2((load(lines, (line,), BLOCK) - peak) * LOG2_E), 0.0)
    return full(BLOCK, total(norm), np.float32) if across else norm
