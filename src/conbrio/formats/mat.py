"""MATLAB's .mat files: versions 4 to 7 through SciPy, and version 7.3, which is HDF5, through h5py.

Either way a matrix becomes an array of its MATLAB class and shape, characters an array of strings, a struct a dict,
and a cell or struct array a list. Objects, such as tables, strings and datetimes, become None.
"""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits
from conbrio.core.text import text_array
from conbrio.formats.arrays import densified
from conbrio.formats.opening import explained

MOST_BYTES = 2**31 - 2**10  # in one variable of a version 5 file, less its header
ITEM_BYTES = {"double": 8, "single": 4, "cell": 8}  # other classes take at least 1


def read_mat(path: Path) -> dict[str, Any]:
    """The file's variables by name."""
    import scipy.io

    with explained(path), path.open("rb") as file:
        if (version := scipy.io.matlab.matfile_version(file)[0]) == 2:
            import h5py

            with h5py.File(path, "r") as root:
                return {name: _from_hdf5(root[name], path) for name in root if not name.startswith("#")}
        check_fits(path.stat().st_size, f"Reading {path}")
        parts = [part for _, part in scipy.io.matlab.varmats_from_mat(file)] if version else [file]
        check_fits(sum(map(_bytes_in, parts)), f"The variables in {path}")
        del parts
        try:
            with warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning):
                # MATLAB stores whole doubles in the smallest type that holds them, which would pass for 8-bit data.
                variables = scipy.io.loadmat(file, mat_dtype=True, spmatrix=False)
        except np.exceptions.ComplexWarning as error:
            raise InputError(f"{path} holds complex numbers. Save the real variables alone.") from error
        found = {name: _from_scipy(value, path) for name, value in variables.items() if not name.startswith("__")}
        # In version 4 all numbers are doubles, however they are stored.
        return found if version else {name: a * 1.0 if a.dtype.kind in "iu" else a for name, a in found.items()}


def read_mat_arrays(path: Path) -> dict[str, Array | None]:
    """The file's arrays by name. A struct's fields have names such as `train.images`."""
    return _arrays_in(read_mat(path))


def _bytes_in(file: IO[bytes]) -> int:
    import scipy.io

    with suppress(TypeError):  # whosmat fails on an object, which has no shape
        return sum(math.prod(shape) * ITEM_BYTES.get(kind, 1) for _, shape, kind in scipy.io.whosmat(file))
    return 0


def _arrays_in(struct: dict[str, Any], prefix: str = "") -> dict[str, Array | None]:
    arrays: dict[str, Array | None] = {}
    for name, value in struct.items():
        if isinstance(value, dict):
            arrays |= _arrays_in(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            is_text = all(isinstance(item, np.ndarray) and item.dtype.kind == "U" for item in value)
            arrays[prefix + name] = text_array(["".join(item) for item in value]) if is_text else None
        else:
            arrays[prefix + name] = value
    return arrays


def _from_scipy(value: Any, path: Path) -> Any:
    if hasattr(value, "toarray"):
        return densified(value, path)
    if type(value) is not np.ndarray:
        return None
    if value.dtype.names:
        structs = [{name: _from_scipy(item[name], path) for name in value.dtype.names} for item in value.ravel("F")]
        return structs[0] if len(structs) == 1 else structs
    return [_from_scipy(item, path) for item in value.ravel("F")] if value.dtype == object else value


def _from_hdf5(node: Any, path: Path) -> Any:
    import h5py

    if "MATLAB_object_decode" in node.attrs:
        return None
    if "MATLAB_sparse" in node.attrs:
        import scipy.sparse

        parts = [_from_hdf5(node[part], path) if part in node else np.empty(0) for part in ("data", "ir", "jc")]
        shape = int(node.attrs["MATLAB_sparse"]), len(parts[2]) - 1
        return densified(scipy.sparse.csc_array(tuple(parts), shape), path)
    if isinstance(node, h5py.Group):
        fields = {name: _from_hdf5(node[name], path) for name in node}
        if fields and all(isinstance(fields[name], list) and "MATLAB_class" not in node[name].attrs for name in node):
            return [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]
        return fields
    if node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    check_fits(node.nbytes, f"The variable {node.name[1:]} in {path}")
    stored = np.asarray(node)  # with its axes reversed
    if h5py.check_ref_dtype(node.dtype):
        return [_from_hdf5(node.file[reference], path) for reference in stored.ravel()]
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in stored.T])
    return stored.T
