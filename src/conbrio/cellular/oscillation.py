"""When to give up on a net's settling.

A wave through a maze takes as long as the path is, so no limit that follows from the image's size would do. Instead a
net runs in intervals, and goes on for as long as they end in states unlike any before. An oscillation soon fails that.
"""

import math

from conbrio.cellular.net import Net

IDLE_INTERVALS = 3  # in a row. A wave crosses the image meanwhile
BUSY = 0.01  # the mean |dx/dt| from which a net counts as moving all over
CALM_INTERVAL = 4  # times as long. A lone front changes little that can be seen, and costs little
SPEED_FACTOR = 1.05  # a smaller factor in the speed may be chance


class OscillationDetector:
    """`limit` is the step at which to ask `is_over`, after a pass of one step. `max_steps` makes it a fixed one."""

    def __init__(self, net: Net, max_steps: int | None) -> None:
        self._net, self._is_fixed = net, max_steps is not None
        self._interval = math.ceil((300 + max(net.shape)) / net.template.dt)
        self.limit = max_steps or self._interval
        self._blacks: list[int] = []
        self._speeds: list[float] = []
        self._idle = 0

    def is_over(self) -> bool:
        if self._is_fixed:
            return True
        black, speed = self._net.count_black(), self._net.speed()
        if self._is_repeat(black, speed):
            self._idle += 1
        else:
            self._idle = 0
            self._blacks.append(black)
            self._speeds.append(speed)
        self.limit += self._interval * (1 if speed > BUSY * math.prod(self._net.shape) else CALM_INTERVAL)
        return self._idle == IDLE_INTERVALS

    def _is_repeat(self, black: int, speed: float) -> bool:
        """The black count swings by about as many cells as change colour in a time constant, which `speed` bounds."""
        return (
            bool(self._blacks)
            and min(self._blacks) - speed <= black <= max(self._blacks) + speed
            and min(self._speeds) / SPEED_FACTOR <= speed <= max(self._speeds) * SPEED_FACTOR
        )
