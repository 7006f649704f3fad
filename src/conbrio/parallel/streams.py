"""Lending this process's standard streams to the lead of the ranks that it starts.

A launcher relays them through pipes, if at all. With the real ones the lead has the terminal, with its line editing,
and its output and messages come at once and in order.
"""

import io
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from conbrio.core.errors import InputError

ADDRESS = "CONBRIO_TERMINAL"
GRACE = 2.0  # seconds for a program to stop and close its files


@contextmanager
def lent() -> Iterator[None]:
    """Offer them to the first child that calls `borrow`, at a socket in a folder that only this user can open."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:

        def hand_over() -> None:
            with suppress(OSError), server.accept()[0] as child:
                socket.send_fds(child, [b"\0"], [0, 1, 2])
                child.recv(1)  # until it ends

        os.environ[ADDRESS] = str(Path(folder, "s"))
        try:
            try:
                server.bind(os.environ[ADDRESS])
            except OSError as error:
                raise InputError(f"Cannot make a socket in {folder}: {error}. Set TMPDIR to a short path.") from error
            server.listen()
            threading.Thread(target=hand_over, daemon=True).start()
            yield
        finally:
            del os.environ[ADDRESS]


def borrow() -> None:
    """Take them, if they are on offer."""
    if address := os.environ.pop(ADDRESS, None):
        parent = socket.socket(socket.AF_UNIX)
        parent.connect(address)
        for own, theirs in enumerate(socket.recv_fds(parent, 1, 3)[1]):
            os.dup2(theirs, own)
            os.close(theirs)
        threading.Thread(target=_end_after, args=[parent], daemon=True).start()
        cast(io.TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)


def _end_after(parent: socket.socket) -> None:
    """If the lender is killed the ranks get a signal. A prompt would take it for Ctrl-C, and keep the terminal."""
    with suppress(OSError):
        parent.recv(1)
    time.sleep(GRACE)
    os._exit(130)
