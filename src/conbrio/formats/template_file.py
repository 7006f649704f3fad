"""Templates of cellular nets in TOML: one at the top level, or a chain of them as [[template]] tables."""

import dataclasses
import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from conbrio.cellular.template import Template
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, whole_file
from conbrio.core.naming import in_python, spelt
from conbrio.formats.text import read_text

FIELDS = [field.name for field in dataclasses.fields(Template)]
KEYS = {name.lower(): name for name in FIELDS} | {"i": "z"}  # as in MatCNN
EXAMPLE = "conbrio cellular --list --template edge prints an example"


def read_templates(path: PathLike) -> list[Template]:
    """Read a template, or a chain of them.

    Parameters
    ----------
    path : a TOML file whose keys are the parameters of `Template`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("mine.toml").write_text("A = 2")
    >>> cb.read_templates("mine.toml")[0].A
    array([[2.]])
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    text = read_text(path, 30, "A template is a few lines.", f"is not text, so it is no template; {EXAMPLE}.")
    try:
        contents = tomllib.loads("\n".join(text.splitlines()))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write 0.5 for a half, put commas between weights and words in "
            f"straight quotes; {EXAMPLE}."
        ) from error
    tables = contents["template"] if list(contents) == ["template"] else contents
    if not isinstance(tables, list):
        return [_template(tables, str(path), path.stem)]
    return [
        _template(table, f"{path}, template {number}", f"{path.stem} {number}")
        for number, table in enumerate(tables or [None], 1)
    ]


def write_templates(path: PathLike, templates: Template | Sequence[Template]) -> None:
    """Write templates, as `read_templates` reads them.

    Parameters
    ----------
    path : the TOML file.
    templates : one, or a chain.

    Examples
    --------
    >>> cb.write_templates("open.toml", [cb.cellular.TEMPLATES[name] for name in ("erosion", "dilation")])
    >>> [template.name for template in cb.read_templates("open.toml")]
    ['erosion', 'dilation']
    """
    with whole_file(path) as file:
        file.write(as_toml([templates] if isinstance(templates, Template) else templates).encode())


def as_toml(templates: Sequence[Template]) -> str:
    heading = "[[template]]\n" * (len(templates) > 1)
    return "\n".join(heading + "".join(_line(*item) for item in as_table(each).items()) for each in templates)


def as_table(template: Template) -> dict[str, Any]:
    table = {"name": "", "description": ""} | vars(template) | {"A": template.A.tolist(), "B": template.B.tolist()}
    return {key: value for key, value in table.items() if value not in (None, "")}


def _line(key: str, value: Any) -> str:
    """JSON's numbers, strings and lists are TOML's too."""
    if isinstance(value, list) and len(value) > 1:
        return f"{key} = [\n" + "".join(f"    {row},\n" for row in value) + "]\n"
    return f"{key} = {json.dumps(value[0][0] if isinstance(value, list) else value, ensure_ascii=False)}\n"


def _template(table: object, place: str, name: str) -> Template:
    if not isinstance(table, dict):
        raise InputError(f"{place} gives no weights. Give A or B; {EXAMPLE}.")
    given: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() not in KEYS:
            raise InputError(f"{place} has the unknown key {key!r}. The keys are {', '.join(FIELDS)}.")
        if KEYS[key.lower()] in given:
            raise InputError(f"{place} gives {KEYS[key.lower()]} twice. Remove one.")
        given[KEYS[key.lower()]] = value
    if not given.keys() & {"A", "B"}:
        raise InputError(f"{place} gives no weights. Give A or B; {EXAMPLE}.")
    given.setdefault("name", name)
    try:
        with spelt(in_python):  # a file's keys are Python's names
            return Template(**given)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
