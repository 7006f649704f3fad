"""The language, against what Microsoft's BASICs do."""

import math
import random
import subprocess
import sys
from pathlib import Path

import pytest
from commands import conbrio

import conbrio as cb


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("10 - 4 - 3", 3),
        ("8 / 4 / 2", 1),
        ("-2 ^ 2", -4),
        ("2 ^ 3 ^ 2", 64),
        ("2 ^ -1", 0.5),
        ("2 * -3", -6),
        ("--3", 3),
        ("-" * 5001 + "+3", -3),
        ("2 ^ -1 * 4", 2),
        ("-1 = NOT 0", -1),
        ("7 \\ 2 * 2", 1),
        ("-7 \\ 2", -3),
        ("10 MOD 8 \\ 2", 2),
        ("1 + 7 MOD 4", 4),
        ("-7 MOD 3", -1),
        ("7 MOD -3", 1),
        ("25.68 MOD 6.99", 5),
        ("1 < 2", -1),
        ("3 > 2 > 1", 0),
        ("1 + 1 = 2", -1),
        ("1 >< 2 AND 1 =< 1 AND 2 => 1", -1),
        ("NOT 1 = 2", -1),
        ("NOT 5", -6),
        ("NOT 0 AND 0", 0),
        ("1 OR 2 AND 4", 1),
        ("6 XOR 3 OR 8", 13),
        ("(1 < 2) AND 6", 6),
        ("(1 < 2) XOR (1 < 3)", 0),
        ("(1 < 2) * 3 + (2 < 1)", -3),
        ('"abc" < "abd" AND "B" < "a"', -1),
        ("1e3 + .5 + 2. + 25E-2", 1002.75),
        ("INT(-2.5) * 100 + FIX(-2.5) * 10 + CINT(2.5)", -317),
        ("CINT(0.49999999999999994)", 0),
        ("ROUND(2.345678, 2)", 2.35),
        ("ROUND(0.125, 2) * 100 + ROUND(-1250, -2) + ROUND(2.5) + ROUND(7, 400) + ROUND(7, -4000)", -1277),
        ("SGN(-3) + ABS(-4) + SQR(16)", 7),
        ("ABS(1 = 1)", 1),
        ("4 * ATN(1)", math.pi),
        ("EXP(LOG(5)) + SIN(PI / 2) + COS(0) + TAN(PI / 4) + TANH(0)", 8),
        ("MAX(1, 5, 3) - MIN(2) + TRUE + FALSE", 2),
        ('LEN("a""b") + ASC("A")', 68),
        ('VAL(" -1.5e1 apples") + VAL("apples")', -15),
        ('INSTR("banana", "an") * 100 + INSTR(3, "banana", "an") * 10 + INSTR("a", "b")', 240),
        ("+".join(["1"] * 5000), 5000),
        ("(1 + " * 90 + "1" + ")" * 90, 91),
    ],
    ids=lambda value: str(value)[:40],
)
def test_numbers(expression, value):
    assert cb.basic.run(f"x = {expression}")["x"] == pytest.approx(value, abs=1e-14)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('LEFT$("hello", 2) + RIGHT$("hello", 3) + RIGHT$("x", 0) + RIGHT$("yz", 3)', "helloyz"),
        ('MID$("hello", 2, 3) + MID$("hello", 4) + MID$("hello", 9)', "elllo"),
        ("STR$(5) + STR$(-0.25)", " 5-0.25"),
        ('UCASE$("é") + LCASE$("B") + CHR$(67)', "ÉbC"),
        ('LTRIM$(" a ") + RTRIM$(" b ") + TRIM$(" c ")', "a  bc"),
        ('SPACE$(2) + STRING$(3, "ab") + STRING$(2, 42)', "  aaa**"),
        ('USING$("[##.##] [+#] [#,###] [#.##^^^^]", 3.14159, 2, 1234, 1234.5)', "[ 3.14] [+2] [1,234] [1.23E+03]"),
        ('USING$("! \\ \\ &_!", "one", "three", "all")', "o thr all!"),
        ('USING$("## #.## .##", 2.5, 2.675, 0.5)', " 3 2.68 .50"),
        ('USING$("## ", 1, 2, 3) + USING$("#.# and #", -0.01)', " 1  2  3 0.0 and "),
        ('"\'); import os; (\'" + "{0} \\"', "'); import os; ('{0} \\"),
    ],
)
def test_strings(expression, value):
    assert cb.basic.run(f"x$ = {expression}")["x$"] == value


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ('PRINT 1; -2; "a"; "b"', " 1 -2 ab\n"),
        ('PRINT "a", "b"; : ? "c", : PRINT : PRINT', "a" + " " * 13 + "bc" + " " * 12 + "\n\n"),
        ('x = 2: PRINT "x=" x "!"', "x= 2 !\n"),
        ('PRINT "ab"; TAB(5); "c"; SPC(2); "d"; TAB(2); "e"', "ab  c  d\n e\n"),
        ("PRINT 0.1 + 0.2; 1 / 3; 1E20; 123456789012; 1E-7; -0", " 0.3  0.333333333  1E+20  123456789012  1E-07  0 \n"),
        ('PRINT USING "#.#|"; 1.26, 2; : PRINT "."', "1.3|2.0|.\n"),
        ('30 PRINT "c"\n10 print "a"\n20 Print "b"', "a\nb\nc\n"),
        ("Total = 1: TOTAL = total + 1: PRINT toTal", " 2 \n"),
        ('s = s + 1: t$ = t$ + "a": PRINT s; t$', " 1 a\n"),
        ('a = 1: a$ = "s": a% = 2.5: a(1) = 4: PRINT a; a$; a%; a(1)', " 1 s 3  4 \n"),
        ("input = 1: output = 2: data = 3: step = 4: remainder = 5: PRINT input+output+data+step+remainder", " 15 \n"),
        ("DIM max(2): max(1) = 7: pi = 3: PRINT max(1); pi", " 7  3 \n"),
        ("PRINT 1 ' 2\nREM PRINT 3: PRINT 4\nPRINT \"'\": rem", " 1 \n'\n"),
        ("FOR i = 1 TO 3: PRINT i;: NEXT: PRINT i", " 1  2  3  4 \n"),
        ("FOR i = 3 TO 1 STEP -2: PRINT i;: NEXT i", " 3  1 "),
        ("FOR i = 2 TO 1: PRINT i: NEXT: PRINT i", " 2 \n"),
        ("FOR x = 0.1 TO 0.3 STEP 0.1: PRINT x;: NEXT", " 0.1  0.2  0.3 "),
        ("n = 2: FOR i = 1 TO n: n = 9: PRINT i;: NEXT", " 1  2 "),
        ("FOR i = 1 TO 2: FOR j = i TO 2: PRINT i * 10 + j;: NEXT j, i", " 11  12  22 "),
        ("FOR i = 1 TO 4\nIF i MOD 2 THEN NEXT i\nPRINT i;\nNEXT i", " 2  4 "),
        ("FOR i = 1 TO 9\nWHILE 1\nEXIT WHILE\nWEND\nIF i = 3 THEN EXIT FOR\nNEXT\nPRINT i", " 3 \n"),
        ("DO: n = n + 1: LOOP UNTIL n AND 2: DO WHILE n < 4: n = n + 1: LOOP: DO UNTIL 5: n = 0: LOOP: ? n", " 4 \n"),
        ("DO\nn = n + 1\nIF n = 3 THEN EXIT DO\nLOOP\nDO: ? n;: n = n - 1: LOOP WHILE n", " 3  2  1 "),
        ("WHILE n < 3: n = n + 1: PRINT n;: WEND", " 1  2  3 "),
        ("IF 0 THEN PRINT 1: PRINT 2\nIF 1 THEN PRINT 3;: PRINT 4 ELSE PRINT 5: PRINT 6", " 3  4 \n"),
        ("FOR i = 0 TO 3\nIF i > 1 THEN IF i = 2 THEN ? 1; ELSE ? 2; ELSE ? 3;\nNEXT", " 3  3  1  2 "),
        (
            "FOR i = 1 TO 3\nIF i = 1 THEN\n? 1;\nELSEIF i = 2 THEN\nIF 0 THEN ? 0\n? 2;\nELSE\n? 3;\nEND IF\nNEXT",
            " 1  2  3 ",
        ),
        ("10 IF 0 THEN 20 ELSE 30\n20 PRINT 2\n30 IF 1 GOTO 50\n40 PRINT 4\n50 GO TO 70\n60 PRINT 6\n70 REM", ""),
        ("again: n = n + 1: IF n < 3 THEN again\nPRINT n: END: PRINT 0", " 3 \n"),
        ("10 n = 3: GOSUB 20: END\n20 IF n THEN ? n;: n = n - 1: GOSUB 20: ? 0;\n30 RETURN", " 3  2  1  0  0  0 "),
        ("FOR i = 0 TO 3: ON i GOSUB a, b: ? 0;: NEXT: END\na: ? 1;: RETURN\nb: ? 2;: RETURN", " 0  1  0  2  0  0 "),
        ("10 ON 2 GOTO 20, 30\n20 ? 2\n30 ON 5 GOTO 20: ? 3", " 3 \n"),
        (
            'x = 5: y = 1: ? FNa(2); x; FN b$("s", 2)\nDEF FNa(x) = x + y\nDEF FN b$(s$, n) = STRING$(n, s$)',
            " 3  5 ss\n",
        ),
        ('READ a, b$, c$, d: ? a; b$; c$; d\nDATA -1.5, two words: DATA "x, y:",', "-1.5 two wordsx, y: 0 \n"),
        ("10 DATA 1\n20 DATA 2\n30 READ a, b: RESTORE 20: READ c: RESTORE: READ d: ? a; b; c; d", " 1  2  2  1 \n"),
        ('DIM a(2, 3), s$(1): a(2, 3) = 6: a(0.6, 1) = 1: ? a(2, 3); a(1, 1.4); a(0, 0); s$(1); "."', " 6  1  0 .\n"),
        ("DIM a(2): a(1) = 5: DIM a(3): PRINT a(1)", " 0 \n"),
        ("i = 1: a(1) = 2: SWAP i, a(i): PRINT i; a(1); a(2)", " 2  1  0 \n"),
        ("DIM g(2): g(2) = new_graph(3): h = g(2): PRINT h", "<graph: 3 vertices, 0 edges>\n"),
        ("\ufeff10 PRINT 1\r\n20 PRINT\u00a02\r\n\x1a", " 1 \n 2 \n"),
        ("", ""),
    ],
)
def test_statements(printed, source, output):
    assert printed(source) == output


