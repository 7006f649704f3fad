"""Save the files of a release: `python tests/released/make.py`, with that release installed.

Each job is interrupted, and its checkpoint kept. It is then resumed, and its model and outputs are kept.
"""

import contextlib
import itertools
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from commands import conbrio, result
from released.recipes import COMMANDS, WEIGHTS, outputs, pipelines, python_jobs

import conbrio as cb
from conbrio.core.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent / f"format{FORMAT_VERSION}"
ROWS, STEPS = 60, 9


def write_data():
    random = np.random.default_rng(0)
    y = np.arange(ROWS) % 3
    X = (0.7 * (random.random((3, 16)) < 0.5)[y] + 0.3 * random.random((ROWS, 16))).astype(np.float32)
    real = random.normal(y[:, None], 1, (ROWS, 4)) * [1, 10, 100, 0.1]
    np.savez(FOLDER / "arrays.npz", X=X, real=real, y=y, values=np.c_[real[:, 0] + y, real[:, 1] ** 2])
    np.save(FOLDER / "images.npy", np.uint8(255 * X).reshape(-1, 4, 4))
    np.save(FOLDER / "labels.npy", y)
    table = {
        "id": np.arange(ROWS) + 1,
        "mass": ["not weighed", "", *(f"{mass:.1f}" for mass in real[2:, 1])],
        "coat": random.choice(["short", "long", "wiry"], ROWS),
        "seen": pd.date_range("2024-01-01", periods=ROWS, freq="4h"),
        "price": real[:, 2].round(2),
        "kind": np.array(["ant", "bee", "cow"])[y],
    }
    pd.DataFrame(table).to_csv(FOLDER / "table.csv", index=False)


@contextlib.contextmanager
def interrupted():
    """Ctrl-C comes after a few steps."""
    steps = itertools.count(1)

    def advance(*_):
        if next(steps) == STEPS:
            signal.raise_signal(signal.SIGINT)

    with (
        mock.patch("conbrio.training.loop.STRETCH_SECONDS", 0),
        mock.patch("conbrio.training.progress.Progress.advance", advance),
        contextlib.suppress(KeyboardInterrupt),
    ):
        yield


def save_python_jobs():
    found = {}
    for name, (net, data) in python_jobs(FOLDER).items():
        with interrupted():
            net.fit(*data, checkpoint=FOLDER / f"{name}.checkpoint.safetensors")
        assert not cb.load(FOLDER / f"{name}.checkpoint.safetensors").is_trained(), name
        shutil.copy(FOLDER / f"{name}.checkpoint.safetensors", name)
        net.fit(*data, checkpoint=name, resume=True)
        found[name] = net, data[0]
    for name, (model, data) in pipelines(FOLDER).items():
        found[name] = model.fit(*data), data[0]
    for name, (model, _) in found.items():
        cb.save(model, FOLDER / f"{name}.safetensors")
    arrays = {f"{name}/{key}": value for name in found for key, value in outputs(*found[name]).items()}
    np.savez(FOLDER / "outputs.npz", **{key: a.astype(str) if a.dtype == object else a for key, a in arrays.items()})


def save_commands():
    printed = {}
    for name in "images.npy", "labels.npy", "table.csv":
        shutil.copy(FOLDER / name, name)
    for name, (training, data) in COMMANDS.items():
        words = "train", *training.split(), "-o", f"{name}.safetensors"
        with interrupted():
            assert conbrio(*words).status == 130, name
        shutil.copytree(".", FOLDER / name, ignore=lambda _, files, own=name: [f for f in files if own not in f])
        printed[name] = {
            "train": result(*words, "--resume"),
            "evaluate": result("evaluate", f"{name}.safetensors", *data.split()),
        }
        if name != "train-rbm":
            printed[name]["predict"] = result("predict", f"{name}.safetensors", data.split()[0])
        for path in Path().glob(f"{name}.*"):
            shutil.copy(path, FOLDER)
    cb.basic.run(
        WEIGHTS + "".join(f'save_weights(w, "{FOLDER / name}")\n' for name in ("basic.weights", "basic-weights.npy"))
    )
    (FOLDER / "printed.json").write_text(json.dumps(printed) + "\n")


if __name__ == "__main__":
    FOLDER.mkdir()
    write_data()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        save_python_jobs()
        save_commands()
