"""What every family's fit does in the same way: the seed, agreement among ranks, checkpoints, resuming and progress.

    fit = Fit(self, team, checkpoint, resume)       # settles the seed, and finds any earlier run
    fit.agree(digest)                               # all ranks, and that run, have the same data
    fit.train(learner, keep, ...)                   # from its state, or from a first one

A family supplies how its "auto" settings resolve, its first state and its step.
"""

from collections.abc import Callable

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.phrases import listed
from conbrio.core.version import VERSION
from conbrio.parallel.team import Team
from conbrio.training import loop
from conbrio.training.checkpoint import Checkpoint
from conbrio.training.estimator import LOCAL_OPTIONS, Estimator
from conbrio.training.progress import Progress
from conbrio.training.seeds import shared_seed


class Fit[E: Estimator]:
    """One call of an estimator's `fit` or, if it `goes_on` from what the estimator has learned, of `partial_fit`."""

    def __init__(
        self,
        estimator: E,
        team: Team | None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
        *,
        goes_on: bool = False,
    ) -> None:
        self.estimator, self.team = estimator, team or Team()
        self.team.agree({"conbrio's version": VERSION, "checkpointing": bool(checkpoint), "resuming": resume})
        if resume and checkpoint is None:
            raise InputError("resume=True needs checkpoint=, the file to resume from.")
        self.store = checkpoint if isinstance(checkpoint, Checkpoint | None) else Checkpoint(checkpoint, self.team)
        stored = self.store.read(type(estimator).__name__) if self.store and resume else None
        self.earlier = type(estimator).from_step(stored) if stored else None
        if not goes_on:
            asked = getattr(estimator, "random_state", None)
            estimator.seed_ = shared_seed(self.earlier.seed_ if self.earlier and asked is None else asked, self.team)
        self.seed: int = estimator.seed_

    def agree(self, digest: Callable[[], str], facts: dict[str, object], data: str = "this data") -> None:
        """Check that every member has the same options, data and further `facts`, and any earlier run the same data."""
        estimator = self.estimator
        estimator.data_digest_ = digest() if self.store or self.team.size > 1 else None
        if self.team.size > 1:
            options = {
                name: getattr(value, "__name__", None) or repr(value)  # a function's repr holds its address
                for name, value in estimator.get_params().items()
                if name not in LOCAL_OPTIONS and not isinstance(value, np.random.RandomState)  # the lead's seed is used
            }
            self.team.agree(options | {"the data": estimator.data_digest_} | facts)
        if self.earlier and self.earlier.data_digest_ != estimator.data_digest_:
            raise InputError(f"Cannot resume: the saved run was not made with a checkpoint on {data}.")
        if self.earlier and _classes(self.earlier) != _classes(estimator):
            raise InputError(f"Cannot resume: the saved run had the classes {listed(_classes(self.earlier))}.")

    def progress(self, work: float) -> Progress:
        return Progress(work, getattr(self.estimator, "verbose", False) and self.team.is_lead)

    def save(self) -> None:
        if self.store:
            self.store.write(self.estimator.to_step())

    def train(
        self, learner: loop.Learner, keep: Callable[[], None], work: float, label: str, summary: Callable[[], str]
    ) -> None:
        """Run the learner to its end, or until a signal. `keep` hands what it has learned to the estimator."""

        def keep_and_save() -> None:
            keep()
            self.save()

        with self.progress(work) as progress:
            loop.run(learner, self.team, progress, label, keep_and_save, self.store)
            progress.say(label + summary())


def _classes(estimator: Estimator) -> list[str]:
    return list(map(str, getattr(estimator, "classes_", ())))
