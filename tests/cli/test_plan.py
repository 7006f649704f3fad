"""conbrio plan."""

import json

import pytest
from commands import conbrio, result
from PIL import Image
from ranks import check_on

import conbrio as cb
from conbrio.plan import machine

PROBE_SECONDS = 2e-4  # seconds: no test depends on how well a probe is timed


@pytest.fixture(autouse=True)
def short_probes(monkeypatch):
    monkeypatch.setattr(machine, "PROBE_SECONDS", PROBE_SECONDS)


def speedups(facts):
    return {row["processors"]: row["speedup"] for row in facts["rows"]}


def sources(facts):
    return {name: entry["source"] for name, entry in facts["inputs"].items()}


def test_nangs_case_is_printed_and_plotted(tmp_path):
    outcome = conbrio("plan", "boltzmann", 2048, "--topology", "ring", "--plot", tmp_path / "plan.png")
    lines = [line.split() for line in outcome.out.splitlines()]
    assert ["64", "0.0203", "49.2", "77%"] in lines
    assert ["352", "0.00626", "159.8", "45%", "cost-effective"] in lines
    assert ["topology", "given", "ring"] in lines
    assert ["beta", "assumed", "1.1"] in lines
    assert Image.open(tmp_path / "plan.png").width > 1000


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("boltzmann 300 --delta 2 --theta 9 --beta 1.3", cb.plan.boltzmann_speedup(8, 300, "ring", 2, 9, 1.3)),
        ("boltzmann 300 --examples 4 --trials 9 --lambda 2", cb.plan.boltzmann_learning_speedup(8, 300, 4, 9) / 2),
        ("mlp 203,80,26 --paper", cb.plan.music_speedup(8, (203, 80, 26))),
        ("mlp 1,024-80-2,500 --paper", cb.plan.music_speedup(8, (1024, 80, 2500))),
        ("boltzmann 1,048,576 --paper", cb.plan.boltzmann_speedup(8, 2**20)),
        ("mlp 4-3-2 --solver rprop --patterns 9 --sigma 2", 8 * cb.plan.kryuchin_efficiency(8, 23, 9, sigma=2)),
        ("rbm 784-500 --paper --batch-size 1000", cb.plan.belief_speedup(8, 784, 500, 1000)),
        ("cellular 300X200 --paper --radius 2", cb.plan.cellular_speedup(8, 300, 200, 2)),
    ],
)
def test_each_papers_model(arguments, expected):
    assert speedups(result("plan", *arguments.split(), "--processors", 8)) == pytest.approx({1: 1, 8: expected})


@pytest.mark.parametrize(
    "arguments",
    [
        "dbn 64-32-16 --batch-size 10",
        "mlp 21-16-3",
        "mlp 21-5-3 --solver steepest --patterns 100",
        "cellular 30x30",
        "boltzmann 30 --exchange trials",
        "boltzmann 30 --reads 64",
    ],
)
def test_one_machine_is_best_for_a_small_job_on_a_slow_network(arguments):
    facts = result("plan", *arguments.split(), "--network", "ethernet", "--latency", 100_000)
    assert (facts["cost_effective"], facts["one_machine_is_best"], max(speedups(facts))) == (1, True, 4096)
    assert [sources(facts)[name] for name in ("rate", "latency", "bandwidth")] == ["measured", "given", "assumed"]
    assert facts["inputs"]["latency"]["value"] == 0.1


def test_the_verdict_in_words():
    out = conbrio("plan", "mlp", "21-16-3", "--latency", 100_000, "--processors", "3,5").out
    assert "One machine is the best choice" in out
    assert [line.split()[0] for line in out.splitlines()[3:6]] == ["1", "3", "5"]


def plans_in_a_job(team):
    machine.PROBE_SECONDS = 5 * PROBE_SECONDS
    for model in "mlp", "rbm":
        outcome = conbrio("plan", model, "21-16", "--mpi", "--json")
        assert (outcome.status, bool(outcome.out)) == (0, team.is_lead), outcome.err
        if team.is_lead:
            facts = json.loads(outcome.out)
            assert set(sources(facts).values()) == {"measured"}
            assert min(facts["inputs"][name]["value"] for name in ("latency", "bandwidth", "slowdown")) > 0
            assert any("share one machine's memory" in note for note in facts["notes"])


@pytest.mark.heavy
def test_a_jobs_network_is_measured():
    check_on(2, plans_in_a_job)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("rbm 784", "written like 784-500"),
        ("cellular big", "written like 2048x2048"),
        ("mlp 9-0-3", "size must be"),
        ("mlp 9-3 --solver adam", "--solver must be"),
        ("rbm 9-3 --solver rprop", "--solver does not apply"),
        ("mlp 9-3 --batch-size 5", "--batch-size does not apply"),
        ("boltzmann 30 --delta 8 --network ethernet", "--network does not apply to the published model"),
        ("boltzmann 30 --lambda 2", "Give --examples"),
        ("boltzmann 30 --paper --ranks 2", "measures nothing"),
        ("dbn 9-3-2 --paper", "one layer at a time"),
        ("mlp 9-3 --network wifi", "ethernet, ethernet-10g, infiniband"),
        ("mlp 9-3 --bandwidth 0", "--bandwidth must be"),
        ("mlp 9-3 --processors 1-64", "such as 2,64,1024"),
        ("mlp 9-3 --processors 2,1,024", "such as 2,64,1024"),
        ("mlp 1,024,80,26", "written like 900-600-30"),
        ("mlp 900-60,30", "written like 900-600-30"),
        ("boltzmann 30 --colours 5", "with --exchange colours"),
        ("mlp 9-3 --epochs 0", "--epochs must be"),
        ("boltzmann 30 --delta -1", "--delta must be"),
        ("mlp 9-3 --plot plan.pdf", "PNG"),
    ],
)
def test_bad_input_is_explained(arguments, words):
    outcome = conbrio("plan", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err
