import struct

import numpy as np
import pytest
import scipy.sparse

from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data

ROWS = np.random.default_rng(0).random((6, 9))
CLASSES = np.array([2, 0, 1, 1, 0, 2])


def test_batches_are_laid_end_to_end(save_mat):
    one_hot = np.eye(3)[CLASSES]
    data = read_data(
        save_mat(
            batchdata=np.dstack(np.split(ROWS, 3)),
            batchtargets=np.dstack(np.split(one_hot, 3)),
            testbatchdata=ROWS[:4],  # MATLAB drops a last axis of length 1
            testbatchtargets=one_hot[:4],
        )
    )
    np.testing.assert_array_equal(data.values, ROWS)
    np.testing.assert_array_equal(data.y, CLASSES)
    np.testing.assert_array_equal(data.test.values, ROWS[:4])
    np.testing.assert_array_equal(data.test.y, CLASSES[:4])
    assert data.image == ((3, 3), "F")


@pytest.mark.parametrize(
    "variables",
    [
        {"data_images": ROWS, "data_labels": np.column_stack([CLASSES, 32.0 * np.arange(6)])},
        {"D": ROWS.T, "N_list": CLASSES * 1.0, "cumArea_list": np.ones(6)},
        {"X": ROWS, "y": CLASSES * 1.0, "rate": 0.1},
        {"X": ROWS.T, "Y": np.eye(3)[CLASSES].T},
        {"features": scipy.sparse.csc_array(ROWS), "labels": CLASSES},
        {"train": {"images": ROWS, "labels": CLASSES}},
    ],
    ids=" ".join,
)
def test_layouts(save_mat, variables):
    data = read_data(save_mat(**variables))
    np.testing.assert_array_equal(data.values, ROWS)
    np.testing.assert_array_equal(data.y, CLASSES, strict=True)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
def test_a_stack_of_images_along_either_end(save_mat, images, axes):
    data = read_data(save_mat(faces=images.transpose(axes)))
    np.testing.assert_array_equal(data.values[7].reshape(data.image.shape, order=data.image.order), images[7])


def test_a_cell_of_words_as_labels(save_mat):
    path = save_mat(X=ROWS[:2], labels=np.array(["cat", "émeu"], object))
    assert read_data(path).y.tolist() == read_data(path, path).y.tolist() == ["cat", "émeu"]


def test_doubles_stored_as_bytes_are_not_pixels(write):
    def element(kind, payload):
        return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)

    int8, uint8, int32, uint32, matrix, double_class = 1, 2, 5, 6, 14, 6
    flags, shape = element(uint32, struct.pack("<II", double_class, 0)), element(int32, struct.pack("<ii", 2, 2))
    variable = element(matrix, flags + shape + element(int8, b"counts") + element(uint8, bytes([1, 2, 3, 16])))
    data = read_data(write("a.mat", b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + variable))
    np.testing.assert_array_equal(data.X, [[1.0, 3.0], [2.0, 16.0]], strict=True)


def test_refusals(save_mat):
    with pytest.raises(InputError, match="real"):
        read_data(save_mat(X=ROWS + 1j))
    with pytest.raises(InputError, match="a DN model, not data"):
        read_data(save_mat(DN={"L": np.array([{"vishid": ROWS}])}))
    path = save_mat(X=ROWS)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off or damaged"):
        read_data(path)