def test_input(printed):
    source = 'INPUT n, a(n): INPUT "Name"; s$: INPUT "x=", x: LINE INPUT t$: PRINT a(2); s$; x; t$'
    assert printed(source, '2, 5\n"Doe, J"\n1e2\na, "b"\n') == '? \nName? \nx=\n\n 5 Doe, J 100 a, "b"\n'


def test_files_come_back_as_they_were_printed(printed):
    source = """
        OPEN "a.txt" FOR OUTPUT AS #1: PRINT #1, 1; -2.5: PRINT #1, "é,"; 3: CLOSE #1
        OPEN "a.txt" FOR APPEND AS 2: PRINT #2, USING "#.#"; 4: CLOSE
        OPEN "a.txt" FOR INPUT AS #1: INPUT #1, a, b, c$, d
        WHILE NOT EOF(1): LINE INPUT #1, e$: WEND
        PRINT a; b; c$; d; e$; exists("a.txt"); exists("b.txt")
    """
    assert printed(source) == " 1 -2.5 é 3 4.0-1  0 \n"
    assert Path("a.txt").read_text("utf-8") == " 1 -2.5 \né, 3 \n4.0\n"


def test_a_failed_program_keeps_what_it_wrote():
    with pytest.raises(cb.basic.BasicError):
        cb.basic.run('OPEN "a.txt" FOR OUTPUT AS #1: PRINT #1, "so far": x = 1 / 0')
    assert Path("a.txt").read_text() == "so far\n"


