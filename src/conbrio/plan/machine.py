"""Measuring this machine, and the network of the current MPI job."""

import math
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from conbrio.core import settings
from conbrio.core.compilation import clock
from conbrio.core.naming import setting
from conbrio.core.threads import MOST_THREADS, available_threads
from conbrio.parallel.data_block import DataBlock
from conbrio.parallel.team import YIELDING, Team
from conbrio.plan.network import Network, gathered_shares, shares
from conbrio.plan.schemes.scheme import Curve, Probe, Scheme, Stage, Timings

PROBE_SECONDS = 0.008  # for which a probe is timed in each round
LEAST_CPU_SHARE = 0.6  # for less of the time than this, the lead was kept waiting by other programs
IN_FLIGHT = 8
LARGE = 1 << 19  # floats


@dataclass(frozen=True)
class Machine:
    """What `calibrate` has found, for one scheme.

    Attributes
    ----------
    alone, together : the timings of one rank while any others rest, and of the slowest while all compute.
    threaded : those of one process with all the cores.
    threads, cores : of a rank, and of this machine.
    ranks, hosts : of the job that was measured.
    network : between them, if there were several ranks.
    was_busy : whether other programs were using the machine.

    Examples
    --------
    >>> machine = cb.plan.calibrate(cb.plan.CellularStrips(32, 32), rounds=1)
    >>> machine.ranks, machine.network
    (1, None)
    """

    alone: Timings
    together: Timings
    threaded: Timings
    threads: int
    cores: int
    ranks: int = 1
    hosts: int = 1
    network: Network | None = None
    was_busy: bool = False


def calibrate(scheme: Scheme, team: Team | None = None, threads: int = 1, rounds: int = 5) -> Machine:
    """Time the scheme's kernels on small jobs of fixed sizes.

    Parameters
    ----------
    scheme : the job.
    team : the ranks to measure. Every member calls this.
    threads : of each rank.
    rounds : each timing is the median of so many. The ways of running take turns, since a machine's speed drifts.

    Examples
    --------
    >>> sorted(cb.plan.calibrate(cb.plan.CellularStrips(32, 32), rounds=1).alone)
    ['one step', 'three passes']
    """
    team, threads = team or Team(), settings.whole(setting("threads"), threads, most=MOST_THREADS)
    rounds, cores = settings.whole("rounds", rounds), team.on_lead(available_threads)
    team.agree({"the job": scheme, "the threads": threads, "the rounds": rounds})
    stages = Stage(threads), Stage(cores), Stage(threads, team)
    probes = [list(scheme.probes(stage)) if team.is_lead or stage.job else [] for stage in stages]
    if team.size == 1:  # with no other rank at work, a second timing of the same code would differ only by noise
        probes[2] = [probe for probe in probes[2] if probe.is_divided]
    seconds: list[list[list[float]]] = [[], [], []]
    networks, waits = [], []
    for _ in range(rounds):
        started, computed = clock(), time.thread_time()
        for lone, some in zip(seconds[:2], probes, strict=False):
            lone.append(team.on_lead(partial(_time_alone, some, team)))
        seconds[2].append([_time(probe.work, team) for probe in probes[2]])
        networks += [_measure_network(team)] if team.size > 1 else []
        waits.append(time.thread_time() - computed < LEAST_CPU_SHARE * (clock() - started))
    was_busy = team.on_lead(lambda: 2 * sum(waits) > rounds)  # round by round, since compiling hides it in the first
    network = Network(*np.median(networks, axis=0).tolist()) if networks else None
    timed = zip(probes, seconds, strict=True)
    alone, threaded, together = team.on_lead(lambda: [_curves(*pair, network) for pair in timed])
    hosts = len(set(team.collect(socket.gethostname())))
    return Machine(alone, {**alone, **together}, threaded, threads, cores, team.size, hosts, network, was_busy)


def _time_alone(probes: Sequence[Probe], team: Team) -> list[float]:
    time.sleep(YIELDING * (team.size > 1))  # until the others are asleep
    return [_time(probe.work, Team()) for probe in probes]


def _time(work: Callable[[], float], team: Team) -> float:
    """The slowest member's seconds for one piece of work."""
    calls = _count_calls(work, team)
    started = clock()
    pieces = sum(work() for _ in range(calls))
    return max(team.collect((clock() - started) / pieces))


def _count_calls(call: Callable[[], object], team: Team) -> int:
    """How many fill `PROBE_SECONDS`. Finding that out warms the caches, and brings the members into step."""
    calls = 1
    while True:
        started = clock()
        for _ in range(calls):
            call()
        if (seconds := max(team.collect(clock() - started))) > PROBE_SECONDS / 8:
            return math.ceil(calls * PROBE_SECONDS / seconds)
        calls *= 4


def _curves(probes: Sequence[Probe], seconds: list[list[float]], network: Network | None) -> Timings:
    points = defaultdict(list)
    for probe, median in zip(probes, np.median(seconds, axis=0).tolist(), strict=True):
        communicating = sum(exchange.seconds(network) for exchange in probe.exchanges) if network else 0
        points[probe.curve].append((probe.size, max(median - communicating, median / 100)))
    return {name: Curve(*zip(*pairs, strict=True)) for name, pairs in points.items()}


def _measure_network(team: Team) -> Network:
    """Through `Team` and `DataBlock`, as the schemes use it."""
    wants = slice(team.rank, team.rank + 2)
    ring = [DataBlock(team, (team.size, 16), wants=wants, wrap=True) for _ in range(IN_FLIGHT)]
    small, large = np.zeros(team.size, np.float32), np.zeros(LARGE, np.float32)

    def pass_on(blocks: list[DataBlock]) -> None:
        for block in blocks:
            block.ready()
        for block in blocks:
            block.wait()

    def swap() -> None:  # of numbers that have just been written, which lie in the sender's cache
        large.fill(1)
        team.sum_shares(large)
        team.gather_shares(large)

    one, latency = _repeat(partial(pass_on, ring[:1]), team)
    message = min(max(0, _repeat(partial(pass_on, ring), team)[0] - one) / (IN_FLIGHT - 1), one - latency)
    gathering = gathered_shares(4 * shares(team.size, team.size)).seconds(Network(latency, math.inf, message, 0))
    collective = max(0, _repeat(partial(team.gather_shares, small), team)[0] - gathering)
    swapping, writing = (_repeat(call, team)[0] for call in (swap, partial(large.fill, 1)))
    carried = 2 * large.nbytes * (team.size - 1) / team.size
    return Network(latency, carried / max(swapping - writing, swapping / 2), message, collective)


def _repeat(call: Callable[[], None], team: Team) -> tuple[float, float]:
    """The seconds of a call, and those of them spent waiting, on average over the members."""
    calls = _count_calls(call, team)
    started, waited = time.perf_counter(), team.seconds_waited
    for _ in range(calls):
        call()
    spent = time.perf_counter() - started, team.seconds_waited - waited
    return cast(tuple[float, float], tuple(np.mean(team.collect(spent), axis=0) / calls))
