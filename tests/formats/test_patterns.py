import numpy as np
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data

FANN = "3 2 1\n0.5 1\n1\n0 -1\n0\n2 3\n1\n"
PROBEN = (
    "bool_in=1\nreal_in=1\nbool_out=2\nreal_out=0\ntraining_examples=2\nvalidation_examples=1\ntest_examples=1\n"
    "0 0.1 1 0\n1 0.2 0 1\n0 0.3 0 1\n1 0.4 1 0\n"
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", FANN),
        ("a.txt", FANN.replace("\n", " \r\n\r\n").replace(".", ",").encode("utf-8-sig")),
        ("a.txt", "3 2 1\n0.5 1 1 0 -1 0 2 3 1"),
        ("a.train", "3 2 1\n0.5 1 1\n0 -1 0\n2 3 1\n"),
    ],
)
def test_any_white_space_parts_fanns_numbers(write, name, text):
    data = read_data(write(name, text))
    assert (data.values.tolist(), data.y.tolist(), data.y.dtype) == ([[0.5, 1], [0, -1], [2, 3]], [1, 0, 1], np.int64)


def test_a_table_of_three_columns_is_no_fann_file(write):
    assert read_data(write("a.txt", "2 2 1\n4 5 6\n7 8 9\n")).values.shape == (3, 3)


@pytest.mark.parametrize(
    ("outputs", "y"),
    [
        (["0 1", "1 0"], [1, 0]),
        (["-1 1", "1 -1"], [1, 0]),
        (["-1", "1"], [-1, 1]),
        (["0.5", "1"], [0.5, 1.0]),
        (["1 1", "1 0"], [[1.0, 1.0], [1.0, 0.0]]),
    ],
)
def test_outputs_are_classes_or_quantities(write, outputs, y):
    text = f"2 1 {len(outputs[0].split())}\n" + "".join(f"0\n{row}\n" for row in outputs)
    np.testing.assert_array_equal(read_data(write("a.data", text)).y, np.array(y), strict=True)


def test_proben1_keeps_its_split(write):
    data = read_data(write("a.dt", PROBEN))
    parts = [(part.values[:, 1].tolist(), part.y.tolist()) for part in (data, data.validation, data.test)]
    assert parts == [([0.1, 0.2], [0, 1]), ([0.3], [1]), ([0.4], [0])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FANN[:-2], "9 numbers, but 8 follow"),
        ("999999999999" + FANN[1:], "promises 999,999,999,999 patterns"),
        (FANN.replace("2 3", "2 x"), "line 6: 'x' is not a finite number"),
        (PROBEN.replace("0.3", "nan"), "line 10: 'nan'"),
        (PROBEN.replace("real_out=0\n", ""), "lacks real_out"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_data(write("a.txt", text))


def test_the_published_files(public_data):
    cancer, building = (read_data(public_data / "tables" / name) for name in ("cancer1.dt", "building.train"))
    table = np.loadtxt(public_data / "tables/cancer1.dt", skiprows=7)
    np.testing.assert_array_equal(np.c_[cancer.test.values, cancer.test.y], table[525:, [*range(9), 10]])
    assert (building.values.shape, building.y[0].tolist()) == ((2104, 14), [0.52366, 0.392432, 0.821622])
    assert np.bincount(read_data(public_data / "tables/thyroid.test").y).max() / 3600 == pytest.approx(0.93, abs=5e-4)
