"""Results go to standard output, as lines or as one JSON object; messages go to standard error."""

import json
import logging
import re
import sys
from pathlib import Path
from typing import Any

from conbrio.core.errors import InputError
from conbrio.core.files import check_writable

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def inert(text: str) -> str:
    """Text from a user's file, with nothing left in it that a terminal would obey."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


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
    print(json.dumps(facts, default=str) if as_json else inert("\n".join(lines)))


def check_output(output: Path, *inputs: Path | None) -> None:
    check_writable(output)
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is one of the inputs, and would be overwritten. Choose another name.")
