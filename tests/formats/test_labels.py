import numpy as np
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data


@pytest.fixture
def read_labels(write, tmp_path):
    def read(labels):
        path = write("y.txt", labels) if isinstance(labels, str) else tmp_path / "y.npy"
        if not isinstance(labels, str):
            np.save(path, labels)
        return read_data(write("x.csv", "1,2\n3,4\n5,6\n"), path).y

    return read


@pytest.mark.parametrize(
    "labels",
    [
        "2\n0\n1\n",
        "digit\n2\n0\n1",
        "2.000e+00\n0.000e+00\n1.000e+00\n",
        "2 0 1\n",
        ",0\n0,2\n1,0\n2,1\n",
        "0,0,1\n1,0,0\n0,1,0\n",
        np.array([[2.0], [0.0], [1.0]]),
        np.array([2, 0, 1], ">u2"),
        np.eye(4, dtype=bool)[[2, 0, 1]],
    ],
)
def test_whole_numbers(read_labels, labels):
    np.testing.assert_array_equal(read_labels(labels), np.array([2, 0, 1]), strict=True)


@pytest.mark.parametrize("header", ["", "label\n", "Garment type\n"])
@pytest.mark.parametrize(
    "words", [["ankle boot", "top hat", "ankle boot"], ["None", "size 2", "größer"], ["TRUE", "FALSE", "TRUE"]]
)
def test_words_keep_their_spelling(read_labels, header, words):
    assert read_labels(header + "\n".join(words)).tolist() == words


def test_codes_keep_their_zeros_and_fractions_stay_fractions(read_labels):
    assert read_labels("007\n7\n010\n").tolist() == ["007", "7", "010"]
    assert read_labels("0.5\n1\n2\n").tolist() == [0.5, 1, 2]
    assert read_labels(np.array([b"a", b"b", b"a"])).tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1\n2\n", "2 labels, but the data has 3 examples"),
        ("label\ncat\ndog\n", "2 labels"),
        ("cat\ndog\ncat\ndog\n", "4 labels"),
        ("1\nNaN\n2\n", "no label on line 2"),
        ("id,label\n1,cat\n2,dog\n3,cat\n", "Keep only that of the labels"),
        (np.array([1, 2, np.nan]), "no label for row 3"),
        (np.array([[1, 0], [1, 1], [0, 1]]), "one-hot"),
    ],
)
def test_refusals(read_labels, labels, message):
    with pytest.raises(InputError, match=message):
        read_labels(labels)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_each_encoding(write, encoding):
    labels = write("y.txt", '"°C"\nRîbü-Beçmürä\n'.encode(encoding))
    assert read_data(write("x.csv", "1,2\n3,4\n"), labels).y.tolist() == ["°C", "Rîbü-Beçmürä"]


def test_one_word_does_not_turn_measurements_into_classes(write):
    rows = write("rows.csv", "1,2\n" * 6)
    with pytest.raises(InputError, match=r"'about 3' among numbers.* row 3"):
        read_data(write("xy.csv", "x,y\n1,1.5\n2,2.25\n3,about 3\n4,0.5\n5,4\n6,7.75\n"), target="y")
    apart = read_data(rows, write("y.csv", "y\n1.5\n2.25\nabout 3\n0.5\n4\n7.75\n"))
    np.testing.assert_array_equal(apart.y, [1.5, 2.25, np.nan, 0.5, 4, 7.75])
    assert "'about 3', line 4" in " ".join(apart.notes)
    assert read_data(rows, write("y.csv", "y\n2\n3\n5more\n3\n2\n3\n")).y.tolist() == ["2", "3", "5more", "3", "2", "3"]
