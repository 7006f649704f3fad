"""Trained layers, one on another, and what they do with data. An activity is a unit's mean state."""

from typing import NamedTuple

import numpy as np

from conbrio.belief import inference
from conbrio.belief.state import TrainedLayer
from conbrio.belief.streams import Stream
from conbrio.core import random, settings
from conbrio.core.errors import InputError
from conbrio.core.memory import Array, Floats, check_fits, pieces
from conbrio.dense.engines import Hardware

FARTHEST = 1e6
PLAIN = 16  # passes are neither fused nor replayed on a GPU, so each must be this much larger to gain


class Stack(NamedTuple):
    layers: list[TrainedLayer]
    asked: Hardware

    def inputs(self, table: Array) -> Floats:
        """Checked data as the first layer takes it."""
        scaling = self.layers[0].scaling
        if scaling.factor.size:
            reach = np.maximum(table.max(axis=0) - scaling.centre, scaling.centre - table.min(axis=0)) * scaling.factor
            if reach.max() > FARTHEST:
                raise InputError(
                    f"Column {reach.argmax()} has a value {reach.max():.2g} standard deviations from its mean in "
                    "training. Give the data on the training data's scale."
                )
        return scaling.apply(table)

    def outputs(self, visible: Floats) -> Array:
        """The reverse of `inputs`."""
        scaling = self.layers[0].scaling
        return scaling.undo(visible) if scaling.factor.size else visible

    def up(self, table: Array, layer: int | None) -> Floats:
        return inference.through(self.inputs(table), up=self._loaded(layer, len(table)))

    def down(self, activities: Array, layer: int | None) -> Array:
        return self.outputs(inference.through(activities, down=self._loaded(layer, len(activities))))

    def reconstruct(self, table: Array, layer: int | None) -> Array:
        layers = self._loaded(layer, len(table))
        return self.outputs(inference.through(self.inputs(table), up=layers, down=layers))

    def reconstruction_error(self, table: Array) -> float:
        data, factor = self.inputs(table), self.layers[0].scaling.factor
        layers, scale = self._loaded(None, len(data)), 1 / factor if factor.size else 1
        errors = (scale * (inference.through(data[run], layers, layers) - data[run]) for run in pieces(*data.shape))
        return float(sum(np.square(error).sum(dtype=np.float64) for error in errors)) / data.size

    def sample(
        self, draws: int, gibbs_steps: int, start: Array | None, states: Floats, binary: bool, seed: int
    ) -> Array:
        """The chains start from the rows of `start`; or else from these top hidden `states`, or from the biases."""
        layers = self._loaded(None, draws, 2 * gibbs_steps)
        top, kind = layers[-1], self.layers[-1].kinds.hidden
        check_fits(4 * draws * (layers[0].n_visible + top.n_visible + 3 * top.n_hidden), f"{draws:,} samples")
        if start is not None:
            first = self.inputs(start)[:draws]
            first = inference.through(first, layers[:-1]) if layers[1:] else first
        else:
            if not len(states):
                means = np.tile(kind.mean(self.layers[-1].state.intercept_hidden), (draws, 1))
                states = kind.draw(means, random.generator(seed, Stream.START))
            first = top.down(states[:draws])
        return self.outputs(inference.sample(layers, first[np.arange(draws) % len(first)], gibbs_steps, seed, binary))

    def hardware(self, rows: int, passes: int) -> Hardware:
        weights = sum(layer.state.components.size for layer in self.layers)
        return self.asked.for_job(PLAIN * passes, rows * weights // PLAIN)

    def _loaded(self, layer: int | None, rows: int, passes: int = 1) -> list[inference.Layer]:
        count = len(self.layers) if layer is None else settings.whole("layer", layer, most=len(self.layers))
        hardware = self.hardware(rows, passes)
        return [inference.Layer(each.state, each.kinds, hardware, rows) for each in self.layers[:count]]
