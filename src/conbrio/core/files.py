"""Files that are written whole or not at all."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from conbrio.core.errors import ConbrioError, InputError

type PathLike = str | os.PathLike[str]

DRAFT = ".conbrio-{}.part"
ABANDONED_SECONDS = 24 * 3600  # untouched for so long, a draft belongs to no live run, here or on another host


def check_writable(path: PathLike) -> None:
    """Refuse an output path now, so that no work is lost to it later."""
    try:
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose a folder that you can write to.") from error


def make_folder(path: PathLike) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}. Choose another name.") from error


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only once it is complete and on the disk."""
    check_writable(path)
    target = Path(path).resolve()
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(DRAFT.format(secrets.token_hex(4)))
    try:
        with draft.open("x+b") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise ConbrioError(f"Could not write {path}: {error.strerror or error}. It is as it was before.") from error
    finally:
        draft.unlink(missing_ok=True)


@cache
def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of killed runs. A process looks once in each folder, however many files it writes there."""
    for draft in folder.glob(DRAFT.format("[0-9a-f]" * 8)):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()
