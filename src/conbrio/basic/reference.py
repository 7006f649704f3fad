"""HELP and the reference page, both from the table of built-ins. Run as a module, it prints the page."""

import inspect
import sys
import textwrap
from collections import defaultdict
from typing import Any

from conbrio.basic.errors import suggestion
from conbrio.basic.table import ANY, LIBRARY, NOTHING, NUMBERS, REQUIRED, STRING, Builtin, Parameter, builtins
from conbrio.basic.values import spell, with_article
from conbrio.core.errors import InputError
from conbrio.core.naming import in_basic
from conbrio.core.options import Option

WIDTH = 100
STATEMENTS = {
    "[LET] x = value": "Set a variable or an element. A name that ends in $ holds a string, and in % a whole number.",
    "DIM a(n, ...), ...": "Make arrays, empty, with subscripts from 0 to n. Without DIM they end at 10.",
    "SWAP x, y": "Exchange two variables or elements.",
    "DEF FNf(x, ...) = value": "Define a function, anywhere in the program.",
    "IF test THEN ... [ELSE ...]": "Branch within a line. A line number after THEN or ELSE is a GOTO.",
    "IF test THEN / ELSEIF test THEN / ELSE / END IF": "Branch over several lines.",
    "FOR i = first TO last [STEP s] / NEXT [i]": "Count. The body is skipped if first is already beyond last.",
    "WHILE test / WEND": "Repeat while the test holds.",
    "DO [WHILE test] / LOOP [UNTIL test]": "Repeat. Either end may have a WHILE or an UNTIL.",
    "EXIT FOR, EXIT WHILE, EXIT DO": "Leave the innermost loop of that kind.",
    "GOTO place": "Jump to a line number, or to a label, which is a name and a colon at the start of a line.",
    "GOSUB place / RETURN": "Call a subroutine.",
    "ON n GOTO place, ... and ON n GOSUB place, ...": "Take the nth place, or go on if there is none.",
    "DATA value, ... / READ x, ... / RESTORE [place]": "Take values from the program's own text, in turn.",
    "PRINT [#n,] value; value, ...": "A semicolon goes straight on, and a comma to the next zone of 14 columns. Either "
    "one at the end keeps the line open. TAB(column) and SPC(count) move along. ? is short for PRINT.",
    "PRINT [#n,] USING format$; value, ...": "Fill a format's fields: ##.## or +#,###.# or #.##^^^^ for a number, & "
    "for a string, ! for its first letter, and \\  \\ for as many as that is wide. _ takes the next sign as it is.",
    'INPUT ["question";] x, ... and INPUT #n, x, ...': "Read values with commas between.",
    'LINE INPUT ["question";] x$ and LINE INPUT #n, x$': "Read a whole line.",
    "OPEN path$ FOR INPUT, OUTPUT or APPEND AS #n / CLOSE [#n]": "Use a text file. OUTPUT replaces the old file when "
    "it is closed, or when the program ends. After a failure the old one stays, and the new text goes to a name "
    "that ends in .unfinished. APPEND writes at once.",
    "RANDOMIZE [seed]": "Seed the random numbers, for RND and for every built-in that draws any. "
    "With no seed it takes a random one.",
    "REM text, ' text": "A remark, to the end of the line.",
    "END, STOP": "End the program. STOP says where.",
}
COMMANDS = {
    "10 statement": "Store a line. A number alone deletes its line.",
    "LIST [10-50]": "Show the program, or a part.",
    "DELETE 10-50": "Delete lines.",
    'RUN [10] and RUN "file"': "Forget the variables, and run. GOTO runs with them.",
    "NEW": "Forget the program and the variables.",
    'LOAD "file", SAVE "file"': "Read or write the program. A name with no ending gets .bas.",
    "HELP [name]": "List what there is, or explain a statement or a built-in.",
    "QUIT": "Leave. So does Ctrl-D.",
}


