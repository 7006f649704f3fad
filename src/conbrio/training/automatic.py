"""Settings that a user may leave at "auto"."""

from typing import Any, Literal

type Auto = Literal["auto"]


def or_auto(value: Any, automatic: Any) -> Any:
    return automatic if isinstance(value, str) and value == "auto" else value
