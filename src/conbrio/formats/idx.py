"""IDX, the format of MNIST: a type code, the number of axes, their lengths, then the values, all big-endian."""

import math
import struct
from pathlib import Path

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array, check_fits, pieces
from conbrio.core.phrases import dimensions
from conbrio.formats.opening import explained, unpacked, unpacked_size

TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: Path) -> Array:
    with explained(path), unpacked(path) as file:
        code, axes = struct.unpack(">xxBB", file.read(4))
        shape = struct.unpack(f">{axes}I", file.read(4 * axes))
        stored = np.dtype(TYPES[code])
        size = math.prod(shape) * stored.itemsize
        promise = f"{dimensions(shape)} values"
        check_fits(size, f"The {promise} that the header of {path} claims")
        held = unpacked_size(path, file.tell() + size + 1) - file.tell()
        if held != size:
            fault = f"is cut off after {held // stored.itemsize:,}" if held < size else "holds more"
            raise InputError(f"{path} should hold {promise}, but it {fault}. Save or download it again.")
        values = np.empty(math.prod(shape), stored.newbyteorder("="))
        for run in pieces(len(values), 1):
            values[run] = np.frombuffer(file.read(values[run].nbytes), stored)
        return values.reshape(shape)
