import struct
from compression import bz2, gzip, lzma, zstd

import numpy as np
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data


def idx(array, code=0x08, letter="B"):
    return struct.pack(f">xxBB{array.ndim}I{array.size}{letter}", code, array.ndim, *array.shape, *array.flat)


@pytest.mark.parametrize("name", ["train-images-idx3-ubyte.gz", "train-images.idx3-ubyte", "digits"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_images_and_labels_whatever_the_name_says_of_compression(write, images, name, pack):
    data = read_data(write(name, pack(idx(images))), write("labels-idx1-ubyte", idx(np.arange(12) % 3)))
    np.testing.assert_array_equal(data.values, images.reshape(12, 20), strict=True)
    np.testing.assert_array_equal(data.X, (images.reshape(12, 20) / 255).astype("f4"), strict=True)
    assert data.y.tolist() == [0, 1, 2] * 4
    assert data.image == ((5, 4), "C")
    assert data.description == "12 images of 5 x 4 pixels (IDX), with labels of 3 classes"


@pytest.mark.parametrize(("code", "letter"), [(0x09, "b"), (0x0B, "h"), (0x0C, "i"), (0x0D, "f"), (0x0E, "d")])
def test_every_type_comes_in_native_order(write, code, letter):
    values = np.array([[-3, 0, 7], [100, 1, -1]], letter)
    np.testing.assert_array_equal(read_data(write("a.idx", idx(values, code, letter))).X, values, strict=True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-10], "should hold 12 x 5 x 4 values, but it is cut off after 230"),
        (lambda data: data[:6], "cut off or damaged"),
        (lambda data: data + b"\0", "holds more"),
        (lambda data: gzip.compress(data)[:-30], "cut off or damaged"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "cut off or damaged"),
        (lambda data: data[:4] + b"\xff" * 12 + data[16:], "header of .* claims would take"),
        (lambda data: gzip.compress(data[:4] + b"\0\x10\0\0" + data[8:]), "cut off after 240"),
    ],
)
def test_damage_is_refused(write, images, damage, message):
    with pytest.raises(InputError, match=message):
        read_data(write("a-idx3-ubyte", damage(idx(images))))


def test_swapped_files_are_named_as_such(write, images):
    pictures, labels = write("a.idx", idx(images)), write("b.idx", idx(np.arange(12)))
    with pytest.raises(InputError, match="as a file of labels does"):
        read_data(labels, pictures)
    with pytest.raises(InputError, match="as a file of images does"):
        read_data(pictures, pictures)


def test_mnist(public_data):
    data = read_data(public_data / "mnist/t10k-images-idx3-ubyte.gz", public_data / "mnist/t10k-labels-idx1-ubyte.gz")
    assert data.description == "10,000 images of 28 x 28 pixels (IDX), with labels of 10 classes"
    assert np.bincount(data.y).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    assert data.X.mean() == pytest.approx(0.1325, abs=1e-4)
