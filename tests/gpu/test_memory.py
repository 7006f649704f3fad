"""What stays on the card, and for how long."""

import pytest
import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

import conbrio as cb
from conbrio.dense.replay import Replay
from conbrio.dense.tensor_engine import TensorEngine


class Copies(TorchDispatchMode):
    """Counts the live blocks of memory that hold a matrix with so many columns and over so many rows."""

    _should_skip_dynamo = classmethod(lambda _: False)  # which would import the compiler, for seconds

    def __init__(self, columns, rows):
        super().__init__()
        self.columns, self.rows, self.blocks, self.most = columns, rows, set(), 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        if operation is torch.ops.aten.lift_fresh.default:  # it wraps a NumPy array, on the host
            return result
        if isinstance(result, torch.Tensor) and result.shape[1:] == (self.columns,) and len(result) > self.rows:
            self.blocks.add(StorageWeakRef(result.untyped_storage()))
            self.most = max(self.most, self.count())
        return result

    def watching(self, method):
        def watched(*arguments):
            with self:
                return method(*arguments)

        return watched

    def count(self):
        return sum(not block.expired() for block in self.blocks)


@pytest.mark.parametrize("room", [None, 8000], ids=["resident", "streamed"])
def test_iterative_training_keeps_one_copy_of_a_table(rig, no_collector, monkeypatch, digits, room):
    """A second exists only while new rows are on their way to the captured address."""
    copies, counts = Copies(19, 50), []
    for name in "table", "run_steps":
        monkeypatch.setattr(TensorEngine, name, copies.watching(getattr(TensorEngine, name)))
    rig.replayed(room)
    net = cb.DBN((19, 10), iterative=True, epochs=4, batch_size=25, device=rig.name, random_state=0)
    net.fit(digits[0][:125], callback=lambda *_: counts.append(copies.count()))
    assert counts == [1] * 4
    assert copies.most == 2
    assert copies.count() == 0


def test_a_fits_graphs_live_until_it_ends(mock_graphs, no_collector, digits):
    def count(*_):
        counts.append(sum(graph() is not None for graph in mock_graphs))

    net, counts = cb.DBN((8, 6), iterative=True, epochs=(1, 3), batch_size=25, device="torch-cpu", random_state=0), []
    net.fit(digits[0][:50], callback=count)
    count()
    assert counts == [4, 4, 4, 0]


def test_so_do_graphs_that_an_engine_gives_up(mock_graphs, no_collector, monkeypatch, caplog, digits):
    def count(*_):
        counts.append(sum(graph() is not None for graph in mock_graphs))

    monkeypatch.setattr(Replay, "_agrees", lambda *_: len(mock_graphs) == 2)  # the first layer's alone
    net, counts = cb.DBN((8, 6), iterative=True, epochs=(3, 1), batch_size=25, device="torch-cpu", random_state=0), []
    net.fit(digits[0][:50], callback=count)
    assert "Replaying steps failed" in caplog.text
    assert counts == [4, 4, 4]
