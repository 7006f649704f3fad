"""The files of every release open, give what they gave, and resume."""

import json
import pkgutil
import shutil
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from commands import result
from released.recipes import COMMANDS, WEIGHTS, outputs, pipelines, python_jobs

import conbrio as cb
from conbrio.core.model_file import ModelFile

FOLDERS = sorted(Path(__file__).parent.glob("format*"))
JOBS = list(python_jobs(FOLDERS[0]))
TIMES = {"seconds", "mcups", "communication_share"}


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "images.npy", "labels.npy", "table.csv":
        shutil.copy(request.param / name, name)
    return request.param


def assert_alike(found, released):
    """All that was there still is. Another CPU may round otherwise."""
    if isinstance(released, dict):
        for key in released.keys() - TIMES:
            assert_alike(found[key], released[key])
    elif np.asarray(released).dtype.kind == "f":
        np.testing.assert_allclose(found, released, rtol=2e-3, atol=1e-4)
    else:
        np.testing.assert_array_equal(found, released)


def learned(path):
    """The starts of the chains are drawn anew."""
    return {key: array for key, array in safetensors.numpy.load_file(path).items() if "prototypes_" not in key}


@pytest.mark.parametrize("name", [*JOBS, *pipelines(FOLDERS[0])])
def test_a_model_gives_what_it_gave_and_is_saved_whole(folder, name):
    _, (X, *_) = (python_jobs(folder) | pipelines(folder))[name]
    cb.save(cb.load(folder / f"{name}.safetensors"), "again.safetensors")
    with np.load(folder / "outputs.npz") as arrays:
        released = {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{name}/")}
    assert released
    assert_alike(outputs(cb.load("again.safetensors"), X), released)
    np.testing.assert_equal(learned("again.safetensors"), learned(folder / f"{name}.safetensors"))


@pytest.mark.parametrize("name", JOBS)
def test_a_checkpoint_resumes(folder, name):
    net, data = python_jobs(folder)[name]
    checkpoint = shutil.copy(folder / f"{name}.checkpoint.safetensors", "run")
    assert not cb.load(checkpoint).is_trained()
    net.fit(*data, checkpoint=checkpoint, resume=True)
    assert_alike(learned(checkpoint), learned(folder / f"{name}.safetensors"))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_commands_use_a_model_and_resume_its_training(folder, name):
    (training, data), model = COMMANDS[name], folder / f"{name}.safetensors"
    printed = json.loads((folder / "printed.json").read_text())[name]
    assert_alike(result("evaluate", model, *data.split()), printed["evaluate"])
    if "predict" in printed:
        assert_alike(result("predict", model, data.split()[0]), printed["predict"])

    shutil.copytree(folder / name, ".", dirs_exist_ok=True)
    printed["train"].get("columns", {}).pop("mass", None)  # which showed a cell's text
    assert_alike(result("train", *training.split(), "-o", model.name, "--resume"), printed["train"])
    assert_alike(learned(model.name), learned(model))


def test_format_1_keeps_its_scores_and_loses_what_showed_the_data(tmp_path):
    printed = json.loads((FOLDERS[0] / "printed.json").read_text())
    for name in "train-dbn", "train-table":
        cb.save(cb.load(FOLDERS[0] / f"{name}.safetensors"), tmp_path / name)
    table, dbn = (cb.Model.load(tmp_path / name) for name in ("train-table", "train-dbn"))
    assert table.scores.error == printed["train-table"]["train"]["test_error"]
    assert list(dbn.scores.layer_errors) == printed["train-dbn"]["train"]["layer_errors"]
    assert table.metadata["notation"] == (",", ".")
    assert "1 cell with no number" in table.preparer.describe()["mass"]
    assert b"not weighed" in (FOLDERS[0] / "train-table.safetensors").read_bytes()
    assert b"not weighed" not in (tmp_path / "train-table").read_bytes()
    assert dbn.net.prototypes_.shape == (2, 16)
    assert set(dbn.net.start_states_.flat) == {0, 1}


def test_neuro_basic_reads_its_weights(folder):
    cb.basic.run(WEIGHTS + f'load_weights(w, "{folder / "basic.weights"}"): save_weights(w, "w.npy")')
    np.testing.assert_array_equal(np.load("w.npy"), np.load(folder / "basic-weights.npy"))


@pytest.mark.parametrize(
    ("name", "record", "users"),
    [
        ("dbn", "belief.options.LayerSettings", ["belief.rbm", "belief.starting"]),
        ("classifier", "perceptron.options.PerceptronSettings", ["perceptron.estimator", "perceptron.choices"]),
        ("classifier", "perceptron.state.State", ["perceptron.estimator"]),
    ],
)
def test_a_new_field_with_a_default_needs_no_migration(folder, monkeypatch, name, record, users):
    old = pkgutil.resolve_name(f"conbrio.{record}")
    new = make_dataclass(old.__name__, [("novelty", int, 7)], bases=(old,), frozen=old.__dataclass_params__.frozen)
    for user in users:
        monkeypatch.setattr(f"conbrio.{user}.{old.__name__}", new)
    monkeypatch.setattr(cb.RBM, "novelty", 7, raising=False)
    net, data = python_jobs(folder)[name]
    net.novelty = 7
    net.fit(*data, checkpoint=shutil.copy(folder / f"{name}.checkpoint.safetensors", "run"), resume=True)
    assert "novelty" in str(ModelFile.read("run").steps[0].facts)
    assert_alike(learned("run"), learned(folder / f"{name}.safetensors"))


def test_what_was_automatic_stays_as_it_was_decided(folder, monkeypatch):
    monkeypatch.setattr("conbrio.belief.starting.PLAIN_COST", 0.01)
    net, data = python_jobs(folder)["dbn-iterative"]
    net.fit(*data, checkpoint=shutil.copy(folder / "dbn-iterative.checkpoint.safetensors", "run"), resume=True)
    assert_alike(learned("run"), learned(folder / "dbn-iterative.safetensors"))
