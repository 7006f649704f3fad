"""A data file, made ready for a model that was trained on another."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Floats
from conbrio.core.phrases import dimensions, listed
from conbrio.formats.dataset import Dataset
from conbrio.formats.reading import Source, as_dataset, open_data
from conbrio.preparation.scaling import UnitScaler
from conbrio.workflows import matlab
from conbrio.workflows.models import MachineParts, Parts

if TYPE_CHECKING:
    from conbrio.formats.table import Table

log = logging.getLogger(__name__)


def read_and_tell(source: Source, scaler: UnitScaler | None = None, *, for_testing: bool = False) -> Dataset:
    """Read data, and say how it was read. A table that has the target column known to `scaler` gets labels from it."""
    usual = scaler.target if scaler else None
    return told(open_data(source, [usual] if usual else []), source, usual, for_testing=for_testing)


def told(content: Dataset | Table, source: Source, usual: str | None, *, for_testing: bool) -> Dataset:
    """The same, for a file that has been opened. For testing, the result is its test part if it has one."""
    data = as_dataset(content, source.labels, next(iter(source.targets), None), usual)
    if for_testing and data.test and not (source.labels or source.variable):
        tell(data.test, f"the test part of {source.path}")
        return data.test
    tell(data, source.path)
    return data


def tell(data: Dataset, source: PathLike) -> None:
    log.info("Read %s: %s.", source, data.description)
    for note in data.notes:
        log.info("%s", note)


def read_for(parts: Parts | MachineParts, source: Source, *, for_testing: bool = False) -> tuple[Floats, Dataset]:
    """A file's rows as a model's net takes them, and the file's content."""
    data = read_and_tell(source, parts.scaler, for_testing=for_testing)
    X = scaled(data, scaler_of(parts), source.path)
    square = data.image and data.image.shape == data.image.shape[:1] * 2
    trained_alike = parts.scaler and parts.scaler.image == data.image
    if isinstance(parts, Parts) and square and not trained_alike and matlab.expects_transposes(parts.net, X):
        log.warning(
            "The model fits these images better transposed, as MATLAB lays them out. "
            "To turn it round: conbrio convert MODEL NEW.safetensors --transpose"
        )
    return X, data


def fit_scaler(data: Dataset, units: str = "binary") -> UnitScaler:
    shape, order = data.image or (None, "C")
    scaler = UnitScaler(shape, order, columns=data.columns, target=data.target, units=units).fit(data.values)
    log.info("The values are %s.", scaler.describe())
    return scaler


def scaler_of(parts: Parts | MachineParts) -> UnitScaler:
    """A model that was saved without one takes data in its units' range, or 8-bit data."""
    units = parts.net.visible_units if isinstance(parts, Parts) else "binary"
    return parts.scaler or UnitScaler(units=units).fit(np.full((1, parts.sizes[0]), -1 if units == "spin" else 0))


def scaled(data: Dataset, scaler: UnitScaler, source: PathLike) -> Floats:
    data = matched(data, scaler, source)
    try:
        inputs = scaler.transform(data.values)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    if share := scaler.clipped_share(data.values):
        log.info(
            "%.2g%% of the values in %s lie outside the training range, and are clipped to it.", 100 * share, source
        )
    return inputs


def matched(data: Dataset, scaler: UnitScaler, source: PathLike) -> Dataset:
    """The data with its columns as the scaler knows them."""
    if scaler.columns and data.columns and data.columns != scaler.columns:
        data = by_name(data, scaler.columns, source)
    check_width(data, scaler.n_features_in_, source)
    if scaler.image and data.image and scaler.image.shape != data.image.shape:
        found, wanted = dimensions(data.image.shape), dimensions(scaler.image.shape)
        raise InputError(f"{source} has images of {found}, but the model takes {wanted}.")
    return data


def check_width(data: Dataset, width: int, source: PathLike) -> None:
    if data.values.shape[1] != width:
        hint = " If one column holds labels, name it with --target." if data.values.shape[1] == width + 1 else ""
        raise InputError(f"{source} has {data.values.shape[1]:,} values a row, but the model takes {width:,}.{hint}")


def by_name(data: Dataset, wanted: tuple[str, ...], source: PathLike) -> Dataset:
    places = {name: place for place, name in enumerate(data.columns or ())}
    if len(places) < data.values.shape[1] or len(set(wanted)) < len(wanted):
        raise InputError(f"The columns of {source} differ from the training table's, and a name is used twice.")
    if missing := [name for name in wanted if name not in places]:
        raise InputError(f"{source} lacks columns that the model was trained on: {listed(missing)}.")
    if extra := sorted(places.keys() - set(wanted)):
        log.info("The model does not use these columns of %s: %s.", source, listed(extra))
    return replace(data, values=data.values[:, [places[name] for name in wanted]], columns=wanted)
