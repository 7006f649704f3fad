"""conbrio basic."""


def basic() -> None:
    raise NotImplementedError
