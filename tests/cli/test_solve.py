import json
import signal
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from commands import PROCESS, conbrio, result
from PIL import Image
from ranks import run

import conbrio as cb
from conbrio.boltzmann.search import Search

PETERSEN = nx.relabel_nodes(nx.petersen_graph(), lambda vertex: vertex + 1)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.mc").write_text("10 15\n" + "".join(f"{u} {v} 1\n" for u, v in PETERSEN.edges))
    Path("p.col").write_text("p edge 10 15\n" + "".join(f"e {u} {v}\n" for u, v in PETERSEN.edges))
    Path("q.qubo").write_text("p qubo 0 2 2 1\n0 0 -1.5\n1 1 2\n0 1 4\n")


def cut_in(path):
    vertices, sides = np.loadtxt(path, int, delimiter=",", skiprows=1).T
    return nx.cut_size(PETERSEN, vertices[sides == 1].tolist())


def test_a_cut_is_printed_written_and_plotted():
    outcome = conbrio("solve", "p.mc", "-o", "cut.csv", "--plot", "run.png")
    assert outcome.out.startswith("Best value: 12\n")
    assert "Read p.mc as maxcut: 10 vertices and 15 edges; maximising the cut." in outcome.err
    assert cut_in("cut.csv") == 12
    with Image.open("run.png") as picture:
        assert picture.format == "PNG"


def test_the_sense_and_numbering_are_the_files_own():
    lowest, highest = result("solve", "q.qubo", "-o", "s.json"), result("solve", "q.qubo", "--maximize")
    assert (lowest["best_value"], lowest["solution"]) == (-1.5, {"0": 1, "1": 0})
    assert (highest["best_value"], highest["solution"]) == (4.5, {"0": 1, "1": 1})
    assert json.loads(Path("s.json").read_text()) == lowest


def test_graph_tasks():
    colours = result("solve", "p.col")["solution"]
    assert set(colours.values()) == {1, 2, 3}
    assert all(colours[str(u)] != colours[str(v)] for u, v in PETERSEN.edges)
    apart = PETERSEN.subgraph(result("solve", "p.mc", "--as", "independent-set")["solution"])
    assert (len(apart), len(apart.edges)) == (4, 0)


def test_an_infeasible_answer_is_no_solution():
    outcome = conbrio("solve", "p.col", "--colours", "2", "--sweeps", "20", "-o", "c.csv", "--json")
    facts = json.loads(outcome.out)
    assert (outcome.status, facts["best_value"], facts["solution"], Path("c.csv").exists()) == (1, None, None, False)
    assert "more --colours" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["p.mc", "-o", "p.mc"], "one of the inputs"),
        (["p.mc", "-o", "nowhere/s.csv"], "Cannot write"),
        (["p.mc", "-o", "s.xlsx"], ".csv or .json"),
        (["p.mc", "--plot", "s.pdf"], "PNG"),
        (["p.mc", "--maximize", "--minimize"], "only one"),
        (["p.mc", "--index", "2"], "holds one problem"),
        (["p.col", "--maximize"], "can only minimise the number of colours. Leave out --maximize."),
        (["p.mc", "--time-limit", "-1"], "--time-limit must be"),
        (["p.mc", "--processors", "2"], "--processors is for --exchange trials"),
        (["p.mc", "--as", "clique", "--colors", "3"], "--colours is for a colouring, not for --as clique"),
        (["q.qubo", "--as", "clique"], "cannot be read as clique. Give --as qubo."),
    ],
)
def test_bad_requests_are_refused_before_the_work(arguments, complaint):
    outcome = conbrio("solve", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert complaint in outcome.err


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    look = Search._reason_to_stop
    monkeypatch.setattr(Search, "_reason_to_stop", lambda *given: signal.raise_signal(signal.SIGINT) or look(*given))
    outcome = conbrio("solve", "p.mc", "--time-limit", "60", "-o", "cut.csv", "--json")
    facts = json.loads(outcome.out)
    assert (outcome.status, facts["ended_by"], facts["best_value"]) == (130, "interrupt", cut_in("cut.csv"))


def test_one_rank_prints():
    outcome = run([*PROCESS, "solve", "p.mc", "--ranks", "2", "--json"])
    facts = json.loads(outcome.stdout)
    assert (outcome.returncode, facts["ranks"], facts["best_value"], outcome.stderr.count("Read p.mc")) == (0, 2, 12, 1)


def test_neither_torch_nor_scikit_learn_is_imported():
    command = [sys.executable, "-X", "importtime", "-m", "conbrio", "solve", "p.mc", "--plot", "run.png"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert imported & {"numba", "sklearn", "torch"} == {"numba"}


def test_the_plot_shows_the_history():
    annealed = cb.anneal(cb.Problem.from_qubo([[-1, 3], [0, -2]]))
    best, mean = cb.report.plot_annealing(annealed).axes[0].lines
    assert np.array_equal(np.column_stack([best.get_xydata(), mean.get_ydata()]), annealed.history)
