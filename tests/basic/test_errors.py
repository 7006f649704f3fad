"""Every failure names its line and its cause."""

from pathlib import Path

import pytest
from commands import conbrio

import conbrio as cb

BEFORE_RUNNING = {
    "PRNT 1": "PRNT is no statement. Did you mean PRINT?",
    "propagate a, b": "To call it, write propagate(...)",
    "x = (1 + 2": "A ) should follow, but the line ends",
    "x = 1 +": "A value should follow",
    "x = 1 2": "could end before 2",
    "IF 1 PRINT 2": "THEN should follow, but there is PRINT",
    "FOR i = 1, 2": "TO should follow",
    'PRINT "a': "no closing quote",
    "PRINT \u201ca\u201d": "curly quote",
    "x = a[1]": "round brackets",
    "IF 1 == 1 THEN END": "a single =",
    "x = 2 ** 3": "written with ^",
    "DO: x = 1": "This DO has no LOOP",
    "CLS": "leave it out",
    "WRITE #1, 2": "Use PRINT",
    "x! = 1": "A name may end in $",
    "x# = 1": "A name may end in $",
    "DIM x AS INTEGER": "A name may end in $",
    "IF x!=1 THEN END": "Write <>",
    "end = 3": "END is a keyword",
    "x = 1: 20": "20 is no statement",
    'DATA "a" b': "A comma should follow",
    'x = "a"': "Type mismatch: this needs a number, and got a string",
    "x$ = 1": "Type mismatch: this needs a string, and got a number",
    'PRINT "a" + 1': "+ cannot take a string and a number",
    'PRINT "a" * "b"': "* cannot take a string and a string",
    'IF "a" THEN END': "this needs a number",
    "PRINT LEN(1)": "LEN takes a string as text, and got a number",
    'PRINT SIN("a")': "SIN takes a number as x, and got a string",
    "FOR s$ = 1 TO 2: NEXT": "FOR counts with a number",
    "LINE INPUT x": "should end in $",
    "epochs = 1: PRINT epocs": "Unknown name epocs: nothing gives it a value. Did you mean epochs?",
    "x = new_grahp(3)": "Did you mean new_graph?",
    'x = __import__("os")': "Unknown name __import__",
    "x = float(1)": "Unknown name float",
    "DIM a(2): PRINT a": "needs a subscript",
    "DIM a(2): a(1)": "an = and a value should follow",
    "SIN(1) = 2": "SIN is a built-in",
    "x = add_edge(1, 2, 3)": "gives no value",
    "x = SIN(1, 2)": "takes at most 1 argument, and got 2",
    "add_edge(1, 2)": "lacks its argument j",
    "x = anneal(1, sweps = 2)": "no option sweps. Did you mean sweeps?",
    "x = anneal(1, reads = 2, reads = 3)": "given reads twice",
    "x = anneal(reads = 2, 1)": "those after it need one too",
    "x = (1, 2)": "A list in brackets",
    "DEF FNa(x) = x: y = FNa(1, 2)": "takes 1 argument, and got 2",
    "DEF FNa(x) = x: DEF FNa(y) = y": "has a DEF already",
    "GOTO 99": "There is no line 99",
    "GOSUB trian\ntrain: RETURN": "There is no label trian. Did you mean train?",
    "FOR i = 1 TO 2": "This FOR has no NEXT",
    "NEXT": "This NEXT has no FOR",
    "FOR i = 1 TO 2: NEXT j": "counts with i",
    "FOR i = 1 TO 2: FOR i = 1 TO 2": "counts with i too",
    "FOR i = 1 TO 2: WHILE 1: NEXT": "The WHILE in line 20 needs its WEND before this NEXT",
    "IF 1 THEN": "This IF has no END IF",
    "ELSE": "This ELSE has no IF",
    "IF 1 THEN WHILE 1": "its WEND must be on this line too",
    "EXIT FOR": "in no FOR loop",
    "x = 1E999": "Overflow",
    "x = " + "(" * 5000 + "1" + ")" * 5000: "nested over 100 deep",
    'x = -"a"': "- cannot take a string.",
    "x = " + "ABS(" * 5000 + "1" + ")" * 5000: "nested over 100 deep",
    "WHILE 1: " * 5000: "nested over 100 deep",
    "IF 1 THEN " * 5000 + "END": "nested over 100 deep",
    "PRINT " + "1;" * 60000: "A line may have 100,000 characters",
}
WHILE_RUNNING = {
    "x = 1 / 0": "Division by zero",
    "x = 1 MOD 0.4": "Division by zero",
    "x = 1E308 * 10": "Overflow",
    "PRINT 1E308 + 1E308": "Overflow",
    "x = 1E308 * 10 - 1E308 * 10 > 0": "Overflow",
    "x = EXP(1000)": "Overflow",
    "x = (-8) ^ 0.5": "-8 cannot be raised to the power 0.5",
    "x = SQR(-1)": "SQR needs a number that is 0 or more, and got -1",
    "x = LOG(0)": "LOG needs a number above 0",
    'x$ = MID$("a", 0)': "The start of MID$",
    "DIM a(3): a(4) = 1": "a(4) is outside DIM a(3)",
    "a(11) = 1": "an array with no DIM",
    "DIM a(3): x = a(1, 1)": "wrong number of subscripts",
    "DIM a(-1)": "Subscripts run from 0",
    "RETURN": "This RETURN has no GOSUB",
    "GOSUB 20": "Runaway recursion",
    "DEF FNa(x) = FNa(x) + 1\n30 PRINT FNa(1)": "Runaway recursion",
    "DEF FNa(x) = 1 / x\n30 PRINT FNa(0)": "Division by zero",
    's$ = "a": WHILE 1: s$ = s$ + s$: WEND': "A string may have",
    "FOR i = 1 TO 2 STEP 0: NEXT": "would never end",
    "IF 0 THEN FOR i = 1 TO 2: NEXT: x = 1 ELSE x = 1 / 0": "Division by zero",
    "READ x": "Out of DATA",
    "READ x\n30 DATA abc": 'the DATA in line 30 has "abc"',
    "INPUT a, b": "needs 2 values, and the answer has 1",
    "INPUT a": 'the answer has "word"',
    "INPUT a$: INPUT b$": "standard input has ended",
    'PRINT USING "##"; "a"': "the field ## cannot show a string",
    'PRINT USING "none"; 1': "has no field",
    'PRINT USING "Done! #"; 1': "write _!",
    'OPEN "a" FOR OUTPUT AS #1: OPEN "./a" FOR APPEND AS #2': "is being written as file #1",
    'PRINT exists(STRING$(5000, "a"))': "Cannot use aaa",
    "PRINT #1, 2": "File #1 is not open",
    'OPEN "none.txt" FOR INPUT AS #1': "There is no file none.txt",
    'OPEN "none/a.txt" FOR OUTPUT AS #1': "Cannot write none/a.txt",
    'OPEN "a" FOR OUTPUT AS #1: INPUT #1, x': "open for writing",
    'OPEN "a" FOR OUTPUT AS #1: CLOSE: OPEN "a" FOR INPUT AS #1: INPUT #1, x': "a has ended",
    'p = read_problem("none.txt")': "There is no file none.txt",
    "g = new_graph(2): x = g + 1": "this needs a number, and got a handle to a graph",
    "g = new_graph(2): IF g THEN END": "got a handle to a graph",
    "g = new_graph(2): x = 2 ^ g": "got a handle to a graph",
    "g = new_graph(2): a(g) = 1": "got a handle to a graph",
    "x = max_cut(3)": "max_cut takes a graph as graph, and got the number 3",
    "x = best_value(new_graph(2))": "takes a result as result, and got a handle to a graph",
    "g = new_graph(2.5)": "takes a whole number as vertices, and got the number 2.5",
    "add_edge(new_graph(2), 0, 1)": "from 1 to 2, not 0",
}


