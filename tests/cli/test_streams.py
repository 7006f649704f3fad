"""Standard streams that take nothing: a closed pipe, and a full disk."""

import os
import subprocess
from pathlib import Path

import pytest
from commands import PROCESS

SOLVE = *PROCESS, "solve", "triangle.txt", "--format", "maxcut", "-o", "cut.csv"
FULL = Path("/dev/full")


@pytest.fixture(autouse=True)
def triangle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("triangle.txt").write_text("3 3\n1 2 1\n2 3 1\n1 3 1\n")


def test_a_closed_pipe_loses_no_work():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        assert subprocess.run(SOLVE, stdout=closed, stderr=closed).returncode == 0
    assert Path("cut.csv").exists()


@pytest.mark.skipif(not FULL.exists(), reason="There is no /dev/full.")
def test_a_full_disk_may_lose_messages_but_not_the_result():
    with FULL.open("w") as full:
        unlogged = subprocess.run(SOLVE, stdout=subprocess.PIPE, stderr=full, text=True)
        unanswered = subprocess.run([*SOLVE, "--quiet"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (unlogged.returncode, unlogged.stdout.splitlines()[0]) == (0, "Best value: 2")
    assert unanswered.returncode == 1
    assert unanswered.stderr.endswith("Could not write the result to standard output: No space left on device.\n")


@pytest.mark.parametrize("channel", ["", "#1,"])
def test_a_short_write_gives_status_1(channel):
    Path("p.bas").write_text(f'OPEN "log" FOR APPEND AS #1: PRINT {channel} STRING$(600000, "x")')
    limited = ["sh", "-c", 'ulimit -f 500; exec "$@" > out', "sh", *PROCESS, "basic", "p.bas"]
    ended = subprocess.run(limited, stderr=subprocess.PIPE, text=True, env=os.environ | {"PYTHONUNBUFFERED": "1"})
    assert ended.returncode == 1
    assert ended.stderr.startswith("Error: p.bas, line 1: Could not write to ")
