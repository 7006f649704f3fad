"""The loop round every long fit: short stretches of steps, with progress, checkpoints and signals between them."""

import time
from collections.abc import Callable
from typing import Protocol

from conbrio.training.checkpoint import Checkpoint
from conbrio.training.interruption import held_signals
from conbrio.training.progress import Progress

STRETCH_SECONDS = 0.1


class Learner(Protocol):
    @property
    def finished(self) -> bool: ...

    @property
    def status(self) -> str: ...

    def advance(self, steps: int) -> tuple[int, float]:
        """Take up to so many steps, and return their number and their work. How a run is cut up changes nothing."""


def run(
    learner: Learner, label: str, progress: Progress, checkpoint: Checkpoint | None, keep: Callable[[], None]
) -> None:
    """Train to the end, or until a signal comes. `keep` stores what has been learned, and is called last of all."""
    steps, warm = 1, False
    with held_signals() as signals:
        while not learner.finished and not signals:
            started = time.perf_counter()
            taken, work = learner.advance(steps)
            seconds = time.perf_counter() - started
            progress.advance(work, seconds if warm else None, label + learner.status)
            steps, warm = max(1, int(STRETCH_SECONDS * taken / max(seconds, 1e-6))), True
            if checkpoint and checkpoint.is_due():
                keep()
        keep()
