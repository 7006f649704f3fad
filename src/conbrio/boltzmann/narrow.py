"""The same sweeps, one read at a time, with 64 of its units in the lanes. It gives the same bits as the wide form.

Each unit's field is kept, and a flip updates its neighbours'. That wins where reads are few or connections are many.
"""

from typing import NamedTuple

import numpy as np

from conbrio.boltzmann.acceptance import LANES, Stretch, allowance, read_codes, trial_codes
from conbrio.boltzmann.energy_trace import EnergyTrace, record_sweep
from conbrio.core.compilation import inline, kernel
from conbrio.core.lanes import astype, first_true, full, load, store, where
from conbrio.core.memory import Array
from conbrio.core.threads import Worker


class Connections(NamedTuple):
    starts: Array
    neighbours: Array
    weights: Array
    matrix: Array  # the same as padded rows, where the graph is dense; otherwise it has none


class Reads(NamedTuple):
    """(read, unit), padded to whole lanes."""

    states: Array  # 0 for off and -1 for on
    best: Array
    fields: Array  # the cost of being on


@inline
def flip(connections: Connections, states: Array, fields: Array, unit: int) -> int:
    """Returns the change in energy."""
    was_on = states[unit]
    states[unit] = ~was_on
    if len(connections.matrix):
        for start in range(0, len(fields), LANES):
            weights = astype(load(connections.matrix, (unit, start), LANES), fields.dtype)
            store(fields, (start,), load(fields, (start,), LANES) + ((weights ^ was_on) - was_on))
    else:
        for k in range(connections.starts[unit], connections.starts[unit + 1]):
            fields[connections.neighbours[k]] += (connections.weights[k] ^ was_on) - was_on
    return int((fields[unit] ^ was_on) - was_on)


@kernel
def sweep(
    worker: Worker, connections: Connections, reads: Reads, trace: EnergyTrace, free: Array, stretch: Stretch
) -> None:
    for read in worker.share(len(reads.states)):
        states, fields = reads.states[read], reads.fields[read]
        for step in range(len(stretch.temperatures)):
            code, change = read_codes(stretch, step, full(LANES, read, np.int32)), 0
            temperature = trace.heat[read] * stretch.temperatures[step]
            for start in range(0, len(states), LANES):
                limit = temperature * allowance(code, trial_codes(stretch, step, start), stretch.logistic)
                limit = where(load(free, (start,), LANES) > 0, limit, -np.inf)
                on, tried = astype(load(states, (start,), LANES), fields.dtype), -1
                while True:  # on to the next unit that accepts, whose flip changes the costs of those after it
                    cost = (load(fields, (start,), LANES) ^ on) - on
                    tried = first_true(astype(cost, np.float32) < limit, tried + 1)
                    if tried == LANES:
                        break
                    change += flip(connections, states, fields, start + tried)
            if record_sweep(trace, read, change, stretch.first_sweep + step + 1):
                for start in range(0, len(states), LANES):
                    store(reads.best, (read, start), load(states, (start,), LANES))


@kernel
def initialise(worker: Worker, connections: Connections, reads: Reads, energy: Array) -> None:
    """From every unit off, with the biases for fields, go to the states in `best`."""
    for read in worker.share(len(reads.states)):
        for unit in range(reads.states.shape[1]):
            if reads.best[read, unit]:
                energy[read] += flip(connections, reads.states[read], reads.fields[read], unit)
