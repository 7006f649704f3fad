"""The table of built-ins: all that a program can call. The compiler, the machine and HELP read it."""

import inspect
import math
import re
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from numbers import Real
from typing import Any, NamedTuple, overload

from conbrio.basic.values import FALSE, TRUE, Handle, described, finite, with_article
from conbrio.core.errors import InputError
from conbrio.core.naming import SHORT_NAMES
from conbrio.core.options import Option, declared

LIBRARY = "maths", "strings", "program", "layers", "patterns", "data", "models", "annealing", "images", "results"
NUMBER, WHOLE, TRUTH, STRING, ANY, NOTHING = "number", "whole number", "truth", "string", "value", "nothing"
PLAIN = {"float": NUMBER, "int": WHOLE, "bool": TRUTH, "str": STRING, "Any": ANY, "object": ANY, "None": NOTHING}
NUMBERS = {NUMBER, WHOLE, TRUTH}
REQUIRED = inspect.Parameter.empty

_table: dict[str, Builtin] = {}


class Parameter(NamedTuple):
    name: str
    kinds: tuple[str, ...]  # what it takes: of the plain kinds above, or of handles
    default: Any = REQUIRED

    def converter(self, owner: str) -> Callable[[Any], Any]:
        """What turns a program's value into the function's, or refuses it."""
        kinds = self.kinds
        plain = [cls for kind, cls in ((NUMBER, float), (STRING, str)) if kind in kinds]

        def convert(value: Any) -> Any:
            kind = type(value)
            if kind is Handle:
                if value.kind in kinds or ANY in kinds:
                    return value.value
            elif kind in plain:
                return value
            elif kind is float and WHOLE in kinds and value.is_integer():
                return int(value)
            elif kind is float and TRUTH in kinds:
                return bool(value)
            elif ANY in kinds:
                return value
            raise InputError(self.refusal(owner, described(value)))

        return convert

    def refusal(self, owner: str, found: str) -> str:
        wanted = " or ".join(with_article(NUMBER if kind == TRUTH else kind) for kind in self.kinds)
        return f"Type mismatch: {owner} takes {wanted} as {self.name}, and got {found}."


@dataclass(frozen=True)
class Builtin:
    name: str  # in lower case
    title: str  # as the manual writes it
    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    rest: Parameter | None  # takes any further arguments
    gives: str
    needs_context: bool
    find_options: Callable[[], Mapping[str, Option]] | None

    @property
    def group(self) -> str:
        return self.function.__module__

    @cached_property
    def options(self) -> Mapping[str, Option]:
        """The further settings that it takes by name."""
        return self.find_options() if self.find_options else {}

    def parameter(self, place: int | str) -> Parameter | None:
        """The one that takes the argument at a place, from 0, or with a name."""
        if isinstance(place, int):
            return self.parameters[place] if place < len(self.parameters) else self.rest
        return next((parameter for parameter in self.parameters if parameter.name == place), None)

    def converter(self, place: int | str) -> Callable[[Any], Any]:
        if parameter := self.parameter(place):
            return parameter.converter(self.title)
        return lambda value: _setting(value, self.options[str(place)])

    def result(self, value: Any) -> Any:
        """What the function returned, as a program's value."""
        gives = self.gives
        if type(value) is float and gives == NUMBER and not value - value:
            return value
        if gives in NUMBERS or (gives == ANY and isinstance(value, Real)):
            if gives == TRUTH or value is True:
                return TRUE if value else FALSE
            if not math.isfinite(value):
                raise InputError(f"{self.title} gave {value}, which is not a finite number.")
            return float(value)
        if gives == STRING:
            return str(value)
        if gives == ANY and (value is None or isinstance(value, str)):
            raise InputError(f"{self.title} gave no number. Annotate its result as str, or None, in Python.")
        return Handle(_kind(type(value).__name__) if gives == ANY else gives, value)


@overload
def builtin[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def builtin[F: Callable[..., Any]](
    *, name: str | None = None, options: Callable[[], Mapping[str, Option]] | None = None
) -> Callable[[F], F]: ...
def builtin[F: Callable[..., Any]](
    function: F | None = None, /, *, name: str | None = None, options: Callable[[], Mapping[str, Option]] | None = None
) -> F | Callable[[F], F]:
    """Let Neuro-Basic programs call a function. HELP shows its docstring.

    Its annotations say what it takes and gives: `float`, `int`, `bool`, `str`, or any class, whose objects a program
    holds as handles. A first parameter of the class `Context` is given the running program's.

    Parameters
    ----------
    function : the one that is decorated.
    name : in place of the function's own. It gets a $ if the result is a string.
    options : finds the options that a `**` parameter takes.

    Examples
    --------
    >>> @cb.basic.builtin
    ... def doubled(x: float) -> float:
    ...     return 2 * x
    >>> cb.basic.run("y = doubled(21)")["y"]
    42.0
    """

    def register(function: F) -> F:
        signature = inspect.signature(function, annotation_format=Format.STRING)
        given = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        parameters = [Parameter(p.name, _kinds(p.annotation), p.default) for p in given]
        rest = next((mine for mine, p in zip(parameters, given, strict=True) if p.kind is p.VAR_POSITIONAL), None)
        needs_context = bool(parameters) and parameters[0].kinds == ("context",)
        gives = _kinds(signature.return_annotation)
        title = (name or function.__name__).removesuffix("$") + "$" * (gives == (STRING,))
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*\$?", title) or len(gives) > 1:
            raise InputError(f"{title} cannot be a built-in, which needs a plain name and one type of result.")
        ours = function.__module__.startswith("conbrio.basic.")
        if not ours and (old := builtins().get(title.lower())) and old.group.startswith("conbrio.basic."):
            raise InputError(f"Neuro-Basic has a built-in {old.title} already. Choose another with name=.")
        own = tuple(parameter for parameter in parameters[needs_context:] if parameter is not rest)
        _table[title.lower()] = Builtin(title.lower(), title, function, own, rest, gives[0], needs_context, options)
        return function

    return register(function) if function else register


@cache
def builtins() -> dict[str, Builtin]:
    for module in LIBRARY:
        import_module(f"conbrio.basic.library.{module}")
    return _table


def options_of(kind: type, leaving: Collection[str] = ()) -> dict[str, Option]:
    """A declaration's options, by a program's names for them. How a run is shared out is not the program's business."""
    hidden = {"team", "threads", "verbose", *leaving}
    return {SHORT_NAMES.get(name, name): each for name, each in declared(kind).items() if name not in hidden}


def _kinds(annotation: Any) -> tuple[str, ...]:
    """Classes are known by name, so that the library need not import them to describe itself."""
    if annotation is REQUIRED:
        return (ANY,)
    text = re.sub(r"Optional\[(.*)\]", r"\1", annotation)
    names = [part.strip(" '").rpartition(".")[2] for part in re.sub(r"\[.*\]", "", text).split("|")]
    return tuple(_kind(name) for name in names if name != "None") or (NOTHING,)


def _kind(name: str) -> str:
    return PLAIN.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _setting(value: Any, option: Option) -> Any:
    """An option as Python would have it. Whoever takes it says what is wrong with it."""
    if isinstance(value, tuple):
        return tuple(_setting(item, option) for item in value)
    if isinstance(value, Handle):
        return value.value
    if isinstance(value, str):
        return None if value.lower() == "none" and value not in option.words else value
    if bool in option.types:
        return bool(value)
    return int(value) if finite(value).is_integer() else value
