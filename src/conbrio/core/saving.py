"""How an estimator becomes a step of a model file, and comes back."""

import inspect
from pathlib import Path
from typing import Any, Self

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array
from conbrio.core.model_file import Step, write_steps

LOCAL_SETTINGS = "device", "threads", "verbose"  # they belong to a machine or a run, not to the model


class Saveable:
    """Stores an estimator's settings and its fitted attributes, those whose names end in an underscore.

    An attribute is an array or a JSON value, whose lists come back as tuples.
    """

    def save(self, path: PathLike) -> None:
        """Write a file that `conbrio.load` reads."""
        if Path(path).suffix.lower() == ".mat":
            raise InputError(f"To write {path} for MATLAB, use conbrio.save(model, path).")
        write_steps(path, [self.to_step()])

    def to_step(self, name: str | None = None) -> Step:
        kind = type(self).__name__
        facts: dict[str, Any] = {}
        arrays: dict[str, Array] = {}
        fitted = self._fitted()
        if not fitted:
            raise InputError(f"This {kind} has learned nothing yet. Call fit before saving it.")
        for key, value in fitted.items():
            if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
                facts[key] = {"text": value.tolist(), "dtype": value.dtype.str}
            elif isinstance(value, np.ndarray):
                arrays[key] = value
            else:
                facts[key] = {"value": value}
        settings = {
            key: getattr(self, key) for key in inspect.signature(type(self)).parameters if key not in LOCAL_SETTINGS
        }
        if isinstance(settings.get("random_state"), np.random.RandomState):
            settings["random_state"] = fitted["seed_"]
        return Step(name or kind.lower(), kind, settings, facts, arrays)

    @classmethod
    def from_step(cls, step: Step) -> Self:
        estimator = cls(**_with_tuples(step.settings))
        facts = {
            key: np.array(fact["text"], fact["dtype"]) if "text" in fact else _with_tuples(fact["value"])
            for key, fact in step.facts.items()
        }
        estimator._restore(facts | step.arrays)
        return estimator

    def _fitted(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if _is_fitted_name(key)}

    def _restore(self, fitted: dict[str, Any]) -> None:
        vars(self).update({key: value for key, value in fitted.items() if _is_fitted_name(key)})


def _is_fitted_name(key: str) -> bool:
    return key.endswith("_") and not key.startswith("_")


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
