"""Which device a job gets, on machines that are made up here."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import conbrio as cb
from conbrio.dense import devices, engines
from conbrio.dense.engines import Hardware

PAPER = 24_000, 125 * (784 * 500 + 500 * 500 + 500 * 2000)


def install_gpus(patch, count, identify=str):
    patch.setattr(engines, "_has_nvidia_driver", lambda: True)
    patch.setattr(devices, "count_gpus", lambda: count)
    patch.setattr(devices, "identify", identify)


@pytest.mark.parametrize(
    ("asked", "gpus", "job", "chosen"),
    [
        ("auto", 2, PAPER, "cuda:0"),
        ("auto", 0, PAPER, "cpu"),
        ("auto", 1, (480, PAPER[1]), "cpu"),
        ("auto", 1, (10**9, 10 * 64 * 32), "cpu"),
        ("cpu", 1, PAPER, "cpu"),
        ("cuda:1", 2, (1, 1), "cuda:1"),
    ],
)
def test_auto_takes_a_gpu_for_large_jobs(monkeypatch, asked, gpus, job, chosen):
    install_gpus(monkeypatch, gpus)
    assert Hardware(asked, None).for_job(*job) == Hardware(chosen, None, steps=job[0])


def test_auto_passes_over_a_gpu_that_cannot_compute(monkeypatch, caplog):
    def fail(name):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    install_gpus(monkeypatch, 1, fail)
    assert Hardware("auto", None).for_job(*PAPER).is_fused
    assert "no kernel image" in caplog.text


@pytest.mark.parametrize(("capability", "precision"), [((7, 5), "float32"), ((9, 0), "bfloat16")])
def test_a_gpus_precision(monkeypatch, capability, precision):
    monkeypatch.setattr(devices, "find_device", torch.device)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert Hardware("cuda", None).precision("auto", 125, 784 * 500) == precision


def test_choosing_imports_no_pytorch_for_a_small_job_or_without_a_driver():
    code = (
        "import sys; from conbrio.dense import engines as e; e.Hardware('auto', 1).for_job(100, 1 << 24);"
        f"e._has_nvidia_driver() or e.Hardware('auto', 1).for_job(*{PAPER}); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("net", [cb.MLPClassifier(device="cuda:99"), cb.LinearReadout(device="cuda:99")])
def test_an_absent_gpu_is_named(net):
    with pytest.raises(cb.InputError, match=r"cannot use the device 'cuda:99'.*The GPUs here.*'cpu'"):
        net.fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize(("free", "is_on_gpu"), [(10**9, True), (10**5, False)])
def test_a_readout_takes_a_gpu_only_if_it_has_room(monkeypatch, digits, free, is_on_gpu):
    install_gpus(monkeypatch, 1)
    monkeypatch.setattr(engines, "GPU_JOB_WORK", 1)
    monkeypatch.setattr(engines, "GPU_STEP_WORK", 1)
    monkeypatch.setattr(devices, "find_device", lambda _: torch.device("cpu"))
    monkeypatch.setattr(devices, "free_bytes", lambda _: free)
    monkeypatch.setattr(torch, "tensor", upload := Mock(wraps=torch.tensor))
    actual = cb.LinearReadout().fit(*digits)
    assert upload.called == is_on_gpu
    np.testing.assert_allclose(actual.coef_, cb.LinearReadout(device="cpu").fit(*digits).coef_, atol=1e-7)


def test_a_named_gpu_with_no_room_for_a_readout_is_refused(monkeypatch, digits):
    monkeypatch.setattr(devices, "find_device", torch.device)
    monkeypatch.setattr(devices, "free_bytes", lambda _: 10**5)
    with pytest.raises(cb.InputError, match=r"readout of 64 features would take .* on cuda:1, .* free.*'cpu'"):
        cb.LinearReadout(device="cuda:1").fit(*digits)
