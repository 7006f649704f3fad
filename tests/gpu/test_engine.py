"""The tensor engine by itself, on a rule that has all that a rule may have."""

from typing import NamedTuple

import numpy as np
import pytest
import torch

from conbrio.core import random
from conbrio.dense import single_step
from conbrio.dense.operations import LINEAR, NO_SAMPLE, Batch, Criterion, Examples, OptimiserSettings, Parameters
from conbrio.dense.streaming import HostTable
from conbrio.dense.tensor_engine import TensorEngine

SIZE, ROWS, LOWER, UPPER = 10, 384, 13, 5
RANDOM = np.random.default_rng(0)
DATA = RANDOM.random((3, ROWS, LOWER), np.float32)
NETS = Parameters(*(RANDOM.normal(size=(3, *shape)) for shape in [(UPPER, LOWER), (LOWER,), (UPPER,)]))
ORDERS = np.stack([[RANDOM.permutation(ROWS) for _ in range(3)] for _ in range(2)]).swapaxes(1, 2)  # epoch, row, net
KEYS = [random.key(seed) for seed in range(3)]


class Run(NamedTuple):
    rbm: object
    units: tuple
    examples: Examples
    chains: object  # which persist
    every: object  # of their rows
    optimiser: OptimiserSettings
    decay: float
    target: float
    key: tuple
    totals: object


def as_rule(function):
    function.py_func = function
    return function


