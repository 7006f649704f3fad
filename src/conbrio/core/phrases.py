"""Counts, lists and shapes as messages spell them."""

from collections.abc import Sequence


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(names: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def dimensions(shape: Sequence[object]) -> str:
    return " x ".join(map(str, shape))
