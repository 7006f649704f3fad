"""Many independent copies of a Boltzmann machine, the reads, in whichever kernel is faster for them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from conbrio.boltzmann import narrow, wide
from conbrio.boltzmann.acceptance import LANES, Stretch
from conbrio.boltzmann.energy_trace import EnergyTrace
from conbrio.boltzmann.fixed_point import Graph, to_integers
from conbrio.boltzmann.network import Network
from conbrio.core.memory import Array, check_fits, zeros
from conbrio.core.threads import Crew

HOTTEST = 1e30
DENSE = 1 / 12  # from this share of all connections on, whole rows are quicker than lists
FLIPPING = 0.12  # the share of trials that succeed, over a usual anneal
STRETCH_CYCLES = 1.5e8  # between returns to Python; by work and not by time, so that a seed fixes the result
THREAD_CYCLES = 500_000  # the least work that is worth waking a thread for

_compiled: set[object] = set()


class Model(NamedTuple):
    """A network as the kernels take it."""

    graph: Graph
    costs: Array  # the weights, signed and in the biases' steps
    step: float
    constant: float
    connections: int  # of the whole network, of which the graph may be a part

    @classmethod
    def of(cls, network: Network, coldest: float) -> Model:
        return cls(*to_integers(network, coldest), network.constant, len(network.weights))

    @property
    def size(self) -> int:
        return len(self.graph.bias)

    @property
    def error(self) -> float:
        """The most by which rounding to steps can have moved an energy."""
        return self.step * (self.size + self.connections) / 2

    @property
    def is_dense(self) -> bool:
        return self.connections > DENSE * self.size**2

    def cycles(self, reads: int) -> tuple[float, float]:
        """Rough CPU cycles for a sweep of all reads, in the wide form and in the narrow."""
        degree = self.connections / max(1, self.size)
        each_block = 45 + degree * (0.5 + 0.75 * self.graph.weights.itemsize)
        each_read = 1.5 + FLIPPING * (50 + (self.size / 12 if self.is_dense else 1.5 * degree))
        return -(-reads // LANES) * (self.size * each_block + 200), reads * (self.size * each_read + 100)

    def stretch(self, reads: int) -> int:
        """How many sweeps of so many reads to make in one call."""
        return max(1, min(1 << 16, int(STRETCH_CYCLES // min(self.cycles(reads)))))


class Dynamics(NamedTuple):
    free: Array  # bool, for each unit
    key: tuple[int, int]
    logistic: bool = False
    shuffled: bool = False
    first_read: int = 0  # where these reads are some of a larger number
    threads: int = 1


class Chains(ABC):
    """`heat` is each read's own multiple of the temperature, and may be changed between sweeps."""

    def __init__(self, model: Model, reads: int, slots: int, dynamics: Dynamics) -> None:
        check_fits(16 * slots * (model.size + LANES), f"{reads:,} reads of {model.size:,} variables")
        self.model, self.reads, self.dynamics, self.sweeps_done = model, reads, dynamics, 0
        energy, lowest, changed = zeros((3, slots), np.int64)
        self._trace = EnergyTrace(energy, lowest, changed, np.ones(slots, np.float32))
        self._crews: dict[int, Crew] = {}
        self.heat = self._trace.heat[:reads]

    def compile(self) -> None:
        """Make no sweeps, if these types have not met the kernel yet."""
        if (types := (type(self), self.model.graph.weights.dtype, self.model.graph.bias.dtype)) not in _compiled:
            self.sweep(np.zeros(0))
            _compiled.add(types)

    def sweep(self, temperatures: Array) -> None:
        scaled = np.minimum(temperatures / self.model.step, HOTTEST).astype(np.float32)
        dynamics = self.dynamics
        self._sweep(Stretch(scaled, self.sweeps_done, dynamics.first_read, dynamics.key, dynamics.logistic))
        self.sweeps_done += len(scaled)

    def energies(self, best: bool = False) -> Array:
        steps = self._trace.lowest if best else self._trace.energy
        return np.asarray(steps[: self.reads] * self.model.step + self.model.constant)

    @property
    def quiet_sweeps(self) -> int:
        """For how many sweeps no read's energy has changed."""
        return self.sweeps_done - int(self._trace.changed[: self.reads].max(initial=0))

    @abstractmethod
    def states(self, best: bool = False) -> Array:
        """(read, unit) of bool: the present states, or those with each read's lowest energy."""

    @abstractmethod
    def _sweep(self, stretch: Stretch) -> None: ...

    def _crew(self, tasks: int, sweeps: int) -> Crew:
        size = max(1, min(self.dynamics.threads, tasks))
        if size > 1 and min(self.model.cycles(self.reads)) * sweeps < 2 * THREAD_CYCLES:
            size = 1
        if size not in self._crews:
            self._crews[size] = Crew(size)
        return self._crews[size]