@as_rule
def learn(dense, run, order, step):
    v, h, errors, sums = run.units
    for start in range(0, len(order), SIZE):
        batch = Batch(min(SIZE, len(order) - start), 0, step + start // SIZE, run.key)
        dense.gather(run.examples.inputs, order, start, batch, v)
        dense.propagate(v, run.rbm.up, h, h, batch, 0)
        dense.gather(run.chains, run.every, 0, batch, errors)
        dense.scatter(h, batch, run.chains, 0)
        dense.descend(
            run.rbm, v, errors, batch, run.optimiser._replace(rate=run.optimiser.rate * (1 - run.decay * batch.step))
        )
        if run.target < 1:
            dense.propagate(h, run.rbm.down, sums, sums, batch, NO_SAMPLE)
            rows = order[start : start + SIZE]
            dense.loss(sums, run.examples, rows, Criterion(LINEAR, False, False), errors, run.totals)


def train(engine, net=0, cuts=(), own_data=True, rule=learn):
    """Two epochs, each with its own optimiser, totals and order. `net` may be a slice."""
    start = Parameters(*(array[net] for array in NETS))
    rbm = engine.connect(start, Parameters(*map(np.zeros_like, start)))
    lead, units = start.weights.shape[:-2], tuple(map(engine.units, (LOWER, UPPER, UPPER, LOWER)))
    key = engine.buffer(np.int32(KEYS).T) if lead else KEYS[net]
    examples = Examples(*map(engine.table, (DATA[net if own_data else 0], DATA[1], DATA[2, :, 0])))
    chains, every = engine.buffer(np.zeros((*lead, SIZE, UPPER), np.float32)), engine.buffer(np.arange(SIZE))
    totals = [engine.buffer(np.zeros((*lead, 2))) for _ in ORDERS]
    for epoch, order in enumerate(ORDERS):
        optimiser = OptimiserSettings(-0.02 / (1 + epoch), 0.5 + epoch / 4, 0.01)
        run = Run(rbm, units, examples, chains, every, optimiser, 0.005, 0.5, key, totals[epoch])
        for first, last in zip((0, *cuts), (*cuts, ROWS), strict=True):
            engine.run_steps(rule, run, engine.buffer(order[first * SIZE : last * SIZE, net]), 39 * epoch + first)
    return rbm.weights, rbm.velocities, rbm.biases, chains, *totals


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_replay_equals_plain_steps_and_captures_once(rig):
    plain = train(rig.engine("float32", SIZE))
    assert rig.captures == 0
    rig.replayed()
    whole = train(rig.engine("float32", SIZE))
    assert_close(whole, plain)
    assert rig.captures == 3  # many steps, one step and the short batch, for both epochs
    assert 6 < rig.replays < 40
    assert_equal(train(rig.engine("float32", SIZE), cuts=(1, 5, 38)), whole)


def test_each_replay_draws_fresh_numbers_and_they_are_the_cpus(rig):
    @as_rule
    def draw(dense, run, order, step):
        """Each weight counts the draws of a row and a unit that were not dropped."""
        units, inputs, ones, identity, counts, key = run
        for start in range(0, len(order), SIZE):
            batch = Batch(SIZE, 0, step + start // SIZE, key)
            dense.gather(ones, order, start, batch, units)
            dense.gather(identity, order, start, batch, inputs)
            dense.drop(units, batch, 2, 0.5)
            dense.descend(counts, inputs, units, batch, OptimiserSettings(SIZE / 2, 0.0, 0.0))

    rig.replayed()
    engine, steps = rig.engine("float32", SIZE), np.arange(7, 7 + 70, dtype=np.int32)[:, None, None]
    fixed = engine.units(64), engine.units(SIZE), engine.table(np.ones((SIZE, 64))), engine.table(np.eye(SIZE))
    zeros = Parameters(np.zeros((64, SIZE)), np.zeros(SIZE), np.zeros(64))
    for key in KEYS:
        counts = engine.connect(zeros, zeros)
        engine.run_steps(draw, (*fixed, counts, key), engine.buffer(np.arange(70 * SIZE) % SIZE), 7)
        rows = random.salted(key[0], steps, 2, np.arange(SIZE, dtype=np.int32)[:, None])
        draws = random.uniform(rows, random.salted(key[1], steps, 2, np.arange(64, dtype=np.int32)))
        np.testing.assert_allclose(engine.parameters(counts)[0].weights.T, (draws >= 0.5).sum(0), atol=0.01)
    assert rig.captures == 2


@pytest.mark.heavy
def test_compiled_steps_equal_plain_ones_and_a_new_seed_compiles_nothing(rig):
    plain = [train(rig.engine("float32", SIZE), net) for net in range(2)]
    rig.compiled()
    before = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    assert_close([train(rig.engine("float32", SIZE), net) for net in range(2)], plain)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == before + 1


@pytest.mark.parametrize("own_data", [True, False])
def test_nets_trained_together_equal_nets_trained_alone(rig, own_data):
    alone = [train(rig.engine("float32", SIZE), net, own_data=own_data) for net in range(3)]
    for way, room in (rig.plain, None), (rig.replayed, None), (rig.replayed, 5000):
        way(room)
        together = train(rig.engine("float32", SIZE), slice(None), own_data=own_data)
        assert_close(together, tuple(map(torch.stack, zip(*alone, strict=True))))


@pytest.mark.parametrize("way", ["plain", "replayed"])
def test_a_table_that_streams_changes_no_bit(rig, way):
    getattr(rig, way)()
    resident = train(rig.engine("bfloat16", SIZE))
    getattr(rig, way)(room=4000)
    engine = rig.engine("bfloat16", SIZE)
    assert isinstance(engine.table(DATA[0]), HostTable)
    assert_equal(train(engine), resident)


def refuse(work):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("capture", "cause"), [(refuse, "not permitted"), (lambda work: lambda: None, "the graph differs")]
)
def test_a_bad_capture_is_reported_and_training_goes_on(rig, caplog, capture, cause):
    plain = train(rig.engine("float32", SIZE))
    rig.replayed()
    rig.capture = capture
    assert_close(train(rig.engine("float32", SIZE)), plain)
    assert cause in caplog.text
    caplog.clear()


def test_a_missing_compiler_is_reported_and_steps_are_still_replayed(rig, caplog, monkeypatch):
    def missing(*_):
        raise RuntimeError("Failed to find C compiler")

    plain = train(rig.engine("float32", SIZE))
    rig.compiled()
    monkeypatch.setattr(single_step, "_compiled", {})
    monkeypatch.setattr(torch, "compile", lambda *_, **__: missing)
    assert_close(train(rig.engine("float32", SIZE)), plain)
    assert "Compiling the step failed on this device (Failed to find C compiler)" in caplog.text
    assert "Replaying" not in caplog.text
    assert rig.replays > 6
    caplog.clear()


def test_a_compiler_that_draws_other_numbers_is_caught(rig, caplog, monkeypatch):
    def miscompiled(step, *_):
        return lambda index, floats, keys, *tensors: step(index, floats, keys + 1, *tensors)

    plain = train(rig.engine("float32", SIZE))
    rig.compiled()
    monkeypatch.setattr(single_step.Step, "compiled", miscompiled)
    assert_equal(train(rig.engine("float32", SIZE)), plain)
    assert "the graph differs" in caplog.text
    caplog.clear()


def test_a_table_that_was_replaced_can_come_back(rig):
    @as_rule
    def copy(dense, run, order, step):
        table, units, target = run
        batch = Batch(SIZE, 0, step, KEYS[0])
        dense.gather(table, order, 0, batch, units)
        dense.scatter(units, batch, target, 0)

    rig.replayed()
    engine = rig.engine("float32", SIZE)
    tables, target = list(map(engine.table, DATA)), engine.buffer(np.zeros((SIZE, LOWER), np.float32))
    for number in 0, 1, 0, 2, 1:
        engine.run_steps(copy, (tables[number], engine.units(LOWER), target), engine.buffer(np.arange(SIZE)), 0)
        np.testing.assert_array_equal(engine.array(target), DATA[number, :SIZE])
    np.testing.assert_array_equal(list(map(engine.array, tables)), DATA)
    assert rig.captures == 2


def test_state_that_a_rule_rebinds_is_not_lost(rig, caplog):
    @as_rule
    def rebinding(dense, run, order, step):
        for start in range(0, len(order), SIZE):
            run.rbm.biases = run.rbm.biases + 1
            learn.py_func(dense, run, order[start : start + SIZE], step + start // SIZE)

    plain = train(rig.engine("float32", SIZE), rule=rebinding)
    rig.replayed()
    assert_close(train(rig.engine("float32", SIZE), rule=rebinding), plain)
    assert "the graph differs" in caplog.text
    caplog.clear()


def test_a_step_reads_nothing_back():
    assert train(TensorEngine(torch.device("meta"), "bfloat16", SIZE), slice(None), cuts=(1,))[0].is_meta


def test_float32_is_not_tf32(rig):
    seen = []
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        rig.engine("float32", 1).run(as_rule(lambda _: seen.append(torch.backends.cuda.matmul.allow_tf32)))
        seen.append(torch.backends.cuda.matmul.allow_tf32)
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False
    assert seen == [False, True]


def test_the_programs_own_precision_is_neither_used_nor_disturbed(rig):
    expected = train(rig.engine("float32", SIZE))
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(rig.device.type):
            assert_equal(train(rig.engine("float32", SIZE)), expected)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
