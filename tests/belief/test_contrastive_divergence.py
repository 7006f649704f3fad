"""Both engines against the rule written out in float64."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

import conbrio as cb
from conbrio.belief.streams import Stream
from conbrio.core import processor, random

DEVICES = ["cpu", "torch-cpu"]


def draws(seed, step, turn, shape):
    first, second = random.key(seed, Stream.TRAINING)
    step, rows, units = np.int32([step]), *(np.arange(n, dtype=np.int32) for n in shape)
    return random.uniform(random.salted(first, step, turn, rows[:, None]), random.salted(second, step, turn, units))


def reference(X, W, a, b, *, epochs, batch_size, k=1, rate=0.1, target=None, seed=0):
    """Returns the parameters, and each epoch's mean squared error, sum of roots and mean activity."""
    X, W, a, b = (np.array(array, np.float64) for array in (X, W, a, b))
    dW, da, db, step, curves = 0, 0, 0, 0, []
    for epoch in range(epochs):
        momentum, errors, activity = 0.5 if epoch < 1 else 0.9, [], 0
        for v0 in np.split(X, range(batch_size, len(X), batch_size)):
            h0 = h1 = expit(v0 @ W.T + b)
            for turn in range(k):
                v1 = expit((draws(seed, step, turn, h1.shape) < h1) @ W + a)
                h1 = expit(v1 @ W.T + b)
            dW = momentum * dW + rate * ((h0.T @ v0 - h1.T @ v1) / len(v0) - 0.01 * W)
            da = momentum * da + rate * (v0 - v1).mean(0)
            db = momentum * db + rate * (h0 - h1).mean(0)
            W, a, b, step = W + dW, a + da, b + db, step + 1
            if target and h0.mean() > target:
                b -= 0.1 * (h0.mean(0) - target)
            errors.append(np.square(v0 - v1).sum())
            activity += h0.sum()
        curves.append((sum(errors) / X.size, np.sqrt(errors).sum(), activity / len(X) / len(b)))
    return (W, a, b), np.transpose(curves)


def problem(rows, visible, hidden):
    rng = np.random.default_rng(rows)
    return (
        rng.random((rows, visible)),
        rng.normal(0, 0.2, (hidden, visible)),
        *(rng.normal(size=n) for n in (visible, hidden)),
    )


def trained(X, *parameters, epochs, **options):
    rbm = cb.RBM.from_parameters(
        *parameters, initial_epochs=1, weight_cost=0.01, shuffle=False, random_state=0, **options
    )
    for _ in range(epochs):
        rbm.partial_fit(X)
    return (rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_), rbm


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("rows", "visible", "hidden", "batch_size", "k", "target"),
    [
        (1, 1, 1, 1, 1, None),
        (23, 7, 5, 10, 3, None),
        (83, 45, 37, 35, 1, 0.05),
        (83, 45, 37, 35, 1, 0.95),
        (64, 32, 64, 32, 2, None),
        (131, 161, 97, 125, 1, None),
    ],
)
def test_float32_steps_match_the_reference(device, rows, visible, hidden, batch_size, k, target):
    case = problem(rows, visible, hidden)
    expected, curves = reference(*case, epochs=2, batch_size=batch_size, k=k, target=target)
    options = {"batch_size": batch_size, "gibbs_steps": k, "sparsity_target": target}
    actual, rbm = trained(*case, epochs=2, device=device, precision="float32", **options)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=3e-6)
    np.testing.assert_allclose([rbm.error_curve_, rbm.batch_error_curve_, rbm.activity_curve_], curves, rtol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("rows", "visible", "hidden", "batch_size"), [(9, 7, 5, 5), (83, 45, 37, 50), (199, 161, 97, 125)]
)
def test_bfloat16_steps_match_the_reference(device, rows, visible, hidden, batch_size):
    X, *start = problem(rows, visible, hidden)
    expected, _ = reference(X, *start, epochs=1, batch_size=batch_size, rate=0.01)
    actual, _ = trained(
        X, *start, epochs=1, device=device, precision="bfloat16", batch_size=batch_size, learning_rate=0.01
    )
    for got, wanted, before in zip(actual, expected, start, strict=True):
        assert np.linalg.norm(got - wanted) < 0.01 * np.linalg.norm(wanted - before)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.02)])
def test_steps_that_skip_zeros_match_the_reference(precision, tolerance):
    """Some blocks of rows are sparse and some not, and the hidden states are sparse."""
    X, W, a, b = problem(165, 333, 275)
    X[:100] *= np.random.default_rng(0).random((100, 333)) < 0.1
    start = W / 4, a, b - 3
    expected, _ = reference(X, *start, epochs=1, batch_size=130, rate=0.01)
    actual, _ = trained(X, *start, epochs=1, precision=precision, batch_size=130, learning_rate=0.01)
    for got, wanted, before in zip(actual, expected, start, strict=True):
        assert np.linalg.norm(got - wanted) < tolerance * np.linalg.norm(wanted - before)


def test_a_rows_activities_do_not_depend_on_whether_its_neighbours_are_sparse():
    X, *parameters = problem(64, 333, 275)
    X[:32] *= X[:32] > 0.9
    rbm = cb.RBM.from_parameters(*parameters)
    np.testing.assert_array_equal(rbm.transform(np.roll(X, 16, axis=0)), np.roll(rbm.transform(X), 16, axis=0))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_number_of_threads_changes_no_bit(precision):
    X = np.random.default_rng(0).random((700, 300))
    options = {"epochs": 3, "batch_size": 130, "sparsity_target": 0.1, "precision": precision, "random_state": 1}
    alone, *others = (cb.RBM(200, threads=threads, **options).fit(X) for threads in (1, 2, 7))
    for other in others:
        np.testing.assert_array_equal(other.components_, alone.components_)
        np.testing.assert_array_equal(other.error_curve_, alone.error_curve_)


@pytest.mark.heavy
@pytest.mark.skipif(
    not {"avx512f", "fma"} <= processor.features(), reason="the other tests already run without AVX-512"
)
def test_the_kernels_are_right_when_compiled_for_avx2():
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+sse2,+avx,+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", __file__, "-q", "-k", "match_the_reference and not torch"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
