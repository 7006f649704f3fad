"""A command's flags, made from the declarations of its options."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, get_args

import typer

from conbrio.core.errors import InputError
from conbrio.core.naming import as_flag, setting, spelt
from conbrio.core.options import Option, declared

type Given = dict[str, Any]  # the options that the user gave, by their names in Python


@dataclass(frozen=True)
class Flags:
    """Marks a command's parameter, `Annotated[Given, Flags(RBMOptions)]`, that stands for a flag for each option."""

    kind: type
    leaving: Collection[str] = ()

    @property
    def options(self) -> list[Option]:
        return [
            each for each in declared(self.kind).values() if each.flag is not None and each.name not in self.leaving
        ]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer is to see it. While it runs, messages name settings by their flags."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(flags := (None, *get_args(parameter.annotation))[-1], Flags):
            groups[parameter.name] = flags
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        for each in flags.options:
            parameters.append(_parameter(f"{parameter.name}_{each.name}", each, groups.values()))
    renamed = {each.name: each.flag for flags in groups.values() for each in flags.options if each.flag}

    @wraps(command)
    def run(**values: Any) -> None:
        with spelt(as_flag, **renamed):
            for group, flags in groups.items():
                typed = {each: values.pop(f"{group}_{each.name}") for each in flags.options}
                values[group] = {each.name: parse(each, text) for each, text in typed.items() if text is not None}
                if "verbose" in declared(flags.kind):
                    values[group]["verbose"] = not values["quiet"]
            command(**values)

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def parse(option: Option, text: Any) -> Any:
    """What was typed, as the option's value. Its own check says what is wrong with that."""
    if isinstance(text, bool | Path):
        return text
    if isinstance(text, list):
        return _pairs(option, text) if Mapping in option.types else tuple(text)
    if str in option.types:
        return text
    if re.search(r"\d,0\d", text):
        raise InputError(f"Commas separate values, so {text!r} is ambiguous. Write thousands without them.")
    values = tuple(_value(word.strip(), option) for word in text.split(","))
    if option.item and values == (None,) and NoneType not in option.types:
        return ()
    needs_list = option.item and not option.types & {int, float} and isinstance(values[0], int | float)
    return values if len(values) > 1 or needs_list else values[0]


def _value(word: str, option: Option) -> Any:
    for kind in int, float:
        with suppress(ValueError):
            return kind(word)
    return word if word in option.words else {"none": None, "true": True, "false": False}.get(word.lower(), word)


def _pairs(option: Option, texts: list[str]) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in texts]
    if lone := [value for key, _, value in pairs if not key or not value]:
        raise InputError(f"{setting(option.name)} takes {option.metavar}, not {lone[0]!r}.")
    return {key: value.strip() for key, _, value in pairs}


def _parameter(name: str, option: Option, groups: Collection[Flags]) -> inspect.Parameter:
    """Its default is None, so that Python's own applies."""
    flags = {each.name: as_flag(each.flag or each.name, None) for group in groups for each in group.options}
    flag, types, words = flags[option.name], option.types, option.words
    meaning = option.meaning(lambda other: flags.get(other, other)).replace('"', "")
    if bool in types:
        flag += f"/--no-{flag[2:]}" * (option.default is not False)
        info, kind = typer.Option(flag, help=meaning, show_default=False), bool
    else:
        is_repeated = (Mapping in types and not words) or (Sequence in types and str in types)
        info = typer.Option(
            flag,
            help=meaning
            + _choices(option.choices, None if option.flag else option.default)
            + " It can be repeated." * is_repeated,
            metavar=option.metavar or _metavar(option),
            show_default=False,
            autocompletion=(lambda: list(words)) if words else None,
        )
        kind = list[str] if is_repeated else Path if Path in types else str  # type: ignore[assignment]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info]
    )


def _metavar(option: Option) -> str:
    if option.item and Sequence in option.types:
        return _metavar(option.item) + ",..."
    return next((word for kind, word in ((float, "X"), (int, "N"), (Path, "FILE")) if kind in option.types), "NAME")


def _choices(words: Sequence[str], default: Any) -> str:
    shown = ",".join(map(str, default if isinstance(default, tuple) else [default]))
    return f" One of {', '.join(words)}." * bool(words) + f" Default: {shown}." * (default not in (None, ()))
