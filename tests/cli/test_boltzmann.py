"""conbrio train boltzmann, and the commands that take its model."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import PROCESS, conbrio, result
from ranks import mpiexec, run

import conbrio as cb

TRAIN = "train", "boltzmann", "xor.csv", "--target", "kind", "--seed", "0"


@pytest.fixture(autouse=True)
def xor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("xor.csv").write_text("a,b,kind\n0,0,same\n0,5,differ\n5,0,differ\n5,5,same\n")


def weights(path):
    return cb.load(path)[-1].weights_


def test_train_evaluate_predict_and_sample():
    facts = result(*TRAIN, "--test", "xor.csv", "-o", "m", "--hidden", "6", "--epochs", "400")
    assert [facts[name] for name in ("inputs", "outputs", "hidden", "test_error")] == [2, 2, 6, 0]
    assert sorted(path.name for path in Path().iterdir()) == ["m", "xor.csv"]
    Path("wrong.csv").write_text("b,a,kind\n0,0,same\n0,5,same\n5,0,differ\n5,5,same\n")
    assert result("evaluate", "m", "wrong.csv")["test_error"] == 0.25
    assert result("predict", "m", "xor.csv")["labels"] == ["same", "differ", "differ", "same"]
    result("sample", "m", "-o", "s.npy", "--seed", "0")
    assert np.unique(np.load("s.npy"), axis=0).tolist() == [[0, 0], [0, 5], [5, 0], [5, 5]]
    assert Path(result("sample", "m")["output"]).read_bytes().startswith(b"\x89PNG")


def test_without_labels_it_reconstructs_and_other_commands_say_why_not():
    np.save("pairs.npy", [[0, 0], [1, 1]])
    assert result("train", "boltzmann", "pairs.npy", "-o", "m", "--epochs", "100")["reconstruction_error"] < 0.05
    for *command, message in [
        ("predict", "m", "pairs.npy", "knows no classes"),
        ("transform", "m", "pairs.npy", "-o", "h.npy", "--layer", 1, "Only a belief net has layers"),
        ("convert", "m", "m.mat", "the model is a BoltzmannMachine"),
        ("sample", "m", "--start", "pairs.npy", "--start is for"),
        ("evaluate", "m", "pairs.npy", "--device", "cuda", "runs on the CPU"),
        ("train", "boltzmann", "absent.csv", "-o", "n", "--topology", "ring", "paper, restricted, full"),
    ]:
        outcome = conbrio(*command)
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_resuming_gives_the_unbroken_run_with_the_settings_given():
    recipe = "--solver", "sign", "--no-persistent", "--schedule", "2,1", "--noise", "0.1,0.05"
    result(*TRAIN, *recipe, "-o", "resumed", "--epochs", "4")
    assert "Resuming" in conbrio(*TRAIN, *recipe, "-o", "resumed", "--epochs", "9", "--resume").err
    options = {"solver": "sign", "persistent": False, "schedule": (2, 1), "noise": (0.1, 0.05)}
    unbroken = cb.BoltzmannMachine(**options, epochs=9, random_state=0)
    unbroken.fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"])
    np.testing.assert_array_equal(weights("resumed"), unbroken.weights_)


def test_ranks_give_the_same_model():
    options = *TRAIN, "--epochs", "3", "--share", "units"
    result(*options, "-o", "alone")
    outcome = run(mpiexec(2, *PROCESS, *options, "-o", "together", "--mpi", "--json"))
    assert outcome.returncode == 0, outcome.stderr
    assert json.loads(outcome.stdout)["ranks"] == 2
    np.testing.assert_array_equal(weights("together"), weights("alone"))
