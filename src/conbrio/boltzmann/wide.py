"""Sweeps with 64 reads side by side in the lanes. A unit's 64 states are one cache line, of 0 for off and -1 for on.

Some lane nearly always flips, so it is cheaper to sum a unit's field afresh than to keep its neighbours' up to date.
"""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.acceptance import LANES, Stretch, allowance, read_codes, trial_codes
from conbrio.boltzmann.energy_trace import EnergyTrace, record_sweep
from conbrio.boltzmann.fixed_point import Graph
from conbrio.core.compilation import inline, kernel
from conbrio.core.lanes import Lanes, arange, astype, full, load, locate, prefetch, store, where
from conbrio.core.memory import Array
from conbrio.core.threads import Worker

CACHED_UNITS, AHEAD = 1 << 14, np.uint64(48)  # past so many units, fetch states so many connections ahead


class Blocks(NamedTuple):
    states: Array  # (block, unit, lane)
    best: Array
    codes: Array  # the rest is scratch: (block, lane)
    changes: Array
    records: Array


@inline
def turning_on(graph: Graph, states: Array, unit: int) -> Lanes:
    """What it would cost each read to have the unit on instead of off."""
    start, stop = graph.starts[unit], graph.starts[unit + 1]
    if len(states) > CACHED_UNITS:
        for k in range(start + AHEAD, min(stop + AHEAD, graph.starts[-1])):
            prefetch(locate(states, (graph.neighbours[k],)))
    total = full(LANES, graph.lift[unit], graph.weights.dtype)
    for k in range(start, stop):
        state, weight = load(states, (graph.neighbours[k],), LANES), graph.weights[k]
        if graph.weights.itemsize < 4:
            total += astype(state, graph.weights.dtype) & weight
        else:  # the same, but a mask is cheaper than widening the states this far
            total = where(state < 0, total + weight, total)
    return astype(total, graph.bias.dtype) * graph.stride + (graph.bias[unit] - graph.lift[unit] * graph.stride)


@inline
def trial(graph: Graph, states: Array, unit: int, limit: Lanes) -> tuple[Lanes, Lanes]:
    """Flip where that costs less than `limit`. Returns the unit's new states, and the change in energy."""
    state = load(states, (unit,), LANES)
    on = astype(state, graph.bias.dtype)
    cost = (turning_on(graph, states, unit) ^ on) - on  # negated where the unit is on
    accepted = astype(cost, np.float32) < limit
    return where(accepted, state ^ -1, state), where(accepted, cost, 0)


@kernel
def sweep(
    worker: Worker, graph: Graph, blocks: Blocks, trace: EnergyTrace, free: Array, stretch: Stretch, shuffled: bool
) -> None:
    """Try the free units in turn or, if `shuffled`, as many that are picked at random."""
    size = len(graph.bias)
    for block in worker.share(len(blocks.states)):
        states, codes, first = blocks.states[block], blocks.codes[block], block * LANES
        for step in range(len(stretch.temperatures)):
            reads = read_codes(stretch, step, arange(LANES) + first)
            temperature = load(trace.heat, (first,), LANES) * stretch.temperatures[step]
            change = full(LANES, 0, np.int64)
            for start in range(0, size, LANES):
                store(codes, (0,), trial_codes(stretch, step, start))
                high = low = full(LANES, 0, graph.bias.dtype)  # halves, whose sums cannot overflow
                for index in range(min(LANES, size - start)):
                    unit = (codes[index] & 0xFFFFFFFF) * size >> 32 if shuffled else start + index
                    if free[unit]:
                        limit = temperature * allowance(reads, codes[index], stretch.logistic)
                        state, paid = trial(graph, states, unit, limit)
                        store(states, (unit,), state)
                        high, low = high + (paid >> 16), low + paid
                change += (astype(high, np.int64) << 16) + astype(low - (high << 16), np.int64)
            store(blocks.changes, (block,), change)
            close_sweep(blocks, trace, block, stretch.first_sweep + step + 1)


@inline
def close_sweep(blocks: Blocks, trace: EnergyTrace, block: int, sweeps_done: int) -> None:
    """Record the block's `changes`, and keep the states that set a record."""
    records = 0
    for lane in range(LANES):
        blocks.records[block, lane] = record_sweep(
            trace, block * LANES + lane, blocks.changes[block, lane], sweeps_done
        )
        records += blocks.records[block, lane]
    if records:
        better = load(blocks.records, (block,), LANES) > 0
        for unit in range(blocks.states.shape[1]):
            state, best = load(blocks.states, (block, unit), LANES), load(blocks.best, (block, unit), LANES)
            store(blocks.best, (block, unit), where(better, state, best))


@kernel
def measure(worker: Worker, graph: Graph, states: Array, doubled: Array) -> None:
    """Twice each read's energy; or, of a graph that holds only some units' connections, twice their part of it."""
    for block in worker.share(len(states)):
        total = full(LANES, 0, np.int64)
        for unit in range(len(graph.bias)):
            cost = astype(turning_on(graph, states[block], unit), np.int64) + graph.bias[unit]
            total += where(load(states, (block, unit), LANES) < 0, cost, 0)
        store(doubled, (block * LANES,), total)