def help_on(topic: str) -> str:
    if not topic:
        groups = [f"{title}: {', '.join(each.title for each in members)}" for title, members in _groups().items()]
        statements = "Statements: " + ", ".join(sorted(_keywords(STATEMENTS)))
        commands = [f"{form:<26}{meaning}" for form, meaning in COMMANDS.items()]
        return "\n".join([*commands, "", *(_wrapped(text, "") for text in (statements, *groups))])
    name = topic.lower().removesuffix("()")
    forms = [
        f"{form}\n{_wrapped(meaning)}"
        for form, meaning in (STATEMENTS | COMMANDS).items()
        if topic.upper() in _keywords({form: meaning})
    ]
    if function := builtins().get(name) or builtins().get(f"{name}$"):
        forms.append("\n".join([signature(function), *map(_wrapped, _paragraphs(function)), *_options(function)]))
    if not forms:
        known = [*(each.title for each in builtins().values()), *_keywords(STATEMENTS | COMMANDS)]
        raise InputError(
            f"There is no help on {topic}.{suggestion(topic, known) or ' HELP alone lists what there is.'}"
        )
    return "\n".join(forms)


def page() -> str:
    rows = ["# Neuro-Basic reference", ""]
    rows += ["[Neuro-Basic](neuro-basic.md) is the guide. `python -m conbrio.basic.reference` writes this page."]
    tables = {"Statements": STATEMENTS, "At the prompt": COMMANDS}
    for title, members in _groups().items():
        tables[title] = {signature(each): " ".join(_paragraphs(each) + _option_list(each)) for each in members}
    tables.pop("Added from Python", None)
    for title, entries in tables.items():
        rows += ["", f"## {title}", "", "| Form | Meaning |", "|---|---|"]
        rows += [f"| `{form}` | {meaning.replace(chr(92), 2 * chr(92))} |" for form, meaning in entries.items()]
    return "\n".join(rows)


def signature(function: Builtin) -> str:
    words = [_parameter(parameter) for parameter in function.parameters]
    words += [f"{function.rest.name}..."] if function.rest else []
    words += ["options..."] if function.find_options else []
    return function.title + (f"({', '.join(words)})" if words or not function.title.isupper() else "")


def _parameter(parameter: Parameter) -> str:
    name = parameter.name + "$" * (parameter.kinds == (STRING,))
    if parameter.default is REQUIRED:
        return name
    return f"[{name}]" if parameter.default is None else f"[{name} = {_constant(parameter.default)}]"


def _constant(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_constant, value))})" if len(value) > 1 else _constant(value[0] if value else None)
    if isinstance(value, bool):
        return str(value).upper()
    return spell(float(value)) if isinstance(value, int | float) else f'"{"none" if value is None else value}"'


def _paragraphs(function: Builtin) -> list[str]:
    paragraphs = [" ".join(part.split()) for part in (inspect.getdoc(function.function) or "").split("\n\n") if part]
    if function.gives not in {*NUMBERS, STRING, NOTHING, ANY}:
        paragraphs.append(f"It gives a handle to {with_article(function.gives)}.")
    return paragraphs


def _options(function: Builtin) -> list[str]:
    """For HELP, each with its meaning."""
    return [
        _wrapped(f"{_assignment(name, each)}: {each.meaning(lambda other: in_basic(other, None))}", "  ")
        for name, each in function.options.items()
    ]


def _option_list(function: Builtin) -> list[str]:
    listed = ", ".join(_assignment(name, each) for name, each in function.options.items())
    return [f"[Options](options.md): {listed}."] if listed else []


def _assignment(name: str, option: Option) -> str:
    return name if option.default is None else f"{name} = {_constant(option.default)}"


def _groups() -> dict[str, list[Builtin]]:
    """By the title of their module."""
    modules = [f"conbrio.basic.library.{name}" for name in LIBRARY]
    functions, groups = list(builtins().values()), defaultdict[str, list[Builtin]](list)
    for module in modules:
        groups[(sys.modules[module].__doc__ or "").partition("\n")[0]] = [f for f in functions if f.group == module]
    for function in functions:
        if function.group not in modules:
            groups["Added from Python"].append(function)
    return dict(groups)


def _keywords(forms: dict[str, str]) -> set[str]:
    return {word for form in forms for part in form.split() if (word := part.strip("[],")).isupper() and word.isalpha()}


def _wrapped(text: str, indent: str = "    ") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent="    ")


if __name__ == "__main__":
    print(page())