def test_a_failed_program_leaves_the_old_file():
    Path("a.txt").write_text("old")
    for written, files in ("", {}), ('PRINT #1, "new"', {"a.txt.unfinished": "new\n"}):
        with pytest.raises(cb.basic.BasicError):
            cb.basic.run(f'OPEN "a.txt" FOR OUTPUT AS #1: {written}: x = 1 / 0')
        assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.txt": "old"} | files
    cb.basic.run('OPEN "a.txt" FOR OUTPUT AS #1: PRINT #1, "whole"')
    assert Path("a.txt").read_text() == "whole\n"


def test_an_apostrophe_within_a_word_of_data_starts_no_remark(printed):
    assert printed("READ a$, b$: PRINT a$; b$: DATA O'Brien, x ' two names") == "O'Brienx\n"


def test_names_and_strings_never_become_python(printed):
    names = "class", "lambda", "None", "__class__", "at", "t", "key", "context", "machine", "whole", "s0", "stretch"
    text = "'); {0} {} %s \\n # \\"
    source = "".join(f'{n} = 1: {n}$ = "{text}": DIM {n}(2): {n}({n}) = {n} + 1: ? {n}({n}); {n}$\n' for n in names)
    assert printed(source) == f" 2 {text}\n" * len(names)


def test_random_numbers_follow_the_seed():
    source = "a = RND: b = RND(1): c = RND(0): RANDOMIZE 3: d = RND: e = RND(-1): f = RND(-1)"
    first, again, other, fresh = (cb.basic.run(source, random_state=seed) for seed in (3, 3, 4, None))
    assert first == again
    assert first["a"] == first["d"] == other["d"] != first["b"] == first["c"]
    assert len({first["a"], other["a"], fresh["a"], cb.basic.run(source)["a"]}) == 4
    assert first["e"] == first["f"] == fresh["e"]


