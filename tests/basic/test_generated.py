"""Seeded property tests: generated programs against a model in Python, and damaged text against the compiler."""

import random
import re
from pathlib import Path

import pytest

import conbrio as cb

VARIABLES = "abc"
# A spelling, how tightly it binds, and the same in Python's integers.
OPERATORS = [
    ("*", 8, lambda x, y: x * y),
    ("+", 5, lambda x, y: x + y),
    ("-", 5, lambda x, y: x - y),
    ("<", 4, lambda x, y: -(x < y)),
    ("=", 4, lambda x, y: -(x == y)),
    (">=", 4, lambda x, y: -(x >= y)),
    ("AND", 2, lambda x, y: x & y),
    ("OR", 1, lambda x, y: x | y),
    ("XOR", 0, lambda x, y: x ^ y),
]
WORDS = [
    *re.findall(r"\S+", "IF THEN ELSE FOR TO STEP NEXT WHILE WEND GOTO GOSUB RETURN DEF FN DIM DATA READ PRINT USING"),
    *re.findall(
        r"\S+", "DO LOOP END ON SWAP INPUT REM LET NOT MOD SIN( MID$( TAB( a a$ a% a( 10 1e999 .  \" ' ( ) , ; : = # ^"
    ),
    *("\n", "\0", "\\", "\u017f", "\u0663", "\u00b2", "\ud800", "9" * 5000),
]


class Writer:
    """Each method gives some text, and a function that does the same to a dict of variables."""

    def __init__(self, seed):
        self.random, self.count, self.subroutines = random.Random(seed), 0, []

    def expression(self, depth=3):
        """Also gives how tightly it binds, since it has only the brackets that it needs."""
        choose = self.random.choice
        if depth == 0 or self.random.random() < 0.2:
            name, number = choose(VARIABLES), self.random.randrange(9)
            return choose(
                [
                    (choose([name, name.upper()]), lambda v: v[name], 10),
                    (str(number), lambda v: number, 10),
                    (f"m({number})", lambda v: v.get(number, 0), 10),
                ]
            )
        (text, value, level), (other, second, other_level) = self.expression(depth - 1), self.expression(depth - 1)
        sign, own, apply = choose(OPERATORS)
        both = f"{f'({text})' if level < own else text} {sign} {f'({other})' if other_level <= own else other}"
        return choose(
            [
                *[(both, lambda v: apply(value(v), second(v)), own)] * 4,
                (f"-{f'({text})' if level < 9 else text}", lambda v: -value(v), 9),
                (f"NOT {f'({text})' if level < 3 else text}", lambda v: ~value(v), 3),
                (f"FNd({text}, {other})", lambda v: abs(value(v) - second(v)), 10),
            ]
        )

    def block(self, depth):
        parts = [self.statement(depth) for _ in range(self.random.randint(1, 4))]
        return "\n".join(text for text, _ in parts), lambda v: [act(v) for _, act in parts]

    def simple(self):
        (text, value, _), place = self.expression(), self.random.choice([*VARIABLES, 0, 5])
        target = place if isinstance(place, str) else f"m({place})"
        return self.random.choice(
            [
                (f"{target} = ({text}) AND 31", lambda v: v.update({place: value(v) & 31})),
                (f"PRINT {text}", lambda v: v["printed"].append(value(v))),
            ]
        )

    def statement(self, depth):
        if depth == 0 or self.random.random() < 0.3:
            return self.simple()
        self.count += 1
        name, times = f"n{self.count}", self.random.randrange(4)
        (test, holds, _), (body, act), (one, first), (two, second) = (
            self.expression(2),
            self.block(depth - 1),
            self.simple(),
            self.simple(),
        )

        def until(v):
            for _ in range(times):
                if holds(v):
                    break
                act(v)

        def repeated(v):
            for _ in range(times):
                act(v)

        choices = [
            (f"IF {test} THEN {one} ELSE {two}", lambda v: first(v) if holds(v) else second(v)),
            (f"IF {test} THEN\n{body}\nELSE\n{one}\nEND IF", lambda v: act(v) if holds(v) else first(v)),
            (f"IF {test} THEN {name}\n{body}\n{name}:", lambda v: holds(v) or act(v)),
            (f"FOR {name} = {times} TO 1 STEP -1\n{body}\nNEXT", repeated),
            (f"FOR {name} = 1 TO {times}\nIF {test} THEN EXIT FOR\n{body}\nNEXT {name}", until),
            (f"{name} = 0: WHILE {name} < {times}\n{body}\n{name} = {name} + 1: WEND", repeated),
            (
                f"{name} = {times}\nGOTO t{name}\n{name}:\n{body}\n{name} = {name} - 1\nt{name}: IF {name} GOTO {name}",
                repeated,
            ),
            (f"IF {test} THEN GOSUB {name}: {one}", lambda v: holds(v) and (act(v), first(v))),
        ]
        chosen = self.random.choice(choices)
        if chosen is choices[-1]:
            self.subroutines.append(f"{name}:\n{body}\nRETURN")
        return chosen

    def program(self):
        texts, acts = zip(*(self.block(3) for _ in range(3)), strict=True)
        variables = dict.fromkeys(VARIABLES, 1) | {"printed": []}
        for act in acts:
            act(variables)
        head = "DIM m(9): a = 1: b = 1: c = 1: DEF FNd(a, y) = ABS(a - y)"
        return "\n".join([head, *texts, "END", *self.subroutines]), variables["printed"]


