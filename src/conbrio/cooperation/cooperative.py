"""The meta-estimator for cooperative learning."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from conbrio.cooperation.eras import Cohort, CohortSettings
from conbrio.cooperation.history import Era, History
from conbrio.cooperation.options import MOST_LEARNERS, CohortOptions
from conbrio.core import settings
from conbrio.core.compilation import clock
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, check_fits
from conbrio.core.model_file import Step
from conbrio.core.naming import setting
from conbrio.core.options import or_auto
from conbrio.core.phrases import counted
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training.checkpoint import Checkpoint
from conbrio.training.estimator import Estimator, fitting
from conbrio.training.fit import Fit


def _has(name: str) -> Callable[[Any], bool]:
    return lambda cohort: hasattr(cohort.estimator, name)


class Cooperative(CohortOptions, MetaEstimatorMixin, Estimator):  # type: ignore[misc]
    """Copies of an estimator learn at different rates, and pool their weights after every era.

    Attributes
    ----------
    best_estimator_ : the result. It is what `save` writes, with the record of the eras as its `cooperation_`.
    rates_, losses_, epochs_ : (eras, learners). A learner that diverged has the loss NaN.
    n_epochs_ : the epochs along the result's own path. `epochs_.sum()` is the work of all the learners.
    winner_ : the learner that met the estimator's `stop_at`, or None.
    busy_share_ : of this rank's time, the part that went into its learners' own steps.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> cb.Cooperative(cb.MLPClassifier(8, stop_at="learned", random_state=0)).fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    @fitting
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
        """`X`, `y`, `sample_weight`, `validation` and `resume` are as in the estimator's own `fit`.

        A `team` shares out the learners, and a `checkpoint` holds whole eras.
        """
        fit = Fit(net := clone(self.estimator), team, checkpoint, resume)
        team, plan = fit.team, self._plan(fit.team.size)
        team.agree(asdict(plan))
        history = _resumed(fit.earlier, plan) if fit.earlier else None
        trainer = net.trainer(fit, X, y, sample_weight, validation)
        check_fits(5 * plan.learners * trainer.training_state.state.nbytes, counted(plan.learners, "learner"))
        cohort = Cohort(plan, trainer, history, thread_count(getattr(net, "threads", None), team.neighbours), team)
        started, first_era = clock(), len(cohort.history.eras)

        def keep() -> None:
            eras, seconds = cohort.history.eras, clock() - started
            trainer.keep(cohort.training_state, sum(sum(era.epochs) for era in eras[first_era:]), seconds)
            record = {"eras": [era._asdict() for era in eras], "settings": asdict(plan)}
            net.cooperation_ = vars(cohort.history) | record
            self.best_estimator_, self.busy_share_ = net, cohort.learners.busy_seconds / seconds

        def summary() -> str:
            return f"{counted(len(cohort.history.eras), 'era')} in {clock() - started:.2g} s; {cohort.status}"

        fit.train(cohort, keep, trainer.epochs - cohort.epoch, f"{counted(plan.learners, 'learner')}: ", summary)
        return self

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the options, whatever the data."""
        if not hasattr(self.estimator, "trainer"):
            raise InputError(
                f"A {type(self.estimator).__name__} cannot cooperate. Use an MLPClassifier or MLPRegressor. "
                "In a pipeline, wrap that step alone."
            )
        self._plan(1)
        if isinstance(self.estimator, Estimator):
            self.estimator.check_settings()

    def _plan(self, ranks: int) -> CohortSettings:
        options = self._checked()
        rates: Any = options.learning_rates
        if isinstance(rates, tuple):
            if options.learners not in ("auto", len(rates)):
                raise InputError(f"There are {counted(len(rates), 'learning rate')} for {self.learners} learners.")
            learners = settings.whole("The number of learning rates", len(rates), most=MOST_LEARNERS)
        else:
            learners = settings.whole(setting("learners"), or_auto(options.learners, max(4, ranks)), 2, MOST_LEARNERS)
        if options.era_seconds is not None and options.era != "auto":
            raise InputError(
                f"An era is some epochs or a time. Give only one of {setting('era')} and {setting('era_seconds')}."
            )
        era = None if options.era == "auto" else options.era
        return CohortSettings(learners, rates, era, options.era_seconds, options.combine)

    def predict(self, X: Any) -> Any:
        """The result's predictions for `X`."""
        return self.result().predict(X)

    @available_if(_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The result's probabilities for `X`."""
        return self.result().predict_proba(X)

    @available_if(_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        """Their logarithms for `X`."""
        return self.result().predict_log_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The result's score on `X` and `y`, with any `sample_weight`."""
        return self.result().score(X, y, sample_weight)

    def to_step(self, name: str | None = None) -> Step:
        """The result as a step, called `name`, of a model file."""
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


def _resumed(earlier: Any, plan: CohortSettings) -> History:
    record = dict(getattr(earlier, "cooperation_", {}))
    if record.pop("settings", None) != asdict(plan):
        raise InputError("Cannot resume: the saved run had other learners, rates or eras, or none. Start afresh.")
    record["eras"] = [Era(**era) for era in record["eras"]]
    return History(**record)
