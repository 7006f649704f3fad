import tracemalloc

import numpy as np
import pytest
import scipy.sparse

from conbrio.core import memory
from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data


@pytest.fixture
def npy(tmp_path):
    def save(array):
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return save


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez_compressed(tmp_path / "a.npz", **arrays)
        return tmp_path / "a.npz"

    return save


def test_a_npy_is_mapped_and_checked_in_pieces(npy, monkeypatch):
    monkeypatch.setattr(memory, "PIECE_VALUES", 10_000)
    path = npy(np.full((20_000, 10, 10), 0.5))
    tracemalloc.start()
    X = read_data(path).X
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert isinstance(X, np.memmap)
    assert not X.flags.writeable
    assert peak < X.nbytes / 20


@pytest.mark.parametrize(
    "store", [np.asarray, np.asfortranarray, lambda a: a.astype(">u2"), lambda a: a[..., None], lambda a: a[:, None]]
)
def test_images_give_the_same_rows_however_they_are_stored(npy, images, store):
    data = read_data(npy(store(images)))
    np.testing.assert_array_equal(data.values, images.reshape(12, 20))
    assert data.values.dtype.isnative
    assert data.image.shape == (5, 4)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_colour_comes_last(npy, axes):
    colour = np.arange(120).reshape(2, 5, 4, 3)
    data = read_data(npy(colour.transpose(axes)))
    np.testing.assert_array_equal(data.values[1].reshape(data.image.shape), colour[1])


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(npy, monkeypatch, value, word):
    monkeypatch.setattr(memory, "PIECE_VALUES", 8)
    values = np.zeros((9, 4))
    values[6, 2] = value
    with pytest.raises(InputError, match=rf"a\.npy has {word} in row 7, column 3"):
        read_data(npy(values))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((0, 3)), "no values"),
        (np.eye(2, dtype=complex), "real numbers"),
        (np.eye(2, dtype=object), "Python objects"),
        (np.zeros((2, 5, 5, 4)), "has shape 2 x 5 x 5 x 4"),
    ],
)
def test_unusable_arrays(npy, array, message):
    with pytest.raises(InputError, match=message):
        read_data(npy(array))


def test_cut_off_files(npy, npz, images):
    for path in npy(images), npz(x=images):
        path.write_bytes(path.read_bytes()[:-40])
        with pytest.raises(InputError, match="cut off or damaged"):
            read_data(path)


def test_a_keras_archive_has_a_test_part(npz, images):
    path = npz(x_test=images[8:], x_train=images[:8], y_train=np.arange(8), y_test=np.arange(4)[:, None])
    data = read_data(path)
    np.testing.assert_array_equal(np.vstack([data.values, data.test.values]), images.reshape(12, 20))
    assert (data.y.tolist(), data.test.y.tolist()) == (list(range(8)), list(range(4)))
    assert read_data(path, variable="x_test").y.tolist() == list(range(4))
    assert read_data(path, path, variable="x_test").y.tolist() == list(range(4))


def test_rival_arrays_call_for_a_choice(npz):
    path = npz(a=np.eye(3), b=np.ones((2, 4)), settings=np.array({}))
    with pytest.raises(InputError, match=r"a \(3 x 3\), b \(2 x 4\).*Choose with variable"):
        read_data(path)
    with pytest.raises(InputError, match="no variable c"):
        read_data(path, variable="c")
    data = read_data(path, variable="b")
    assert data.values.shape == (2, 4)
    assert data.notes == ("Read b from a.npz.", "Passed over the other variables: a, settings.")


def test_labels_that_need_pickle_are_refused_unless_others_are_given(npz, write):
    path = npz(X=np.eye(2), y=np.array(["a", "b"], object))
    with pytest.raises(InputError, match=r"y in .* holds objects"):
        read_data(path)
    assert read_data(path, write("y.txt", "a\nb\n")).y.tolist() == ["a", "b"]


def test_sparse_matrices(tmp_path):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.csr_array(np.eye(3, 4)))
    np.testing.assert_array_equal(read_data(tmp_path / "a.npz").values, np.eye(3, 4))
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.coo_array((10**8, 10**8)))
    with pytest.raises(InputError, match="would take"):
        read_data(tmp_path / "a.npz")
