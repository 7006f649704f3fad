import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data
from conbrio.models.data import Data
from conbrio.models.options import TableOptions

ROWS = np.random.default_rng(0).random((6, 9))
CLASSES = np.array([2, 0, 1, 1, 0, 2])
INT8, UINT8, INT32, UINT32, MATRIX = 1, 2, 5, 6, 14


def element(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)


def matrix(matlab_class, *elements):
    return element(MATRIX, element(UINT32, struct.pack("<II", matlab_class, 0)) + b"".join(elements))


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
    double_class, shape = 6, element(INT32, struct.pack("<ii", 2, 2))
    variable = matrix(double_class, shape, element(INT8, b"counts"), element(UINT8, bytes([1, 2, 3, 16])))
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


@pytest.mark.parametrize("shape", [(112, 92, 40), (28, 28, 5), (92, 112, 400)])
def test_matlab_stacks_along_the_last_axis(save_mat, shape):
    stack = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    data = read_data(save_mat(faces=stack))
    np.testing.assert_array_equal(data.values[3].reshape(data.image.shape, order=data.image.order), stack[:, :, 3])


def test_an_order_of_pixels_that_is_assumed_is_said_to_be(save_mat):
    assert any("Assumed" in note for note in read_data(save_mat(batchdata=ROWS)).notes)
    assert not any("Assumed" in note for note in read_data(save_mat(faces=ROWS.reshape(3, 3, 6))).notes)


@pytest.mark.parametrize("rows", [ROWS, ROWS.T, ROWS.T.reshape(3, 3, 6)], ids=["rows", "columns", "stack"])
def test_the_only_vector_of_the_right_length_holds_the_labels(save_mat, rows):
    data = read_data(save_mat(fea=rows, gnd=CLASSES * 1.0, sizes=np.array([3.0, 3])))
    assert (data.values.tolist(), data.y.tolist()) == (ROWS.tolist(), CLASSES.tolist())


@pytest.mark.parametrize("vector", [np.arange(6.0), ROWS[:, 0], np.arange(9.0)], ids=["ids", "times", "wavelengths"])
def test_a_vector_that_holds_no_classes_is_not_taken_unasked(save_mat, vector):
    data = read_data(save_mat(fea=ROWS, t=vector))
    assert (data.values.tolist(), data.y) == (ROWS.tolist(), None)


def test_target_names_the_labels(save_mat, tmp_path):
    variables = {"fea": ROWS, "gnd": CLASSES, "price": ROWS[:, 0], "hot": np.eye(3)[CLASSES]}
    np.savez(tmp_path / "a.npz", **variables)
    for path in save_mat(**variables), tmp_path / "a.npz":
        data = read_data(path, variable="fea")
        assert data.y is None
        assert "in gnd, price. To predict one, give target" in data.notes[-1]
        assert read_data(path, variable="fea", target="price").y.tolist() == ROWS[:, 0].tolist()
        assert read_data(path, target="hot").y.tolist() == CLASSES.tolist()
        with pytest.raises(InputError, match="no variable cost"):
            read_data(path, target="cost")


def test_a_later_file_has_its_labels_where_training_had(save_mat):
    path = save_mat(fea=ROWS, gnd=CLASSES, price=ROWS[:, 0])
    expected = Data(path, TableOptions(target="price")).for_perceptron().expectation
    assert Data(path).examples(expected, for_testing=True).y.tolist() == ROWS[:, 0].tolist()
    assert Data(save_mat(fea=ROWS, gnd=CLASSES)).examples(expected, for_testing=True).y is None


def test_a_test_part_with_other_labels_is_not_used(save_mat):
    path = save_mat(x_train=ROWS, y_train=CLASSES, x_test=ROWS, y_test=CLASSES, parity=CLASSES % 2)
    assert read_data(path, target="y_train").test.y.tolist() == CLASSES.tolist()
    assert read_data(path, target="parity").test is None


def test_version_4(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"X": ROWS, "y": CLASSES.astype(np.uint8), "title": "pots"}, format="4")
    data = read_data(tmp_path / "a.mat")
    assert (data.values.tolist(), data.y.tolist()) == (ROWS.tolist(), CLASSES.tolist())


@pytest.mark.parametrize("kind", [b"string", b"table", b"datetime"])
def test_objects_beside_the_arrays_are_passed_over(tmp_path, kind):
    path, opaque_class, uint32_class = tmp_path / "a.mat", 17, 13
    scipy.io.savemat(path, {"X": ROWS, "y": CLASSES})
    reference = matrix(
        uint32_class, element(INT32, struct.pack("<ii", 1, 1)), element(INT8, b""), element(UINT32, b"1234")
    )
    with path.open("ab") as file:
        file.write(matrix(opaque_class, *(element(INT8, word) for word in (b"notes", b"MCOS", kind)), reference))
    data = read_data(path)
    assert (data.values.tolist(), data.y.tolist()) == (ROWS.tolist(), CLASSES.tolist())
    with pytest.raises(InputError, match=r"notes .* holds objects.* cellstr"):
        read_data(path, target="notes")
