"""Passes through trained layers, and Gibbs sampling. All of it is in float32, whatever trained them."""

from collections.abc import Sequence

import numpy as np

from conbrio.belief.state import State
from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.compilation import kernel
from conbrio.core.memory import Array, Floats, map_rows
from conbrio.dense.engines import Hardware
from conbrio.dense.operations import NO_SAMPLE, Batch, Buffer, Link, Operations, Units
from conbrio.dense.units import Kinds
from conbrio.parallel.team import Team
from conbrio.training.validation import check_width

ROWS = 256  # at a time, so that they stay in the cache
GPU_ROWS = 8192
STRETCH_WORK = 1 << 33  # multiplications between returns to Python, where Ctrl-C is seen
NO_KEY = 0, 0


def rows_at_once(hardware: Hardware, rows: int) -> int:
    return min(rows, ROWS if hardware.is_fused else GPU_ROWS)


@kernel
def _bounce(
    dense: Operations,
    links: tuple[Link, Link],
    layers: tuple[Units, Units],
    source: Buffer,
    order: Buffer,
    target: Buffer,
    first: Batch,
    passes: int,
    turn: int,
) -> None:
    """Take the rows of `source` to and fro between two layers, sampling each pass unless `turn` is NO_SAMPLE."""
    for start in range(0, len(order), first.rows):
        rows = min(first.rows, len(order) - start)
        dense.gather(source, order, start, Batch(rows, 0, 0, first.key), layers[0])
        for i in range(passes):
            batch, ahead = Batch(rows, first.first_row + start, first.step + i, first.key), layers[1 - i % 2]
            dense.propagate(layers[i % 2], links[i % 2], ahead, ahead, batch, turn)
        dense.scatter(layers[passes % 2], Batch(rows, 0, 0, first.key), target, start)


class Layer:
    """A trained layer, loaded into an engine to serve up to about `rows` rows."""

    def __init__(self, state: State, kinds: Kinds, hardware: Hardware, rows: int) -> None:
        self.n_hidden, self.n_visible = state.components.shape
        self._rows = rows_at_once(hardware, rows)
        self._engine = hardware.engine("float32", self._rows, state.components.size)
        self._connection = self._engine.connect(state.parameters)
        self._visible = self._engine.units(
            self.n_visible, kinds.visible.response, variances=self._engine.buffer(state.variances.copy())
        )
        self._hidden = self._engine.units(self.n_hidden, kinds.hidden.response)

    def up(self, visible: Array) -> Floats:
        return self.bounce(visible, upward=True)

    def down(self, hidden: Array) -> Floats:
        return self.bounce(hidden, upward=False)

    def bounce(
        self,
        source: Array,
        *,
        upward: bool,
        passes: int = 1,
        key: tuple[int, int] | None = None,
        first_row: int = 0,
        first_pass: int = 0,
    ) -> Floats:
        """Activities after so many passes in alternate directions; with a `key`, sampled states."""
        engine, way = self._engine, 1 if upward else -1
        links, layers = (self._connection.up, self._connection.down)[::way], (self._visible, self._hidden)[::way]
        check_width(source, self.n_visible if upward else self.n_hidden)
        width = (self.n_visible, self.n_hidden)[::way][passes % 2]
        target, order = engine.buffer(np.empty((len(source), width), np.float32)), engine.buffer(np.arange(len(source)))
        first, turn = Batch(self._rows, first_row, first_pass, key or NO_KEY), 0 if key else NO_SAMPLE
        engine.run(_bounce, links, layers, engine.table(source), order, target, first, passes, turn)
        return engine.array(target)


def spread_up(table: Floats, layer: Layer, team: Team) -> Floats:
    """A layer's activities for every row, each member of the team computing a share."""

    def follow(rows: Array) -> Array:
        hidden, share = np.empty((len(rows), layer.n_hidden), np.float32), team.share(len(rows))
        hidden[share] = layer.up(rows[share])
        team.gather_shares(hidden)
        return hidden

    return map_rows(follow, table, layer.n_hidden)


def through(table: Array, up: Sequence[Layer] = (), down: Sequence[Layer] = ()) -> Floats:
    """Activities after going up through some layers and then down through some. Both are listed bottom first."""

    def follow(rows: Array) -> Array:
        for layer in up:
            rows = layer.up(rows)
        for layer in reversed(down):
            rows = layer.down(rows)
        return rows

    widest = max(max(layer.n_visible, layer.n_hidden) for layer in (*up, *down))
    return map_rows(follow, table, down[0].n_visible if down else up[-1].n_hidden, widest)


def sample(layers: Sequence[Layer], start: Floats, gibbs_steps: int, seed: int, binary: bool) -> Floats:
    """Run a Gibbs chain in the top layer from each row of `start`, its visible activities, and then pass down."""
    top, chain_key = layers[-1], random.key(seed, Stream.GIBBS)
    samples = np.empty((len(start), layers[0].n_visible), np.float32)
    chains = max(ROWS, min(1 << 16, STRETCH_WORK // (2 * gibbs_steps * top.n_visible * top.n_hidden)))
    stretch = 2 * max(1, STRETCH_WORK // (2 * min(chains, len(start)) * top.n_visible * top.n_hidden))
    for row in range(0, len(start), chains):
        states, passes = start[row : row + chains], 2 * gibbs_steps - 1  # the last pass down comes below
        for done in range(0, passes, stretch):
            states = top.bounce(
                states, upward=True, passes=min(stretch, passes - done), key=chain_key, first_row=row, first_pass=done
            )
        for depth, layer in reversed(list(enumerate(layers))):
            key = random.key(seed, Stream.DOWNWARD, depth) if depth or binary else None
            states = layer.bounce(states, upward=False, key=key, first_row=row)
        samples[row : row + chains] = states
    return samples
