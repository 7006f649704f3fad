"""Patterns of inputs and outputs: FANN's training files, and Proben1's .dt files with their published split."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.phrases import counted, listed
from conbrio.formats.arrays import dataset_from_array
from conbrio.formats.dataset import Dataset

FANN_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,9})[ \t]+(\d{1,9})[ \t]*(\n|$)", re.ASCII)
FANN_SUFFIXES = {".train", ".test", ".data", ".fann"}
PROBEN_HEADER = re.compile(r"(\s*(bool_in|real_in|bool_out|real_out|\w+_examples)[ \t]*=[ \t]*\d{1,12}\b)+", re.ASCII)
PROBEN_PARTS = "training_examples", "validation_examples", "test_examples"
PROBEN_KEYS = "bool_in", "real_in", "bool_out", "real_out", *PROBEN_PARTS


def read_patterns(path: Path, text: str) -> Dataset | None:
    """The patterns in a file's `text`, if it is in either format."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text) if text.lstrip()[:1] == "#" or path.suffix in FANN_SUFFIXES else text
    if header := PROBEN_HEADER.match(text):
        return _read_proben(path, text, header)
    if (header := FANN_HEADER.match(text)) and _is_fann(path, text, header):
        count, inputs, outputs = map(int, header.groups()[:3])
        X, y = _patterns(path, text, header.end(), count, inputs, outputs)
        return dataset_from_array(X, str(path), "FANN").with_labels(y)
    return None


def _is_fann(path: Path, text: str, header: re.Match[str]) -> bool:
    """A table of three columns of whole numbers starts in the same way."""
    count, inputs, outputs = map(int, header.groups()[:3])
    widths = [len(line[0].split()) for line in islice(re.finditer(r"\S.*", text), 1, 5)]
    if not (count and inputs and outputs):
        return False
    if widths[:2] != [3, 3] and (widths[:2] == [inputs, outputs] or widths[:2] == [inputs + outputs] * 2):
        return True
    is_named = path.suffix.lower() in FANN_SUFFIXES
    if set(widths) != {3} and is_named:
        return True
    return (is_named or set(widths) != {3}) and len(text.split()) == 3 + count * (inputs + outputs)


def _read_proben(path: Path, text: str, header: re.Match[str]) -> Dataset:
    sizes = {key: int(value) for key, value in re.findall(r"(\w+)\s*=\s*(\d+)", header[0])}
    if missing := [key for key in PROBEN_KEYS if key not in sizes]:
        raise InputError(f"{path} starts as a Proben1 file does, but its header lacks {listed(missing)}.")
    inputs, outputs = sizes["bool_in"] + sizes["real_in"], sizes["bool_out"] + sizes["real_out"]
    if not (inputs and outputs and sizes["training_examples"]):
        raise InputError(f"The header of {path} gives no inputs, no outputs or no training examples.")
    ends = np.cumsum([sizes[part] for part in PROBEN_PARTS])
    X, y = _patterns(path, text, header.end(), int(ends[-1]), inputs, outputs)
    training, validation, test = (
        dataset_from_array(rows, str(path), "Proben1").with_labels(labels) if len(rows) else None
        for rows, labels in zip(np.split(X, ends[:2]), np.split(y, ends[:2]), strict=True)
    )
    assert training
    note = "The file sets {validation_examples:,} more rows apart for validation, and {test_examples:,} for the test."
    return replace(training, validation=validation, test=test).with_notes(note.format_map(sizes))


def _patterns(path: Path, text: str, start: int, count: int, inputs: int, outputs: int) -> tuple[Array, Array]:
    words = text[start:].replace(",", ".").split()  # FANN writes numbers as the locale does
    try:
        values = np.array(words, np.float64)
    except ValueError:
        values = np.array([_number(word) for word in words])
    if (faulty := ~np.isfinite(values)).any():
        word = next(islice(re.compile(r"\S+").finditer(text, start), int(faulty.argmax()), None))
        line = text.count("\n", 0, word.start()) + 1
        raise InputError(f"{path}, line {line}: {word[0][:40]!r} is not a finite number. Correct it.")
    if len(values) != count * (inputs + outputs):
        raise InputError(
            f"The header of {path} promises {counted(count, 'pattern')} of {counted(inputs, 'input')} and "
            f"{counted(outputs, 'output')}, or {count * (inputs + outputs):,} numbers, but {len(values):,} follow. "
            "Correct the header, or save the file again."
        )
    table = values.reshape(count, -1)
    return np.ascontiguousarray(table[:, :inputs]), _targets(table[:, inputs:])


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan


def _targets(outputs: Array) -> Array:
    """Classes, as integers, if one output is on or off, or one of several is on. Off is 0 or -1."""
    is_on = outputs == 1
    is_binary = any((is_on | (outputs == off)).all() for off in (0, -1))
    if outputs.shape[1] == 1:
        return outputs[:, 0].astype(np.int64 if is_binary else np.float64)
    return np.asarray(is_on.argmax(axis=1)) if is_binary and (is_on.sum(axis=1) == 1).all() else outputs.copy()
