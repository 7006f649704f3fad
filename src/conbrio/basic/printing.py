"""How PRINT lays values out."""

import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from conbrio.basic.values import check_length, described, rounded, spell, whole
from conbrio.core.errors import InputError

VALUE, ZONE, TAB, SPC, NEW_LINE = "value", "zone", "tab", "spc", "new-line"
ZONE_WIDTH = 14
FIELD = re.compile(r"(_.|&|!|\\ *\\|\+?(?:#(?:[#,]*#)?(?:,?\.#+)?|\.#+)(?:\^{4})?)")


def lay_out(layout: Sequence[str], values: Sequence[Any], column: int) -> str:
    """The text of a PRINT that starts in `column`, from 0."""
    text, remaining = "", iter(values)
    for mark in layout:
        here = column_after(text, column)
        if mark == VALUE:
            value = next(remaining)
            text += f"{' ' * (value >= 0)}{spell(value)} " if isinstance(value, float) else str(value)
        elif mark == ZONE:
            text += " " * (ZONE_WIDTH - here % ZONE_WIDTH)
        elif mark == TAB:
            check_length(place := max(whole(next(remaining)) - 1, 0))
            text += " " * (place - here) if place >= here else "\n" + " " * place
        elif mark == SPC:
            check_length(count := whole(next(remaining)))
            text += " " * count
        else:
            text += "\n"
    return text


def column_after(text: str, column: int) -> int:
    return len(text) - 1 - text.rindex("\n") if "\n" in text else column + len(text)


def using(picture: str, values: Sequence[Any]) -> str:
    """The picture with values in its fields. It starts again while there are more, and ends at an unfilled field."""
    pieces = FIELD.split(picture)  # fields are at the odd places
    if all(field.startswith("_") for field in pieces[1::2]):
        raise InputError(f'The format "{picture[:40]}" has no field, such as ##.## for a number or & for a string.')
    text, used = list[str](), 0
    for place, piece in cycle(enumerate(pieces)):
        is_field = place % 2 and not piece.startswith("_")
        if used == len(values) and (is_field or (text and not place)):
            break
        text.append(_fill(piece, values[used]) if is_field else piece[place % 2 :])
        used += is_field
    return "".join(text)


def _fill(field: str, value: Any) -> str:
    if not isinstance(value, float if "#" in field else str):
        hint = f" For the sign itself, write _{field}." * (len(field) == 1)
        raise InputError(f"Type mismatch: the field {field} cannot show {described(value)}.{hint}")
    if isinstance(value, str):
        return value if field == "&" else value[: len(field)].ljust(len(field))
    decimals = field.partition(".")[2].count("#")
    style = f"{'+' * ('+' in field)}z{len(field)}{',' * (',' in field)}.{decimals}{'E' if '^' in field else 'f'}"
    text = format(value if "^" in field else rounded(value, decimals), style)
    return re.sub(r"^([-+]?)0\.", r"\1.", text) if len(text) > len(field) else text
