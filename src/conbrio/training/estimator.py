"""The base of every estimator: its options, the wrapper round its fits, and its place in a model file."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, fields
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Self

import numpy as np
from sklearn.base import BaseEstimator

from conbrio.core import settings
from conbrio.core.errors import DivergenceError, InputError
from conbrio.core.files import PathLike
from conbrio.core.masks import masks_as_nan
from conbrio.core.model_file import ModelFile, Step
from conbrio.core.options import Options, declared, refuse_unknown
from conbrio.core.phrases import dimensions

LOCAL_OPTIONS = "device", "threads", "verbose"  # they belong to a machine or a run, not to the model


class Estimator(Options, BaseEstimator):  # type: ignore[misc]
    """It is stored as its options and its fitted attributes, those whose names end in an underscore.

    An attribute is an array or a JSON value, whose lists come back as tuples.
    """

    _metadata: Mapping[str, Any] = {}  # of the model whose last step this is

    def set_params(self, **options: Any) -> Self:
        """Change options, as in scikit-learn."""
        refuse_unknown(type(self).__name__, [name.partition("__")[0] for name in options], declared(type(self)))
        super().set_params(**options)
        return self

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the options, whatever the data."""
        self._checked()

    def save(self, path: PathLike) -> None:
        """Write a model file, which `conbrio.load` reads, to `path`."""
        if Path(path).suffix.lower() == ".mat":
            raise InputError(f"To write {path} for MATLAB, use conbrio.save(model, path).")
        ModelFile([self.to_step()], {key: value for key, value in self._metadata.items() if value}).write(path)

    def to_step(self, name: str | None = None) -> Step:
        """The estimator as a step, called `name`, of a model file."""
        kind, fitted = type(self).__name__, self._fitted()
        if not fitted:
            raise InputError(f"This {kind} has learned nothing yet. Call fit before saving it.")
        options = {key: getattr(self, key) for key in declared(type(self)) if key not in LOCAL_OPTIONS}
        if isinstance(options.get("random_state"), np.random.RandomState):
            options["random_state"] = fitted["seed_"]
        step = Step(name or kind.lower(), kind, options, {}, {})
        for key, value in fitted.items():
            if not isinstance(value, np.ndarray):
                step.facts[key] = {"value": value}
            elif value.dtype.kind in "OUT":
                step.facts[key] = {"text": value.tolist(), "dtype": value.dtype.kind}
            else:
                step.arrays[key] = value
        return step

    @classmethod
    def from_step(cls, step: Step) -> Self:
        """The estimator that a `step` of a model file holds, once that is known to be sound."""
        try:
            estimator = cls(**with_tuples(step.settings))
            facts = {
                key: np.array(fact["text"], fact["dtype"].lstrip("<|")[0])
                if "text" in fact
                else with_tuples(fact["value"])
                for key, fact in step.facts.items()
            }
            estimator._restore(facts | step.arrays)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"The model file is damaged in its step {step.name}: {error}") from error
        return estimator

    def _fitted(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if _is_fitted_name(key)}

    def _restore(self, fitted: dict[str, Any]) -> None:
        """Take on stored attributes. Kernels trust them, so each class goes on to check its own."""
        self.__dict__.update({key: value for key, value in fitted.items() if _is_fitted_name(key)})

    def _keep_fields(self, record: Any) -> None:
        """Take on each field of a dataclass as a fitted attribute."""
        self.__dict__.update({f"{name}_": value for name, value in vars(record).items()})

    def _as_record[Record](self, kind: type[Record]) -> Record:
        """The reverse of `_keep_fields`. A field that an older file lacks gets its default."""
        names = (each.name for each in fields(kind))  # type: ignore[arg-type]
        return kind(**{name: value for name in names if (value := vars(self).get(f"{name}_", MISSING)) is not MISSING})

    def _restore_settings(self, kind: type) -> None:
        """Check `settings_`, which are the fields of a `kind`, and complete those of an older file."""
        self.settings_: dict[str, Any] = asdict(kind(**self.settings_))
        for name, each in declared(type(self)).items():
            if name in self.settings_:
                each.checked(self.settings_[name])

    def _check_arrays(self, dtype: Any, *, finite: bool = True, or_empty: bool = False, **shapes: Any) -> None:
        """Each named attribute must have its shape, in which None stands for any length. With no `dtype`, any does."""
        for name, shape in shapes.items():
            array = getattr(self, name)
            fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
            if not fits and not (or_empty and array.shape == (0,)):
                wanted = dimensions(["any" if length is None else length for length in shape])
                raise InputError(f"{name} has {dimensions(array.shape)} values, which do not fit {wanted}.")
            if dtype and array.dtype != dtype:
                raise InputError(f"{name} is {array.dtype}, not {np.dtype(dtype)}.")
            if finite and array.dtype.kind == "f" and not np.isfinite(array).all():
                raise InputError(f"{name} holds NaN or infinity.")

    def _check_counts(self, *names: str) -> None:
        for name in names:
            settings.whole(name, getattr(self, name), least=0, most=2**63 - 1)


def fitting[E: Estimator, **P](fit: Callable[Concatenate[E, P], E]) -> Callable[Concatenate[E, P], E]:
    """Wrap a method that fits. A fit that is refused or diverges leaves the estimator as it was."""

    @wraps(fit)
    def guarded(estimator: E, /, *arguments: P.args, **options: P.kwargs) -> E:
        estimator.check_settings()
        before = dict(vars(estimator))
        if estimator._metadata:  # its scores are those of weights that are about to change
            estimator._metadata = {key: value for key, value in estimator._metadata.items() if key != "scores"}
        try:
            return masks_as_nan(fit)(estimator, *arguments, **options)
        except InputError, DivergenceError:
            estimator.__dict__ = before
            raise

    return guarded


def with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_tuples(item) for key, item in value.items()}
    return tuple(map(with_tuples, value)) if isinstance(value, list) else value


def _is_fitted_name(key: str) -> bool:
    return key.endswith("_") and not key.startswith("_")
