"""A model file that is written again and again during a fit."""

import logging
import time
from itertools import count
from pathlib import Path

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, check_writable
from conbrio.core.model_file import ModelFile, Step, check_replaceable
from conbrio.parallel.team import Team

LEAST_SECONDS = 5.0
TIME_SHARE = 0.01  # of the run, at most, goes into writing

log = logging.getLogger(__name__)


class Checkpoint:
    """Every member of `team` makes the same calls, and only the lead touches the disk.

    `rest` is what the file holds before the estimator, so that it is a whole model. A run resumes from `start`, where
    that is given and there is no checkpoint yet. With `spare_old`, a checkpoint that is already there is renamed
    instead of overwritten.
    """

    def __init__(
        self,
        path: PathLike,
        team: Team,
        rest: ModelFile | None = None,
        start: PathLike | None = None,
        spare_old: bool = False,
    ) -> None:
        team.on_lead(lambda: check_writable(path) if spare_old else check_replaceable(path))
        self.path, self._team, self._rest, self._start = Path(path), team, rest or ModelFile((), {}), start
        self.written, self._spare_old = False, spare_old
        self._next = time.monotonic() + LEAST_SECONDS

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def write(self, step: Step) -> None:
        started = time.monotonic()
        self._team.on_lead(lambda: self._write(step))
        self.written = True
        self._next = time.monotonic() + max(LEAST_SECONDS, (time.monotonic() - started) / TIME_SHARE)

    def read(self, kind: str) -> Step | None:
        return self._team.on_lead(lambda: self._read(kind))

    def _write(self, step: Step) -> None:
        if self._spare_old and not self.written and self.path.exists():
            names = (self.path.with_suffix(f".old{number}{self.path.suffix}") for number in count(1))
            old = self.path.replace(next(name for name in names if not name.exists()))
            log.warning("This run started afresh. An earlier run's checkpoint is now %s.", old)
        self._rest._replace(steps=[*self._rest.steps, step]).write(self.path)

    def _read(self, kind: str) -> Step | None:
        source = next((path for path in (self.path, self._start) if path and Path(path).exists()), None)
        if source is None:
            log.info("There is no run to resume, so this one starts afresh.")
            return None
        log.info("Resuming from %s.", source)
        for step in ModelFile.read(source).steps:
            if step.kind == kind:
                return step
        raise InputError(f"Cannot resume from {source}: it holds no {kind}.")
