"""One model's training: its data, its files and its team, with the ending that every family shares."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Self

from conbrio.models import outputs
from conbrio.models.model import Model
from conbrio.models.scores import Scores, best_guess
from conbrio.models.training_set import TrainingSet
from conbrio.parallel.team import Team
from conbrio.training.checkpoint import Checkpoint


class Job(NamedTuple):
    training: TrainingSet
    output: Path | None
    checkpoint: Path | None  # where the user has named one
    resume: bool
    team: Team

    def beside(self, word: object) -> Self:
        """The job of a further model, whose files have a `word` in their names."""
        output, checkpoint = (path and outputs.beside(path, word) for path in (self.output, self.checkpoint))
        return self._replace(output=output, checkpoint=checkpoint)

    def checkpointed(self, **metadata: str) -> AbstractContextManager[Checkpoint | None]:
        return outputs.checkpointed(self.output, self.checkpoint, self.training, self.team, self.resume, **metadata)

    def measure(self, model: Model) -> Scores:
        """On the test data, or else on the training data."""
        training = self.training
        rows, on = (training.test, "test") if training.test else (training, "training")
        if rows.y is None:
            return Scores(on, len(rows.X), reconstruction_error=-model.net.score(rows.X))
        return model.score(on, rows.y, model.outputs(rows.X), best_guess(training.y, training.task))

    def finish(self, model: Model, measure: Callable[[Model], Scores | None]) -> Model:
        """The lead measures the model and saves it."""
        model.record(settled=self.training.settled)
        model.record(self.team.on_lead(lambda: measure(model)), notation=self.training.notation)
        if output := self.output:
            self.team.on_lead(lambda: model.save(output))
        return model