def start_chains(model: Model, on: Array, dynamics: Dynamics) -> Chains:
    """One read from each row of `on`."""
    (in_blocks, one_by_one), reads = model.cycles(len(on)), len(on)
    in_blocks /= max(1, min(dynamics.threads, -(-reads // LANES)))
    one_by_one /= max(1, min(dynamics.threads, reads))
    return (WideChains if dynamics.shuffled or in_blocks < one_by_one else NarrowChains)(model, on, dynamics)


class WideChains(Chains):
    def __init__(self, model: Model, on: Array, dynamics: Dynamics) -> None:
        count = -(-len(on) // LANES)
        super().__init__(model, len(on), count * LANES, dynamics)
        states, best = zeros((2, count, model.size, LANES), np.int8)
        for block in range(count):
            rows = on[block * LANES :][:LANES]
            best[block, :, : len(rows)] = states[block, :, : len(rows)] = -rows.T.astype(np.int8)
        self._blocks = wide.Blocks(
            states, best, *(zeros((count, LANES), kind) for kind in (np.int32, np.int64, np.int8))
        )
        self._trace.lowest[:] = self._trace.energy[:] = self._measure()

    def states(self, best: bool = False) -> Array:
        blocks = self._blocks.best if best else self._blocks.states
        return np.asarray(blocks.swapaxes(1, 2).reshape(len(blocks) * LANES, self.model.size)[: self.reads] != 0)

    def _sweep(self, stretch: Stretch) -> None:
        arguments = self.model.graph, self._blocks, self._trace, self.dynamics.free, stretch, self.dynamics.shuffled
        self._crew(len(self._blocks.states), len(stretch.temperatures)).run(
            lambda worker: wide.sweep(worker, *arguments)
        )

    def _measure(self) -> Array:
        return self._doubled_energies() // 2

    def _doubled_energies(self) -> Array:
        states, doubled = self._blocks.states, np.empty_like(self._trace.energy)
        self._crew(len(states), 1).run(lambda worker: wide.measure(worker, self.model.graph, states, doubled))
        return doubled


class NarrowChains(Chains):
    def __init__(self, model: Model, on: Array, dynamics: Dynamics) -> None:
        super().__init__(model, len(on), len(on), dynamics)
        graph, size, padded = model.graph, model.size, -(-model.size // LANES) * LANES
        matrix = zeros((size if model.is_dense else 0, padded), graph.bias.dtype)
        if model.is_dense:
            matrix[np.repeat(np.arange(size), np.diff(graph.starts).astype(np.intp)), graph.neighbours] = model.costs
        self._connections = narrow.Connections(graph.starts, graph.neighbours, model.costs, matrix)
        states, best = zeros((2, len(on), padded), np.int8)
        self._reads = narrow.Reads(states, best, zeros((len(on), padded), graph.bias.dtype))
        self._free = np.zeros(padded, np.int8)
        best[:, :size], self._reads.fields[:, :size], self._free[:size] = -on.astype(np.int8), graph.bias, dynamics.free
        arguments = self._connections, self._reads, self._trace.energy
        self._crew(self.reads, 4).run(lambda worker: narrow.initialise(worker, *arguments))
        self._trace.lowest[:] = self._trace.energy

    def states(self, best: bool = False) -> Array:
        return np.asarray((self._reads.best if best else self._reads.states)[:, : self.model.size] != 0)

    def _sweep(self, stretch: Stretch) -> None:
        arguments = self._connections, self._reads, self._trace, self._free, stretch
        self._crew(self.reads, len(stretch.temperatures)).run(lambda worker: narrow.sweep(worker, *arguments))
