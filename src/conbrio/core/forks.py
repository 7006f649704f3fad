"""A forked child has only the thread that forked, so a lock that another thread held would never be released."""

import os
from collections.abc import Callable
from typing import Any


def on_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, which Windows neither has nor needs."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def hold_during_fork(lock: Any) -> None:
    """Make a fork wait for `lock`, so that the child finds it free and what it guards whole."""
    on_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
