"""Results go to standard output, as lines or as one JSON object; messages go to standard error."""

import io
import json
import logging
import os
import re
import sys
from typing import Any, cast

from conbrio.core.errors import ConbrioError

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def inert(text: str) -> str:
    """Text from a user's file, with nothing left in it that a terminal would obey."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


class _Lossy(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def prepare_streams() -> None:
    """A message that a closed pipe or a full disk will not take is lost, and the work goes on."""
    if isinstance(sys.stdout.buffer, io.FileIO):  # as under python -u, where a short write goes unnoticed
        whole = io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(whole, sys.stdout.encoding, line_buffering=True)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    if (stream := sys.__stderr__) and stream is sys.stderr and not stream.isatty():
        lossy = io.BufferedWriter(_Lossy(stream.fileno(), "w", closefd=False))
        sys.stderr = io.TextIOWrapper(lossy, stream.encoding, "backslashreplace", line_buffering=True)


def drop_unwritten_output() -> None:
    """Or Python would try it again as it ends."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(inert(record.getMessage()), file=sys.stderr)


def show_messages(quiet: bool) -> bool:
    log = logging.getLogger("conbrio")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.ERROR if quiet else logging.INFO)
    return quiet


def complain(message: str) -> None:
    print(f"Error: {inert(message)}", file=sys.stderr)


def answer(as_json: bool, facts: dict[str, Any], *lines: str) -> None:
    """A reader that has had enough, as `head` has, is no failure, and files that are still to be written will be."""
    try:
        print(json.dumps(facts, default=str) if as_json else inert("\n".join(lines)), flush=True)
    except OSError as error:
        drop_unwritten_output()
        if not isinstance(error, BrokenPipeError):
            raise ConbrioError(f"Could not write the result to standard output: {error.strerror}.") from error
