"""Data and labels from any of the formats. Each format's library is imported only when a file needs it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.phrases import listed
from conbrio.formats.arrays import dataset_from_array
from conbrio.formats.dataset import Dataset, Settled
from conbrio.formats.idx import read_idx
from conbrio.formats.labels import LABEL_NAMES, labels_from_array, without_codes
from conbrio.formats.libsvm import read_libsvm
from conbrio.formats.mat import read_mat_arrays
from conbrio.formats.npy import read_npy, read_npz
from conbrio.formats.opening import Format, format_of
from conbrio.formats.patterns import read_patterns
from conbrio.formats.text import Dialect, Notation, data_text
from conbrio.formats.variables import Variables
from conbrio.preparation.numerals import read_numerals
from conbrio.preparation.options import Missing

if TYPE_CHECKING:
    from conbrio.formats.table import Table

ONE_ARRAY = {Format.IDX: (read_idx, "IDX"), Format.NPY: (read_npy, ".npy")}
NAMED_ARRAYS = {Format.NPZ: read_npz, Format.MAT: read_mat_arrays}
TABLES = Format.TEXT, Format.XLSX, Format.ARFF, Format.PARQUET


class Source(NamedTuple):
    """A file, and what the user says about it."""

    path: Path
    labels: PathLike | None = None
    targets: Sequence[str] = ()
    variable: str | None = None
    dialect: Dialect = Dialect()


def read_data(
    path: PathLike,
    labels: PathLike | None = None,
    *,
    target: str | int | None = None,
    variable: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    missing: Missing = (),
) -> Dataset:
    """Read examples from a file of arrays or a table, an image, or a folder of images.

    Parameters
    ----------
    path : the folder, or the file: IDX, .npy, .npz, .mat, CSV, .xlsx, ARFF, Parquet, LIBSVM, FANN or Proben1.
    labels : a file of labels, which take the place of any that come with the examples.
    target : the variable or column that holds them: its name or, in a table with no header, its number from 1.
    variable : the array to read from a .mat or .npz file.
    sheet, encoding, decimal, header, separator, missing : as for `read_table`.

    Examples
    --------
    >>> np.save("images.npy", np.full((5, 2, 2), 255, np.uint8))
    >>> cb.read_data("images.npy").X[0]
    array([1., 1., 1., 1.], dtype=float32)
    """
    column = None if target is None else str(target)
    dialect = Dialect(sheet, encoding, decimal, header, separator, missing)
    content = open_data(Source(Path(path), labels, [column] if column else [], variable, dialect))
    return as_dataset(content, labels, column, None, dialect)


def open_data(
    source: Source, known: Sequence[str] = (), width: int = 0, settled: Settled | None = None
) -> Dataset | Table:
    """A table as it is, or else the examples. `known` are more names that give a table's header away.

    `width` and `settled` are those of the training data, if this is a later file.
    """
    settled = settled or {}
    path, labels, targets, variable, dialect = source
    if labels is not None and targets:
        raise InputError(
            f"The labels come from {setting('labels')} or from {setting('target')}. Give only one of them."
        )
    path = path.expanduser()
    kind = None if path.is_dir() else format_of(path)
    found = kind.value if kind else "a folder"
    if variable is not None and kind not in NAMED_ARRAYS:
        raise InputError(f"{setting('variable')} names an array in a .mat or .npz file, and {path} is {found}.")
    if dialect.sheet is not None and kind is not Format.XLSX:
        raise InputError(f"{setting('sheet')} names a sheet of a workbook, and {path} is {found}. Leave it out.")
    if kind is Format.PROBLEM:
        raise InputError(
            f"{path} is {found}, which is for conbrio solve. To learn from a matrix, save it with "
            "scipy.sparse.save_npz."
        )
    if kind in NAMED_ARRAYS:
        variables = replace(_variables(path, kind), height=width if settled.get("examples_last") else 0)
        usual = settled.get("labels")
        target = next(iter(targets), usual if usual in variables.arrays else None)
        return variables.dataset(variable, target, labelled=labels is None, may_guess=not usual)
    text = data_text(path, dialect) if kind is Format.TEXT else None
    patterns = read_patterns(path, text) if text else None
    if kind in TABLES and not patterns:
        return open_any_table(path, [*targets, *known], dialect, text)
    if targets:
        remedy = f"is {found}. Give its labels with {setting('labels')}"
        remedy = "has its outputs marked. Leave it out" if patterns or kind is Format.LIBSVM else remedy
        raise InputError(f"{setting('target')} names a column of a table, and {path} {remedy}.")
    if patterns:
        return patterns
    if kind in ONE_ARRAY:
        read, origin = ONE_ARRAY[kind]
        return dataset_from_array(read(path), str(path), origin)
    if kind is Format.LIBSVM:
        return read_libsvm(path, data_text(path, dialect), settled.get("first_index"), width, labelled=labels is None)
    from conbrio.formats.image_folder import read_image_folder, read_images

    return read_images([path], path.parent) if kind else read_image_folder(path, labelled=labels is None)


def open_any_table(path: Path, names: Sequence[str], dialect: Dialect, text: str | None = None) -> Table:
    """As `open_table`, and also for the formats that declare their columns, which leave nothing to be found."""
    from conbrio.formats.table import FrameTable, open_table

    if text is not None or dialect.sheet is not None or (kind := format_of(path)) not in (Format.ARFF, Format.PARQUET):
        return open_table(path, names, dialect, text)
    from conbrio.formats.arff import read_arff
    from conbrio.formats.parquet import read_parquet

    frame = read_arff(path, data_text(path, dialect.checked())) if kind is Format.ARFF else read_parquet(path)
    table = FrameTable(path, frame, (), Notation(header=True, encoding=dialect.encoding))
    return table.without(dialect.missing_codes)


def as_dataset(
    source: Dataset | Table, labels: PathLike | None, target: str | None, usual: str | None, dialect: Dialect
) -> Dataset:
    """What `open_data` gave, as numbers with their labels. The column `usual` holds those unless another is named."""
    if not isinstance(source, Dataset):
        from conbrio.formats.number_table import dataset_from_table

        if target is None and labels is None and source.has_header and usual in source.cells.columns:
            target = usual
        categories, source = source.cells.select_dtypes("category"), dataset_from_table(source, target)
        if coded := [name for name, column in categories.items() if name != source.target and column.nunique() > 2]:
            source = source.with_notes(f"Took the categories of {listed(coded)} as numbers. An mlp keeps them apart.")
    elif codes := [code for code in read_numerals(dialect.missing_codes, ".") if code in source.values]:
        raise InputError(f"The data holds {codes[0]:g}, a missing value. Only a table can have those.")
    if labels is None:
        return source if source.y is None else replace(source, y=without_codes(source.y, dialect.missing_codes))
    y, notes = read_labels(labels, len(source.values), dialect)
    return source.with_labels(y).with_notes(*notes)


def read_labels(labels: PathLike, count: int, dialect: Dialect) -> tuple[Array, list[str]]:
    """The labels of `count` examples, and notes. The `dialect` is that of the examples."""
    usual = Notation(encoding=dialect.usual.encoding)
    own = Dialect(encoding=dialect.encoding, decimal=dialect.decimal, usual=usual)
    y, notes = _labels_in(Path(labels).expanduser(), count, own)
    return without_codes(y, dialect.missing_codes), notes


def _labels_in(path: Path, count: int, dialect: Dialect) -> tuple[Array, list[str]]:
    kind = format_of(path)
    if kind in ONE_ARRAY:
        read, _ = ONE_ARRAY[kind]
        return labels_from_array(read(path), count, str(path)), []
    if kind in NAMED_ARRAYS:
        return _variables(path, kind).labels(count)
    if kind in TABLES:
        from conbrio.formats.number_table import labels_from_table

        return labels_from_table(open_any_table(path, list(LABEL_NAMES), dialect), count)
    raise InputError(f"{path} is {kind.value}, not a file of labels.")


def _variables(path: Path, kind: Format) -> Variables:
    return Variables(path, NAMED_ARRAYS[kind](path), matlab=kind is Format.MAT)