def test_randomize_alone_gives_new_numbers_that_a_seed_still_fixes():
    first, again = (cb.basic.run("RANDOMIZE: a = RND: RANDOMIZE: b = RND", random_state=1) for _ in range(2))
    assert first == again
    assert first["a"] != first["b"]


def test_a_long_expression_is_worked_out_from_the_left():
    draws = random.Random(1)
    expected = draws.random() - sum(weight * draws.random() for weight in range(100))
    source = "x = RND - (" + " + ".join(f"{weight} * RND" for weight in range(100)) + ")"
    assert cb.basic.run(source, random_state=1)["x"] == pytest.approx(expected)


def test_the_clock_runs():
    found = cb.basic.run("a = TIMER: b = TIMER: t$ = TIME$: d$ = DATE$")
    assert 0 <= found["a"] <= found["b"]
    assert (found["t$"].count(":"), found["d$"].count("-")) == (2, 2)


def test_disassembly():
    Path("p.bas").write_text('10 FOR i = 1 TO 2: PRINT "a"; FNf(i): NEXT\n20 DEF FNf(x) = -SQR(x)\n30 DATA 1, "b"')
    assert conbrio("basic", "p.bas", "--disassemble").out.splitlines() == [
        '\' line 10: FOR i = 1 TO 2: PRINT "a"; FNf(i): NEXT',
        *("0000  PUSH        1", "0001  PUSH        2", "0002  PUSH        1", "0003  FOR         -> 0011 i"),
        *("0004  PUSH        none", "0005  PUSH        none", '0006  PUSH        "a"', "0007  LOAD        i"),
        *("0008  APPLY       fnf 1", "0009  PRINT       value value new-line", "0010  NEXT        -> 0004 i"),
        *("0011  END", "", "fnf:", "' line 20: DEF FNf(x) = -SQR(x)"),
        *("0000  ARGUMENT    0", "0001  CALL        sqr 1", "0002  NEGATE", "0003  RESULT", "", 'data: 1, "b"'),
    ]


def test_a_plain_program_starts_without_the_heavy_libraries():
    program = (
        "import sys, conbrio, conbrio.cli; assert 'lark' not in sys.modules; conbrio.basic.run('x = SQR(2) + RND');"
        "print(sorted({'numba', 'sklearn', 'torch', 'matplotlib', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