def test_generated_programs_print_what_their_model_does(printed):
    values = 0
    for seed in range(80):
        source, expected = Writer(seed).program()
        assert list(map(int, printed(source).split())) == expected, f"seed {seed}"
        values += len(expected)
    assert values > 700


def damaged(text, draws):
    for _ in range(draws.randint(1, 4)):
        place, length = draws.randrange(len(text) + 1), draws.choice([0, 0, 1, 2, 8])
        other = draws.randrange(len(text) + 1)
        insert = draws.choice(["", draws.choice(WORDS), f" {draws.choice(WORDS)} ", text[other : other + 12]])
        text = text[:place] + insert + text[place + length :]
    return text


def test_damaged_text_compiles_or_names_its_line():
    draws, examples = random.Random(0), sorted(Path(__file__).parents[2].glob("examples/*.bas"))
    texts = [path.read_text() for path in examples] + [Writer(seed).program()[0][:600] for seed in range(4)]
    sources = [damaged(draws.choice(texts), draws) for _ in range(600)]
    sources += [" ".join(draws.choices(WORDS, k=draws.randint(1, 8))) for _ in range(3000)]
    refused = []
    for source in sources:
        try:
            cb.basic.compile_source(source).disassemble()
        except cb.basic.BasicError as error:
            refused.append(str(error))
    assert all(re.match(r"line \d+: \S.*[.?]\n", message) for message in refused)
    assert 0.5 < len(refused) / len(sources) < 0.99


def test_damaged_statements_run_or_name_their_line(printed):
    """These have no way to loop."""
    draws, ran = random.Random(0), 0
    sound = [
        'DIM a(3), s$(2, 2): a(1) = 2 ^ 3 MOD 5: s$(1, 2) = MID$("hello", a(1), 2) + STR$(-a(1) / 7)',
        'READ x, y$: SWAP x, a(2): PRINT USING "##.# &"; a(2), y$: DATA 1.5, "z"',
        "DEF FNf(n%) = n% \\ 2 XOR NOT 3: IF FNf(7) > 1 THEN ? TAB(4); SQR(2), ELSE ? CHR$(65) SPC(2)",
        'g = new_graph(3): add_edge(g, 1, 2, weight = 4): t = new_table("a"): add_row(t, 1): print_table(t, 2): ? g',
    ]
    for _ in range(5000):
        source = damaged(draws.choice(sound), draws)
        if not re.search("GO|LOOP|WEND|NEXT|THEN|ELSE", re.sub(r"(THEN|ELSE) \?", "", source)):
            try:
                printed(source.replace("\ud800", ""))
                ran += 1
            except cb.basic.BasicError as error:
                if "A built-in failed" in error.cause or not error.line.name:
                    pytest.fail(f"{source!r}: {error}")
    assert ran > 100
