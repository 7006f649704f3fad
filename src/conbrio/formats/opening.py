"""What a file holds, told from its first bytes, and how a failure to read it is explained."""

import errno
import re
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import contextmanager
from enum import Enum
from io import BufferedIOBase
from pathlib import Path

from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_file
from conbrio.formats.unsupported import unsupported

HEAD_BYTES = 2**18  # comments may come before the marks of a text format
PACKED_SUFFIX = r"(\.gz|\.bz2|\.xz|\.zst)?"
UNPACKERS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.GzipFile,
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\0": lzma.LZMAFile,
    rb"\(\xb5/\xfd": zstd.ZstdFile,
}
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".pbm", ".ppm", ".pnm", ".bmp", ".gif", ".webp")


class Format(Enum):
    IDX = "IDX data"
    NPY = "a NumPy .npy array"
    NPZ = "a NumPy .npz archive"
    MAT = "a MATLAB .mat file"
    IMAGE = "an image"
    XLSX = "an Excel workbook"
    PARQUET = "a Parquet file"
    ARFF = "an ARFF table"
    LIBSVM = "LIBSVM data"
    PROBLEM = "a Matrix Market, DIMACS or QUBO problem"
    TEXT = "a table of text"


SIGNATURES = {
    Format.IDX: rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]",
    Format.NPY: rb"\x93NUMPY",
    Format.NPZ: rb"PK\x03\x04.{26,512}\.npy",
    Format.XLSX: rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/)",
    Format.MAT: rb"MATLAB \d\.\d MAT-file"
    # Version 4 has only its first variable's type, shape and name, in either byte order.
    rb"|([\0-\x34]\0\0\0.{8}[\0\1]\0\0\0.\0\0\0|\0\0[\3\4].{9}\0\0\0[\0\1]\0\0\0.)[A-Za-z]\w*\0",
    Format.PARQUET: rb"PAR1\x15",
    Format.IMAGE: rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|BM.{4}\0{4}|GIF8|RIFF.{4}WEBP|P[1-6]\s+(#|\d+\s+\d+\s)",
}
LABELS = r"[-+]?[.\d]++([eE][-+]?\d+)?(,\d+)*+"
TEXT_SIGNATURES = {
    Format.ARFF: r"(?i)(\s*+%.*)*+\s*+@relation\b.*(\s*+%.*)*+\s*+@attribute\s",
    Format.LIBSVM: rf"(\s*+(#.*|{LABELS}[ \t]*$))*+"  # comments, and rows of zeros
    rf"\s*+{LABELS}([ \t]+(qid|\d+):[-+.,\w]++)++[ \t]*(#|$|\S*\Z)",
    Format.PROBLEM: r"(?i)\s*+%%?MatrixMarket|(\s*+c\b.*)*+\s*+p[ \t]+(edges?|col|clq|qubo|w?cnf)[ \t]+\w+[ \t]+\d",
}
TIME_OF_DAY = re.compile(r"\d\d?:[0-5]\d(?![.\d])")  # `1 12:30` is more likely a table's row
NAMES = {
    Format.IDX: r"idx\d-\w+|\.idx\d?",
    Format.NPY: r"\.npy",
    Format.NPZ: r"\.npz",
    Format.MAT: r"\.mat",
    Format.XLSX: r"\.xls[xm]",
    Format.PARQUET: r"\.parquet",
    Format.ARFF: r"\.arff",
    Format.LIBSVM: r"\.(lib)?svm(light)?",
    Format.IMAGE: "|".join(map(re.escape, IMAGE_SUFFIXES)),
    Format.TEXT: r"\.csv|\.tsv|\.txt",
}


def format_of(path: Path) -> Format:
    """The format of the contents, which the file's name must not contradict."""
    check_file(path)
    with explained(path), unpacked(path) as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise InputError(f"{path} is empty. Save or download it again.")
    named = next(
        (kind for kind, end in NAMES.items() if re.search(f"({end}){PACKED_SUFFIX}$", path.name.lower())), None
    )
    text = _as_ascii(head)
    if what := unsupported(head, text):
        raise InputError(f"{path} is {what}.")
    found = next((kind for kind, start in SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    if not found and head.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is a zip archive. Unpack it first.")
    if not found and (marked := _text_format(text, named)) and named in (marked, Format.TEXT, None):
        return marked
    if found and named not in (found, None):
        raise InputError(f"{path} is named as {named.value}, but it holds {found.value}. Correct its name.")
    if not found and named not in (Format.TEXT, None):
        raise InputError(f"{path} is named as {named.value}, but it holds something else. Check its name and origin.")
    if found not in (Format.IDX, None) and _unpacker(path):
        raise InputError(f"{path} is compressed. Unpack it first.")
    return found or Format.TEXT


def _as_ascii(head: bytes) -> str:
    """The marks of text formats are ASCII, so this shows them in any of the usual encodings."""
    return head.replace(b"\0", b"").decode("ascii", "ignore").replace("\r\n", "\n").replace("\r", "\n")


def _text_format(text: str, named: Format | None) -> Format | None:
    found = next((kind for kind, start in TEXT_SIGNATURES.items() if re.match(start, text, re.MULTILINE)), None)
    if found is Format.LIBSVM and all(map(TIME_OF_DAY.match, re.findall(r"\b\d+:\S+", text)[:1000])):
        found = None
    return found or (named if named is Format.LIBSVM else None)


def unpacked(path: Path) -> BufferedIOBase:
    """The file's bytes. Browsers unpack a .gz without renaming it, so the name does not decide."""
    return unpack(path) if (unpack := _unpacker(path)) else path.open("rb")


def unpacked_size(path: Path, most: int) -> int:
    """The size of the contents, counted no further than `most` bytes and without holding them."""
    if not _unpacker(path):
        return min(path.stat().st_size, most)
    with unpacked(path) as file:
        return file.seek(most)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a library's failure to decode `path` into an InputError. Damage can raise almost any exception."""
    try:
        yield
    except ConbrioError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:  # the latter from mapping
            raise InputError(f"{path} claims more data than the memory that this process may use.") from error
        raise InputError(f"{path} is cut off or damaged ({error}). Save or download it again.") from error


def _unpacker(path: Path) -> Callable[[Path], BufferedIOBase] | None:
    with path.open("rb") as file:
        head = file.read(10)
    return next((unpack for start, unpack in UNPACKERS.items() if re.match(start, head)), None)
