"""What a program computes with: numbers (floats), strings, handles, and arrays of them."""

import math
import os
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import product, repeat
from pathlib import Path
from typing import Any, NoReturn

from conbrio.core.errors import InputError

TRUE, FALSE = -1.0, 0.0
DIGITS = 9  # that PRINT shows
MOST_CHARACTERS = 1 << 24
MOST_ELEMENTS = 10**7  # that an array holds at once
MOST_FILLED = 1 << 20  # an array up to this size has all its elements from the start, which is quicker
USUAL_BOUND = 10  # of an array that no DIM has made
NUMERAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)


class Handle:
    """An object that a built-in made. A program can keep it and pass it on, and do nothing else with it."""

    __slots__ = "kind", "value"

    def __init__(self, kind: str, value: Any) -> None:
        self.kind, self.value = kind, value

    def __str__(self) -> str:
        describes_itself = any("__str__" in vars(cls) for cls in type(self.value).__mro__[:-1])
        return f"<{self.kind}: {self.value}>" if describes_itself else f"<{self.kind}>"

    def _refuse(self, *_: object) -> NoReturn:
        raise InputError(f"Type mismatch: this needs a number, and got {described(self)}.")

    # So the machine's arithmetic needs no checks of its own.
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __neg__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __bool__ = __float__ = _refuse


class Array(dict[Any, Any]):
    """Elements by a subscript or a tuple of them. Those that it holds need no check, and any other is blank."""

    def __init__(self, name: str, *bounds: float) -> None:
        self.name, self.bounds = name, tuple(map(whole, bounds))
        self.blank = blank(name)
        if bounds and min(self.bounds) < 0:
            raise InputError(f"Subscripts run from 0, so {self._spelt(self.bounds)} would have no elements.")
        if bounds and math.prod(bound + 1 for bound in self.bounds) <= MOST_FILLED:
            axes = [map(float, range(bound + 1)) for bound in self.bounds]
            self.update(zip(product(*axes) if len(axes) > 1 else axes[0], repeat(self.blank)))

    def __missing__(self, key: Any) -> Any:
        return self.get(self.checked(key), self.blank)

    def checked(self, key: Any) -> Any:
        """The key with its subscripts rounded, if they are within the bounds."""
        place = tuple(map(whole, key)) if type(key) is tuple else (whole(key),)
        bounds = self.bounds or (USUAL_BOUND,) * len(place)
        if len(place) != len(bounds):
            raise InputError(f"{self._spelt(place)} has the wrong number of subscripts for {self._spelt(bounds)}.")
        for subscript, bound in zip(place, bounds, strict=True):
            if not 0 <= subscript <= bound:
                limit = f"DIM {self._spelt(bounds)}" if self.bounds else f"an array with no DIM, 0 to {USUAL_BOUND}"
                raise InputError(f"Subscript out of range: {self._spelt(place)} is outside {limit}.")
        if len(self) > MOST_ELEMENTS:
            raise InputError(f"The array {self.name} holds over {MOST_ELEMENTS:,} elements, which is the limit.")
        return tuple(map(float, place)) if type(key) is tuple else float(place[0])

    def _spelt(self, subscripts: tuple[int, ...]) -> str:
        return f"{self.name}({', '.join(spell(float(subscript)) for subscript in subscripts)})"


def blank(name: str) -> float | str:
    """What a variable holds until it is set."""
    return "" if name.endswith("$") else 0.0


def described(value: object) -> str:
    if isinstance(value, Handle):
        return f"a handle to {with_article(value.kind)}"
    if isinstance(value, float):
        return f"the number {spell(value)}"
    return "a string" if isinstance(value, str) else "a list"


def with_article(kind: str) -> str:
    return kind if kind.endswith(("s", "data")) else f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}"


def spell(number: float, digits: int = DIGITS) -> str:
    """Whole numbers in full, and others to so many significant digits."""
    if finite(number).is_integer() and abs(number) < 1e15:
        return str(int(number))
    return f"{number:.{digits}G}"


def number_in(text: str) -> float | None:
    return finite(float(text)) if NUMERAL.fullmatch(text.strip()) else None


def path_of(text: str) -> Path:
    """~ is the home folder, but a name such as ~draft is only a name."""
    if "\0" in text:
        raise InputError("The name of a file cannot have CHR$(0) in it.")
    return Path(os.path.expanduser(text))  # noqa: PTH111, since Path's own raises


def finite(number: float) -> float:
    if number - number:
        raise OverflowError
    return number


def whole(number: float) -> int:
    """The nearest whole number. Halves go away from zero."""
    return int(finite(number) + math.copysign(0.49999999999999994, number))


def rounded(number: float, decimals: int) -> float:
    """As one would on paper: it is the number's digits that count, and halves go away from zero."""
    digits = Decimal(repr(number))
    if -decimals <= int(digits.as_tuple().exponent):
        return number
    return finite(float(digits.quantize(Decimal(f"1E{min(-decimals, 400)}"), ROUND_HALF_UP, Context())))


def quotient(dividend: float, divisor: float) -> float:
    return float(math.trunc(whole(dividend) / whole(divisor)))


def remainder(dividend: float, divisor: float) -> float:
    """It has the sign of the dividend."""
    first, second = whole(dividend), whole(divisor)
    return float(first % abs(second) if first >= 0 else -(-first % abs(second)))


def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{spell(base)} cannot be raised to the power {spell(exponent)}.") from None


def join(first: str, second: str) -> str:
    check_length(len(first) + len(second))
    return first + second


def check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise InputError(f"A string may have {MOST_CHARACTERS:,} characters, and this would have {characters:,}.")
