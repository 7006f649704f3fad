"""Tables of any length, handled a piece at a time."""

import math
import mmap
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import psutil
import xxhash
from numpy.typing import NDArray

from conbrio.core import limits
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.phrases import dimensions

type Array = NDArray[Any]
type Floats = NDArray[np.float32]

PIECE_VALUES = 1 << 22
MAPPED_BYTES = 1 << 28  # from this size on, what is made from a mapped table is mapped too


def check_fits(size: int, what: str) -> None:
    """Refuse to allocate `size` bytes that this process cannot have."""
    memory = limits.total_memory()
    if size > memory:
        holder = "this machine has" if memory == psutil.virtual_memory().total else "this process is limited to"
        raise InputError(f"{what} would take {size / 1e9:,.1f} GB, and {holder} {memory / 1e9:,.1f} GB.")


def zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return np.ndarray(shape, dtype, memory, start)


def read_only(array: Array) -> Array:
    """A contiguous view that is read-only, as a mapped file is, so that both share one compiled kernel."""
    view = np.ascontiguousarray(array).view(np.ndarray)
    view.flags.writeable = False
    return view


def fingerprint(array: Array) -> str:
    """Tells whether a resumed run, or another rank, has the same data."""
    return (
        f"{dimensions(array.shape)} values with the hash {xxhash.xxh3_64_hexdigest(np.ascontiguousarray(array).data)}"
    )


def pieces(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows, each of which holds a few million values."""
    length = max(1, PIECE_VALUES // max(1, width))
    return (slice(start, min(start + length, rows)) for start in range(0, rows, length))


def map_rows(function: Callable[[Array], Array], table: Array, width: int, widest: int = 0) -> Floats:
    """Apply `function` to `table` in pieces. A result too large to hold is mapped from a temporary file.

    `width` is that of the result, and `widest` that of anything which the function makes on the way.
    """
    shape, size = (table.shape[0], width), 4 * table.shape[0] * width
    runs = pieces(table.shape[0], max(width, widest, table.shape[1]))
    if size <= min(4 * PIECE_VALUES, MAPPED_BYTES) or _stays_in_memory(size, table):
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
            f"Could not keep {size / 1e9:,.1f} GB of working data in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with more room."
        ) from error


def _stays_in_memory(size: int, table: Array) -> bool:
    """A mapped file takes as much address space as an array does, so a lack of that is no reason to spill."""
    if size > (space := limits.free_address_space()):
        raise InputError(
            f"The working data would take {size / 1e9:,.1f} GB, and the limit on this process's address space leaves "
            f"{space / 1e9:,.1f} GB. Raise it with ulimit -v, or use fewer rows."
        )
    return (size < MAPPED_BYTES or not _is_mapped(table)) and size < limits.free_memory(address_space=False) // 2


def _is_mapped(array: object) -> bool:
    return isinstance(array, mmap.mmap) or (isinstance(array, np.ndarray) and _is_mapped(array.base))
