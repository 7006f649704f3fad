"""Evenly spaced frames of a transient whose length is not known beforehand."""

import numpy as np
from PIL import Image

from conbrio.cellular.net import Net
from conbrio.cellular.result import Frame
from conbrio.core.errors import InputError
from conbrio.core.naming import setting

LONGEST_SIDE = 1024


class FrameRecorder:
    """Whenever it is full, it drops every other frame and takes the later ones half as often."""

    def __init__(self, most: int) -> None:
        if most == 1:
            raise InputError(f"The first and the last frame are always kept. Give {setting('frames')} at least 2.")
        self.frames: list[Frame] = []
        self._most, self._every, self._step = most, 1, 0

    def advance(self, net: Net, steps: int) -> None:
        """One pass of `net`, in as many parts as the frames need."""
        if not self._most:
            return net.advance(steps)
        if not self.frames:
            self._take(net)
        while steps:
            part = min(steps, self._every - self._step % self._every)
            net.advance(part)
            steps, self._step = steps - part, self._step + part
            if self._step % self._every == 0:
                self._take(net)
                if len(self.frames) >= self._most:
                    self.frames, self._every = self.frames[::2], 2 * self._every
        return None

    def end(self, net: Net) -> None:
        if self._most and not (self.frames and self.frames[-1].step == self._step):
            self._take(net)

    def _take(self, net: Net) -> None:
        output = np.clip(net.state(), -1, 1)
        if max(output.shape) > LONGEST_SIDE:
            output = np.asarray(Image.fromarray(output).reduce(-(-max(output.shape) // LONGEST_SIDE)))
        self.frames.append(Frame(self._step, output))
