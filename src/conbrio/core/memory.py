"""Tables of any length, handled a piece at a time."""

import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from conbrio.core.errors import ConbrioError, InputError

Array = NDArray[Any]
Floats = NDArray[np.float32]

PIECE_VALUES = 1 << 22
RESIDENT_BYTES = 1 << 29


def check_fits(size: int, what: str) -> None:
    """Refuse to allocate `size` bytes that this machine does not have."""
    memory = psutil.virtual_memory().total
    if size > memory:
        raise InputError(f"{what} would take {size / 1e9:,.1f} GB, and this machine has {memory / 1e9:,.1f} GB.")


def pieces(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows, each of which holds a few million values."""
    length = max(1, PIECE_VALUES // max(1, width))
    return (slice(start, min(start + length, rows)) for start in range(0, rows, length))


def map_rows(function: Callable[[Array], Array], table: Array, width: int) -> Floats:
    """Apply `function` to `table` in pieces. A large result is mapped from a temporary file instead of held."""
    shape = len(table), width
    runs = pieces(len(table), max(width, table.shape[1]))
    if 4 * len(table) * width <= RESIDENT_BYTES:
        result = np.empty(shape, np.float32)
        for run in runs:
            result[run] = function(table[run])
        return result
    try:
        with tempfile.TemporaryFile() as file:
            # On a full disk a write raises, where a store into the mapping would kill the process.
            file.writelines(np.ascontiguousarray(function(table[run]), np.float32).data for run in runs)
            file.flush()
            return np.memmap(file, np.float32, "r+", shape=shape)
    except OSError as error:
        raise ConbrioError(
            f"Could not keep {4 * len(table) * width / 1e9:,.1f} GB of working data in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with more room."
        ) from error
