"""A limit on the size of files cuts a write short, as a disk that fills up does."""

from contextlib import contextmanager

import numpy as np
import pytest

import conbrio as cb
from conbrio.core.files import WriteError
from conbrio.formats.writing import Predictions, write_predictions

resource = pytest.importorskip("resource")
GREY = np.random.default_rng(0).uniform(-1, 1, (40, 40))


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("suffix", [".npy", ".mat", ".csv", ".pgm", ".bmp", ".tif", ".png"])
def test_a_file_that_is_cut_short_does_not_replace_the_old_one(tmp_path, suffix):
    def write():
        if suffix in (".npy", ".mat", ".csv"):
            write_predictions(path, Predictions(np.arange(200)))
        else:
            cb.write_cells(path, GREY)

    path = tmp_path / f"out{suffix}"
    write()
    whole = path.read_bytes()
    with pytest.raises(WriteError, match="File too large"), room_for(len(whole) - 10):
        write()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [whole]


def test_a_print_that_is_cut_short_is_an_error(tmp_path):
    program = cb.basic.compile_source(f'OPEN "{tmp_path}/log" FOR APPEND AS #1\nPRINT #1, STRING$(5000, "x")')
    with pytest.raises(cb.basic.BasicError, match=r"line 2: Could not write to .*log: File too"), room_for(1000):
        cb.basic.run(program)
