"""Which of the named arrays in a .mat or .npz file are the examples, their labels and the test part."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import dimensions, listed
from conbrio.core.pictures import ImageLayout
from conbrio.formats.arrays import CHANNELS, dataset_from_array
from conbrio.formats.dataset import Dataset, Settled
from conbrio.formats.labels import LABEL_NAMES, labels_from_array


class Convention(NamedTuple):
    labels: str
    test: str = ""


LONGEST_IMAGE = 2  # times its other side, in a stack whose axes nothing else explains
FEW_CLASSES = 20

# By the name of the examples, in lower case.
CONVENTIONS = {
    "batchdata": Convention("batchtargets", test="testbatchdata"),
    "testbatchdata": Convention("testbatchtargets"),
    "data_images": Convention("data_labels"),
    "d": Convention("n_list"),
    "x_train": Convention("y_train", test="x_test"),
    "x_test": Convention("y_test"),
    "train_x": Convention("train_y", test="test_x"),
    "test_x": Convention("test_y"),
    "trainx": Convention("trainy", test="testx"),
    "testx": Convention("testy"),
    "train_images": Convention("train_labels", test="test_images"),
    "test_images": Convention("test_labels"),
}


@dataclass(frozen=True)
class Variables:
    path: Path
    arrays: Mapping[str, Array | None]  # None for a variable that is no plain array
    matlab: bool
    height: int = 0  # that of the training matrix, if it had an example a column

    def dataset(self, variable: str | None, target: str | None, *, labelled: bool, may_guess: bool) -> Dataset:
        """The examples in `variable` and, if `labelled`, the labels in `target`; or each in the one evident place."""
        if target:
            self._array(target)
        name = variable or self._evident_examples(target)
        usual = self._conventional_labels(name) or self._plain_labels(name)
        label_name = target or usual or (self._only_classes(name, may_turn=not variable) if may_guess else None)
        dataset, used = self._part(name, label_name, labelled)
        if labelled and label_name and label_name != usual:
            dataset = replace(dataset, settled=dataset.settled | {"labels": label_name})
        notes = [f"Read {' and '.join(used)} from {self.path.name}."]
        if test_name := target in (None, usual) and self._find(CONVENTIONS.get(name.lower(), Convention("")).test):
            test_labels = self._conventional_labels(test_name) or self._plain_labels(test_name)
            test, used_for_test = self._part(test_name, test_labels, labelled=True)
            dataset = replace(dataset, test=test)
            used += used_for_test
            notes.append(f"Found a test part in {' and '.join(used_for_test)}.")
        if unused := [other for other in self.arrays if other not in used]:
            notes.append(f"Passed over the other variables: {listed(unused)}.")
        if labelled and dataset.y is None and (vectors := self._vectors(name, len(dataset.values))):
            remedy = setting("target", vectors[0] if len(vectors) == 1 else "NAME")
            notes.append(f"There is a value for each example in {listed(vectors)}. To predict one, give {remedy}.")
        return dataset.with_notes(*notes)

    def labels(self, count: int) -> tuple[Array, list[str]]:
        """The labels of `count` examples, from a file that is given for its labels, and notes."""
        names = [name for name, array in self.arrays.items() if array is not None and array.size > 1]
        known = LABEL_NAMES | {convention.labels for convention in CONVENTIONS.values()}
        names = [name for name in names if name.lower() in known] or names
        names = [name for name in names if count in self._labels_array(name).shape] or names
        if len(names) != 1:
            raise InputError(f"Cannot tell where the labels are in {self.path}. {self._contents()} Save them alone.")
        y, notes = self._labels(names[0], count)
        return y, [f"Read the labels from {names[0]} in {self.path.name}.", *notes]

    def _evident_examples(self, target: str | None) -> str:
        if "DN.L" in self.arrays:
            raise InputError(f"{self.path} is a DN model, not data. Check the order of the arguments.")
        numbers = {name: a for name, a in self.arrays.items() if a is not None and a.dtype.kind not in "UO"}
        numbers.pop(target or "", None)
        names = [name for name, array in numbers.items() if np.squeeze(array).ndim > 1] or list(numbers)
        names = [name for name in names if name.lower() not in LABEL_NAMES] or names
        names = [name for name in names if self._conventional_labels(name) or name == "batchdata"] or names
        tests = {CONVENTIONS[name.lower()].test for name in names if name.lower() in CONVENTIONS}
        names = [name for name in names if name.lower() not in tests]
        if len(names) != 1:
            remedy = "Save the examples as an array of numbers." + " For a table, use writetable." * self.matlab
            remedy = f"Choose with {setting('variable')}." if names else remedy
            raise InputError(f"Cannot tell where the examples are in {self.path}. {self._contents()} {remedy}")
        return names[0]

    def _part(self, name: str, label_name: str | None, labelled: bool) -> tuple[Dataset, list[str]]:
        """One variable's examples, and the names of the variables that went into them."""
        array, notes, settled = self._array(name), [], Settled()
        in_padova_layout = self.matlab and (
            name.endswith("batchdata") or self._conventional_labels(name) in ("data_labels", "N_list")
        )
        if name.endswith("batchdata"):
            array = _unbatched(array)
        elif self.matlab and array.ndim > 1 and self._examples_come_last(name, label_name):
            array = np.moveaxis(array, -1, 0)
            settled = Settled(examples_last=True) if array.ndim == 2 else settled
            notes.append(f"Took the last axis of {name}, of length {len(array):,}, to count the examples.")
        elif self.matlab and array.ndim == 3:
            notes.append(f"Took the first axis of {name}, of length {len(array):,}, to count the examples.")
        dataset = dataset_from_array(array, f"{name} in {self.path}", ".mat" if self.matlab else ".npz")
        dataset, side = replace(dataset, settled=settled), math.isqrt(dataset.values.shape[1])
        if in_padova_layout and array.shape[1:] == (side * side,):
            dataset = replace(dataset, image=ImageLayout((side, side), "F"))
            notes.append(f"Assumed that the pixels of {name} go by columns, as in MATLAB. The file does not say.")
        if not (labelled and label_name):
            return dataset.with_notes(*notes), [name]
        y, label_notes = self._labels(label_name, len(array))
        return dataset.with_labels(y).with_notes(*notes, *label_notes), [name, label_name]

    def _examples_come_last(self, name: str, label_name: str | None) -> bool:
        """MATLAB's users often keep an example a column, and stack images along the last axis."""
        shape: tuple[int, ...] = self._array(name).shape
        if self._conventional_labels(name) == "N_list":
            return True
        if label_name and (labels := self.arrays[label_name]) is not None:
            first, last = shape[0] in labels.shape, shape[-1] in labels.shape
            if first != last:
                return last
        if len(shape) == 2:
            return shape[0] == self.height
        if len(shape) == 3:
            starts_as_image = max(shape[:2]) <= LONGEST_IMAGE * min(shape[:2])
            return shape[1] != shape[2] and (starts_as_image or shape[2] > shape[0])
        return len(shape) == 4 and shape[2] in CHANNELS and shape[3] not in CHANNELS

    def _labels(self, name: str, count: int) -> tuple[Array, list[str]]:
        array, notes = self._labels_array(name), []
        if name == "data_labels" and array.shape == (count, 2) and array.max() > 1:
            array, notes = array[:, 0], ["Took the numerosities, the first column of data_labels, as the labels."]
        return labels_from_array(array, count, f"{name} in {self.path}"), notes

    def _labels_array(self, name: str) -> Array:
        return _unbatched(self._array(name)) if name.endswith("batchtargets") else self._array(name)

    def _conventional_labels(self, name: str) -> str | None:
        return self._find(CONVENTIONS[name.lower()].labels) if name.lower() in CONVENTIONS else None

    def _plain_labels(self, name: str) -> str | None:
        """The one variable called `y`, `labels` or the like, in the same struct as `name`."""
        prefix = name[: name.rfind(".") + 1].lower()
        found = [other for label in LABEL_NAMES if (other := self._find(prefix + label)) and other != name]
        return found[0] if len(found) == 1 else None

    def _only_classes(self, name: str, may_turn: bool) -> str | None:
        """The only vector with a value for each example, if it holds classes. Others may be times or row numbers.

        One that fits only the columns of a MATLAB matrix makes those the examples, if it `may_turn` the matrix.
        """
        if (array := self._array(name)).ndim < 2 or name.endswith("batchdata"):
            return None
        ends = [len(array), array.shape[-1]] if self.matlab and (may_turn or array.ndim > 2) else [len(array)]
        ends = ends[::-1] if self.matlab and self._examples_come_last(name, None) else ends
        vectors = next(filter(None, (self._vectors(name, count) for count in ends)), [])
        return vectors[0] if len(vectors) == 1 and _holds_classes(self._array(vectors[0])) else None

    def _vectors(self, examples: str, count: int) -> list[str]:
        return [
            name
            for name, array in self.arrays.items()
            if array is not None and name != examples and np.squeeze(array).shape == (count,)
        ]

    def _find(self, lower_case: str) -> str | None:
        return next((name for name in self.arrays if name.lower() == lower_case), None)

    def _array(self, name: str) -> Array:
        if name not in self.arrays:
            raise InputError(f"There is no variable {name} in {self.path}. {self._contents()}")
        if (array := self.arrays[name]) is None:
            remedy = " Use cellstr on a string or categorical array, and table2array on a table." * self.matlab
            raise InputError(
                f"{name} in {self.path} holds objects. Save it as a plain array of numbers or text.{remedy}"
            )
        return array

    def _contents(self) -> str:
        shapes = [f"{name} ({'objects' if a is None else dimensions(a.shape) or 1})" for name, a in self.arrays.items()]
        return f"It holds {listed(shapes, 20) or 'nothing'}."


def _holds_classes(vector: Array) -> bool:
    if vector.dtype.kind not in "biuSUO" and not (vector.dtype.kind == "f" and (vector == np.rint(vector)).all()):
        return False
    return 1 < len(np.unique(vector)) <= max(vector.size / 2, min(FEW_CLASSES, vector.size - 1))


def _unbatched(array: Array) -> Array:
    """Hinton's (case, unit, batch) as rows. MATLAB drops the last axis when there is one batch."""
    return np.moveaxis(array, 2, 0).reshape(len(array) * array.shape[2], array.shape[1]) if array.ndim == 3 else array
