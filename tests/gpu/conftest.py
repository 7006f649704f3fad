"""Each test here runs on a CUDA GPU where there is one, and on the CPU with a recorder in place of CUDA's graphs."""

import gc
import logging
import weakref
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from conbrio.dense import devices, engines, single_step, tensor_engine


class Recorder(TorchDispatchMode):
    """Like a graph, it repeats operations on the addresses and with the scalars that they had, and runs no Python."""

    _should_skip_dynamo = classmethod(lambda _: False)  # which would import the compiler, for seconds

    def __init__(self):
        super().__init__()
        self.tape = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a value was read back during capture"
        result = operation(*arguments, **options or {})
        if not operation.is_view:
            self.tape.append((operation, arguments, options or {}, result))
        return result

    def replay(self):
        for operation, arguments, options, result in self.tape:
            result.copy_(operation(*arguments, **options))


class Rig:
    """Makes the engines of a test, the estimators' too, and counts what they capture and replay."""

    def __init__(self, device):
        self.name, self.device = device, devices.find_device(device)
        self.captures = self.replays = 0
        self.on_device = devices.capture_on(self.device)
        self.plain()

    def plain(self, room=None):
        self.steps, self.room = 0, room

    def replayed(self, room=None):
        self.steps, self.room = tensor_engine.CAPTURING_STEPS, room

    def compiled(self):
        self.steps, self.room = tensor_engine.COMPILING_STEPS, None

    def engine(self, precision, rows):
        return tensor_engine.TensorEngine(
            self.device, precision, rows, self.steps, room=self.room, capture=lambda work: self.capture(work)
        )

    def capture(self, work):
        if self.on_device:
            again = self.on_device(work)
        elif self.steps == tensor_engine.COMPILING_STEPS:  # the recorder cannot see into compiled code
            again = work
        else:
            with Recorder() as recorder:
                work()
            again = recorder.replay
        self.captures += 1

        def counted():
            self.replays += 1
            again()

        return counted


@pytest.fixture
def mock_graphs(monkeypatch):
    """The CPU captures through the code for CUDA. This lists weak references to the graphs, which are recorders."""
    made, capture_on = [], devices.capture_on

    def new_graph():
        made.append(weakref.ref(graph := Recorder()))
        return graph

    cuda = SimpleNamespace(CUDAGraph=new_graph, graph=lambda graph, **_: graph, device=nullcontext, stream=nullcontext)
    monkeypatch.setattr(devices, "torch", SimpleNamespace(**vars(torch) | {"cuda": cuda}))
    monkeypatch.setattr(devices, "_capturing_stream", str)
    monkeypatch.setattr(devices, "wait_for", str)
    monkeypatch.setattr(devices, "capture_on", lambda _: capture_on(torch.device("cuda")))
    monkeypatch.setattr(tensor_engine, "CAPTURING_STEPS", 1)
    monkeypatch.setattr(tensor_engine, "LENGTH", 2)
    return made


@pytest.fixture
def no_collector():
    """What is freed is then freed by its reference count."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(params=["torch-cpu", "cuda"])
def rig(request, monkeypatch, caplog):
    """An engine that falls back to slower steps warns, and that fails the test unless the test clears the log."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA GPU")
    made, usual = Rig(request.param), engines.Hardware.engine

    def engine(hardware, precision, rows, weights):
        return usual(hardware, precision, rows, weights) if hardware.is_fused else made.engine(precision, rows)

    monkeypatch.setattr(engines.Hardware, "engine", engine)
    if request.param != "cuda":
        monkeypatch.setattr(tensor_engine, "LENGTH", 3)
    yield made
    warnings = [
        r for r in caplog.get_records("call") if r.name == single_step.log.name and r.levelno >= logging.WARNING
    ]
    assert [record.getMessage() for record in warnings] == []
