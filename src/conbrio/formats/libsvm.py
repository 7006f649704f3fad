"""LIBSVM's and SVMlight's lines: a label, then `index:value` for each value that is not 0."""

import io
import re
from bisect import bisect_left
from dataclasses import replace
from pathlib import Path
from typing import Any

from conbrio.core.errors import InputError
from conbrio.core.phrases import counted
from conbrio.formats.arrays import dataset_from_array, densified
from conbrio.formats.dataset import Dataset
from conbrio.formats.labels import labels_from_array


def read_libsvm(path: Path, text: str, first: int | None, width: int, *, labelled: bool) -> Dataset:
    """A file leaves zeros out, so it shows neither where its columns start nor where they end.

    A model's `width` says where they end, and its `first` index, if it learned from such a file, where they start.
    """
    if (parsed := _parsed(text)) is None:
        raise _refusal(path, text.split("\n"))
    rows, y = parsed
    notes = []
    if first is None:
        stated = re.search(r"(?m)^# Column indices are (zero|one)-based", text)
        first = 0 if (rows.indices == 0).any() or (stated and stated[1] == "zero") else 1
        if first and not stated and rows.shape[1] <= width:
            raise InputError(
                f"{path} does not show whether its indices count from 0 or from 1, and the model learned from another "
                f"format. End any line with {width}:0 if they count from 1, or put 0:0 after its label."
            )
        width = max(width, rows.shape[1] - first)
    elif unseen := int(((rows.indices < first) | (rows.indices >= first + width)).sum()):
        notes.append(f"Left out {counted(unseen, 'value')} at indices that no training row had.")
    rows.resize(len(y), first + width)
    data = dataset_from_array(densified(rows[:, first:], path), str(path), f"LIBSVM, with indices from {first}")
    data = replace(data, settled={"first_index": first}).with_notes(*notes)
    return data.with_labels(labels_from_array(y, len(y), str(path))) if labelled else data


def _parsed(text: str) -> Any:
    """The sparse rows, in which a column's place is its index, and the labels; or None if a line is at fault."""
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except ValueError, OverflowError, IndexError:
        return None


def _refusal(path: Path, lines: list[str]) -> InputError:
    """The library does not say which line is at fault, so halving finds it."""
    row = bisect_left(range(len(lines)), True, key=lambda last: _parsed("\n".join(lines[: last + 1])) is None)
    return InputError(
        f"{path}, line {row + 1} ({lines[row][:60]!r}): a LIBSVM line is one number as its label, then index:value "
        "pairs with rising indices and decimal points. Correct the line."
    )
