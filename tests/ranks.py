"""Running real MPI ranks from a test."""

import inspect
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest

from conbrio.parallel.launch import OPEN_MPI


def mpiexec(ranks, *command):
    launcher = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if not launcher:
        pytest.skip("no mpiexec")
    return [launcher, "-n", str(ranks), *map(str, command)]


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=OPEN_MPI | os.environ, **options)


def launch(ranks, function, *arguments):
    """Call `function(team, *arguments)` of a test module on each rank."""
    module = Path(inspect.getfile(function))
    program = (
        f"import sys, conbrio; sys.path[:0] = {[str(module.parent), str(Path(__file__).parent)]}; import {module.stem};"
        f"{module.stem}.{function.__name__}(conbrio.Team.world(), *{arguments!r})"
    )
    return run(mpiexec(ranks, sys.executable, "-c", program))


def check_on(ranks, function, *arguments):
    outcome = launch(ranks, function, *arguments)
    assert (outcome.returncode, outcome.stderr.count("MPICH")) == (0, 0), outcome.stderr
    return outcome.stdout


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=30)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
