"""Matrices and predicted labels, written in the format that the file's suffix names."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, check_writable, whole_file
from conbrio.core.memory import Array, Floats
from conbrio.formats import mat

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
MATRIX_SUFFIXES = (".npy", ".csv", ".tsv", ".mat")
PREDICTION_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".mat")


def check_matrix_path(path: PathLike) -> None:
    """Refuse now a path that `write_matrix` would refuse later."""
    _checked_suffix(path, MATRIX_SUFFIXES)


def check_predictions_path(path: PathLike) -> None:
    """Refuse now a path that `write_predictions` would refuse later."""
    _checked_suffix(path, PREDICTION_SUFFIXES)


def write_matrix(path: PathLike, pieces: Iterable[Array], shape: tuple[int, int], *, name: str) -> None:
    """Write runs of rows as float32. `name` is the variable in a .mat file, and the stem of a table's header."""
    suffix = _checked_suffix(path, MATRIX_SUFFIXES)
    if suffix == ".mat" and 4 * shape[0] * shape[1] > mat.MOST_BYTES:
        raise InputError(f"{shape[0]:,} x {shape[1]:,} values pass the 2 GB that a .mat variable holds. Write .npy.")
    checked = _filling(shape, pieces)
    with whole_file(path) as file:
        if suffix == ".npy":
            header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": tuple(map(int, shape))}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(piece.data for piece in checked)
        elif suffix == ".mat":
            rows = (row for piece in checked for row in piece)
            _save_mat(file, {name: np.fromiter(rows, (np.float32, shape[1:]))})
        else:
            separator = SEPARATORS[suffix]
            file.write(_table([[f"{name}_{column + 1}" for column in range(shape[1])]], separator).encode())
            line = separator.join(["%.9g"] * shape[1]).encode() + b"\n"  # nine digits tell any two float32 apart
            file.writelines(line % tuple(row.tolist()) for piece in checked for row in piece)


def predictions_csv(labels: ArrayLike, files: Sequence[str] | None = None) -> str:
    """A table with the column `label`, after a column `file` if there are `files`."""
    return _table(_prediction_rows(labels, files), ",")


def write_predictions(path: PathLike, labels: ArrayLike, files: Sequence[str] | None = None) -> None:
    """Write the table of `predictions_csv`, the variables `labels` and `files`, or a .npy of the labels alone."""
    suffix = _checked_suffix(path, PREDICTION_SUFFIXES)
    y = np.array(np.asarray(labels).tolist())  # an array of Python objects would need pickle
    with whole_file(path) as file:
        if suffix == ".npy":
            np.save(file, y, allow_pickle=False)
        elif suffix == ".mat":
            variables = {"labels": y.astype(object if y.dtype.kind == "U" else np.float64)}
            _save_mat(file, variables if files is None else variables | {"files": np.array(files, object)})
        else:
            text = _table(_prediction_rows(y, files), SEPARATORS[suffix])
            # Excel reads UTF-8 only after a byte-order mark.
            file.write(text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))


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


def _prediction_rows(labels: ArrayLike, files: Sequence[str] | None) -> list[Sequence[object]]:
    plain = np.asarray(labels).tolist()
    return [("label",), *zip(plain)] if files is None else [("file", "label"), *zip(files, plain, strict=True)]


def _table(rows: Sequence[Sequence[object]], separator: str) -> str:
    # The csv module can leave a lone carriage return unquoted, where it would start a new row.
    has_return = any("\r" in str(cell) for row in rows for cell in row)
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    )
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
