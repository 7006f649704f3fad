"""What the CPU that kernels are compiled for can do. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES overrule the host's."""

import ctypes
import sys
from functools import cache

import llvmlite.binding
from numba import config
from numba.core import codegen

ARCH_PRCTL, REQUEST_PERMISSION, TILE_DATA = 158, 0x1023, 18


def name() -> str:
    return str(config.CPU_NAME or llvmlite.binding.get_host_cpu_name())


@cache
def features() -> frozenset[str]:
    """Instruction sets, by LLVM's names for them."""
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return frozenset(flag[1:] for flag in listed.split(",") if flag.startswith("+"))


@cache
def has_matrix_units() -> bool:
    """Whether the CPU has Intel's AMX, and Linux, which must be asked once a process, lets us use it."""
    return (
        sys.platform == "linux"
        and {"amx-tile", "amx-bf16", "amx-int8"} <= features()
        and ctypes.CDLL(None).syscall(*map(ctypes.c_long, (ARCH_PRCTL, REQUEST_PERMISSION, TILE_DATA))) == 0
    )
