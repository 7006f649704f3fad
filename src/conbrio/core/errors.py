"""The errors that conbrio raises. Each message names the cause and the remedy."""


class ConbrioError(Exception):
    """A failure that conbrio can explain."""


class InputError(ConbrioError, ValueError):
    """Data, a file or a setting cannot be used."""


class DivergenceError(ConbrioError, ArithmeticError):
    """Learning has left the finite numbers."""
