"""No edit to an array of a model file gets past `load`, since kernels trust what they are given."""

from pathlib import Path

import numpy as np
import pytest

import conbrio as cb
from conbrio.core.model_file import ModelFile

MODELS = [
    path
    for path in sorted(Path(__file__).parents[1].glob("released/format1/*.safetensors"))
    if "checkpoint" not in path.name
]
CURVES = "error_curve_", "activity_curve_", "validation_loss_curve_"  # which may hold NaN, and no kernel reads


def edits(name, array):
    yield "another dimension", array[None]
    if not name.endswith("curve_"):
        yield "another length", np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, 1)])
    if array.dtype.kind == "f":
        yield "half precision", np.zeros(array.shape, np.float16)
        yield "the other precision", array.astype(np.float32 if array.dtype == np.float64 else np.float64)
    if array.dtype.kind == "f" and array.size and not name.endswith(CURVES):
        yield "NaN", np.where(np.arange(array.size).reshape(array.shape) == array.size - 1, np.nan, array)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_every_array_is_checked(path):
    missed = []
    for step in ModelFile.read(path).steps:
        for name, array in step.arrays.items():
            for edit, edited in edits(name, array):
                try:
                    getattr(cb, step.kind).from_step(step._replace(arrays=step.arrays | {name: edited}))
                    missed.append(f"{step.name}/{name}: {edit}")
                except cb.InputError:
                    pass
    assert missed == []


@pytest.mark.parametrize(
    ("model", "fact", "change"),
    [
        ("rbm", "epoch_rows_", lambda _: -5),
        ("rbm", "n_features_in_", lambda _: 3),
        ("rbm", "settings_", lambda settings: settings | {"units": "cubic"}),
        ("classifier", "settings_", lambda settings: settings | {"sizes": [4, 50, 3]}),
        ("classifier", "settings_", lambda settings: settings | {"batch_size": 0}),
        ("regressor", "n_outputs_", lambda _: 7),
        ("boltzmann", "groups_", lambda _: [6, 3, 300]),
        ("readout", "method_", lambda _: "magic"),
        ("preparer", "columns_", lambda columns: [each | {"sd": 0} if "sd" in each else each for each in columns]),
    ],
)
def test_so_is_each_fact_that_they_rest_on(tmp_path, model, fact, change):
    stored = ModelFile.read(MODELS[0].with_name(f"{model}.safetensors"))
    stored.steps[0].facts[fact]["value"] = change(stored.steps[0].facts[fact]["value"])
    stored.write(tmp_path / "edited")
    with pytest.raises(cb.InputError, match="edited: The model file is damaged"):
        cb.load(tmp_path / "edited")
