"""Built-ins that Python adds, and the reference page."""

from fractions import Fraction
from pathlib import Path
from unittest import mock

import pytest
from commands import conbrio

import conbrio as cb
from conbrio.basic import reference, table

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def own_table():
    with mock.patch.dict(table.builtins()):
        yield


def test_annotations_say_what_a_function_takes_and_gives(printed):
    @cb.basic.builtin
    def fraction(top: int, bottom: int = 1) -> Fraction:
        return Fraction(top, bottom)

    @cb.basic.builtin(name="Spelt")
    def spell(context: cb.basic.Context, x: Fraction | None, loud: bool = False, *tails: str) -> str:
        """The fraction in words."""
        return f"{x.numerator} over {x.denominator}{'!' * (loud is True)}{''.join(tails)} of {context.team.size}"

    source = 'f = fraction(2, bottom = 6): PRINT f; spelt$(f); "/"; SPELT$(f, 1 < 2, "a", "b")'
    assert printed(source) == "<fraction: 1/3>1 over 3 of 1/1 over 3!ab of 1\n"
    assert reference.help_on("spelt") == "Spelt$(x, [loud = FALSE], tails...)\n    The fraction in words."
    with pytest.raises(cb.basic.BasicError, match="takes a fraction as x, and got the number 1"):
        printed("PRINT spelt$(1)")


def test_a_function_needs_no_annotations(printed):
    notes = []
    cb.basic.builtin(name="twice")(lambda x: 2 * x)
    cb.basic.builtin(name="note")(lambda x: notes.append(x))
    assert printed('PRINT twice(4): note("a"): note(1)') == " 8 \n"
    assert notes == ["a", 1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda: {}["key"], "failed with KeyError"), (lambda: float("nan"), "not a finite"), (lambda: "a", "no number")],
)
def test_a_failure_in_python_names_the_line(function, cause):
    cb.basic.builtin(name="mine")(function)
    with pytest.raises(cb.basic.BasicError, match=f"line 2: .*{cause}"):
        cb.basic.run("x = 1\nx = mine()")


def test_a_built_in_cannot_be_replaced():
    with pytest.raises(cb.InputError, match="has a built-in SIN already"):
        cb.basic.builtin(name="sin")(lambda x: x)


def test_the_command_takes_extensions():
    Path("more.py").write_text("import conbrio\n@conbrio.basic.builtin\ndef cube(x: float) -> float: return x**3\n")
    Path("p.bas").write_text("PRINT cube(3)")
    assert conbrio("basic", "p.bas", "--extend", "more.py") == (0, " 27 \n", "")


def test_the_reference_page_is_current():
    remedy = "Run: python -m conbrio.basic.reference > docs/neuro-basic-reference.md"
    ours = {name: each for name, each in table.builtins().items() if each.group.startswith("conbrio.")}
    assert (DOCS / "neuro-basic-reference.md").read_text() == reference.page() + "\n", remedy
    assert all(each.function.__doc__ for each in ours.values())
