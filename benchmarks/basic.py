"""Neuro-Basic: the compiler, the machine, and a pattern-by-pattern training loop against FANN and the estimator.

    python benchmarks/basic.py [--rounds N]

FANN is Debian's libfann2.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from perceptron_rivals import in_fann
from timing import heading, ratio, row, take_turns

import conbrio as cb
from conbrio.basic.compiler import compile_lines
from conbrio.basic.machine import Machine
from conbrio.basic.syntax import lines_of

NETS = (900, 600, 30), (300, 200, 10), (203, 80, 26)
PATTERNS, EPOCHS, RATE = 1000, 3, 0.05
SAMPLE = """\
FOR i = 1 TO pattern_count(p) STEP 1
set_pattern(a, p, i): propagate(a, b, w)
total# = total# + (activity(b, 1) - SIN(i / 7)) ^ 2 * 0.5
IF total# > 100 AND i MOD 3 = 0 THEN PRINT "too much at"; i, total# ELSE count(i) = count(i) + 1
update_weights(a, b, w, 0.1 / (1 + i), 0.9)
NEXT i
name$ = LEFT$("experiment", 3) + STR$(#)
WHILE total# > 1: total# = total# / 2: WEND
a = new_layer(300): b = new_layer(10): w = new_weights(a, b)
p = load_patterns("set#.csv")"""
NET = """
p = load_patterns("{path}")
a = new_layer({0}): b = new_layer({1}): c = new_layer({2})
v = new_weights(a, b): w = new_weights(b, c)
"""
TRAINING = f"""
randomize_weights(v): randomize_weights(w)
FOR epoch = 1 TO {EPOCHS}: FOR i = 1 TO pattern_count(p)
  set_pattern(a, p, i)
  propagate(a, b, v)
  propagate(b, c, w)
  total = total + compare(c, p, i)
  backpropagate(c, b, w)
  update_weights(b, c, w, {RATE})
  update_weights(a, b, v, {RATE})
NEXT i, epoch
"""
SIEVE = """
DIM struck(200000): count = 0
FOR i = 2 TO 200000
  IF struck(i) = 0 THEN
    count = count + 1
    FOR j = i * i TO 200000 STEP i: struck(j) = 1: NEXT
  END IF
NEXT
"""
ARITHMETIC = "FOR i = 1 TO 1000000: s = s + i * 2: IF s > 1000 THEN s = s - 1000 ELSE s = s / 2\nNEXT"


def python_arithmetic() -> None:
    s = 0.0
    for i in range(1, 1_000_001):
        s = s + i * 2
        s = s - 1000 if s > 1000 else s / 2


def python_sieve() -> None:
    struck, count = [0] * 200_001, 0
    for i in range(2, 200_001):
        if struck[i] == 0:
            count += 1
            for j in range(i * i, 200_001, i):
                struck[j] = 1


def program(lines: int) -> str:
    texts = [text for copy in range(lines // 10) for text in SAMPLE.replace("#", str(copy)).splitlines()]
    return "\n".join(f"{10 * number} {text}" for number, text in enumerate(texts, 1))


def compiling(rounds: int) -> None:
    heading("Lines", "Compiling", "In a new process, with the import")
    for lines in 1000, 10_000:
        source = program(lines)
        warm = take_turns({"": lambda source=source: cb.basic.compile_source(source)}, rounds)[""]
        fresh = (
            "import sys, time; source, start = sys.stdin.read(), time.perf_counter(); import conbrio;"
            "conbrio.basic.compile_source(source); print(time.perf_counter() - start)"
        )
        cold = [float(subprocess.check_output([sys.executable, "-c", fresh], input=source.encode())) for _ in range(3)]
        row(f"{lines:,}", f"{np.median(warm):.3f} s", f"{np.median(cold):.3f} s")


def plain_loops(rounds: int) -> None:
    heading("Loop", "Neuro-Basic", "Its time over Python's")
    for name, source, twin in (
        ("A million sums and tests", ARITHMETIC, python_arithmetic),
        ("Sieve", SIEVE, python_sieve),
    ):
        times = take_turns({"basic": lambda source=source: cb.basic.run(source), "python": twin}, rounds)
        row(name, f"{np.median(times['basic']) * 1e3:.0f} ms", f"{1 / ratio(times, 'basic', ['python'])[0]:.1f}")


def in_basic(sizes: tuple[int, ...], path: Path) -> Callable[[], object]:
    machine = Machine(cb.basic.Context(seed=0))
    machine.run(cb.basic.compile_source(NET.format(*sizes, path=path)))
    loop = compile_lines(lines_of(TRAINING), machine.names)
    return lambda: machine.run(loop)


def training(rounds: int, folder: Path) -> None:
    heading("Net", "A pattern", "MCUPS", "Times FANN", "The estimator on one thread, times FANN")
    random = np.random.default_rng(0)
    for sizes in NETS:
        X, Y = random.random((PATTERNS, sizes[0])) - 0.5, random.random((PATTERNS, sizes[2]))
        path = folder / "patterns.train"
        np.savetxt(path, np.hstack([X, Y]), "%.5f", header=f"{PATTERNS} {sizes[0]} {sizes[2]}", comments="")
        net = cb.MLPRegressor(sizes[1], activation="logistic", output="logistic", solver="online", threads=1)
        net.set_params(learning_rate=RATE, epochs=EPOCHS)
        programs = {"basic": in_basic(sizes, path), "FANN": in_fann(X, Y, sizes[1:2], "online", EPOCHS)}
        times = take_turns(programs | {"estimator": lambda net=net, X=X, Y=Y: net.fit(X, Y)}, rounds)
        seconds = np.median(times["basic"]) / (PATTERNS * EPOCHS)
        weights = sizes[1] * (sizes[0] + 1) + sizes[2] * (sizes[1] + 1)
        gains = (f"{ratio(times, ours, ['FANN'])[0]:.1f}" for ours in ("basic", "estimator"))
        row("-".join(map(str, sizes)), f"{seconds * 1e6:.1f} µs", f"{weights / seconds / 1e6:,.0f}", *gains)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    compiling(rounds)
    plain_loops(rounds)
    with tempfile.TemporaryDirectory() as folder:
        training(rounds, Path(folder))
