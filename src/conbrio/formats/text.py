"""A whole text file, gzipped or not, in whichever of the usual encodings it was saved."""

from pathlib import Path

from charset_normalizer import from_bytes

from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.formats.opening import explained, unpacked, unpacked_size

MOST_BYTES = 2 * 10**9
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # a file of numbers has too few words to tell more apart


def read_text(path: Path, growth: int, if_too_long: str, if_not_text: str) -> str:
    """Parsing it will take `growth` times its size. The last two arguments end the messages of refusal."""
    with explained(path), unpacked(path) as file:
        size = unpacked_size(path, MOST_BYTES + 1)
        if size > MOST_BYTES:
            raise InputError(f"{path} holds over {MOST_BYTES / 1e9:g} GB of text. {if_too_long}")
        check_fits(growth * size, f"Reading {path}")
        # These settings turn off the test for prose, which numbers fail and which then garbles good UTF-8.
        decoded = from_bytes(file.read(), cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=10).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} {if_not_text}")
    return str(decoded).replace("\N{MINUS SIGN}", "-")
