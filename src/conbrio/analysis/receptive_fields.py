"""What each hidden unit looks for in the input."""

from functools import reduce
from typing import Any

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Floats
from conbrio.workflows.models import Parts


def receptive_fields(model: Any, layer: int = 1) -> Floats:
    """One row for each unit of a hidden layer, counted from 1: the product of the weight matrices below it."""
    rbms = Parts.of(model).net.layers_
    below = rbms[: settings.whole("layer", layer, most=len(rbms))]
    return np.array(reduce(lambda fields, weights: weights @ fields, (rbm.components_ for rbm in below)))
