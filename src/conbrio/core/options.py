"""Options, each declared once with its type, default, bounds and help.

    @dataclass(eq=False, repr=False, kw_only=True)
    class LayerOptions(Options):
        epochs: int = option(50, "Passes through the data.", least=0)

The constructor, the check, the docstring, the command's flag, Neuro-Basic's HELP and the reference page all come from
that line. Modules of declarations import nothing heavy, so that --help is instant.
"""

import difflib
import inspect
import math
import os
import re
import reprlib
import textwrap
from annotationlib import Format, call_evaluate_function
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property, wraps
from numbers import Real
from pathlib import Path
from types import NoneType
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Literal,
    Protocol,
    Self,
    TypeAliasType,
    Union,
    cast,
    get_args,
    get_origin,
    overload,
)

from conbrio.core import settings
from conbrio.core.errors import InputError, UnknownOptionError
from conbrio.core.naming import setting

if TYPE_CHECKING:
    from numpy.random import RandomState

type Auto = Literal["auto"]
type Seed = int | RandomState | None

MOST_THREADS = 4096
PLAIN = {bool, int, float, str, Path, NoneType, Sequence, Mapping}
# What scikit-learn, Ocean and the command line call our options. The first of ours that fits is meant.
OTHER_NAMES = {
    "alpha": "weight_cost",
    "beta_range": "temperatures",
    "beta_schedule": "temperatures",
    "hidden": "hidden_layer_sizes n_hidden",
    "hidden_layer_sizes": "n_hidden",
    "learning_rate_init": "learning_rate",
    "max_iter": "epochs sweeps max_steps",
    "n_components": "n_hidden hidden_layer_sizes hidden",
    "n_hidden": "hidden_layer_sizes",
    "n_iter": "epochs sweeps",
    "n_iter_no_change": "patience",
    "n_jobs": "threads",
    "num_reads": "reads",
    "num_sweeps": "sweeps",
    "seed": "random_state",
}


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    least: float | None = None  # by default 1 for a whole number, and 0 for a real one
    most: int | None = None  # by default 2**31 - 1 for a whole number
    below: float = math.inf
    flag: str | None = ""  # on the command line, where that is not its name. None if only Python can give it
    metavar: str = ""
    name: str = ""
    annotation: Any = Any

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The strings that it takes, such as "auto"."""
        literals = (kind for kind in _alternatives(self.annotation) if get_origin(kind) is Literal)
        return tuple(word for literal in literals for word in get_args(literal))

    @cached_property
    def types(self) -> set[Any]:
        """The other things that it takes."""
        return {get_origin(kind) or kind for kind in _alternatives(self.annotation)} - {Literal}

    @cached_property
    def item(self) -> Option | None:
        """What each item of a sequence, or each value of a mapping, must be."""
        for kind in _alternatives(self.annotation):
            if get_origin(kind) in (Sequence, Mapping):
                return replace(self, annotation=get_args(kind)[-1])
        return None

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """Its words, or its items', if it takes nothing else."""
        if self.item:
            return self.item.choices
        return () if self.types - {NoneType} else self.words

    @cached_property
    def checked_default(self) -> Any:
        return self.checked(self.default)

    def checked(self, value: Any) -> Any:
        """The value as plain Python, with a tuple for a sequence. Other objects are for their user to check."""
        name, types = setting(self.name), self.types
        if (value is None and NoneType in types) or (isinstance(value, str) and value in self.words):
            return value
        is_sequence = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
        if self.item and Sequence in types and is_sequence:
            return tuple(map(self.item.checked, value))
        if self.item and Mapping in types and isinstance(value, Mapping):
            return {key: self.item.checked(item) for key, item in value.items()}
        if not types <= PLAIN or (Path in types and isinstance(value, os.PathLike)):
            return value
        if str in types and isinstance(value, str | int):  # a column or a sheet may go by its number
            return value
        if isinstance(value, str) and self.words and types & {int, float}:
            number = "a finite number" if float in types else "a whole number"
            raise InputError(f"{name} must be {' or '.join([number, *self.words])}, not {value!r}.")
        if float in types:
            if self.most and not (isinstance(value, Real) and (self.least or 0) <= cast(float, value) <= self.most):
                raise InputError(f"{name} must be a number from {self.least or 0:,} to {self.most:,}, not {value!r}.")
            return settings.real(name, value, self.below, self.least or 0)
        if int in types:
            return settings.whole(name, value, 1 if self.least is None else int(self.least), self.most or 2**31 - 1)
        if bool in types:
            return settings.flag(name, value)
        if self.words and self.choices:
            return settings.choice(name, value, self.words)
        forms = {Sequence: "a list", Mapping: "a dict", str: "a path" if Path in types else "text"}
        wanted = [*map(repr, self.words), *(form for kind, form in forms.items() if kind in types)]
        raise InputError(f"{name} must be {' or '.join(wanted)}, not {reprlib.repr(value)}.")

    def meaning(self, spell: Callable[[str], str] = "`{}`".format) -> str:
        """The help, with the `names` of other options spelt for an interface."""
        return re.sub(r"`(\w+)`", lambda name: spell(name[1]), self.help)


def option[T](default: T, help: str, **limits: Any) -> T:
    """Declare a field of an `Options`. `limits` are the fields of `Option`."""
    return field(default=default, metadata={Option: Option(default, help, **limits)})


