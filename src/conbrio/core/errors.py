"""The errors that conbrio raises. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class ConbrioError(Exception):
    """A failure that conbrio can explain."""


class InputError(ConbrioError, ValueError):
    """Data, a file or a setting cannot be used."""


class UnknownOptionError(InputError, TypeError):
    """A keyword is none of the function's."""


class DivergenceError(ConbrioError, ArithmeticError):
    """Learning has left the finite numbers."""


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Make a library's complaints about its input ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
