"""The meta-estimator for cooperative learning."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from conbrio.cooperation.combiners import COMBINERS
from conbrio.cooperation.eras import Cohort, Settings
from conbrio.cooperation.history import Era, History
from conbrio.cooperation.rates import RULES
from conbrio.core import settings
from conbrio.core.compilation import clock
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, check_fits
from conbrio.core.model_file import Step
from conbrio.core.phrases import counted
from conbrio.core.saving import Saveable
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training import loop
from conbrio.training.automatic import Auto, or_auto
from conbrio.training.checkpoint import Checkpoint, open_checkpoint
from conbrio.training.progress import Progress
from conbrio.training.validation import undone_if_refused

MOST_LEARNERS = 4096


def _has(name: str) -> Callable[[Any], bool]:
    return lambda cohort: hasattr(cohort.estimator, name)


class Cooperative(MetaEstimatorMixin, BaseEstimator, Saveable):  # type: ignore[misc]
    """Copies of an estimator learn at different rates, and pool their weights after every era.

    Parameters
    ----------
    estimator : such as an `MLPClassifier`. Its epochs, stopping rules, seed, threads and `verbose` hold for the cohort.
    learning_rates : "auto" keeps a ladder of rates round those that gain most; "dynamic" is the paper's narrowing from
        (0, 1); and a sequence gives each learner a fixed rate. With "auto", a cohort that is stuck short of the
        estimator's `stop_at` starts again from new weights.
    learners : how many there are. "auto" is one for each fixed rate, or else 4, or one a rank if that is more.
    era : its length in epochs. "auto" starts at 1, and grows with the run to 50.
    era_seconds : its length in time instead, so that a slow machine does fewer epochs and nobody waits.
    combine : "search" takes the blend of the learners with the lowest loss; "mean" is the paper's plain mean.

    Attributes
    ----------
    best_estimator_ : the result. It is what `save` writes, with the record of the eras as its `cooperation_`.
    rates_, losses_, epochs_ : (eras, learners). A learner that diverged has the loss NaN.
    n_epochs_ : the epochs along the result's own path. `epochs_.sum()` is the work of all the learners.
    winner_ : the learner that met the estimator's `stop_at`, or None.
    busy_share_ : of this rank's time, the part that went into its learners' own steps.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        learning_rates: Sequence[float] | Literal["auto", "dynamic"] = "auto",
        learners: int | Auto = "auto",
        era: int | Auto = "auto",
        era_seconds: float | None = None,
        combine: str = "search",
    ) -> None:
        self.estimator = estimator
        self.learning_rates = learning_rates
        self.learners = learners
        self.era = era
        self.era_seconds = era_seconds
        self.combine = combine

    @undone_if_refused
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        validation: tuple[Any, Any] | None = None,
        team: Team | None = None,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
    ) -> Self:
        """As the estimator's own `fit`. A `team` shares out the learners, and a checkpoint holds whole eras."""
        team = team or Team()
        plan, net = self.check_settings(team.size), clone(self.estimator)
        team.agree(asdict(plan))
        store, earlier = open_checkpoint(checkpoint, resume, type(net), team)
        history = _resumed(earlier, plan) if earlier else None
        trainer = net.trainer(X, y, sample_weight, validation=validation, team=team, earlier=earlier, kept=bool(store))
        check_fits(5 * plan.learners * trainer.training_state.state.nbytes, counted(plan.learners, "learner"))
        cohort = Cohort(plan, trainer, history, thread_count(getattr(net, "threads", None), team.neighbours), team)
        started, first_era = clock(), len(cohort.history.eras)

        def keep() -> None:
            eras, seconds = cohort.history.eras, clock() - started
            trainer.keep(cohort.training_state, sum(sum(era.epochs) for era in eras[first_era:]), seconds)
            net.cooperation_ = vars(cohort.history) | {
                "eras": [era._asdict() for era in eras],
                "settings": asdict(plan),
            }
            self.best_estimator_, self.busy_share_ = net, cohort.learners.busy_seconds / seconds
            if store:
                store.write(net.to_step())

        name = f"{counted(plan.learners, 'learner')}: "
        with Progress(trainer.epochs - cohort.epoch, getattr(net, "verbose", False) and team.is_lead) as progress:
            loop.run(cohort, team, progress, name, keep, store)
            progress.say(
                f"{name}{counted(len(cohort.history.eras), 'era')} in {clock() - started:.2g} s; {cohort.status}"
            )
        return self

    def check_settings(self, ranks: int = 1) -> Settings:
        """Raise now whatever `fit` would raise about the cohort's own settings."""
        if not hasattr(self.estimator, "trainer"):
            raise InputError(
                f"A {type(self.estimator).__name__} cannot cooperate. Use an MLPClassifier or MLPRegressor. "
                "In a pipeline, wrap that step alone."
            )
        rates: tuple[float, ...] | str
        if isinstance(self.learning_rates, list | tuple | np.ndarray):
            rates = tuple(settings.real("A learning rate", rate) for rate in self.learning_rates)
            if self.learners not in ("auto", len(rates)):
                raise InputError(f"There are {counted(len(rates), 'learning rate')} for {self.learners} learners.")
            learners = settings.whole("The number of learning rates", len(rates), most=MOST_LEARNERS)
        else:
            rates = settings.choice("learning_rates, if no list,", self.learning_rates, list(RULES))
            learners = settings.whole("learners", or_auto(self.learners, max(4, ranks)), least=2, most=MOST_LEARNERS)
        if self.era_seconds is not None and self.era != "auto":
            raise InputError("An era is a number of epochs or a time. Give only one of era and era_seconds.")
        era = None if self.era == "auto" else settings.whole("era", self.era)
        seconds = None if self.era_seconds is None else settings.real("era_seconds", self.era_seconds, least=1e-4)
        return Settings(learners, rates, era, seconds, settings.choice("combine", self.combine, list(COMBINERS)))

    def predict(self, X: Any) -> Any:
        return self.result().predict(X)

    @available_if(_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.result().predict_proba(X)

    @available_if(_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        return self.result().predict_log_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return self.result().score(X, y, sample_weight)

    def to_step(self, name: str | None = None) -> Step:
        step: Step = self.result().to_step(name)
        return step

    @property
    def rates_(self) -> Array:
        return by_era(self.result(), "rates")

    @property
    def losses_(self) -> Array:
        return by_era(self.result(), "losses")

    @property
    def epochs_(self) -> Array:
        return by_era(self.result(), "epochs")

    @property
    def n_epochs_(self) -> int:
        return int(by_era(self.result(), "epoch").max(initial=0))

    @property
    def winner_(self) -> Any:
        return self.result().cooperation_["winner"]

    @property
    def classes_(self) -> Any:
        return self.result().classes_

    @property
    def n_features_in_(self) -> Any:
        return self.result().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.result().feature_names_in_

    def result(self) -> Any:
        """`best_estimator_`, or an error that says there is none yet."""
        check_is_fitted(self)
        return self.best_estimator_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


def by_era(net: Any, name: str) -> Array:
    """One field of the record that an estimator keeps of its cooperative training."""
    return np.array([era[name] for era in net.cooperation_["eras"]], float)


def _resumed(earlier: Any, plan: Settings) -> History:
    record = dict(getattr(earlier, "cooperation_", {}))
    if record.pop("settings", None) != asdict(plan):
        raise InputError("Cannot resume: the saved run had other learners, rates or eras, or none. Start afresh.")
    record["eras"] = [Era(**era) for era in record["eras"]]
    return History(**record)
