import tracemalloc

import numpy as np

import conbrio as cb
from conbrio.core import memory


def test_a_mapped_table_is_never_held_whole(tmp_path, monkeypatch):
    X = np.random.default_rng(0).random((100_000, 100))
    np.save(tmp_path / "X.npy", X)
    dbn = cb.DBN((100, 10), epochs=1, random_state=0)
    expected = dbn.fit(X).layers_[1].components_
    monkeypatch.setattr(memory, "PIECE_VALUES", 100_000)
    monkeypatch.setattr(memory, "MAPPED_BYTES", 1_000_000)
    tracemalloc.start()
    dbn.fit(np.load(tmp_path / "X.npy", mmap_mode="r"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 10
    np.testing.assert_array_equal(dbn.layers_[1].components_, expected)
