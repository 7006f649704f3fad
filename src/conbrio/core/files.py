"""Files that are written whole or not at all."""

import errno
import io
import os
import secrets
import shutil
import stat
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


class WriteError(ConbrioError):
    """The system did not take all that was written, as when the disk is full."""


def status_of(path: PathLike) -> os.stat_result | None:
    """None if nothing is there. It raises where it cannot tell, as for too long a name, and `Path.exists` does not."""
    try:
        return Path(path).stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None


def check_file(path: PathLike) -> None:
    """Refuse an input path at which there is no regular file."""
    try:
        status = status_of(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not status:
        raise InputError(f"There is no file {path}.")
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a regular file.")


def check_writable(path: PathLike) -> None:
    """Refuse an output path now, so that no work is lost to it later."""
    try:
        target = Path(path).resolve()
        status = status_of(target)
        if status and not stat.S_ISREG(status.st_mode):
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if status and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        remedy = "a shorter name" if error.errno == errno.ENAMETOOLONG else "a folder that you can write to"
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose {remedy}.") from error


def check_output(output: PathLike, *inputs: PathLike | None) -> None:
    check_writable(output)
    if Path(output).exists() and any(path and Path(path).exists() and Path(output).samefile(path) for path in inputs):
        raise InputError(f"{output} is one of the inputs, and would be overwritten. Choose another name.")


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
        with _Draft(io.FileIO(draft, "x+")) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.raw.fileno())
        draft.replace(target)
    except OSError as error:
        raise WriteError(f"Could not write {path}: {error.strerror or error}. It is as it was before.") from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_to(name: str) -> Iterator[None]:
    """Explain a failed write to a file or stream. That a pipe's reader has had enough is left to the caller."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WriteError(f"Could not write to {name}: {error.strerror or error}.") from error


def write_all(file: BinaryIO, data: bytes) -> None:
    """An unbuffered file takes what fits, and raises only at the next write."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
    file.flush()


class _Draft(io.BufferedRandom):
    def fileno(self) -> int:
        """Given it, Pillow would write by itself, and overlook a short write."""
        raise io.UnsupportedOperation("fileno")


@cache
def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of killed runs. A process looks once in each folder, however many files it writes there."""
    for draft in folder.glob(DRAFT.format("[0-9a-f]" * 8)):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()
