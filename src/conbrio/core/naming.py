"""The names of settings in messages, as the interface that was called spells them."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

type Spelling = Callable[[str, Any], str]  # of a setting's Python name, with a value or None

SHORT_NAMES = {"random_state": "seed", "hidden_layer_sizes": "hidden", "n_hidden": "hidden"}  # outside Python


def in_python(name: str, value: Any) -> str:
    return name if value is None else f"{name}={value if isinstance(value, bool) else json.dumps(value)}"


def in_basic(name: str, value: Any) -> str:
    name, value = SHORT_NAMES.get(name, name), _pairs(value)
    return (
        name
        if value is None
        else f"{name} = {json.dumps(value).upper() if isinstance(value, bool) else json.dumps(value)}"
    )


def as_flag(name: str, value: Any) -> str:
    name = SHORT_NAMES.get(name, name).replace("_", "-")
    return f"--{'no-' * (value is False)}{name}" + f" {_pairs(value)}" * (
        value is not None and not isinstance(value, bool)
    )


_spelling = ContextVar[Spelling]("spelling", default=in_python)


def setting(name: str, value: Any = None) -> str:
    """Such as `decimal="comma"` in Python, and `--decimal comma` on the command line."""
    return _spelling.get()(name, value)


@contextmanager
def spelt(spelling: Spelling | None = None, /, **renamed: str) -> Iterator[None]:
    """Within the block, settings are spelt in this way, or as before, and some have other names."""
    spell = spelling or _spelling.get()
    with _spelling.set(lambda name, value: spell(renamed.get(name, name), value)):
        yield


def _pairs(value: Any) -> Any:
    return ",".join(f"{key}={item}" for key, item in value.items()) if isinstance(value, Mapping) else value
