"""What a team's exchanges carry, and how long they take on a network."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from conbrio.core.memory import Array
from conbrio.parallel.team import Team


class Network(NamedTuple):
    """In seconds and bytes. Each rank has a link of its own, which sends and receives at once."""

    latency: float
    bandwidth: float
    message: float = 1e-6  # a rank's own time for each message, in Python and MPI
    collective: float = 5e-6  # and for each of `Team`'s collective calls


type NetworkName = Literal["ethernet", "ethernet-10g", "infiniband"]
NETWORKS: dict[NetworkName, Network] = {  # round figures for MPI over each kind
    "ethernet": Network(50e-6, 115e6),
    "ethernet-10g": Network(20e-6, 1.15e9),
    "infiniband": Network(1.5e-6, 12e9),
}


class Exchange(NamedTuple):
    """One call of `Team`, or one round of a `DataBlock`."""

    handed: Array  # each rank's bytes, as `Team.bytes_sent` counts them
    carried: float  # the bytes through the busiest link, one way
    hops: int  # the messages that must follow one another
    partners: int  # the most ranks that one deals with
    is_collective: bool

    def seconds(self, network: Network) -> float:
        own = self.partners * network.message + self.is_collective * network.collective
        return own + self.hops * network.latency + self.carried / network.bandwidth


class SimulatedTeam(Team):
    """The lead of a team whose other members do not exist. It divides work as a real one does, and sends nothing."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def collect[T](self, value: T) -> list[T]:
        return [value] * self.size

    def on_lead[T](self, work: Callable[[], T]) -> T:
        return work()

    def _has_others_for(self, array: Array) -> bool:
        return False


def shares(length: int, ranks: int) -> Array:
    """The length of each rank's share."""
    team = SimulatedTeam(ranks)
    return np.diff([0, *(team.share(length, rank).stop for rank in range(ranks))])


def summed(size: int, ranks: int) -> Exchange:
    """`Team.sum` of so many bytes. MPI adds them up on the way."""
    hops = (ranks - 1).bit_length()
    return Exchange(np.full(ranks, size * (ranks - 1.0)), 2 * size * (ranks - 1) / ranks, hops, hops, True)


def summed_shares(parts: Array) -> Exchange:
    """`Team.sum_shares`, of an array of which each rank owns so many bytes."""
    others, parts = len(parts) - 1, parts.astype(float)
    return Exchange(parts.sum() - parts, max(parts.sum() - parts.min(), parts.max() * others), 1, others, True)


def gathered_shares(parts: Array) -> Exchange:
    """`Team.gather_shares`. MPI passes the parts on, so a link carries each only once."""
    others, parts = len(parts) - 1, parts.astype(float)
    return Exchange(parts * others, parts.sum() - parts.min(), others.bit_length(), others, True)


def posted_to_all(parts: Array) -> Exchange:
    """A `DataBlock` of which every rank wants the whole. Each sends its part straight to all the others."""
    others, parts = len(parts) - 1, parts.astype(float)
    return Exchange(parts * others, parts.max() * others, 1, others, False)
