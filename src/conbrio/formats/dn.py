"""The `DN` struct, in which the Padova MATLAB code (Testolin et al.) saves a deep belief net."""

from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, whole_file
from conbrio.core.memory import Array
from conbrio.core.phrases import dimensions, listed
from conbrio.formats import mat
from conbrio.formats.opening import Format, format_of


class DNLayer(NamedTuple):
    weights: Array  # visible x hidden
    hidden_bias: Array
    visible_bias: Array
    errors: Array  # this layer's column of `err`, one value an epoch


class DN(NamedTuple):
    """A net and how it was trained. What a file does not record is 0."""

    layers: list[DNLayer]
    epochs: int
    batch_size: int
    seconds: float


def read_dn(path: PathLike) -> DN:
    file = Path(path)
    if format_of(file) is not Format.MAT:
        raise InputError(f"{path} is not a MATLAB .mat file, so it holds no DN model.")
    variables = mat.read_mat(file)
    structs = {name: value for name, value in variables.items() if isinstance(value, dict) and "L" in value}
    name = next(iter(structs)) if len(structs) == 1 else "DN"
    if name not in structs:
        raise InputError(f"{path} holds no struct DN with its layers in DN.L. It holds {listed(list(variables))}.")
    struct, source = structs[name], f"In {path}, {name}"
    cells = [struct["L"]] if isinstance(struct["L"], dict) else struct["L"]
    if not isinstance(cells, list) or not cells:
        raise InputError(f"{source}.L should be a cell with one struct a layer.")
    errors = _errors(struct.get("err"), len(cells))
    layers: list[DNLayer] = []
    for index, cell in enumerate(cells):
        layer = _layer(cell, errors[index], f"{source}.L{{{index + 1}}}")
        if layers and len(layer.visible_bias) != len(layers[-1].hidden_bias):
            raise InputError(
                f"{source}.L{{{index + 1}}} has {len(layer.visible_bias)} visible units, "
                f"but the layer below has {len(layers[-1].hidden_bias)} hidden units."
            )
        layers.append(layer)
    epochs = int(_number(struct.get("maxepochs"))) or max(map(len, errors))
    return DN(layers, epochs, int(_number(struct.get("batchsize"))), _number(struct.get("learningtime")))


def write_dn(path: PathLike, dn: DN) -> None:
    """Write a version 5 file. A layer that ran fewer epochs than the others has NaN in the rest of its `err`."""
    import scipy.io

    if sum(8 * array.size for layer in dn.layers for array in layer) > mat.MOST_BYTES:
        raise InputError("This net passes the 2 GB that a .mat variable holds. Keep it as .safetensors.")
    errors = np.full((max(dn.epochs, *(len(layer.errors) for layer in dn.layers)), len(dn.layers)), np.nan)
    cells = np.empty((1, len(dn.layers)), object)
    for index, layer in enumerate(dn.layers):
        errors[: len(layer.errors), index] = layer.errors
        fields = {"hidbiases": layer.hidden_bias, "vishid": layer.weights, "visbiases": layer.visible_bias}
        cells[0, index] = {name: np.asarray(array, np.float64) for name, array in fields.items()}
    struct = {
        "layersize": np.array([len(layer.hidden_bias) for layer in dn.layers], np.float64),
        "nlayers": float(len(dn.layers)),
        "maxepochs": float(dn.epochs),
        "batchsize": float(dn.batch_size),
        "err": errors,
        "L": cells,
        "learningtime": float(dn.seconds),
    }
    with whole_file(path) as file:
        scipy.io.savemat(file, {"DN": struct}, oned_as="row")


def _layer(cell: object, errors: Array, source: str) -> DNLayer:
    def field(name: str) -> Array:
        array = cell.get(name) if isinstance(cell, dict) else None
        if not _is_numeric(array):
            raise InputError(f"{source}.{name} is missing or not numbers. Use gather on a gpuArray before saving it.")
        if not np.isfinite(array).all():
            raise InputError(f"{source}.{name} holds NaN or infinity: its training diverged. Train it again.")
        return np.asarray(array, np.float64)

    weights, hidden, visible = field("vishid"), field("hidbiases").ravel(), field("visbiases").ravel()
    if weights.shape != (len(visible), len(hidden)):
        raise InputError(
            f"{source}.vishid is {dimensions(weights.shape)}, but its biases call for "
            f"{len(visible)} x {len(hidden)} (visible x hidden)."
        )
    return DNLayer(weights, hidden, visible, errors)


def _errors(err: object, layers: int) -> list[Array]:
    if not _is_numeric(err) or err.shape[1:] != (layers,):
        return [np.empty(0)] * layers
    return [column[np.isfinite(column)] for column in err.astype(np.float64).T]


def _number(value: object) -> float:
    return float(value.max()) if _is_numeric(value) and np.isfinite(value).all() else 0.0


def _is_numeric(value: object) -> TypeGuard[Array]:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size > 0
