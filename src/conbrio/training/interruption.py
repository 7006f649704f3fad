"""Ctrl-C and SIGTERM, held back until the work is safe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Collect stop signals in a list, and deliver the first when the block ends."""
    received: list[int] = []
    in_charge = threading.current_thread() is threading.main_thread()
    numbers = [
        n for n in (signal.SIGINT, signal.SIGTERM) if in_charge and signal.getsignal(n) not in (None, signal.SIG_IGN)
    ]
    handlers = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # a handler of the caller's that returns must not make cut-short work look finished
