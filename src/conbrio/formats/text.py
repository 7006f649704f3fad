"""A whole text file, compressed or not, in whichever of the usual encodings it was saved."""

import codecs
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.core.naming import setting
from conbrio.formats.opening import Format, explained, format_of, unpacked, unpacked_size
from conbrio.preparation.names import as_texts

MOST_BYTES = 2 * 10**9
UNICODE = ["utf_8", "utf_16", "utf_32"]  # a file of numbers has too few words to tell other encodings apart

DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ",", None: None}
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}  # a tie goes to the earlier


class Notation(NamedTuple):
    """What was settled about a table. A model keeps that of its training table, for later ones."""

    separator: str | None = None
    decimal: str | None = None  # both marks, if its columns differ
    header: bool | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = None  # if the user named it


class Dialect(NamedTuple):
    """What the user says of a table's file. What is None is found from the file."""

    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None
    header: bool | None = None
    separator: str | None = None
    missing: str | float | Sequence[str | float] = ()
    usual: Notation = Notation()
    every_row: bool = False  # keep those whose cells are all empty

    @property
    def missing_codes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.usual.missing, *as_texts(self.missing)]))

    def checked(self) -> Dialect:
        """With characters in place of their names."""
        if self.decimal not in DECIMAL_MARKS:
            raise InputError(f"The decimal mark is point or comma, not {self.decimal!r}.")
        separator = self.separator and (SEPARATORS | {r"\t": "\t"}).get(self.separator, str(self.separator))
        if separator and (len(separator.encode()) > 1 or separator.isalnum() or separator in '".\n\r'):
            raise InputError(f"{setting('separator')} is one sign, or {', '.join(SEPARATORS)}; not {separator!r}.")
        header = None if self.header is None else settings.flag(setting("header"), self.header)
        return self._replace(decimal=DECIMAL_MARKS[self.decimal], separator=separator, header=header)

    def for_file(self, path: Path) -> Dialect:
        """For a second file of the same origin, which need not be a workbook because the first is."""
        return self if path.is_file() and format_of(path) is Format.XLSX else self._replace(sheet=None)


def data_text(path: Path, dialect: Dialect) -> str:
    """The text of a file of examples, with plain line ends and spaces."""
    unknown = (
        "is not a format that conbrio reads: IDX, .npy, .npz, .mat, CSV, .xlsx, ARFF, Parquet, LIBSVM, FANN, Proben1 "
        f"or an image. If it is text, give its {setting('encoding')}."
    )
    too_long = "Save it as .npy, which has no limit."
    return plain(read_text(path, 4, too_long, unknown, dialect.encoding, dialect.usual.encoding))


def plain(text: str) -> str:
    text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").replace("\N{ZERO WIDTH SPACE}", "")
    if "\r" in text:  # looking for one character is many times quicker than for two
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\N{BYTE ORDER MARK}", "").removesuffix("\x1a")


def read_text(
    path: Path, growth: int, if_too_long: str, if_not_text: str, encoding: str | None = None, usual: str | None = None
) -> str:
    """Parsing it will take `growth` times its size. The next two arguments end the messages of refusal.

    With no `encoding`, text that is not Unicode is in the `usual` one.
    """
    with explained(path), unpacked(path) as file:
        size = unpacked_size(path, MOST_BYTES + 1)
        if size > MOST_BYTES:
            raise InputError(f"{path} holds over {MOST_BYTES / 1e9:g} GB of text. {if_too_long}")
        check_fits(growth * size, f"Reading {path}")
        content = file.read()
    if encoding:
        try:
            decoded: object = content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {path} as {encoding}: {error}. Correct {setting('encoding')}.") from error
    else:
        # These settings turn off the test for prose, which numbers fail and which then garbles good UTF-8.
        tried = [*UNICODE, codecs.lookup(usual or "cp1252").name]
        decoded = from_bytes(content, cp_isolation=tried, steps=1, chunk_size=1, threshold=10).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} {if_not_text}")
    return str(decoded).replace("\N{MINUS SIGN}", "-")
