import shutil

import numpy as np
import pytest
from commands import result


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, digits):
    """8-bit images with labels, and a model trained on them."""
    folder, images, labels = tmp_path_factory.mktemp("digits"), np.uint8(digits[0] * 255).reshape(-1, 8, 8), digits[1]
    for name, rows in ("train", slice(1300)), ("test", slice(1300, None)):
        np.save(folder / f"{name}.npy", images[rows])
        np.save(folder / f"{name}-labels.npy", labels[rows])
    files = [
        folder / name for name in ("train.npy", "train-labels.npy", "test.npy", "test-labels.npy", "m.safetensors")
    ]
    options = [
        part for pair in zip(["dbn", "--labels", "--test", "--test-labels", "-o"], files, strict=True) for part in pair
    ]
    return folder, result("train", *options, "--hidden", "60,120", "--epochs", "20", "--seed", "0")


@pytest.fixture
def trained(prepared, tmp_path, monkeypatch):
    """Works in a copy of that folder, and gives what training printed."""
    shutil.copytree(prepared[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return prepared[1]
