"""Running the conbrio command inside the test's process."""

import io
import json
import logging
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import pytest

from conbrio.cli import main

PROCESS = sys.executable, "-m", "conbrio"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def conbrio(*arguments):
    out, err, log = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), logging.getLogger("conbrio")
    with (
        mock.patch.object(sys, "argv", ["conbrio", *map(str, arguments)]),
        mock.patch.multiple(log, handlers=[], propagate=True),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    out.seek(0)
    return Outcome(ended.value.code, out.read(), err.getvalue())


def result(*arguments):
    outcome = conbrio(*arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)
