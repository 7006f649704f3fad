"""The tables that the quality benchmarks learn from: scikit-learn's own, and public ones from a folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn import datasets

import conbrio as cb


class Table(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind != "f"


def built_in() -> Iterator[Table]:
    yield Table("iris", *datasets.load_iris(return_X_y=True))
    yield Table("cultivars", *datasets.load_wine(return_X_y=True))
    yield Table("breast cancer", *datasets.load_breast_cancer(return_X_y=True))
    yield Table("8 x 8 digits", *datasets.load_digits(return_X_y=True))
    yield Table("diabetes progression", *datasets.load_diabetes(return_X_y=True, scaled=False))
    yield Table("Friedman's function", *datasets.make_friedman1(5000, noise=1, random_state=0))


def public(folder: Path) -> Iterator[Table]:
    """Proben1's and FANN's files, Palmer's penguins and the red wines, with any published parts joined."""
    for names in ["cancer1.dt"], ["diabetes1.dt"], *([f"{n}.train", f"{n}.test"] for n in ("thyroid", "building")):
        files = [cb.read_data(folder / name) for name in names]
        parts = [part for data in files for part in (data, data.validation, data.test) if part]
        yield Table(Path(names[0]).stem, np.vstack([p.X for p in parts]), np.concatenate([p.y for p in parts]))
    for name, file, target, kind in (
        ("penguins", "penguins.csv", "species", str),
        ("wine as classes", "winequality-red.csv", "quality", int),
        ("wine as a number", "winequality-red.csv", "quality", float),
    ):
        table = cb.read_table(folder / file)
        y = table.pop(target).to_numpy(kind)
        yield Table(name, table.to_numpy(float) if kind is not str else cb.TablePreparer().fit_transform(table), y)
