"""A model and its report hold no row of the data, no near-copy of one, and no cell's text."""

import multiprocessing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import conbrio, result
from scipy.spatial.distance import cdist

import conbrio as cb
from conbrio.belief.prototypes import cluster_means


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("readings", [1, 20])
def test_no_person_shows_among_many_visits(readings):
    random = np.random.default_rng(0)
    people = random.integers(10_000, 99_999, (30, 5))
    visits = np.c_[people.repeat(100, axis=0), random.normal(70, 5, (3000, readings))]
    cb.train(cb.RBM(64, epochs=5, random_state=0), visits, output="m.safetensors")
    scaler, rbm = (step for _, step in cb.load("m.safetensors").steps)
    assert len(rbm.prototypes_)
    assert set(rbm.start_states_.flat) == {0, 1}
    assert cdist(scaler.inverse_transform(rbm.prototypes_)[:, :5], people, "chebyshev").min() > 500


def test_a_cluster_counts_only_if_it_is_large_and_varied(digits):
    assert len(cluster_means(digits[0], 0)) > 20
    assert not len(cluster_means(np.tile(digits[0][:15], (40, 1)), 0))
    jitter = np.random.default_rng(0).normal(0, 0.01, (600, 64)).astype(np.float32)
    means = cluster_means(np.tile(digits[0][:3], (200, 1)) + jitter, 0)
    assert cdist(means, digits[0][:3]).min(initial=np.inf) > 0.5


def test_samples_start_near_the_data(digits):
    X, y = digits
    rbm = cb.train(cb.RBM(100, random_state=0), X).net
    nearest = cdist(rbm.sample(64, gibbs_steps=3), X).argmin(axis=1)
    assert len(set(y[nearest])) >= 9
    assert cdist(rbm.prototypes_, X).min(axis=1).mean() < cdist([X.mean(axis=0)], X).min()


def test_a_stray_cell_is_shown_once_and_kept_nowhere():
    table = pd.DataFrame({"glucose": np.linspace(4, 7, 60).round(2).astype(object), "y": ["a", "b"] * 30})
    table.loc[3, "glucose"] = "refused, see note 4711"
    table.to_csv("s.csv", index=False)
    assert conbrio("train", "mlp", "s.csv", "--target", "y", "--epochs", 2).err.count("note 4711") == 1
    result("report", "s.safetensors")
    for name in "s.safetensors", "s-report.html":
        assert b"glucose" in Path(name).read_bytes()
        assert b"note 4711" not in Path(name).read_bytes()


@pytest.mark.parametrize("usual", [["yes", "no"], [None, None]])
def test_a_remark_is_not_kept_as_a_category(usual):
    table = pd.DataFrame({"smoker": usual * 30, "age": np.linspace(20, 70, 60), "y": ["a", "b"] * 30})
    table.loc[[3, 8], "smoker"] = "quit, see note 4711", "ask her son, note 4712"
    cb.train(cb.MLPClassifier(3, epochs=2), table, target="y", output="s.safetensors")
    result("report", "s.safetensors")
    for name in "s.safetensors", "s-report.html":
        assert b"smoker" in Path(name).read_bytes()
        assert b"note 471" not in Path(name).read_bytes()


def train_briefly():
    cb.train(cb.RBM(8, epochs=1), np.random.default_rng(0).random((1000, 64)))


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
def test_finding_the_clusters_survives_a_fork():
    train_briefly()
    child = multiprocessing.get_context("fork").Process(target=train_briefly, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
