"""From a training set to a perceptron that knows its error."""

import glob
import logging
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from sklearn.base import clone

from conbrio.cooperation.cooperative import Cooperative
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.formats.targets import REGRESSION
from conbrio.models import holding_out, outputs
from conbrio.models.data import Data
from conbrio.models.job import Job
from conbrio.models.model import Model
from conbrio.models.scores import best_guess
from conbrio.models.training_set import TrainingSet
from conbrio.perceptron.classifier import MLPClassifier
from conbrio.perceptron.estimator import Perceptron
from conbrio.perceptron.regressor import MLPRegressor
from conbrio.preparation.table_preparer import NoInputsError, TablePreparer
from conbrio.training.checkpoint import Checkpoint

type Learner = Perceptron | Cooperative

log = logging.getLogger(__name__)


def perceptron_for(data: Data, **options: Any) -> Perceptron:
    """A classifier or a regressor, as the data's targets suggest."""
    if data.for_perceptron().task != REGRESSION:
        return MLPClassifier(**options)
    if options.pop("class_weight", None):
        raise InputError(f"{setting('class_weight')} is for classes, and the task is regression.")
    return MLPRegressor(**options)


def train(learner: Learner, job: Job, hold_out: float | None, folds: int | None) -> Model:
    """Train a net on every row, and further ones without some rows if the error has to be measured in that way."""
    training, team, output = job.training, job.team, job.output
    plan, net = (
        holding_out.plan(training, hold_out, folds),
        learner.estimator if isinstance(learner, Cooperative) else learner,
    )
    if training.validation and net.early_stopping is None:
        net.early_stopping = True
    if output and not job.resume:
        team.on_lead(lambda: _remove_trials(output))
    with job.checkpointed() as checkpoint:
        model = Model(training.preparation, _fit(learner, training, job, checkpoint, job.resume))
        if plan.on in ("test", "training"):
            return job.finish(model, job.measure)
        trials, predicted = plan.held_rows(training, model.net.seed_), []
        for number, held in enumerate(trials, 1):
            step = f"Fold {number} of {len(trials)}" if plan.folds else "To measure the error"
            log.info("%s: training again, with %s rows held out.", step, f"{len(held):,}")
            predicted.append(_trial(learner, model.net, held, job))
        y, guess = training.y[np.concatenate(trials)], best_guess(training.y, training.task)
        job.finish(model, lambda model: model.score(plan.on, y, np.concatenate(predicted), guess))
        if output and team.is_lead:
            _remove_trials(output)
    return model


def _fit(learner: Learner, training: TrainingSet, job: Job, store: Checkpoint | None, resume: bool) -> Any:
    validation = (training.validation.X, training.validation.y) if training.validation else None
    learner.fit(training.X, training.y, validation=validation, team=job.team, checkpoint=store, resume=resume)
    return learner.best_estimator_ if isinstance(learner, Cooperative) else learner


def _trial(learner: Learner, net: Any, held: Array, job: Job) -> Array:
    """The predictions for the rows `held` of a net like `net`, from whose preparation and training they were kept."""
    whole = job.training
    kept = np.setdiff1d(np.arange(len(whole.y)), held, assume_unique=True)
    try:
        training = whole.take(kept)
    except NoInputsError:
        log.info("No column varies among the other rows, so these get the best guess.")
        return np.asarray(np.full_like(whole.y[held], best_guess(whole.y[kept], whole.task)))
    preparer = training.preparation
    X = preparer.prepare(whole.raw.iloc[held])[0] if isinstance(preparer, TablePreparer) else whole.X[held]
    trial = clone(net).set_params(hidden_layer_sizes=net.sizes_[1:-1], random_state=net.seed_)
    if isinstance(learner, Cooperative):
        trial = clone(learner).set_params(estimator=trial)
    store, resume = None, False
    if job.output:
        path = outputs.beside(job.output, "checkpoint", f"trial-{xxhash.xxh32_hexdigest(held.tobytes())}")
        store, resume = job._replace(training=training).store(path), job.team.on_lead(path.exists)
    return np.asarray(_fit(trial, training, job, store, resume).predict(X))


def _remove_trials(output: Path) -> None:
    pattern = outputs.beside(Path(glob.escape(output.name)), "checkpoint", "trial-" + "[0-9a-f]" * 8)
    for path in output.parent.glob(pattern.name):
        path.unlink()
