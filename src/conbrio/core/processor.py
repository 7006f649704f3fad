"""What the CPU that kernels are compiled for can do. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES overrule the host's."""

from functools import cache

import llvmlite.binding
from numba import config
from numba.core import codegen


def name() -> str:
    return str(config.CPU_NAME or llvmlite.binding.get_host_cpu_name())


@cache
def features() -> frozenset[str]:
    """Instruction sets, by LLVM's names for them."""
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return frozenset(flag[1:] for flag in listed.split(",") if flag.startswith("+"))
