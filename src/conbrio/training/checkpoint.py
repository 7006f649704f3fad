"""A model file that is written again and again during a fit."""

import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, check_writable
from conbrio.core.memory import Array, pieces
from conbrio.core.model_file import Step, read_steps, write_steps

LEAST_SECONDS = 5.0
TIME_SHARE = 0.01  # of the run, at most, goes into writing

log = logging.getLogger(__name__)


class Checkpoint:
    """`before` are the steps that feed the estimator, so that the file is a whole model.

    A run resumes from `start`, where that is given and there is no checkpoint yet. With `spare_old`, a checkpoint that
    is already there is renamed instead of overwritten.
    """

    def __init__(
        self, path: PathLike, before: Sequence[Step] = (), start: PathLike | None = None, spare_old: bool = False
    ) -> None:
        check_writable(path)
        self.path, self._before, self._start = Path(path), before, start
        self.written, self._spare_old = False, spare_old
        self._next = time.monotonic() + LEAST_SECONDS

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def write(self, step: Step) -> None:
        started = time.monotonic()
        if self._spare_old and not self.written and self.path.exists():
            old = self.path.replace(self.path.with_suffix(f".old{self.path.suffix}"))
            log.warning("This run started afresh. An earlier run's checkpoint is now %s.", old)
        write_steps(self.path, [*self._before, step])
        self.written = True
        self._next = time.monotonic() + max(LEAST_SECONDS, (time.monotonic() - started) / TIME_SHARE)

    def source(self) -> Path | None:
        """The file that a resumed run goes on from."""
        return next((Path(path) for path in (self.path, self._start) if path and Path(path).exists()), None)

    def read(self, kind: str) -> Step | None:
        if not (source := self.source()):
            return None
        for step in read_steps(source):
            if step.kind == kind:
                return step
        raise InputError(f"Cannot resume from {source}: it holds no {kind}.")


def fingerprint(table: Array) -> str:
    """Tells whether a resumed run has the data that it began with."""
    digest = hashlib.sha256(repr(table.shape).encode())
    for run in pieces(*table.shape):
        digest.update(table[run].data)
    return digest.hexdigest()[:32]
