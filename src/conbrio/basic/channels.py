"""The console and the open files, as the lead alone sees them."""

import io
import logging
import re
import sys
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from conbrio.basic.table import NUMBER
from conbrio.basic.values import number_in
from conbrio.core.errors import InputError
from conbrio.core.files import check_file, check_writable, whole_file, write_all, writing_to
from conbrio.core.phrases import counted

FIELD = re.compile(r'\s*+(?:"((?:[^"]|"")*+)"\s*|([^,"][^,]*|))(,|$)')

log = logging.getLogger(__name__)


def fields_of(text: str) -> list[tuple[str, bool]]:
    """What stands between the commas of a DATA line or an answer, and whether it was in quotes."""
    fields, place = [], 0
    while match := FIELD.match(text, place):
        quoted, bare, comma = match.groups()
        fields.append((bare.rstrip(), False) if quoted is None else (quoted.replace('""', '"'), True))
        if not comma:
            return fields
        place = match.end()
    raise InputError(f"A comma should follow a string in quotes, which {text[place:][:40].strip()} lacks.")


def value_of(text: str, kind: str, source: str) -> float | str:
    if kind != NUMBER:
        return text
    if (number := number_in(text)) is None:
        raise InputError(f'Type mismatch: this needs a number, and {source} has "{text[:40]}".')
    return number


class Channel:
    name, column = "", 0
    written: Path | None = None

    def write(self, text: str) -> None:
        raise InputError(f"{self.name} is open for INPUT, so nothing can be printed to it.")

    def read(self, prompt: str, kinds: Sequence[str]) -> list[float | str]:
        raise InputError(f"{self.name} is open for writing, so nothing can be read from it.")

    def is_at_end(self) -> bool:
        return True

    def close(self) -> None:
        pass

    def abandon(self) -> None:
        """Close it for a program that did not reach its end."""
        self.close()


class Console(Channel):
    def write(self, text: str) -> None:
        with writing_to("standard output"):
            sys.stdout.write(text)
            sys.stdout.flush()  # so that a log shows how far a long job is

    def end_line(self) -> None:
        if self.column:
            self.write("\n")
            self.column = 0

    def read(self, prompt: str, kinds: Sequence[str]) -> list[float | str]:
        """A person is asked again after a wrong answer. From a pipe, it is an error."""
        while True:
            try:
                answer = input(prompt)
            except EOFError:
                self.column += len(prompt)
                raise InputError("INPUT needs an answer, and standard input has ended.") from None
            if not sys.stdin.isatty():  # which would have echoed the line's end
                self.write("\n")
            self.column = 0
            try:
                return [answer.removesuffix("\r")] if kinds == ("line",) else self._values(answer, kinds)
            except InputError as error:
                if not sys.stdin.isatty():
                    raise
                self.write(f"{error} Try again.\n")

    def _values(self, answer: str, kinds: Sequence[str]) -> list[float | str]:
        fields = fields_of(answer)
        if len(fields) != len(kinds):
            raise InputError(f"INPUT needs {counted(len(kinds), 'value')}, and the answer has {len(fields)}.")
        return [value_of(text, kind, "the answer") for (text, _), kind in zip(fields, kinds, strict=True)]


class FileToRead(Channel):
    def __init__(self, path: Path) -> None:
        from conbrio.formats.text import read_text

        check_file(path)
        text = read_text(path, 20, "Read it with read_data.", "is not a text file.").removeprefix("\ufeff").rstrip()
        self.name, self._lines, self._taken = str(path), re.split(r"\r\n?|\n", text) if text else [], 0
        self._fields: deque[str] = deque()  # what is left of the last line

    def read(self, prompt: str, kinds: Sequence[str]) -> list[float | str]:
        if kinds == ("line",):
            self._fields.clear()
            return [self._next_line()]
        return [self._next_value(kind) for kind in kinds]

    def is_at_end(self) -> bool:
        return not self._fields and self._taken == len(self._lines)

    def _next_line(self) -> str:
        if self._taken == len(self._lines):
            raise InputError(f"{self.name} has ended, after {counted(self._taken, 'line')}. EOF tells when it does.")
        self._taken += 1
        return self._lines[self._taken - 1]

    def _next_value(self, kind: str) -> float | str:
        while not self._fields:
            if (line := self._next_line()).strip():
                self._fields.extend(text for text, _ in fields_of(line))
        text = self._fields.popleft()
        if kind == NUMBER and len(words := text.split()) > 1:  # as PRINT sets numbers apart
            text = words[0]
            self._fields.extendleft(reversed(words[1:]))
        return value_of(text, kind, f"line {self._taken} of {self.name}")


class FileToWrite(Channel):
    """It takes the place of the old file when it is closed."""

    written: Path

    def __init__(self, path: Path) -> None:
        check_writable(path)
        self.name, self.written, self._text = str(path), path.resolve(), io.StringIO()

    def write(self, text: str) -> None:
        self._text.write(text)

    def close(self) -> None:
        with whole_file(self.written) as file:
            file.write(self._text.getvalue().encode(errors="replace"))

    def abandon(self) -> None:
        """Half a file does not take the place of a whole one."""
        if self.written.exists():
            if not self._text.tell():
                return
            self.written = self.written.with_name(f"{self.written.name}.unfinished")
            log.warning("%s is as it was. What had been printed to it is in %s.", self.name, self.written.name)
        self.close()


class FileToExtend(Channel):
    """Each PRINT goes to the disk at once, so this is the way to keep a log."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        self.name, self.written, self._file = str(path), path.resolve(), path.open("ab", buffering=0)

    def write(self, text: str) -> None:
        with writing_to(self.name):
            write_all(self._file, text.encode(errors="replace"))

    def close(self) -> None:
        with writing_to(self.name):  # a network's file system may tell only now
            self._file.close()


FILES: dict[str, type[FileToRead | FileToWrite | FileToExtend]] = {
    "input": FileToRead,
    "output": FileToWrite,
    "append": FileToExtend,
}
