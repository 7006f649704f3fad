"""Timing on a machine whose speed drifts: the programs take turns, and each ratio is taken within a round."""

import time
from collections.abc import Callable, Mapping

import numpy as np

Times = dict[str, np.ndarray]


def take_turns(programs: Mapping[str, Callable[[], object]], rounds: int, pause: float = 0.2) -> Times:
    """Each program's seconds in each round, after one that warms them up."""
    seconds = {name: np.zeros(rounds + 1) for name in programs}
    for turn in range(rounds + 1):
        for name, program in programs.items():
            time.sleep(pause)  # lets the last program's threads stop spinning
            start = time.perf_counter()
            program()
            seconds[name][turn] = time.perf_counter() - start
    return {name: times[1:] for name, times in seconds.items()}


def ratio(times: Times, ours: str, rivals: list[str]) -> tuple[float, str]:
    """The median ratio of the fastest rival's time to ours, and that rival."""
    return min((float(np.median(times[rival] / times[ours])), rival) for rival in rivals)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
