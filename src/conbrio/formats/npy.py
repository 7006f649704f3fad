"""NumPy's .npy and .npz files."""

from pathlib import Path

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits
from conbrio.formats.arrays import densified
from conbrio.formats.opening import explained


def read_npy(path: Path) -> Array:
    """A read-only memory map of the array."""
    with explained(path):
        try:
            array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            raise InputError(
                f"{path} holds Python objects, which could run code when opened. Save it with .astype(float) or (str)."
            ) from error
    return array


def read_npz(path: Path) -> dict[str, Array | None]:
    """The arrays by name, with None for those of Python objects, which are never unpickled."""
    with explained(path), path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        check_fits(sum(member.file_size for member in archive.zip.infolist()), f"The arrays in {path}")
        if {"format", "shape", "data"} <= set(archive):
            import scipy.sparse

            return {"data": densified(scipy.sparse.load_npz(path), path)}
        arrays: dict[str, Array | None] = {}
        for name in archive:
            try:
                arrays[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                arrays[name] = None
        return arrays
