"""How long a net runs: for a given number of steps, or until it has settled."""

import math
from collections.abc import Callable
from typing import NamedTuple

from conbrio.cellular.net import Net
from conbrio.cellular.result import Ending

FIRST_LOOK = 4  # steps; most templates with no feedback from neighbours are at rest by then
FOLDINGS = 40  # of e, in which any difference that float32 can show outgrows the tolerance

Advance = Callable[[Net, int], None]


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
    """A wave through a maze takes as long as the path is, so no limit that follows from the image's size would do.

    Unless `max_steps` is given, a net goes on for as long as each spell ends with more or fewer black cells than any
    before. One that oscillates soon fails that. A spell lets a wave cross the image several times.
    """
    dt = net.template.dt
    spell = math.ceil((1000 + 4 * sum(net.shape)) / dt)
    done, slow_since, limit = 0, 0, max_steps or spell
    counts: list[int] = []
    while True:
        length = min(net.pass_steps, max(FIRST_LOOK, done), limit - done)
        advance(net, length)
        done += length
        if _has_settled(net):
            return Outcome(done, True, "settled")
        if done == limit:
            black = net.count_black()
            if max_steps or (counts and min(counts) <= black <= max(counts)):
                return Outcome(done, False, "limit")
            counts.append(black)
            limit += spell
        if not net.is_slow:
            slow_since = done
        elif net.is_still or (done - slow_since) * dt * net.template.growth > FOLDINGS:
            net.nudge()  # it is balanced on an unstable rest, from which noise would tip a real net
            slow_since = done


def _has_settled(net: Net) -> bool:
    return net.is_slow and not (net.template.growth > 0 and net.has_grey())
