"""One model's training: its data, its files and its team, with the ending that every family shares."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from conbrio.core.errors import ConbrioError
from conbrio.core.model_file import ModelFile
from conbrio.core.naming import setting
from conbrio.models.model import Model
from conbrio.models.outputs import beside
from conbrio.models.scores import Scores, best_guess
from conbrio.models.storage import step_name
from conbrio.models.training_set import TrainingSet
from conbrio.parallel.team import Team
from conbrio.training.checkpoint import Checkpoint

log = logging.getLogger(__name__)


class Job(NamedTuple):
    training: TrainingSet
    output: Path | None
    checkpoint: Path | None  # where the user has named one
    resume: bool
    team: Team

    def beside(self, word: object) -> Self:
        """The job of a further model, whose files have a `word` in their names."""
        output, checkpoint = (path and beside(path, word) for path in (self.output, self.checkpoint))
        return self._replace(output=output, checkpoint=checkpoint)

    @property
    def checkpoint_path(self) -> Path | None:
        return self.checkpoint or (self.output and beside(self.output, "checkpoint"))

    def store(self, path: Path, start: Path | None = None, spare_old: bool = False, **metadata: str) -> Checkpoint:
        """A checkpoint that is a whole model."""
        preparation = self.training.preparation
        steps = [preparation.to_step(step_name(preparation))] if preparation else []
        return Checkpoint(path, self.team, ModelFile(steps, metadata | self.training.facts), start, spare_old)

    @contextmanager
    def checkpointed(self, *, spare_old: bool = False, **metadata: str) -> Iterator[Checkpoint | None]:
        """For a block that trains and saves the model. Unless the user named it, it goes when that succeeds."""
        path, spare_old = self.checkpoint_path, spare_old or not (self.resume or self.checkpoint)
        store = self.store(path, self.output, spare_old, **metadata) if path else None
        try:
            yield store
        except (KeyboardInterrupt, ConbrioError) as error:
            if (
                store
                and store.written
                and (isinstance(error, KeyboardInterrupt) or isinstance(error.__cause__, OSError))
            ):
                log.warning("The work so far is in %s. Run the same again with %s.", path, setting("resume", True))
            raise
        if path and self.team.is_lead and not self.checkpoint:
            path.unlink(missing_ok=True)

    def measure(self, model: Model) -> Scores:
        """On the test data, or else on the training data."""
        training = self.training
        rows, on = (training.test, "test") if training.test else (training, "training")
        if rows.y is None:
            return Scores(on, len(rows.X), reconstruction_error=-model.net.score(rows.X))
        return model.score(on, rows.y, model.outputs(rows.X), best_guess(training.y, training.task))

    def finish(self, model: Model, measure: Callable[[Model], Scores | None]) -> Model:
        """The lead measures the model and saves it."""
        model.record(self.team.on_lead(lambda: measure(model)), **self.training.facts)
        if output := self.output:
            self.team.on_lead(lambda: model.save(output))
        return model
