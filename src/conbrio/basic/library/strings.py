"""Strings"""

import sys
from typing import Any

from conbrio.basic import printing
from conbrio.basic.table import builtin
from conbrio.basic.values import MOST_CHARACTERS, NUMERAL, finite, spell, whole
from conbrio.core import settings
from conbrio.core.errors import InputError


def _count(name: str, number: float, least: int = 0, most: int = MOST_CHARACTERS) -> int:
    return settings.whole(name, whole(number), least, most)


@builtin(name="LEN")
def length(text: str) -> int:
    """The number of characters."""
    return len(text)


@builtin(name="LEFT")
def left(text: str, count: float) -> str:
    """The first characters."""
    return text[: _count("The count of LEFT$", count)]


@builtin(name="RIGHT")
def right(text: str, count: float) -> str:
    """The last characters."""
    return text[max(0, len(text) - _count("The count of RIGHT$", count)) :]


@builtin(name="MID")
def middle(text: str, start: float, count: float | None = None) -> str:
    """The characters from start, which counts from 1: so many, or else all."""
    first = _count("The start of MID$", start, 1) - 1
    return text[first : None if count is None else first + _count("The count of MID$", count)]


@builtin(name="INSTR")
def position(start: float | str, text: str, part: str | None = None) -> int:
    """Where part first stands in text, counting from 1, or 0 if it does not. INSTR(text$, part$) starts at 1."""
    if isinstance(start, str) and part is None:
        return start.find(text) + 1
    if isinstance(start, str) or part is None:
        raise InputError("Type mismatch: INSTR takes two strings, or a number and two strings.")
    return text.find(part, _count("The start of INSTR", start, 1) - 1) + 1


@builtin(name="STR")
def as_text(x: float) -> str:
    """x as PRINT shows it, with a space in front unless it is below 0."""
    return " " * (x >= 0) + spell(x)


@builtin(name="VAL")
def as_number(text: str) -> float:
    """The number that text starts with, or 0 if there is none."""
    return finite(float(match[0])) if (match := NUMERAL.match(text.lstrip())) else 0.0


@builtin(name="USING")
def formatted(format: str, *values: Any) -> str:
    """The values as PRINT USING shows them."""
    return printing.using(format, values)


@builtin(name="CHR")
def character(code: float) -> str:
    """The character with a Unicode number."""
    return chr(_count("The code of CHR$", code, most=sys.maxunicode))


@builtin(name="ASC")
def character_code(text: str) -> int:
    """The Unicode number of the first character."""
    if not text:
        raise InputError("ASC needs a character, and got the empty string.")
    return ord(text[0])


@builtin(name="UCASE")
def upper(text: str) -> str:
    """In upper case."""
    return text.upper()


@builtin(name="LCASE")
def lower(text: str) -> str:
    """In lower case."""
    return text.lower()


@builtin(name="LTRIM")
def left_trimmed(text: str) -> str:
    """Without spaces in front."""
    return text.lstrip()


@builtin(name="RTRIM")
def right_trimmed(text: str) -> str:
    """Without spaces at the end."""
    return text.rstrip()


@builtin(name="TRIM")
def trimmed(text: str) -> str:
    """Without spaces at either end."""
    return text.strip()


@builtin(name="SPACE")
def spaces(count: float) -> str:
    """So many spaces."""
    return " " * _count("The number of spaces", count)


@builtin(name="STRING")
def repeated(count: float, letter: float | str) -> str:
    """A character so many times: the first of a string, or the one with a Unicode number."""
    return _count("The count of STRING$", count) * (letter[:1] if isinstance(letter, str) else character(letter))
