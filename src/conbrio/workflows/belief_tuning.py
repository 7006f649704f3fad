"""From a belief net that has just been trained to a saved classifier."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.formats.dataset import Dataset
from conbrio.parallel.team import Team
from conbrio.preparation.scaling import UnitScaler
from conbrio.workflows import perceptron_training, runs
from conbrio.workflows.examples import from_numbers
from conbrio.workflows.fine_tuning import fine_tune
from conbrio.workflows.perceptron_parts import PerceptronParts
from conbrio.workflows.training_sets import TrainingSet

log = logging.getLogger(__name__)


def pretrained_path(output: Path) -> Path:
    """Where the belief net is kept, since a classifier can neither be sampled nor go back to being one."""
    return output.with_name(f"{output.name.removesuffix('.safetensors')}.pretrained.safetensors")


def tune(
    net: RBM | DBN,
    scaler: UnitScaler,
    data: Dataset,
    test: Dataset | None,
    output: Path,
    team: Team,
    *,
    resume: bool,
    settings: dict[str, Any],
) -> PerceptronParts | None:
    """Fine-tune `net`, whose training has checked the data, and save the scaling with the classifier."""
    assert data.y is not None
    X = scaler.transform(data.values)
    log.info("Fine-tuning.")
    with runs.checkpointed(output, scaler, team, resume) as checkpoint:
        classifier = fine_tune(net, X, data.y, team=team, checkpoint=checkpoint, resume=resume, **settings)
        if not team.is_lead:
            return None
        training = TrainingSet(data.values, X, data.y, "classification", scaler)
        if test:
            training = replace(training, test=from_numbers(test, training.expectation, "the test data"))
        return perceptron_training.measure_and_save(PerceptronParts(scaler, classifier), training, output)
