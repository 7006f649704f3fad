"""How long a net runs: for a given number of steps, or until it has settled."""

import math
from collections.abc import Callable
from typing import NamedTuple

from conbrio.cellular.net import Net
from conbrio.cellular.oscillation import OscillationDetector
from conbrio.cellular.result import Ending

FIRST_CHECK = 4  # steps; most templates with no feedback from neighbours are at rest by then
E_FOLDINGS = 95  # in which the least float32 outgrows the tolerance

type Advance = Callable[[Net, int], None]


class Outcome(NamedTuple):
    steps: int
    settled: bool
    ended_by: Ending


def run_for(steps: int, net: Net, advance: Advance) -> Outcome:
    done = 0
    while done < steps and not net.is_still:
        passes = -(-(steps - done) // net.pass_steps)
        length = -(-(steps - done) // passes)
        advance(net, length)
        done += length
    return Outcome(steps, _has_settled(net), "time")


def settle(max_steps: int | None, net: Net, advance: Advance) -> Outcome:
    detector, done, slow_since = OscillationDetector(net, max_steps), 0, 0
    foldings_a_step = math.log1p(max(0, net.template.dt * net.template.growth))
    while True:
        length = min(net.pass_steps, max(FIRST_CHECK, done), max(1, detector.limit - done - 1))
        advance(net, length)
        done += length
        if _has_settled(net):
            return Outcome(done, True, "settled")
        if done == detector.limit and detector.is_over():
            return Outcome(done, False, "limit")
        if not net.is_slow:
            slow_since = done
        elif net.is_still or (done - slow_since) * foldings_a_step > E_FOLDINGS:
            net.nudge()  # it is balanced on an unstable equilibrium, from which noise would tip a real net
            slow_since = done


def _has_settled(net: Net) -> bool:
    return net.is_slow and not (net.template.growth > 0 and net.has_grey())
