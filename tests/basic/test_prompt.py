import io
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from commands import PROCESS, conbrio
from ranks import mpiexec


@pytest.fixture
def session(monkeypatch):
    def converse(*lines):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines) + "\n"))
        return conbrio("basic")

    return converse


def test_lines_are_stored_in_order_replaced_and_deleted(session):
    typed = "30 PRINT 3", "10 PRINT 1", "20 PRINT 2", "10 PRINT 0", "40 PRINT 4", "20", "LIST", "run"
    assert session(*typed, "LIST 30-", "DELETE 10-30", "list", "NEW", "LIST", "RUN") == (
        0,
        "10 PRINT 0\n30 PRINT 3\n40 PRINT 4\n 0 \n 3 \n 4 \n30 PRINT 3\n40 PRINT 4\n40 PRINT 4\n",
        "",
    )


def test_immediate_statements_share_the_variables(session):
    outcome = session(
        *("10 n = n + 1: DIM a(2): a(2) = 7: DEF FNd(x) = 2 * x", "20 READ d: END", "30 DATA 8, 9", "RUN"),
        *("PRINT n; a(2); FNd(d)", "GOTO 10", "PRINT n; d", "RUN", "PRINT n", "RUN 20", "PRINT n; d"),
        *("new = 2: list = 3", "FOR i = new TO list", "PRINT i;", "NEXT", "QUIT", "PRINT 0"),
    )
    assert outcome == (0, " 1  7  16 \n 2  9 \n 1 \n 0  8 \n 2  3 \n", "")


def test_the_papers_session(session):
    outcome = session(
        *("a = new_layer(300)", "b = new_layer(10)", "w = new_weights(a, b)", "propagate (a, b, w)", "PRINT a"),
        *("10 a = new_layer(300) ", "20 b = new_layer(10) ", "30 w = new_weights(a, b) ", "RUN", "PRINT w"),
    )
    assert outcome[:2] == (0, "<layer: 300 logistic neurons>\n<weights: 300 to 10 neurons>\n")


def test_errors_do_not_end_the_session(session):
    typed = "x = 5", "10 FOR i = 1 TO", "10 FOR i = 1 TO 2", "RUN", "PRINT 1 / 0", 'LOAD "none"', "LIST a", "PRINT x"
    status, out, err = session(*typed, "WHILE 1")
    assert (status, out) == (2, " 5 \n")
    assert re.findall("Error: (.{20})", err) == [
        *("line 10: Syntax erro", "line 10: This FOR ha", "There is no program ", "a is no line or rang"),
        "This WHILE has no WE",
    ]
    assert "Error: Division by zero.\n    PRINT 1 / 0" in err


def test_save_and_load(session):
    Path("plain.bas").write_text("FOR i = 1 TO 2\n\n  PRINT i;\nNEXT\n")
    outcome = session(
        '10 PRINT "é"', 'SAVE "one"', "NEW", 'SAVE "one"', "LOAD one", "RUN", 'RUN "plain.bas"', "SAVE two"
    )
    assert outcome.out == "é\n 1  2 \n"
    assert "There is no program to save" in outcome.err
    assert Path("one.bas").read_text("utf-8") == '10 PRINT "é"\n'
    assert Path("two.bas").read_text() == Path("plain.bas").read_text()


def test_a_slip_costs_no_program(session):
    outcome = session(
        "10 END", "new layer(3)", 'system "ls"', "save weights(w)", "LOAD " + "a" * 300, 'SAVE "~p",A', "LIST"
    )
    assert (outcome.out, outcome.err.count("Error")) == ("10 END\n", 4)
    assert list(Path().iterdir()) == [Path("~p.bas")]


def test_a_stopped_program_goes_on_with_its_files(session):
    Path("a").write_text("old")
    program = '10 OPEN "a" FOR OUTPUT AS #1: PRINT #1, 1: d = 0', "20 PRINT #1, 4 / d", "RUN"
    session(*program)
    assert (Path("a").read_text(), Path("a.unfinished").read_text()) == ("old", " 1 \n")
    session(*program, "d = 2", "GOTO 20")
    assert Path("a").read_text() == " 1 \n 2 \n"


def test_help(session):
    _, out, err = session("HELP", "HELP Propagate", "HELP mid", "help wend", "HELP propogate")
    for text in "new_layer, new_weights", "propagate(lower, upper, weights)\n", "MID$(text$, start, [count])", "Repeat":
        assert text in out
    assert "Did you mean propagate?" in err


@contextmanager
def terminal(*options):
    """The command on a terminal of its own. Gives it, and a function that types and then reads up to a pattern."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"XDG_STATE_HOME": str(Path.cwd()), "TERM": "dumb"}
    with subprocess.Popen(
        [*PROCESS, "basic", *options], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:

        def say(text, until):
            os.write(ours, text.encode())
            heard = ""
            while not re.search(until, heard, re.DOTALL):
                assert select.select([ours], [], [], 60)[0], heard
                heard += os.read(ours, 4096).decode()
            return heard

        try:
            yield process, say
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("ranks", ["1", "2"])
def test_ctrl_c_keeps_the_variables_and_history_is_kept(ranks):
    mpiexec(ranks)
    Path("conbrio").mkdir()
    Path("conbrio/neuro-basic-history").write_text("PRINT 6 * 7\n")
    with terminal("--ranks", ranks) as (process, say):
        say("", "> ")
        say("\x1b[A\n", " 42 .*> ")
        say('10 n = n + 1: IF n = 1000 THEN PRINT "run" + "ning"\n', "\n> ")
        say("20 GOTO 10\n", "\n> ")
        say("RUN\n", "running")
        process.send_signal(signal.SIGINT)
        say("", "(?=.*Stopped in line [12]0)(?=.*> )")
        say("INPUT x\n", r"\? ")
        say("many\n", r"Try again.*\? ")
        time.sleep(0.5)  # Python's readline misses a signal that comes between its prompt and its waiting
        process.send_signal(signal.SIGINT)
        say("", "> ")
        say("PRINT 50 + (n >= 1000)\n", " 49 .*> ")
        say("\x04", "")
        assert process.wait(60) == 0
    assert "20 GOTO 10" in Path("conbrio/neuro-basic-history").read_text()
