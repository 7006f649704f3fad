"""Running real MPI ranks from a test."""

import copy
import inspect
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest

from conbrio.parallel.job import Job
from conbrio.parallel.launch import OPEN_MPI
from conbrio.parallel.team import Team


def mpiexec(ranks, *command):
    launcher = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if not launcher:
        pytest.skip("no mpiexec")
    return [launcher, "-n", str(ranks), *map(str, command)]


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=OPEN_MPI | os.environ, **options)


def launch(ranks, function, *arguments):
    """Call `function(team, *arguments)` of a test module on each of so many ranks, or on several numbers in turn."""
    module, sizes = Path(inspect.getfile(function)), ranks if isinstance(ranks, tuple) else (ranks,)
    program = (
        "import gc, sys; gc.disable();"  # which spares a quarter of the start
        f"sys.path[:0] = {[str(module.parent), str(Path(__file__).parent)]}; import ranks, {module.stem};"
        f"ranks.call_on_teams({sizes}, {module.stem}.{function.__name__}, *{arguments!r}); gc.freeze()"
    )
    return run(mpiexec(max(sizes), sys.executable, "-c", program))


def call_on_teams(sizes, function, *arguments):
    """The smaller teams are the first ranks of the job, since starting ranks costs more than most checks."""
    world = Team.world()
    for size in sorted(sizes)[:-1]:
        job = copy.copy(Job.joined)
        job.comm = world.comm.Split(world.rank < size, world.rank)
        if world.rank < size:
            function(Team(job), *arguments)
        world.collect(None)
    function(world, *arguments)


def check_on(ranks, function, *arguments):
    outcome = launch(ranks, function, *arguments)
    assert (outcome.returncode, outcome.stderr.count("MPICH")) == (0, 0), outcome.stderr
    return outcome.stdout


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=30)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
