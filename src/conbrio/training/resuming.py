"""The check that an unbroken run would pass through a saved one."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import counted


def resumed_settings[Settings](
    asked: Settings, estimator: Any, earlier: Any, begun: int, part: str = "the saved run"
) -> Settings:
    """The settings with which an `estimator` goes on from an `earlier` one, which has `begun` so many epochs.

    What both leave at "auto" stays as it was decided, for another machine or release may decide otherwise. The epochs
    may change, unless the rate falls over them.
    """
    used: Mapping[str, Any] = earlier.settings_
    kept = automatic(estimator) & (automatic(earlier) | {"precision"}) & used.keys()
    settings: Any = replace(asked, **{name: used[name] for name in kept})  # type: ignore[type-var]
    for name, value in asdict(settings).items():
        if value != used[name] and (name != "epochs" or used.get("rate_decay") == "linear"):
            why = " A falling rate is planned for the whole run." if name == "epochs" else ""
            raise InputError(
                f"Cannot resume: {part} has {setting(name)} {used[name]}, not {value}.{why} "
                "Give the same settings, or start afresh."
            )
    if begun > settings.epochs:
        raise InputError(f"Cannot resume: {part} has begun {counted(begun, 'epoch')}. Ask for no fewer.")
    return settings  # type: ignore[no-any-return]


def automatic(estimator: Any) -> set[str]:
    """The names of the settings that it leaves at "auto"."""
    names = {name for name, value in estimator.get_params().items() if isinstance(value, str) and value == "auto"}
    return names | {"sizes"} if "hidden_layer_sizes" in names else names
