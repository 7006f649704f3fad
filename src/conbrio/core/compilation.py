"""The decorators that turn Python into machine code, and the cache that keeps it for the next run."""

import hashlib
import inspect
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, cast

import llvmlite.binding
import numba
import numpy as np
from numba.core import caching, compiler, compiler_lock, extending, serialize, types

from conbrio.core import processor, source
from conbrio.core.errors import ConbrioError
from conbrio.core.files import check_writable, make_folder, whole_file
from conbrio.core.forks import hold_during_fork
from conbrio.core.source import PACKAGE

# Kernels never allocate, so they need no reference counts, over which threads would contend. Code that does count
# references must not call them.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# Those of Numba's settings that change the code, other than the CPU's name and features.
CODE_SETTINGS = (
    *("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML", "LLVM_REFPRUNE_PASS", "LLVM_REFPRUNE_FLAGS"),
    *("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "EXTEND_VARIABLE_LIFETIMES", "ENABLE_PROFILING", "DEBUG_JIT", "DEBUG_NRT"),
)
SEAL_BYTES = hashlib.sha256().digest_size
WAITING_SECONDS = 120  # for another process to compile a kernel. It may have been suspended

log = logging.getLogger(__name__)
hold_during_fork(compiler_lock.global_compiler_lock)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is compiled once a machine."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    dispatcher.compile = partial(dispatcher._cache.compile, dispatcher.compile)
    return cast(Function, dispatcher)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a function. Called from Python, it runs as written."""
    return cast(Function, extending.register_jitable(forceinline=True, **OPTIONS)(function))


def inline_view[Function: Callable[..., Any]](function: Function) -> Function:
    """`inline`, for a function that returns a part of an array. With no reference counts, only a pasted copy may."""
    return cast(Function, numba.njit(inline="always")(function))


def inline_methods[Class: type](cls: Class) -> Class:
    """Let kernels call the methods of a NamedTuple. Numba finds them by name alone, so no two classes may share one."""

    def register(method: Callable[..., Any]) -> None:
        choose = wraps(method)(lambda self, *_: method if self.instance_class is cls else None)
        extending.overload_method(types.BaseNamedTuple, method.__name__, jit_options=OPTIONS, strict=False)(choose)

    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            register(member)
    return cls


def clock() -> float:
    """Seconds, which stand still while kernels compile or load, so that no time limit is spent on that."""
    return time.perf_counter() - _KernelCache.seconds


def cache_folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "kernels"
    import platformdirs  # so that `make test-gpu`, which installs nothing, can do without it

    return Path(platformdirs.user_cache_dir("conbrio")) / "kernels"


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """One whole file for each kernel, signature and target. One process compiles it, while the others wait.

    Numba's own cache misses an edit to a helper in another file, raises where no folder is writable, and keeps an
    index that processes compiling at the same time can corrupt.
    """

    seconds = 0.0  # from each look into the cache until the kernel was ready

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        self._locks: list[ExitStack] = []  # one for each compilation under way, since they nest

    def compile(self, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
        """Free the file's lock however the compilation ends. Numba's own lock keeps threads and forks out till then."""
        with compiler_lock.global_compiler_lock, ExitStack() as held:
            self._locks.append(held)
            held.callback(self._locks.pop)
            return load_or_compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._asked = time.perf_counter()
        path = self._path(signature, context.codegen())
        if not (result := _load(path, context)):
            _announce()
            _lock(path, self._locks[-1])
            result = _load(path, context)
        if result:
            _KernelCache.seconds += time.perf_counter() - self._asked
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        code = serialize.dumps(result._reduce())
        try:
            with suppress(OSError):  # from a source file that an upgrade has removed
                seal = _seal(code)
                if source.is_unchanged():
                    make_folder(cache_folder())
                    with whole_file(self._path(signature, result.codegen)) as file:
                        file.write(seal + code)
        except ConbrioError as error:
            _warn_unkept(getattr(error.__cause__, "strerror", "read-only"))
        _KernelCache.seconds += time.perf_counter() - self._asked

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((tuple(signature), codegen.magic_tuple(), _target(), PACKAGE))
        return cache_folder() / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def _load(path: Path, context: Any) -> Any:
    with suppress(OSError):
        stored = path.read_bytes()
        seal, code = stored[:SEAL_BYTES], stored[SEAL_BYTES:]
        if seal == _seal(code) and source.is_unchanged():
            # Numba's cache starts the whole compiler here, for half a second. Only code that calls its runtime needs
            # anything from that.
            if b"NRT_" in code:
                context.refresh()
            return compiler.CompileResult._rebuild(context, *pickle.loads(code))
    return None


def _lock(path: Path, held: ExitStack) -> None:
    """The system drops the lock however the process ends. It only saves work, so a process may go on without it."""
    import filelock  # which is slow to import

    lock = path.parent.with_name("kernel-locks") / path.name
    with suppress(OSError, ConbrioError):
        make_folder(lock.parent)
        check_writable(lock)
        held.enter_context(filelock.FileLock(lock).acquire(timeout=WAITING_SECONDS))


def _target() -> tuple[object, ...]:
    """What decides the code, besides the source and the CPU."""
    versions = sys.version, numba.__version__, llvmlite.__version__, llvmlite.binding.llvm_version_info, np.__version__
    settings = [getattr(numba.config, name) for name in CODE_SETTINGS]
    return versions, settings, sys.flags.optimize, processor.has_matrix_units()


def _seal(code: bytes) -> bytes:
    """It fits neither a damaged file nor one that was compiled from other source."""
    return hashlib.sha256(_source_digest() + code).digest()


@cache
def _source_digest() -> bytes:
    """Of every module, since a kernel may freeze a constant from any."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(source.FILES))).digest()


@cache
def _announce() -> None:
    log.warning("Compiling for this CPU. It takes some seconds, and is kept for later runs.")


@cache
def _warn_unkept(reason: str) -> None:
    log.warning(
        "Cannot keep compiled code in %s (%s), so every run will compile. Set NUMBA_CACHE_DIR to another folder.",
        cache_folder(),
        reason,
    )
