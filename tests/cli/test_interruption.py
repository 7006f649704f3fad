import signal
import subprocess
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from commands import PROCESS, conbrio, result
from safetensors.numpy import load_file

TRAIN = "train", "dbn", "train.npy", "--hidden", "30,200", "--epochs", "5,1500", "--seed", "1"
CHECKPOINT = Path("run.checkpoint.safetensors")


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)


@pytest.fixture(scope="module")
def unbroken(prepared, tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken") / "run.safetensors"
    with chdir(prepared[0]):
        result(*TRAIN, "-o", path)
    return load_file(path)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_to_the_arrays_of_an_unbroken_one(trained, unbroken, stop, status):
    with subprocess.Popen([*PROCESS, *TRAIN, "-o", "run.safetensors"], stderr=subprocess.PIPE, text=True) as process:
        wait_for(CHECKPOINT, process)
        time.sleep(0.1)
        process.send_signal(stop)
        _, err = process.communicate()
    assert process.returncode == status
    assert "Traceback" not in err
    assert ("--resume" in err) == (stop != signal.SIGKILL)
    assert "unfinished run" in conbrio("evaluate", CHECKPOINT, "test.npy").err

    result(*TRAIN, "-o", "run.safetensors", "--resume")
    np.testing.assert_equal(load_file("run.safetensors"), unbroken)


def test_forgetting_resume_loses_nothing(trained):
    CHECKPOINT.write_text("hours of work")
    assert (
        "run.checkpoint.old1.safetensors"
        in conbrio("train", "rbm", "train.npy", "--epochs", 1, "-o", "run.safetensors").err
    )
    assert Path("run.checkpoint.old1.safetensors").read_text() == "hours of work"
