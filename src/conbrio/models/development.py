"""Following a belief net through its learning."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.core import settings
from conbrio.core.files import PathLike, make_folder, whole_file
from conbrio.models import readouts
from conbrio.models.model import Model
from conbrio.preparation.scaling import UnitScaler

COLUMNS = ["epoch", "layer", "error"]

log = logging.getLogger(__name__)


class Development:
    """A `callback` for the `fit` of an RBM or a DBN, which follows the net as it learns.

    Parameters
    ----------
    train : a pair (X, y), on which a linear readout is fitted from each layer that is learning.
    test : a pair to measure those on; by default `train`.
    every : it acts after the first epoch, every so many, and the last.
    folder : where to save the net with its top readout, and errors.csv. A resumed run goes on with that table.
    scaler : any that the data has been through, to be saved with the net.

    Attributes
    ----------
    errors : a DataFrame of the epoch, the layer and its readout's error.

    Examples
    --------
    >>> X, y = np.repeat(np.eye(2), 20, axis=0), np.repeat([0, 1], 20)
    >>> development = cb.Development((X, y), every=5)
    >>> _ = cb.RBM(4, epochs=10).fit(X, callback=development)
    >>> development.errors.epoch.tolist()
    [1, 5, 10]
    """

    def __init__(
        self,
        train: tuple[Any, Any] | None = None,
        test: tuple[Any, Any] | None = None,
        *,
        every: int = 1,
        folder: PathLike | None = None,
        scaler: UnitScaler | None = None,
    ) -> None:
        readouts.check_pairs(train, test)
        self._train, self._test = train, test
        self._every, self._scaler = settings.whole("every", every), scaler
        self._folder = None if folder is None else Path(folder)
        self.errors = pd.DataFrame(columns=COLUMNS).astype({"epoch": int, "layer": int, "error": float})

    def __call__(self, net: RBM | DBN, epoch: int) -> None:
        depth, together = len(net.layers_), net.iterative
        learning = range(net.n_frozen_ + 1 if together else depth, depth + 1)
        if epoch % self._every and 1 < epoch < max(net.layers_[layer - 1].settings_["epochs"] for layer in learning):
            return
        if self._folder:
            make_folder(self._folder)
        readout = scores = None
        if self._train:
            test = self._test and readouts.checked(net, self._test)
            readout, scores = readouts.fit_readout(net, readouts.checked(net, self._train), test, learning[0])
            is_first = epoch == 1 and learning[0] == net.n_frozen_ + 1
            self._record(epoch, learning, scores.layer_errors, is_first)
        if self._folder:
            name = f"epoch{epoch:03}" if together or isinstance(net, RBM) else f"layer{depth}-epoch{epoch:03}"
            Model(self._scaler, net, readout).record(scores).save(self._folder / f"{name}.safetensors")

    def _record(self, epoch: int, layers: range, errors: Sequence[float], is_first: bool) -> None:
        table, path = self.errors, self._folder and self._folder / "errors.csv"
        if is_first:
            table = table[:0]
        elif table.empty and path and path.exists():
            table = pd.read_csv(path)
        new = pd.DataFrame({"epoch": epoch, "layer": layers, "error": errors})
        self.errors = pd.concat([table[~table.layer.isin(layers) | (table.epoch < epoch)], new], ignore_index=True)
        log.info("Epoch %d: the readout from layer %d errs on %.2f%%.", epoch, layers[-1], 100 * errors[-1])
        if path:
            with whole_file(path) as file:
                self.errors.to_csv(file, index=False)
