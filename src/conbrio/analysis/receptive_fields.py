"""Receptive fields: each hidden unit's weights, projected back to the input."""

from functools import reduce
from typing import Any

import numpy as np

from conbrio.core import settings
from conbrio.core.memory import Floats
from conbrio.models.model import Model


def receptive_fields(model: Any, layer: int = 1) -> Floats:
    """Each hidden unit's weights on the input, one a row: the product of the weight matrices below it.

    Parameters
    ----------
    model : a trained RBM or belief net, alone or in a pipeline.
    layer : the hidden layer, counted from 1.

    Examples
    --------
    >>> cb.receptive_fields(cb.DBN((5, 3), epochs=1, random_state=0).fit(np.eye(8)), layer=2).shape
    (3, 8)
    """
    rbms = Model.of(model).belief_net.layers_
    below = rbms[: settings.whole("layer", layer, most=len(rbms))]
    return np.array(reduce(lambda fields, weights: weights @ fields, (rbm.components_ for rbm in below)))
