"""From a belief net that has just been trained to a saved classifier."""

import copy
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.core.memory import fingerprint
from conbrio.core.model_file import read_steps, write_steps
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


def adopt_untuned(net: RBM | DBN, output: Path) -> None:
    """For --resume: a belief net that an earlier run without --fine-tune left in `output` need not be trained again."""
    if output.exists() and not pretrained_path(output).exists():
        steps = read_steps(output)
        if any(step.kind == type(net).__name__ for step in steps):
            write_steps(pretrained_path(output), steps)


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
    # The step before the classifier records which net it grew from, since only that net's fine-tuning may be resumed.
    scaler = copy.copy(scaler)
    scaler.pretrained_weights_ = origin = "; ".join(fingerprint(rbm.components_) for rbm in net.layers_)
    resume = resume and team.on_lead(lambda: _origin(output)) == origin
    with runs.checkpointed(output, scaler, team, resume) as checkpoint:
        classifier = fine_tune(net, X, data.y, team=team, checkpoint=checkpoint, resume=resume, **settings)
        if not team.is_lead:
            return None
        training = TrainingSet(data.values, X, data.y, "classification", scaler)
        if test:
            training = replace(training, test=from_numbers(test, training.expectation, "the test data"))
        return perceptron_training.measure_and_save(PerceptronParts(scaler, classifier), training, output)


def _origin(output: Path) -> str | None:
    earlier = next((path for path in (runs.checkpoint_path(output), output) if path.exists()), None)
    return read_steps(earlier)[0].facts.get("pretrained_weights_", {}).get("value") if earlier else None
