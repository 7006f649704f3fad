"""From text to lines, and from a line to its tree."""

import re
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import platformdirs
from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken

from conbrio.basic.errors import BasicError, Line, suggestion
from conbrio.basic.table import builtins
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike

MOST_CHARACTERS = 100_000  # in a line
NUMBERED = re.compile(r"\s*([0-9]{1,15})(?![0-9.])\s?(.*)", re.DOTALL)
STATEMENTS = (
    "CLOSE", "DATA", "DEF", "DIM", "DO", "ELSE", "ELSEIF", "END", "EXIT", "FOR", "GOSUB", "GOTO", "IF", "INPUT", "LET",
    "LOOP", "NEXT", "ON", "OPEN", "PRINT", "RANDOMIZE", "READ", "REM", "RESTORE", "RETURN", "STOP", "SWAP", "WEND",
    "WHILE",
)  # fmt: skip
# What a line most likely lacks, where the parser would have taken any of several things.
WANTED = {
    "NUMBER": "A value",
    "RPAR": "A )",
    "THEN": "THEN",
    "TO": "TO",
    "AS": "AS",
    "NAME": "A name",
    "EQUALS": "An =",
}
HINTS = {
    '"': "This string has no closing quote.",
    **dict.fromkeys("\u201c\u201d\u2018\u2019", "This is a word processor's curly quote. Type a straight one."),
    **dict.fromkeys("[]", "Subscripts go in round brackets."),
    "&": "Strings are joined by +.",
    "==": "A comparison has a single =.",
    "**": "A power is written with ^.",
    "#": "A remark starts with REM or '. A # goes only before the number of a file.",
    "!": "Write <> for 'not equal', and NOT for 'not'.",
}
ENDINGS = "A name may end in $ for a string, or % for a whole number. Other numbers need no type."
# What those who know another BASIC will try.
ELSEWHERE = {
    "CLS": "The screen is never cleared: leave it out.",
    "CONST": "Use a variable.",
    "CONT": "GOTO goes on from a line, with the variables as they are.",
    "NEW": "At the prompt, NEW stands alone. Layers come from new_layer(...).",
    "OPTION": "Subscripts always run from 0.",
    "SELECT": "Use IF and ELSEIF, or ON n GOSUB.",
    "WRITE": "Use PRINT.",
    **dict.fromkeys(("SUB", "FUNCTION", "CALL"), "Use GOSUB, or DEF FN."),
    **dict.fromkeys(("DEFINT", "DEFSNG", "DEFDBL", "DEFSTR"), ENDINGS),
}


def read_source(path: PathLike) -> str:
    from conbrio.formats.text import read_text

    if not Path(path).is_file():
        raise InputError(f"There is no program {path}.")
    return read_text(Path(path), 200, "That is no program.", "is not a text file.")


def line_of(text: str, file: str = "", place: int = 0) -> Line:
    numbered = NUMBERED.match(text := text.rstrip())
    return Line(file, place, int(numbered[1]), numbered[2]) if numbered else Line(file, place, None, text)


def lines_of(source: str, file: str = "") -> list[Line]:
    """The lines in the order in which they run: that of their numbers, if all have one."""
    texts = re.split(r"\r\n?|\n", source.removeprefix("\ufeff").rstrip().removesuffix("\x1a"))  # DOS's end of file
    lines = [line_of(text, file, place) for place, text in enumerate(texts, 1)]
    numbered = sorted((line for line in lines if line.number is not None), key=lambda line: line.number or 0)
    for first, second in pairwise(numbered):
        if first.number == second.number:
            raise BasicError(second, f"Lines {first.place} and {second.place} of the file have this same number.")
    remarks = [line for line in lines if line.number is None and line.text]
    in_order = numbered == [line for line in lines if line.number is not None]
    if not in_order and all(re.match(r"\s*('|rem\b)", line.text, re.IGNORECASE) for line in remarks):
        return remarks + numbered
    return lines if any(texts) else []


def parse(line: Line) -> list[Tree[Any]]:
    """The line's statements."""
    if len(line.text) > MOST_CHARACTERS:
        raise BasicError(line, f"A line may have {MOST_CHARACTERS:,} characters, and this has {len(line.text):,}.")
    try:
        return _parser().parse(line.text).children  # type: ignore[return-value]
    except UnexpectedCharacters as error:
        cause = HINTS.get(error.char, f"The character {error.char!r} has no meaning here.")
        cause = _wrong_ending(line.text[: error.pos_in_stream], line.text[error.pos_in_stream :]) or cause
        raise BasicError(line, f"Syntax error. {cause}", error.pos_in_stream) from None
    except UnexpectedToken as error:
        column = len(line.text) if error.token.type == "$END" else error.token.start_pos or 0
        raise BasicError(line, f"Syntax error. {_explain(error, line.text[:column])}", column) from None


def no_statement(word: str) -> str:
    if advice := ELSEWHERE.get(word.upper()):
        return f"{word} is no statement. {advice}"
    hint = f" To call it, write {word}(...)." if word.lower() in builtins() else suggestion(word, STATEMENTS)
    return f"{word[:40]} is no statement.{hint or ' HELP lists them.'}"


def _explain(error: UnexpectedToken, before: str) -> str:
    token, accepted = error.token, error.accepts
    opening = re.search(r"(?:^|:|\bthen|\belse)\s*([a-z_]\w*[$%]?)\s*$", before, re.IGNORECASE)
    if not (opening and opening[1].upper() in ELSEWHERE) and (
        hint := _wrong_ending(before, token) or HINTS.get(before[-1:] + token) or HINTS.get(token)
    ):
        return hint
    if token.upper() == "AS" and "AS" not in accepted:
        return ENDINGS
    if opening:
        word = opening[1]
        if word.upper() not in STATEMENTS:
            return no_statement(word)
        if token == "=":
            return f"{word.upper()} is a keyword, and cannot be a variable."
    found = "the line ends" if token.type == "$END" else f"there is {token[:40]}"
    wanted = next((words for kind, words in WANTED.items() if kind in accepted), "More")
    if "$END" in accepted:
        return f"The statement could end before {token[:40]}, and cannot go on with it."
    return f"{wanted} should follow, but {found}."


def _wrong_ending(before: str, after: str) -> str:
    """Such as x! or x#, though not x!=1."""
    return ENDINGS * bool(before[-1:].isalnum() and re.match(r"#|!(?!=)", after))


@cache
def _parser() -> Lark:
    """Making the tables takes longer than compiling a thousand lines, so they are kept for the next run."""
    folder = platformdirs.user_cache_path("conbrio")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(grammar, parser="lalr", start="line", cache=str(folder / "neuro-basic-parser"))
