"""Failures that name their line."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from conbrio.core.errors import InputError

MOST_QUOTED = 100


class Line(NamedTuple):
    """A line of source. Messages know it by its own number or, if it has none, by its place in the file."""

    file: str
    place: int  # from 1; 0 for what was typed at the prompt
    number: int | None
    text: str  # without the number

    @property
    def name(self) -> str:
        if self.number is None and not self.place:
            return ""
        return f"line {self.place if self.number is None else self.number}"

    def __str__(self) -> str:
        return self.text if self.number is None else f"{self.number} {self.text}"

    def report(self, cause: str, column: int | None = None) -> str:
        """The place and the cause, over the line itself, with a caret under `column` of its text."""
        where = ", ".join(filter(None, (self.file, self.name)))
        quoted = str(self).replace("\t", " ")
        column = None if column is None else column + len(quoted) - len(self.text)
        start = max(len(quoted) - len(quoted.lstrip()), (column or 0) - MOST_QUOTED // 2)
        lines = [f"{where}: {cause}" if where else cause, f"    {quoted[start : start + MOST_QUOTED]}"]
        return "\n".join(lines if column is None else [*lines, " " * (4 + column - start) + "^"])


class BasicError(InputError):
    """A program cannot be compiled, or has failed.

    Parameters
    ----------
    line, column : where.
    cause : why.

    Examples
    --------
    >>> try:
    ...     cb.basic.run("10 x = 1 / 0")
    ... except cb.basic.BasicError as error:
    ...     print(error.line.number)
    10
    """

    def __init__(self, line: Line, cause: str, column: int | None = None) -> None:
        super().__init__(line, cause, column)
        self.line, self.cause, self.column = line, cause, column

    def __str__(self) -> str:
        return self.line.report(self.cause, self.column)


class UnfinishedError(BasicError):
    """The text ends inside a loop or an IF. At the prompt, more may follow."""


def unusable(error: OSError) -> str:
    return f"Cannot use {str(error.filename)[:MOST_QUOTED]}: {error.strerror}."


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, if `word` is close to one that is known."""
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower()[:MOST_QUOTED], spellings.keys() - {word.lower()}, 1, 0.7)
    return f" Did you mean {spellings[close[0]]}?" if close else ""
