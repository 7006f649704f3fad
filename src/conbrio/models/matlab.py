"""Belief nets to and from the Padova code's `DN` struct."""

import math
from pathlib import Path

import numpy as np
import scipy.io

from conbrio.belief.dbn import DBN
from conbrio.belief.net import BeliefNet
from conbrio.belief.rbm import RBM
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array, Floats
from conbrio.core.phrases import listed
from conbrio.core.pictures import ImageLayout
from conbrio.formats.dn import DN, DNLayer, read_dn, write_dn
from conbrio.preparation.scaling import UnitScaler

BY_INPUT = (
    *("components_", "components_velocity_", "intercept_visible_", "visible_velocity_"),
    *("base_rates_", "variances_", "visible_offsets_", "input_centre_", "input_factor_"),
)


def load(path: PathLike) -> DBN:
    dn, layers = read_dn(path), []
    for layer in dn.layers:
        options = {"epochs": len(layer.errors) or dn.epochs, "batch_size": dn.batch_size or "auto", "random_state": 0}
        rbm = RBM.from_parameters(layer.weights.T, layer.visible_bias, layer.hidden_bias, **options)
        rbm.batch_error_curve_, rbm.seconds_ = layer.errors, dn.seconds / len(dn.layers)
        # The struct records neither of these.
        rbm.error_curve_, rbm.activity_curve_ = np.full((2, len(layer.errors)), np.nan)
        layers.append(rbm)
    return DBN.from_layers(layers)


def transpose_images(net: BeliefNet, scaler: UnitScaler | None) -> None:
    """Make a net that took square images by columns take them by rows, or the reverse."""
    if scaler and scaler.method_ == "range":
        raise InputError("Transposing is for images, and this model scales each column by its own range.")
    rbm, order = net.layers_[0], _transposition(net.n_features_in_)
    if scaler:
        scaler.set_params(image_order="C" if scaler.image_order == "F" else "F", columns=None)
        scaler.__dict__.pop("feature_names_in_", None)
        for name in vars(scaler).keys() & {"low_", "high_", "mean_"}:
            setattr(scaler, name, getattr(scaler, name)[order])
    for name in BY_INPUT:
        if (values := getattr(rbm, name)).size:
            setattr(rbm, name, values.take(order, axis=-1))


def expects_transposes(net: BeliefNet, images: Floats, layout: ImageLayout) -> bool:
    """Whether the first layer reconstructs square images clearly better when they are transposed.

    MATLAB scripts lay pixels out either way, and a DN struct does not record which.
    """
    if layout.shape != layout.shape[:1] * 2:
        return False
    rbm, some = net.layers_[0], images[:: max(1, len(images) // 200)]
    return bool(rbm.score(some[:, _transposition(net.n_features_in_)]) > 0.85 * rbm.score(some))


def _transposition(width: int) -> Array:
    side = math.isqrt(width)
    if side * side != width:
        raise InputError(f"The model's {width:,} inputs make no square image, so it cannot be transposed.")
    return np.arange(width).reshape(side, side).T.ravel()


def _holds_only_a_net(path: PathLike) -> bool:
    try:
        return [name for name, *_ in scipy.io.whosmat(path)] == ["DN"]
    except Exception:  # what SciPy cannot list is not ours
        return False


def save(nets: list[object], path: PathLike) -> None:
    if len(nets) != 1 or not isinstance(net := nets[0], RBM | DBN):
        raise InputError(f"A DN struct holds one RBM or DBN, not {listed([type(net).__name__ for net in nets])}.")
    if net.visible_units != "binary":
        raise InputError(f"A DN struct holds only binary units, and this net has {net.visible_units} ones.")
    if Path(path).is_file() and Path(path).stat().st_size and not _holds_only_a_net(path):
        raise InputError(f"{path} exists, and holds more than a DN struct. Choose another name, or remove it.")
    rbms = net.layers_
    layers = [DNLayer(r.components_.T, r.intercept_hidden_, r.intercept_visible_, r.batch_error_curve_) for r in rbms]
    epochs = max(len(layer.errors) for layer in layers)
    write_dn(path, DN(layers, epochs, rbms[0].settings_["batch_size"], sum(rbm.seconds_ for rbm in rbms)))
