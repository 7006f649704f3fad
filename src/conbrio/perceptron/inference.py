"""A trained net's outputs and loss, always in float32 and on the CPU."""

import numpy as np

from conbrio.core.compilation import kernel
from conbrio.core.errors import InputError
from conbrio.core.finite import check_finite
from conbrio.core.lanes import full, load, load_part, store, store_part, total
from conbrio.core.memory import Array, Floats, pieces, read_only, zeros
from conbrio.core.threads import Crew, Worker
from conbrio.dense.operands import BLOCK, blocks
from conbrio.dense.operations import Examples
from conbrio.dense.outputs import activate
from conbrio.dense.responses import respond
from conbrio.perceptron import sweep
from conbrio.perceptron.network import BIASES, INPUTS, PLACE, UNITS, Network, count_places, matrix
from conbrio.preparation.standardising import Scaling

STRETCH_WORK = 1 << 33  # multiplications between returns to Python, where Ctrl-C is seen
FEW_ROWS, MANY_WEIGHTS = 4, 20_000  # with these, a chunk of 32 patterns would waste more than the call takes


def outputs(network: Network, table: Array, scaling: Scaling, threads: int, first_row: int = 0) -> Floats:
    """The output units' activities for each row of a table of float32 or float64."""
    result = np.empty((len(table), network.layout[-1, INPUTS]), np.float32)
    if len(table) <= FEW_ROWS and len(network.values) >= MANY_WEIGHTS:
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = scaling.apply(table)
        if not np.isfinite(scaled).all():
            _refuse(table, first_row)
        _respond_singly(network, read_only(scaled), zeros((count_places(network) // BLOCK, BLOCK), np.float32), result)
        return result
    shares = sweep.count_shares(network, len(table), threads)
    crew, tables, checks = Crew(shares), sweep.empty_tables(network, shares), np.zeros(shares)
    length = max(shares, STRETCH_WORK // (BLOCK * len(network.values))) * BLOCK
    for start in range(0, len(table), length):
        rows = read_only(table[start : start + length])
        crew.call(_respond, network, rows, scaling, tables, result[start : start + length], checks)
        if checks.any():
            _refuse(rows, first_row + start)
    return result


def decisions(network: Network, table: Array, scaling: Scaling, threads: int) -> Array:
    """For each row its class code, as one column; or else 0 or 1 for each output. Few outputs are held at a time."""
    units, classes = int(network.layout[-1, INPUTS]), network.criterion.classes
    result = np.empty((len(table), 1 if classes else units), int)
    for run in pieces(len(table), units):
        activities = outputs(network, table[run], scaling, threads, run.start)
        result[run] = activities.argmax(axis=1, keepdims=True) if classes else activities > 0.5
    return result


def _refuse(rows: Array, first_row: int) -> None:
    check_finite(rows, first_row)
    raise InputError("X holds numbers beyond 1e38, or so far from the training data. Check its units.")


class LossMeter:
    """Measures nets of one shape on fixed examples."""

    def __init__(self, network: Network, examples: Examples, threads: int) -> None:
        shares = sweep.count_shares(network, len(examples.inputs), threads)
        self._examples, self._crew, self._tables = examples, Crew(shares), sweep.empty_tables(network, shares)

    def measure(self, network: Network) -> tuple[float, float]:
        """The mean loss, and the number of outputs that give a wrong class."""
        totals = np.zeros((self._crew.size, 8))
        self._crew.call(_measure_loss, network, self._examples, self._tables, totals)
        loss, misses = totals.sum(axis=0)[:2].tolist()
        return loss / len(self._examples.inputs), misses


@kernel
def _respond(
    worker: Worker, network: Network, table: Array, scaling: Scaling, tables: Floats, result: Floats, checks: Array
) -> None:
    for share in worker.share(len(tables)):
        check = 0.0
        for top in sweep.chunks(len(table), share, len(tables)):
            check += sweep.respond_to(network, table, scaling, top, tables[share], result)
        checks[share] = check


@kernel
def _measure_loss(worker: Worker, network: Network, examples: Examples, tables: Floats, totals: Array) -> None:
    for share in worker.share(len(tables)):
        for top in sweep.chunks(len(examples.inputs), share, len(tables)):
            sweep.chunk_loss(network, examples, top, tables[share], totals[share])


@kernel
def _respond_singly(network: Network, table: Floats, lines: Floats, result: Floats) -> None:
    layout, top = network.layout, network.layout[-1, PLACE] // BLOCK
    for row in range(len(table)):
        for column in range(0, table.shape[1], BLOCK):
            store(lines, (column // BLOCK,), load_part(table, (row, column), BLOCK, table.shape[1] - column))
        for layer in range(len(layout) - 1):
            weights, inputs = matrix(network, layer, network.values), lines[layout[layer, PLACE] // BLOCK :]
            sums = lines[layout[layer + 1, PLACE] // BLOCK :]
            for unit in range(layout[layer, UNITS]):
                terms = full(BLOCK, 0, np.float32)
                for column in range(0, weights.shape[1], BLOCK):
                    row_part = load_part(weights, (unit, column), BLOCK, weights.shape[1] - column)
                    terms += row_part * load(inputs, (column // BLOCK,), BLOCK)
                sums[unit // BLOCK, unit % BLOCK] = total(terms) + network.values[layout[layer, BIASES] + unit]
            for line in range(blocks(layout[layer, UNITS]) if layer < len(layout) - 2 else 0):
                store(sums, (line,), respond(network.kind, load(sums, (line,), BLOCK)))
        activate(lines[top:], result.shape[1], True, network.criterion.kind)
        for column in range(0, result.shape[1], BLOCK):
            store_part(result, (row, column), load(lines, (top + column // BLOCK,), BLOCK), result.shape[1] - column)
