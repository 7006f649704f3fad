"""The deep belief net."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import fields
from itertools import pairwise
from typing import Any, Self

from conbrio.belief.net import BeliefNet
from conbrio.belief.options import DBNOptions, LayerSettings
from conbrio.belief.rbm import RBM
from conbrio.belief.state import TrainedLayer
from conbrio.belief.streams import Stream
from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import counted
from conbrio.dense.units import UNITS, check_stackable

PER_LAYER = [field.name for field in fields(LayerSettings) if field.name not in ("n_hidden", "seed")]


class DBN(DBNOptions, BeliefNet):
    """A stack of RBMs, each of which learns from the hidden activities of the one below.

    Each option from `units` to `precision` is one value for all layers, or a sequence with a value for each. Only the
    first layer can be Gaussian.

    Attributes
    ----------
    layers_ : the trained `RBM` of each layer.

    Examples
    --------
    >>> X = np.repeat(np.eye(4), 25, axis=0)
    >>> dbn = cb.DBN((8, 6), epochs=(5, 10), random_state=0).fit(X)
    >>> dbn.transform(X).shape, dbn.transform(X, layer=1).shape
    ((100, 6), (100, 8))
    """

    layers_: list[RBM]

    @classmethod
    def from_layers(cls, layers: Sequence[RBM]) -> Self:
        """Stack copies of trained RBMs, whose `layers` are listed from the bottom."""
        _check_stackable(layers)
        each = {name: tuple(getattr(rbm, name) for rbm in layers) for name in PER_LAYER}
        shared: dict[str, Any] = {name: values[0] if len(set(values)) == 1 else values for name, values in each.items()}
        dbn = cls(tuple(len(rbm.components_) for rbm in layers), **shared)
        dbn.layers_, dbn.n_features_in_ = [deepcopy(rbm) for rbm in layers], layers[0].n_features_in_
        dbn.seed_, dbn.data_digest_, dbn.n_frozen_ = layers[0].seed_, None, 0
        return dbn

    def _untrained(self, seed: int) -> list[RBM]:
        options = self._checked()
        sizes = _listed(options.hidden_layer_sizes, 1)
        if not sizes:
            raise InputError(f"{setting('hidden_layer_sizes')} is empty. Give at least one layer.")
        each = {name: _listed(getattr(options, name), len(sizes)) for name in PER_LAYER}
        if isinstance(options.units, str):
            each["units"][1:] = [UNITS[options.units].above] * (len(sizes) - 1)
        for name, values in each.items():
            if len(values) != len(sizes):
                raise InputError(
                    f"{setting(name)} has {len(values)} values for {counted(len(sizes), 'layer')}. "
                    "Give one, or one for each."
                )
        # The first layer keeps the seed, so that it equals an RBM trained alone.
        seeds = [seed, *random.generator(seed, Stream.LAYERS).integers(2**31, size=len(sizes) - 1).tolist()]
        return [
            self._rbm(seeds[depth], {"n_hidden": size} | {name: values[depth] for name, values in each.items()})
            for depth, size in enumerate(sizes)
        ]

    def _rbm(self, seed: int, options: dict[str, Any]) -> RBM:
        return RBM(**options, device=self.device, threads=self.threads, random_state=seed)

    def _keep(self, frozen: list[RBM], layers: list[TrainedLayer]) -> None:
        learning = self._untrained(self.seed_)[len(frozen) :][: len(layers)]
        for rbm, layer in zip(learning, layers, strict=True):
            rbm.seed_, rbm.data_digest_, rbm.n_frozen_ = layer.settings.seed, None, 0
            rbm._keep([], [layer])
        self.layers_ = frozen + learning

    def _fitted(self) -> dict[str, Any]:
        fitted = super()._fitted()
        for depth, rbm in enumerate(fitted.pop("layers_", ()), 1):
            own = rbm._fitted() | {"options": {name: getattr(rbm, name) for name in ("n_hidden", *PER_LAYER)}}
            fitted |= {f"layer{depth}.{name}": value for name, value in own.items()}
        return fitted

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore({name: value for name, value in fitted.items() if "." not in name})
        self.layers_ = []
        while f"{(prefix := f'layer{len(self.layers_) + 1}.')}options" in fitted:
            own = {name.removeprefix(prefix): value for name, value in fitted.items() if name.startswith(prefix)}
            self.layers_.append(self._rbm(own["seed_"], own["options"]))
            self.layers_[-1]._restore(own)
        _check_stackable(self.layers_)
        self.n_features_in_ = self.layers_[0].n_features_in_
        self._check_start()


def _check_stackable(layers: Sequence[RBM]) -> None:
    for depth, (lower, upper) in enumerate(pairwise(layers), 1):
        if len(lower.components_) != upper.n_features_in_:
            raise InputError(
                f"Layer {depth} has {len(lower.components_)} units, but the next takes {upper.n_features_in_}."
            )
    check_stackable([rbm.visible_units for rbm in layers])


def _listed(value: Any, copies: int) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [value] * copies
