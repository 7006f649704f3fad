"""What a model of any kind predicts for a file."""

from pathlib import Path

import numpy as np

from conbrio.core.errors import InputError
from conbrio.formats.reading import Source
from conbrio.formats.writing import Predictions
from conbrio.workflows import examples, inputs
from conbrio.workflows.models import AnyParts
from conbrio.workflows.perceptron_parts import PerceptronParts


def predictions(parts: AnyParts, model: Path, source: Source, *, with_probabilities: bool) -> Predictions:
    if with_probabilities and not (isinstance(parts, PerceptronParts) and parts.task != "regression"):
        raise InputError(f"--probabilities needs a perceptron that classifies, and {model} is none. Leave it out.")
    if isinstance(parts, PerceptronParts):
        rows = examples.read_for(parts, source)
        chances = parts.net.predict_proba(rows.X) if with_probabilities else None
        y, are_labels = parts.net.predict(rows.X), parts.task != "regression"
        classes = np.array(parts.target_names) if parts.task == "multi-label" else parts.classes
        return Predictions(y, parts.target_names, rows.identifiers, classes, chances, are_labels)
    if parts.classes is None:
        raise InputError(f"{model} has no readout, so it knows no classes. Train it with a label for each row.")
    X, data = inputs.read_for(parts, source)
    return Predictions(parts.predict(X), identifiers={"file": data.files} if data.files else {})
