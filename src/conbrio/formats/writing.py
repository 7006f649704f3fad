"""Matrices and predicted labels, written in the format that the file's suffix names."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike

from conbrio.core import memory
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, check_writable, whole_file
from conbrio.core.memory import Array, Floats
from conbrio.formats import mat

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
MATRIX_SUFFIXES = (".npy", ".csv", ".tsv", ".mat")
PREDICTION_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".mat")
FORMULA_STARTS = "=", "+", "-", "@"
SIGNED = re.compile(r"[+-](\d*\.?\d+([eE][+-]?\d+)?)?", re.ASCII)  # a number, or a sign alone, is no formula


@dataclass(frozen=True)
class Predictions:
    y: Array  # a label or a value for each row, or a row of values
    names: Sequence[str] = ("label",)  # of those columns
    identifiers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    classes: Array | None = None
    probabilities: Array | None = None  # a column for each class
    are_labels: bool = True

    def take(self, rows: Sequence[int]) -> Self:
        identifiers = {name: [cells[row] for row in rows] for name, cells in self.identifiers.items()}
        chances = None if self.probabilities is None else self.probabilities[list(rows)]
        return replace(self, y=self.y[list(rows)], identifiers=identifiers, probabilities=chances)

    def columns(self) -> list[tuple[str, ArrayLike]]:
        columns: list[tuple[str, ArrayLike]] = [
            (name, np.array(cells, object)) for name, cells in self.identifiers.items()
        ]
        columns += zip(self.names, self.y.reshape(len(self.y), -1).T, strict=True)
        if self.classes is not None and self.probabilities is not None:
            names = (f"probability_{label}" for label in self.classes)
            columns += zip(names, self.probabilities.astype(np.float32).T, strict=True)
        return columns

    def variables(self) -> dict[str, ArrayLike]:
        """By the names that they have in JSON and in a .mat file."""
        variables: dict[str, ArrayLike] = {"labels" if self.are_labels else "values": self.y}
        if list(self.identifiers) == ["file"]:
            variables["files"] = self.identifiers["file"]
        elif self.identifiers:
            variables["identifiers"] = np.array(list(self.identifiers.values()), object).T
        if self.classes is not None and self.probabilities is not None:
            variables |= {"classes": self.classes, "probabilities": self.probabilities}
        return variables


def check_matrix_path(path: PathLike) -> None:
    """Refuse now a path that `write_matrix` would refuse later."""
    _checked_suffix(path, MATRIX_SUFFIXES)


def check_predictions_path(path: PathLike) -> None:
    """Refuse now a path that `write_predictions` would refuse later."""
    _checked_suffix(path, PREDICTION_SUFFIXES)


def write_matrix(
    path: PathLike, pieces: Iterable[Array], shape: tuple[int, int], *, name: str, header: Sequence[str] = ()
) -> None:
    """Write runs of rows as float32. `name` is the variable in a .mat file, and the stem of a default `header`."""
    suffix = _checked_suffix(path, MATRIX_SUFFIXES)
    if suffix == ".mat" and 4 * shape[0] * shape[1] > mat.MOST_BYTES:
        raise InputError(f"{shape[0]:,} x {shape[1]:,} values pass the 2 GB that a .mat variable holds. Write .npy.")
    checked = _filling(shape, pieces)
    with whole_file(path) as file:
        if suffix == ".npy":
            facts = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": tuple(map(int, shape))}
            np.lib.format.write_array_header_1_0(file, facts)
            file.writelines(piece.data for piece in checked)
        elif suffix == ".mat":
            rows = (row for piece in checked for row in piece)
            _save_mat(file, {name: np.fromiter(rows, (np.float32, shape[1:]))})
        else:
            from conbrio.formats.decimals import LONGEST, decimal_lines

            separator = SEPARATORS[suffix]
            names = header or [f"{name}_{column + 1}" for column in range(shape[1])]
            file.write(_table([(each, []) for each in names], separator).encode())
            runs = (piece[run] for piece in checked for run in memory.pieces(len(piece), LONGEST * shape[1]))
            file.writelines(decimal_lines(rows, separator) for rows in runs)


def predictions_csv(predictions: Predictions) -> str:
    return _table(predictions.columns(), ",")


def write_predictions(path: PathLike, predictions: Predictions) -> None:
    """Write a table; or .mat variables; or a .npy of the predictions alone, or else of their probabilities."""
    suffix = _checked_suffix(path, PREDICTION_SUFFIXES)
    with whole_file(path) as file:
        if suffix == ".npy":
            array = predictions.y if predictions.probabilities is None else predictions.probabilities
            np.save(file, np.array(array.tolist()) if array.dtype == object else array, allow_pickle=False)
        elif suffix == ".mat":
            _save_mat(file, {name: _for_matlab(values) for name, values in predictions.variables().items()})
        else:
            text = _table(predictions.columns(), SEPARATORS[suffix])
            # Excel reads UTF-8 only after a byte-order mark.
            file.write(text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))


def write_columns(path: PathLike, columns: Mapping[str, ArrayLike]) -> None:
    """Write named columns of one length as CSV."""
    with whole_file(path) as file:
        file.write(_table(list(columns.items()), ",").encode())


def write_variables(path: PathLike, variables: dict[str, Array]) -> None:
    """Write named arrays as a .mat file."""
    for name, array in variables.items():
        if array.nbytes > mat.MOST_BYTES:
            raise InputError(f"Cannot write {path}: {name} passes the 2 GB that a .mat variable holds.")
    with whole_file(path) as file:
        _save_mat(file, variables)


def _checked_suffix(path: PathLike, known: Collection[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        raise InputError(
            f"Cannot tell which format to write from the name {path}. End it in one of {', '.join(known)}."
        )
    check_writable(path)
    return suffix


def _filling(shape: tuple[int, int], pieces: Iterable[Array]) -> Iterator[Floats]:
    """The pieces as float32, checked against the shape that a header has promised."""
    rows = 0
    for piece in pieces:
        if piece.shape[1:] != shape[1:]:
            raise ValueError(f"A piece of shape {piece.shape} is no part of a matrix of shape {shape}.")
        rows += len(piece)
        yield np.ascontiguousarray(piece, np.float32)
    if rows != shape[0]:
        raise ValueError(f"The pieces have {rows} rows, and the matrix has {shape[0]}.")


def _save_mat(file: BinaryIO, variables: dict[str, Array]) -> None:
    import scipy.io

    scipy.io.savemat(file, variables, oned_as="column")


def _for_matlab(values: ArrayLike) -> Array:
    array = np.array(values, object)
    return array if all(isinstance(value, str) for value in array.flat) else array.astype(np.float64)


def _table(columns: Sequence[tuple[str, ArrayLike]], separator: str) -> str:
    texts = [[_inert(name), *_texts(np.asarray(cells))] for name, cells in columns]
    # The csv module can leave a lone carriage return unquoted, where it would start a new row.
    has_return = any("\r" in "".join(column) for column in texts)
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    )
    writer.writerows(zip(*texts, strict=True))
    return text.getvalue()


def _texts(cells: Array) -> Iterable[str]:
    if cells.dtype.kind == "f":
        return map(("{:.6g}" if cells.dtype == np.float32 else "{:.9g}").format, cells.tolist())
    texts = list(map(str, cells.tolist()))
    return map(_inert, texts) if any(map("".join(texts).__contains__, FORMULA_STARTS)) else texts


def _inert(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) and not SIGNED.fullmatch(cell) else cell
