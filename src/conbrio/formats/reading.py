"""Data and labels from any of the formats. Each format's library is imported only when a file needs it."""

from pathlib import Path

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array
from conbrio.formats.arrays import dataset_from_array
from conbrio.formats.dataset import Dataset
from conbrio.formats.idx import read_idx
from conbrio.formats.labels import LABEL_NAMES, labels_from_array
from conbrio.formats.mat import read_mat_arrays
from conbrio.formats.npy import read_npy, read_npz
from conbrio.formats.opening import Format, format_of
from conbrio.formats.variables import Variables

ONE_ARRAY = {Format.IDX: (read_idx, "IDX"), Format.NPY: (read_npy, ".npy")}
NAMED_ARRAYS = {Format.NPZ: read_npz, Format.MAT: read_mat_arrays}


def read_data(
    path: PathLike,
    labels: PathLike | None = None,
    *,
    target: str | int | None = None,
    variable: str | None = None,
    target_if_present: str | None = None,
) -> Dataset:
    """Read examples from an IDX, .npy, .npz, .mat or CSV file, an image, or a folder of images.

    `labels` is a file of labels, which take the place of any that come with the examples. `target` is the column of
    a table that holds them: its name or, with no header, its number from 1. `variable` is the array to read from a
    .mat or .npz file. `target_if_present` is a column that holds the labels if a table has it, and may be absent.
    """
    if labels is not None and target is not None:
        raise InputError("The labels come from --labels or from --target. Give only one of them.")
    column = None if target is None else str(target)
    dataset = _read_examples(Path(path).expanduser(), column, variable, target_if_present, labelled=labels is None)
    if labels is None:
        return dataset
    y, notes = _read_labels(Path(labels).expanduser(), len(dataset.values))
    return dataset.with_labels(y).with_notes(*notes)


def _read_examples(
    path: Path, target: str | None, variable: str | None, usual: str | None, *, labelled: bool
) -> Dataset:
    kind = None if path.is_dir() else format_of(path)
    found = kind.value if kind else "a folder"
    if target is not None and kind is not Format.TEXT:
        raise InputError(f"--target names a column of a table, and {path} is {found}. Give its labels with --labels.")
    if variable is not None and kind not in NAMED_ARRAYS:
        raise InputError(f"--variable names an array in a .mat or .npz file, and {path} is {found}. Leave it out.")
    if kind in ONE_ARRAY:
        read, origin = ONE_ARRAY[kind]
        return dataset_from_array(read(path), str(path), origin)
    if kind in NAMED_ARRAYS:
        return _variables(path, kind).dataset(variable, labelled=labelled)
    if kind is Format.TEXT:
        from conbrio.formats.number_table import dataset_from_table
        from conbrio.formats.table import read_table

        table = read_table(path, [target.lower()] if target and not target.isdigit() else [])
        if target is None and labelled and table.has_header and usual in table.cells.columns:
            target = usual
        return dataset_from_table(table, target)
    from conbrio.formats.image_folder import read_image_folder, read_images

    return read_images([path], path.parent) if kind else read_image_folder(path, labelled=labelled)


def _read_labels(path: Path, count: int) -> tuple[Array, list[str]]:
    kind = format_of(path)
    if kind in ONE_ARRAY:
        read, _ = ONE_ARRAY[kind]
        return labels_from_array(read(path), count, str(path)), []
    if kind in NAMED_ARRAYS:
        return _variables(path, kind).labels(count)
    if kind is Format.TEXT:
        from conbrio.formats.number_table import labels_from_table
        from conbrio.formats.table import read_table

        return labels_from_table(read_table(path, LABEL_NAMES), count)
    raise InputError(f"{path} is an image, not a file of labels.")


def _variables(path: Path, kind: Format) -> Variables:
    return Variables(path, NAMED_ARRAYS[kind](path), matlab=kind is Format.MAT)
