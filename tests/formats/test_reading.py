import gzip
import pickle
import subprocess
import sys

import numpy as np
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.reading import read_data


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n,,\n", "only blank lines"),
        ("a-idx3-ubyte.gz", b"\n<!DOCTYPE html><title>404</title>", "a web page"),
        ("a.npy", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.npy", b"1,2\n3,4\n", "named as a NumPy .npy array, but it holds something else"),
        ("a.csv", b"\x93NUMPY\1\0", "named as a table of text, but it holds a NumPy .npy array"),
        ("a.npy.gz", gzip.compress(b"\x93NUMPY\1\0"), "Unpack it"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "save it as CSV"),
        ("a.pkl.gz", gzip.compress(pickle.dumps([1])), "a Python pickle"),
        ("a.bin", bytes(range(256)), "not a format that conbrio reads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_data_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_data(write(name, content))
    assert name in str(refusal.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        read_data(tmp_path / "absent.csv")


def test_options_that_do_not_apply_are_refused(tmp_path, write):
    np.save(tmp_path / "a.npy", np.eye(2))
    table = write("a.csv", "1,2\n3,4\n")
    with pytest.raises(InputError, match="target names a column"):
        read_data(tmp_path / "a.npy", target="1")
    with pytest.raises(InputError, match="variable names an array"):
        read_data(table, variable="x")
    with pytest.raises(InputError, match="only one of them"):
        read_data(table, table, target="1")


def test_arrays_need_no_heavy_library(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2))
    program = (
        "import sys, conbrio.formats.reading, conbrio.formats.writing, conbrio.formats.dn, conbrio.datasets.mnist;"
        "conbrio.formats.reading.read_data('a.npy').X; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert not {"pandas", "h5py", "scipy", "PIL", "pooch", "sklearn", "torch"} & set(loaded)
