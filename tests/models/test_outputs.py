"""Nothing is overwritten unasked."""

import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import scipy.io
from commands import conbrio, result

import conbrio as cb
from conbrio.models import outputs

PETS = "train", "mlp", "pets.csv", "--target", "kind", "--epochs", 2
TUNED = "train", "dbn", "pets.csv", "--target", "kind", "--hidden", 4, "--epochs", 2, "--fine-tune", "--resume"


@pytest.fixture(autouse=True)
def pets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, power, kinds in ("pets.csv", 1, ("cat", "dog")), ("other.csv", 2, "uv"):
        Path(name).write_text("mass,kind\n" + "".join(f"{i**power * 0.7},{kinds[i // 20]}\n" for i in range(40)))


@contextmanager
def another_run(name):
    started, ended = threading.Event(), threading.Event()

    def run():
        with outputs.reserved(Path(name), cb.Team()):
            started.set()
            ended.wait()

    thread = threading.Thread(target=run)
    thread.start()
    started.wait(30)
    try:
        yield
    finally:
        ended.set()
        thread.join()


def test_a_model_with_no_name_takes_one_that_no_file_or_run_has():
    assert result(*PETS)["model"] == "pets.safetensors"
    with another_run("pets-2.safetensors"):
        assert result(*PETS)["model"] == "pets-3.safetensors"
    assert {path.name for path in Path().iterdir()} == {
        "pets.csv",
        "other.csv",
        "pets.safetensors",
        "pets-3.safetensors",
    }


def test_two_runs_do_not_share_a_name(monkeypatch):
    monkeypatch.setattr(outputs, "DYING_SECONDS", 0)
    with another_run("m.safetensors"):
        refused = conbrio(*PETS, "-o", "./m.safetensors")
    assert (refused.status, "Another run is training" in refused.err) == (2, True)
    assert result(*PETS, "-o", "m.safetensors")["rows"] == 8


def test_another_programs_file_is_spared():
    theirs = "theirs.pretrained.safetensors"
    safetensors.numpy.save_file({"weight": np.arange(3)}, theirs)
    (rbm := cb.RBM(2, epochs=1).fit(np.eye(2))).save("rbm.safetensors")
    for words in (*PETS, "-o", theirs), (*TUNED, "-o", "theirs.safetensors"), ("convert", "rbm.safetensors", theirs):
        assert "is not a conbrio model" in conbrio(*words).err
    for write in lambda: rbm.save(theirs), lambda: rbm.fit(np.eye(2), checkpoint=theirs):
        with pytest.raises(cb.InputError, match="is not a conbrio model"):
            write()
    assert safetensors.numpy.load_file(theirs)["weight"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("earlier", [("mlp",), ("dbn", "--hidden", 4), ("dbn", "--hidden", 4, "--fine-tune")])
def test_fine_tuning_does_not_resume_onto_a_model_of_other_data(earlier):
    result("train", *earlier, "other.csv", "--target", "kind", "--epochs", 2, "-o", "m.safetensors")
    refused = conbrio(*TUNED, "-o", "m.safetensors")
    assert (refused.status, "Cannot resume" in refused.err) == (2, True)
    assert cb.Model.load("m.safetensors").classes.tolist() == ["u", "v"]


def test_too_many_repeats_are_refused():
    refused = conbrio("train", "rbm", "pets.csv", "--target", "kind", "-o", "m.safetensors", "--repeats", 10**7)
    assert "--repeats must be a whole number from 1 to 10,000" in refused.err


def test_a_matlab_file_of_data_is_spared():
    rbm = cb.RBM(2, epochs=1).fit(np.eye(2))
    scipy.io.savemat("data.mat", {"X": np.eye(3)})
    with pytest.raises(cb.InputError, match="holds more than a DN struct"):
        cb.save(rbm, "data.mat")
    assert scipy.io.loadmat("data.mat")["X"].shape == (3, 3)
    for _ in range(2):
        cb.save(rbm, "net.mat")


@pytest.mark.parametrize(("busy", "more"), [("m.2", ("--repeats", 2)), ("m.pretrained", ("--fine-tune",)), ("m", ())])
def test_every_file_of_a_run_is_reserved(monkeypatch, busy, more):
    monkeypatch.setattr(outputs, "DYING_SECONDS", 0)
    with another_run(f"{busy}.safetensors"):
        assert "Another run" in conbrio("train", "rbm", "pets.csv", "--target", "kind", "-o", "m", *more).err


def test_a_named_checkpoint_destroys_no_model():
    other = cb.train(cb.MLPClassifier(epochs=1), "other.csv", target="kind", output="c.safetensors")
    tuning = {"target": "kind", "fine_tune": True, "fine_tune_epochs": 1, "checkpoint": "c.safetensors", "resume": True}
    cb.train(cb.RBM(2, epochs=1), "pets.csv", **tuning)
    np.testing.assert_array_equal(cb.load("c.old1.safetensors")[-1].weights_, other.net.weights_)
    with pytest.raises(cb.InputError, match="one of the inputs"):
        cb.train(cb.DBN((2, 2)), "pets.csv", frozen="c.pretrained.safetensors", checkpoint="c.pretrained.safetensors")


@pytest.mark.parametrize("net", [cb.MLPClassifier(epochs=1), cb.BoltzmannMachine(2, epochs=1)])
def test_other_classes_in_the_same_pattern_are_other_data(net):
    net.fit(np.eye(2), ["a", "b"], checkpoint="run")
    with pytest.raises(cb.InputError, match="had the classes a, b"):
        net.fit(np.eye(2), ["p", "q"], checkpoint="run", resume=True)


def test_neuro_basic_spares_the_data_that_it_read():
    program = 'd = read_data("pets.csv", target = "kind"): p = predict(train_mlp(d, epochs = 1), d)\n'
    with pytest.raises(cb.InputError, match="one of the inputs"):
        cb.basic.run(program + 'save_predictions(p, "pets.csv")')