def declared(kind: Any) -> dict[str, Option]:
    """A class's options, in the order of its constructor."""
    return _declared(kind)


@cache
def _declared(kind: Any) -> dict[str, Option]:
    ordered = sorted(fields(kind), key=lambda each: each.kw_only is True)
    return {each.name: replace(each.metadata[Option], name=each.name, annotation=each.type) for each in ordered}


class Options:
    """The base of dataclasses of options. A class that inherits one gets the options added to its docstring."""

    def __new__(cls, *_: Any, **given: Any) -> Self:
        refuse_unknown(cls.__name__, given, declared(cls))
        return super().__new__(cls)

    def __init_subclass__(cls, **others: Any) -> None:
        super().__init_subclass__(**others)
        if cls.__doc__ and "Examples" in cls.__doc__ and hasattr(cls, "__dataclass_fields__"):
            cls.__doc__ = _documented(cls.__doc__, cls)

    def _checked(self) -> Self:
        """A copy whose options are known to be sound, each by itself."""
        sound = object.__new__(type(self))
        vars(sound).update(vars(self))
        for name, each in declared(type(self)).items():
            if (value := getattr(self, name)) is not each.checked_default:  # checking them all would slow a small job
                vars(sound)[name] = each.checked(value)
        return sound


@dataclass(eq=False, repr=False, kw_only=True)
class RunOptions(Options):
    random_state: Seed = option(None, "The seed, which fixes every random draw. By default, a fresh one.", metavar="N")
    threads: int | None = option(None, "The most threads to use. By default, every core.", most=MOST_THREADS)
    verbose: bool = option(False, "Show progress on standard error.", flag=None)


class _Decorator[**P, Kind](Protocol):
    @overload
    def __call__[A, R](self, function: Callable[[A, Kind], R], /) -> Callable[Concatenate[A, P], R]: ...
    @overload
    def __call__[A, B, R](self, function: Callable[[A, B, Kind], R], /) -> Callable[Concatenate[A, B, P], R]: ...
    @overload
    def __call__[A, B, C, R](self, call: Callable[[A, B, C, Kind], R], /) -> Callable[Concatenate[A, B, C, P], R]: ...


def takes[**P, Kind: Options](kind: Callable[P, Kind]) -> _Decorator[P, Kind]:
    """Let a function, whose last parameter is a `kind`, be called with its options. It gets them checked."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        own, theirs = (inspect.signature(each, annotation_format=Format.FORWARDREF) for each in (function, kind))
        *leading, last = own.parameters
        signature = own.replace(parameters=[*map(own.parameters.__getitem__, leading), *theirs.parameters.values()])
        positional = [name for name, each in signature.parameters.items() if each.kind is not each.KEYWORD_ONLY]

        @wraps(function)
        def called(*arguments: Any, **options: Any) -> Any:
            refuse_unknown(function.__name__, options, signature.parameters)
            if len(arguments) > len(positional):
                pair = " Give X and y as one pair, (X, y)." * ("data" in leading)
                raise UnknownOptionError(f"{function.__name__} takes all but {', '.join(positional)} by name.{pair}")
            named = {name: options.pop(name) for name in leading if name in options}
            named[last] = kind(*arguments[len(leading) :], **options)._checked()
            return function(*arguments[: len(leading)], **named)

        vars(called)["__signature__"], called.__doc__ = signature, _documented(function.__doc__ or "", kind)
        return called

    return decorate


def refuse_unknown(owner: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            ours = our_name(name, known) or next(iter(difflib.get_close_matches(name, known, 1, cutoff=0.8)), None)
            hint = f"Use {ours}." if ours else f"Its options are {', '.join(known)}."
            raise UnknownOptionError(f"{owner} has no option {name}. {hint}")


def our_name(foreign: str, known: Collection[str]) -> str | None:
    return next((name for name in OTHER_NAMES.get(foreign, "").split() if name in known), None)


def or_auto[T](value: T | Auto, automatic: T) -> T:
    return automatic if isinstance(value, str) and value == "auto" else value


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union, through any aliases."""
    origin = get_origin(annotation)
    if isinstance(annotation, TypeAliasType):
        yield from _alternatives(call_evaluate_function(annotation.evaluate_value, Format.FORWARDREF))
    elif isinstance(origin, TypeAliasType):
        yield from _alternatives(origin.__value__[get_args(annotation)])
    elif origin is Union:
        for member in get_args(annotation):
            yield from _alternatives(member)
    else:
        yield annotation


def _documented(docstring: str, kind: Any) -> str:
    """With the options listed after any parameters that it has."""
    entries = [
        textwrap.fill(f"{name} : {_described(each)}", 116, subsequent_indent="    ")
        for name, each in declared(kind).items()
    ]
    start, *later = re.split(
        r"\n+(?=(?:Returns|Attributes|Notes|Examples)\n-)", inspect.cleandoc(docstring), maxsplit=1
    )
    heading = [] if "\nParameters\n" in start else ["", "Parameters", "----------"]
    return "\n".join([start, *heading, *entries, "", *later])


def _described(each: Option) -> str:
    words = f" One of {', '.join(map(repr, each.choices))}." * bool(each.choices)
    return f"{each.help}{words}" + f" Default: {each.default!r}." * (each.default not in (None, ()))
