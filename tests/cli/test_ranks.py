import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from commands import PROCESS, conbrio
from ranks import mpiexec, run, survivors

import conbrio as cb
from conbrio.cli.ranks import STARTED_BY_US

TRAIN = "train", "dbn", "train.npy", "--labels", "train-labels.npy", "--hidden", "60,120", "--seed", "0", "-o", "run"
TEST = "--test", "test.npy", "--test-labels", "test-labels.npy"
CHECKPOINT = Path("run.checkpoint.safetensors")


@pytest.mark.parametrize("joined", [False, True])
def test_one_rank_prints_and_writes(trained, joined):
    command = [*PROCESS, *TRAIN, *TEST, "--epochs", "20", "--json"]
    outcome = run(mpiexec(2, *command, "--mpi") if joined else [*command, "--ranks", "2"])
    facts = json.loads(outcome.stdout)
    assert (outcome.returncode, facts["ranks"]) == (0, 2)
    assert facts["test_error"] == pytest.approx(trained["test_error"], abs=0.015)
    assert 0 < facts["communication_share"] < 1
    assert (outcome.stderr.count("Read train.npy"), outcome.stderr.count("in communication")) == (1, 2)


def test_bad_input_is_explained_once(trained):
    outcome = run([*PROCESS, *TRAIN, "--test", "absent.npy", "--ranks", "3", "--quiet"])
    assert (outcome.returncode, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert "absent.npy" in outcome.stderr


@pytest.mark.parametrize("wrong", [["--read", "3"], ["--maximize", "--minimize"]])
def test_a_mistake_that_is_found_before_the_ranks_meet_is_explained_once(wrong):
    outcome = run(mpiexec(2, *PROCESS, "solve", "problem.txt", "--mpi", *wrong))
    assert (outcome.returncode, outcome.stderr.count("Error: ")) == (2, 1)
    assert wrong[0] in outcome.stderr


@pytest.mark.parametrize(
    ("other", "message"), [(["--test", "absent.npy"], "On rank 1: "), (["--epochs", "7"], "disagree on epochs")]
)
def test_trouble_on_one_rank_ends_the_job(trained, other, message):
    command = [*PROCESS, *TRAIN, "--mpi", "--quiet"]
    outcome = run(mpiexec(1, *command, ":", "-n", 1, *command, *other))
    assert (outcome.returncode, outcome.stderr.count("Error: ")) == (2, 1)
    assert message in outcome.stderr


@pytest.mark.parametrize(
    ("victim", "stop", "status", "message"),
    [
        ("command", signal.SIGINT, 130, "--resume"),
        pytest.param("rank", signal.SIGINT, 130, "--resume", marks=pytest.mark.heavy),
        pytest.param("rank", signal.SIGKILL, 1, "A rank was killed", marks=pytest.mark.heavy),
        pytest.param("command", signal.SIGKILL, -9, "--resume", marks=pytest.mark.heavy),
    ],
)
def test_a_stopped_job_leaves_no_process_and_resumes_on_other_ranks(trained, victim, stop, status, message):
    command = [*PROCESS, *TRAIN, "--epochs", "2,1000000", "--ranks", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        while not CHECKPOINT.exists():
            assert job.poll() is None, job.communicate()
            time.sleep(0.01)
        time.sleep(0.2)
        family = psutil.Process(job.pid).children(recursive=True)
        rank = [process for process in family if process.cmdline()[0] == sys.executable][-1]
        os.kill(job.pid if victim == "command" else rank.pid, stop)
        out, err = job.communicate(timeout=60)
    assert (job.returncode, out, survivors(family)) == (status, "", [])
    assert message in err
    assert "Traceback" not in err

    epochs = len(cb.load(CHECKPOINT)[-1].layers_[-1].error_curve_) + 1
    outcome = run([*PROCESS, *TRAIN, "--epochs", f"2,{epochs}", "--ranks", "3", "--resume"])
    assert "Resuming from" in outcome.stderr
    assert len(cb.load("run")["dbn"].layers_[1].error_curve_) == epochs


def test_forgetting_mpi_is_refused(trained):
    outcome = run(mpiexec(2, *PROCESS, *TRAIN))
    assert (outcome.returncode, outcome.stderr.count("give --mpi")) == (2, 1)


def test_a_launcher_from_another_mpi_is_caught(trained, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "0")
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    outcome = run([*PROCESS, *TRAIN, "--mpi"])
    assert outcome.returncode == 2
    assert "started 4 processes, but each is alone" in outcome.stderr


@pytest.mark.parametrize("option", [["--ranks", "2"], ["--mpi"]])
def test_without_mpi_the_command_says_what_to_install(trained, monkeypatch, option):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setattr(cb.Team, "world", cb.Team.world.__wrapped__)  # which an earlier test may have joined
    status, _, err = conbrio(*TRAIN, *option)
    assert (status, STARTED_BY_US in os.environ) == (2, False)
    assert 'pip install ".[mpi,mpich]"' in err
