"""From each format of the model file to the next.

A new field that has a default needs no step. Any other change to what is stored does, and that makes a new format.
A step works in place on plain JSON and arrays, and calls none of our classes, so that it never has to change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

type Json = dict[str, Any]


def _from_1(steps: list[Json], metadata: Json) -> None:
    """What is about the whole model moves to its metadata, and what could show a row or a cell of the data goes."""
    for step in steps:
        facts = step["facts"]
        for old, new in ("evaluation_", "scores"), ("notation_", "notation"), ("pretrained_weights_", "origin"):
            if old in facts:
                metadata[new] = facts.pop(old)["value"]
        for column in facts.get("columns_", {}).get("value", ()):
            if "strays" in column:  # such as "2 cells (the first is 'text', line 7)"
                column["strays"] = int(column["strays"].partition(" ")[0].replace(",", "") or 0)
        if "prototypes_" in step["arrays"]:
            step["arrays"]["start_states_"] = _top_states(step, step["arrays"].pop("prototypes_"))


def _top_states(step: Json, visible: Any) -> Any:
    """States of a belief net's top layer, drawn given the visible activities."""
    arrays = step["arrays"]
    layers = [name.removesuffix("components_") for name in arrays if name.endswith("components_")]
    for layer in sorted(layers, key=lambda prefix: (len(prefix), prefix)):
        if arrays[f"{layer}input_factor_"].size:
            visible = (visible - arrays[f"{layer}input_centre_"]) * arrays[f"{layer}input_factor_"]
        sums = visible @ arrays[f"{layer}components_"].T + arrays[f"{layer}intercept_hidden_"]
        low = -1 if step["facts"][f"{layer}settings_"]["value"]["units"] == "spin" else 0
        visible = np.tanh(sums) if low else (1 + np.tanh(sums / 2)) / 2
    return np.where(np.random.default_rng(0).uniform(low, 1, visible.shape) < visible, 1, low).astype(np.float32)


MIGRATIONS: dict[int, Callable[[list[Json], Json], None]] = {1: _from_1}
