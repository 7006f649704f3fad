import os
import shutil
import subprocess
import sys

import filelock
import llvmlite
import numba
import pytest
from ranks import check_on

from conbrio.core import compilation, processor

PROGRAM = """
import sys
import numpy as np
from pathlib import Path
from conbrio.core.compilation import kernel
from conbrio.core import memory

for edit in sys.argv[1:]:
    Path(memory.__file__).write_text(edit)

@kernel
def total(values):
    return values[0] + memory.PIECE_VALUES

print(total(np.array([2])), "numba.np.linalg" in sys.modules)
"""


def double(number):
    return 2 * number


def compiles():
    """Whether a kernel that is new to this process had to be compiled."""
    kernel = compilation.kernel(double)
    assert kernel(21) == 42
    return bool(kernel.stats.cache_misses)


def test_a_kernel_is_kept_until_a_constant_changes(tmp_path):
    """Each run prints its result, and whether it started the compiler."""

    def run(*edits):
        environment = {
            "PYTHONPATH": str(tmp_path),
            "NUMBA_CACHE_DIR": str(tmp_path),
        }
        environment |= {name: os.environ[name] for name in ("PATH", "PYTHONPYCACHEPREFIX")}
        return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM, *edits], env=environment, text=True)

    shutil.copytree(compilation.PACKAGE, tmp_path / "conbrio", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "conbrio/core/memory.py").write_text("PIECE_VALUES = 1")
    assert [run(), run()] == ["3 True\n", "3 False\n"]
    assert run("PIECE_VALUES = 10") == "3 True\n"  # edited after its import, so this code must not be kept
    assert run() == "12 True\n"


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (processor, "has_matrix_units", lambda granted=processor.has_matrix_units(): not granted),  # noqa: B008
        (numba.config, "BOUNDSCHECK", 1),
        (numba.config, "LOOP_VECTORIZE", 0),
        (llvmlite, "__version__", "0.1"),
    ],
)
def test_each_target_has_its_own_kernel(tmp_path, monkeypatch, owner, name, value):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert compiles()
    with monkeypatch.context() as other:
        other.setattr(owner, name, value)
        assert [compiles(), compiles()] == [True, False]
    assert not compiles()


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-100], lambda data: data[:-100] + bytes(100)])
def test_a_damaged_kernel_is_compiled_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert compiles()
    [kept] = (tmp_path / "kernels").iterdir()
    kept.write_bytes(damage(kept.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_written_is_mentioned_once(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert [compiles(), compiles()] == [True, True]
    assert caplog.text.count("Set NUMBA_CACHE_DIR") == 1


def compile_together(team):
    team.collect(None)
    assert sum(team.collect(compiles())) == 1


def test_one_rank_compiles_for_all(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    check_on(3, compile_together)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_a_compilation_that_fails_holds_nobody_up_and_a_stuck_one_not_for_ever(tmp_path, monkeypatch, error):
    def fail(*_):
        with pytest.raises(filelock.Timeout):
            filelock.FileLock(*tmp_path.glob("kernel-locks/*")).acquire(blocking=False)
        raise error

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compilation, "WAITING_SECONDS", 0.1)
    failing = compilation.kernel(double)
    monkeypatch.setattr(failing._compiler, "compile", fail)
    with pytest.raises(error):
        failing(21)
    with filelock.FileLock(*tmp_path.glob("kernel-locks/*"), blocking=False):
        assert [compiles(), compiles()] == [True, False]
