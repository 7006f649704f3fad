"""One long label does not make every row as long."""

import tracemalloc

import numpy as np
import pytest
import scipy.io

import conbrio as cb
from conbrio.formats.writing import Predictions, write_predictions

LABELS = ["z" * 2000 if row == 50 else "ab"[row % 2] for row in range(5000)]
PADDED = 4 * 2000 * len(LABELS)  # bytes


def frugally(job):
    job()  # importing and compiling take memory too
    tracemalloc.start()
    try:
        result = job()
        assert tracemalloc.get_traced_memory()[1] < PADDED / 8
    finally:
        tracemalloc.stop()
    return result


@pytest.mark.parametrize(
    "read",
    [
        lambda folder: cb.read_table(folder / "xy.csv", target="y")["y"].to_numpy(),
        lambda folder: cb.read_data(folder / "xy.csv", target="y").y,
        lambda folder: cb.read_data(folder / "x.npy", folder / "y.txt").y,
    ],
)
def test_reading(read, write, tmp_path):
    write("xy.csv", "x,y\n" + "".join(f"{row % 7},{label}\n" for row, label in enumerate(LABELS)))
    write("y.txt", "\n".join(["Garment", *LABELS]))
    np.save(tmp_path / "x.npy", np.ones((len(LABELS), 2)))
    y = frugally(lambda: read(tmp_path))
    assert y.tolist() == LABELS
    assert np.unique(y).tolist() == sorted(set(LABELS))
    assert (y == "b").sum() == LABELS.count("b")


def test_a_matlab_cell_of_labels(save_mat):
    y = cb.read_data(save_mat(X=np.ones((60, 2)), labels=np.array(LABELS[:60], object))).y
    assert y.tolist() == LABELS[:60]
    assert y.nbytes < 1000


def test_short_labels_stay_numpy_strings(write):
    assert cb.read_data(write("xy.csv", "x,y\n1,ant\n2,wasp\n"), target="y").y.dtype == "U4"


@pytest.mark.parametrize("labels", [LABELS, np.array(LABELS, object)], ids=["list", "array"])
@pytest.mark.parametrize(("method", "options"), [("fit", {}), ("partial_fit", {"classes": sorted(set(LABELS))})])
def test_classifying(labels, method, options, tmp_path):
    X = np.eye(3, dtype=np.float32)[np.unique(np.array(LABELS, object), return_inverse=True)[1]]

    def predicted():
        net = cb.MLPClassifier((), solver="rprop", epochs=1, learning_rate=5, weight_cost=0, random_state=0)
        getattr(net, method)(X, labels, **options).save(tmp_path / "net")
        return cb.load(tmp_path / "net").predict(X)

    assert frugally(predicted).tolist() == LABELS


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("y.csv", lambda path: path.read_text().split()[1:]),
        ("y.mat", lambda path: scipy.io.loadmat(path, simplify_cells=True)["labels"].tolist()),
    ],
)
def test_writing(name, read, tmp_path):
    frugally(lambda: write_predictions(tmp_path / name, Predictions(np.array(LABELS, object))))
    assert read(tmp_path / name) == LABELS
