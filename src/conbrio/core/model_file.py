"""The model file: named steps, each JSON plus arrays, in one safetensors file. Reading it runs no code."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, check_file, check_writable, whole_file
from conbrio.core.memory import Array
from conbrio.core.migrations import MIGRATIONS

FORMAT_VERSION = 1 + len(MIGRATIONS)
KEY = "conbrio"  # safetensors keeps its metadata unordered, so one key of sorted JSON holds all of ours


class Step(NamedTuple):
    """One estimator as it is stored."""

    name: str
    kind: str  # the estimator's class
    settings: dict[str, Any]  # its constructor's arguments
    facts: dict[str, Any]  # what it learned, other than arrays
    arrays: dict[str, Array]


class ModelFile(NamedTuple):
    steps: Sequence[Step]
    metadata: Mapping[str, Any]  # about the whole model

    def write(self, path: PathLike) -> None:
        described = [{"name": s.name, "kind": s.kind, "settings": s.settings, "facts": s.facts} for s in self.steps]
        header = {"version": FORMAT_VERSION, "steps": described, "metadata": self.metadata}
        arrays = {f"{s.name}/{key}": np.asarray(a, order="C") for s in self.steps for key, a in s.arrays.items()}
        check_replaceable(path)
        with whole_file(path) as file:
            file.write(safetensors.numpy.save(arrays, {KEY: json.dumps(header, sort_keys=True, default=_plain)}))

    @classmethod
    def read(cls, path: PathLike) -> ModelFile:
        """A file of any format so far, as one of today's."""
        with _opened(path) as (file, header):
            if header["version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer conbrio (format {header['version']}). Upgrade conbrio.")
            steps = {step["name"]: step | {"arrays": {}} for step in header["steps"]}
            for key in file.keys():  # noqa: SIM118 (the file is no mapping)
                name, _, array = key.rpartition("/")
                steps[name]["arrays"][array] = file.get_tensor(key)
            metadata = dict(header.get("metadata", {}))
            for version in range(header["version"], FORMAT_VERSION):
                MIGRATIONS[version](list(steps.values()), metadata)
            return cls([Step(**step) for step in steps.values()], metadata)


def check_replaceable(path: PathLike) -> None:
    """Refuse a path for a model that cannot be written, or that holds anything but a model."""
    check_writable(path)
    if Path(path).exists() and Path(path).stat().st_size:
        try:
            with _opened(path):
                pass
        except InputError:
            raise InputError(f"{path} exists and is not a conbrio model. Choose another name, or remove it.") from None


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[Any, dict[str, Any]]]:
    check_file(path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file, json.loads((file.metadata() or {})[KEY])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    except (safetensors.SafetensorError, AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a conbrio model, or it is cut off or damaged.") from error


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    raise InputError(f"A model file holds numbers and text, so {value!r} cannot be saved.")
