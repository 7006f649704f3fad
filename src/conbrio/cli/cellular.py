"""conbrio cellular."""


def cellular() -> None:
    raise NotImplementedError