def failure(printed, statement):
    with pytest.raises(cb.basic.BasicError) as caught:
        printed(f'10 PRINT "ran"\n20 {statement}', "word\n")
    return str(caught.value)


@pytest.mark.parametrize(("statement", "cause"), (BEFORE_RUNNING | WHILE_RUNNING).items(), ids=lambda text: text[:30])
def test_line_and_cause(printed, capsys, statement, cause):
    message = failure(printed, statement)
    assert message.startswith("line 20: ")
    assert cause in message
    assert len(message) < 500
    assert capsys.readouterr().out.startswith("ran") == (statement in WHILE_RUNNING)


def test_a_jump_into_a_loop():
    with pytest.raises(cb.basic.BasicError, match="line 30: This NEXT has no FOR"):
        cb.basic.run("10 GOTO 30\n20 FOR i = 1 TO 2\n30 NEXT")


def test_a_number_used_twice():
    with pytest.raises(cb.basic.BasicError, match="line 10: Lines 1 and 3 of the file"):
        cb.basic.run("10 x = 1\n20 x = 2\n10 x = 3")


def test_the_command_shows_the_line_of_the_file():
    Path("p.bas").write_text("x = 1\n\n\ty = x +* 2\n")
    assert conbrio("basic", "p.bas") == (
        2,
        "",
        "Error: p.bas, line 3: Syntax error. A value should follow, but there is *.\n    y = x +* 2\n           ^\n",
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["none.bas"], "There is no program none.bas"),
        (["--disassemble"], "needs a program"),
        (["--seed", "-1"], "The seed"),
        (["--extend", "none.py"], "There is no file none.py"),
    ],
)
def test_usage(arguments, cause):
    outcome = conbrio("basic", *arguments)
    assert outcome.status == 2
    assert cause in outcome.err
