"""Whole programs, on one process and on several. Each example carries its output, on lines that start with '>."""

import contextlib
import io
import re
import signal
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from commands import PROCESS, conbrio
from ranks import check_on, mpiexec, run

import conbrio as cb

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(ROOT.glob("examples/*.bas"))
FRACTION = re.compile(r" *(\d+\.\d+)")


def check_output(output, expected, within):
    """The same words and whole numbers, and fractions that differ by no more than `within(their text)`."""
    found, wanted = FRACTION.split(output.rstrip()), FRACTION.split(expected.rstrip())
    assert found[::2] == wanted[::2]
    for number, reference in zip(found[1::2], wanted[1::2], strict=True):
        assert float(number) == pytest.approx(float(reference), abs=within(reference)), output


def rounding(reference):
    """One in the last digit that is printed."""
    return 1.01 * 10.0 ** -len(reference.partition(".")[2])


def another_seed(reference):
    return float(reference) / 4 + 4 * rounding(reference)


@cache
def printed_by(example):
    outcome = conbrio("basic", example, "--quiet")
    assert outcome.status == 0, outcome.err
    return outcome.out


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(example):
    expected = "\n".join(re.findall(r"^'> ?(.*)", example.read_text(), re.MULTILINE))
    check_output(printed_by(example), expected, another_seed)


@pytest.mark.parametrize(
    "source", re.findall(r"```basic\n(.*?)```", (ROOT / "docs/neuro-basic.md").read_text(), re.DOTALL)
)
def test_the_guides_programs_learn(printed, source):
    assert 0 < float(re.findall(r"0\.\d+", printed(source, random_state=0))[-1]) < 0.1


# Every way to reach into weights, on layers that leave some ranks with few neurons or none.
LAYERS = """
    RANDOMIZE 2: p = new_patterns(40, 3): a = new_layer(40)
    FOR i = 1 TO 9: FOR j = 1 TO 40: set_activity(a, j, RND): NEXT: add_pattern(p, a, RND, RND, RND): NEXT
    b = new_layer(70, "tanh"): c = new_layer(20, "relu"): d = new_layer(3, "softmax")
    u = new_weights(a, b): v = new_weights(b, c): w = new_weights(c, d)
    FOR i = 1 TO 9
      set_pattern(a, p, i): propagate(a, b, u): propagate(b, c, v): propagate(c, d, w): total = total + compare(d, p, i)
      backpropagate(d, c, w): update_weights(b, c, v, 0.01, 0.5, 0.1): backpropagate(c, b, v)
      update_weights(c, d, w, 0.01): update_weights(a, b, u, 0.01, 0.5)
      set_weight(u, i, 7 * i, weight(u, 0, 71 - 7 * i))
    NEXT
    save_weights(u, "u"): load_weights(u, "u")
"""


def run_everything(team, outputs):
    for example, on_one in zip(EXAMPLES, outputs, strict=True):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            cb.basic.run(example, team=team)
        if team.is_lead:
            check_output(output.getvalue(), on_one, rounding)
        else:
            assert output.getvalue() == ""
    shared = cb.basic.run(LAYERS, team=team)
    alone = team.on_lead(lambda: {k: v.table() for k, v in cb.basic.run(LAYERS).items() if k in "uvw"})
    for name, table in alone.items():
        np.testing.assert_allclose(shared[name].table(), table, atol=1e-5)
    outside = cb.basic.run("r = RND: RANDOMIZE: s = RND: t = TIMER", team=team)
    team.agree(outside | {"total": shared["total"]})


@pytest.mark.heavy
@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_change_nothing(ranks):
    check_on(ranks, run_everything, list(map(printed_by, EXAMPLES)))


def test_the_command_on_ranks_has_one_console_and_one_writer():
    mpiexec(3)
    Path("p.bas").write_text("""INPUT "n"; n: OPEN "log" FOR APPEND AS #1
        FOR i = 1 TO n: PRINT #1, i: PRINT INT(1000 * RND);: NEXT: PRINT
        OPEN "none" FOR INPUT AS #2""")
    one, three = (run([*PROCESS, "basic", "p.bas", "--seed", "4", "--ranks", n], input="2\n") for n in "13")
    assert re.fullmatch(r"n\? \n \d+  \d+ \n", one.stdout)
    assert one.stderr.startswith("Error: p.bas, line 3: There is no file none.")
    assert (three.returncode, three.stdout, three.stderr) == (2, one.stdout, one.stderr)
    assert Path("log").read_text() == " 1 \n 2 \n" * 2


def test_ctrl_c_ends_a_program_on_ranks_and_keeps_its_file():
    mpiexec(2)
    Path("p.bas").write_text('10 OPEN "out" FOR OUTPUT AS #1: PRINT #1, "kept": PRINT "running"\n20 GOTO 20')
    command = [*PROCESS, "basic", "p.bas", "--ranks", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60), process.returncode) == (("", "Stopped in line 20.\n"), 130)
    assert Path("out").read_text() == "kept\n"


def test_ranks_stop_together_when_nobody_reads_their_output():
    mpiexec(2)
    Path("p.bas").write_text("10 PRINT 1: GOTO 10")
    command = [*PROCESS, "basic", "p.bas", "--ranks", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == ("Stopped in line 10.\n", 130)
