"""The parts that can be added to contrastive divergence, against their equations in float64 and on data."""

import numpy as np
import pytest
from energies import mixture, random_rbm
from scipy.special import expit, ndtri
from scipy.stats import multivariate_normal, norm
from sklearn.datasets import load_breast_cancer, load_wine, make_blobs

import conbrio as cb
from conbrio.belief.streams import Stream
from conbrio.core import random


def chances(step, turn, shape):
    first, second = random.key(0, Stream.TRAINING)
    step, rows, units = np.int32([step]), *(np.arange(n, dtype=np.int32) for n in shape)
    return random.uniform(random.salted(first, step, turn, rows[:, None]), random.salted(second, step, turn, units))


def reference(rbm, X, batch_size, rate=0.02, momentum=0.5, cost=0.01):
    """An epoch in the centred parameters of Melchior et al., whose biases are moved whenever the offsets are."""
    spin, gaussian, persistent = rbm.units == "spin", rbm.units == "gaussian", rbm.sampler == "pcd"
    respond, variances = np.tanh if spin else expit, rbm.variances_.astype(np.float64)

    def draw(means, step, turn):
        return np.where(chances(step, turn, means.shape) < (means + spin) / (1 + spin), 1, -spin)

    def down(h):
        sums = (h - lam) @ W + a
        return sums * variances if gaussian else respond(sums)

    W, mu, lam = (np.array(x, np.float64) for x in (rbm.components_, rbm.visible_offsets_, rbm.hidden_offsets_))
    a, b = rbm.intercept_visible_ + lam @ W, rbm.intercept_hidden_ + W @ mu
    chains, dW, da, db, error = rbm.chains_.copy(), 0, 0, 0, 0
    for step, v0 in enumerate(np.split(X, range(batch_size, len(X), batch_size))):
        h0 = respond((v0 - mu) @ W.T + b)
        v1 = down(draw(h0, step, 0))
        error += np.square(v0 - v1).sum()
        if persistent:
            v1 = down(chains[0, : len(v0)])
        if gaussian:
            v1 = v1 + np.sqrt(variances) * ndtri(chances(step, 2, v1.shape))
        elif spin or persistent:
            v1 = draw(v1, step, 2)
        h1 = respond((v1 - mu) @ W.T + b)
        if persistent:
            chains[0, : len(v0)] = draw(h1, step, 1)
        dW = momentum * dW + rate * (((h0 - lam).T @ (v0 - mu) - (h1 - lam).T @ (v1 - mu)) / len(v0) - cost * W)
        da, db = momentum * da + rate * (v0 - v1).mean(0), momentum * db + rate * (h0 - h1).mean(0)
        W, a, b = W + dW, a + da, b + db
        if gaussian:
            variances = np.clip(variances * np.exp(rate / (1 - momentum) * (v0**2 - v1**2).mean(0) / 2), 0.01, 1)
        d_mu, d_lam = 0.01 * (v0.mean(0) - mu), 0.01 * (h0.mean(0) - lam)
        a, b, mu, lam = a + d_lam @ W, b + W @ d_mu, mu + d_mu, lam + d_lam
    return (W, a - lam @ W, b - W @ mu, variances, chains), error / X.size


def learned(rbm):
    return rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_, rbm.variances_, rbm.chains_


def case(units, sampler, **options):
    options |= {
        "learning_rate": 0.02,
        "initial_momentum": 0.5,
        "weight_cost": 0.01,
        "shuffle": False,
        "random_state": 0,
    }
    rbm, rng = (
        random_rbm(45, 37, 0, units, sampler=sampler, centered=True, batch_size=35, **options),
        np.random.default_rng(1),
    )
    rbm.components_ /= 4
    rbm.visible_offsets_, rbm.hidden_offsets_ = (rng.random(n, np.float32) for n in (45, 37))
    rbm.chains_ = rng.choice([-(units == "spin"), 1], (int(sampler == "pcd"), 35, 37)).astype(np.float32)
    return rbm, rng.uniform(0 if units == "binary" else -1, 1, (83, 45))


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("sampler", ["cd", "pcd"])
@pytest.mark.parametrize("units", ["binary", "spin", "gaussian"])
def test_centred_steps_match_the_reference(units, sampler, device):
    rbm, X = case(units, sampler, device=device, precision="float32")
    expected, error = reference(rbm, X, 35)
    for got, wanted in zip(learned(rbm.partial_fit(X)), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=5e-6)
    assert rbm.error_curve_[-1] == pytest.approx(error, rel=1e-5)


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.heavy
def test_signed_statistics_in_bfloat16_match_the_reference(device):
    rbm, X = case("gaussian", "cd", device=device, precision="bfloat16")
    before, (expected, _) = [array.copy() for array in learned(rbm)], reference(rbm, X, 35)
    for got, wanted, start in list(zip(learned(rbm.partial_fit(X)), expected, before, strict=True))[:4]:
        assert np.linalg.norm(got - wanted) < 0.05 * np.linalg.norm(wanted - start)


def test_the_number_of_threads_changes_no_bit():
    X = np.random.default_rng(0).normal(size=(300, 200))
    options = {
        "units": "gaussian",
        "sampler": "tempering",
        "temperatures": 3,
        "precision": "float32",
        "batch_size": 130,
    }
    alone, together = (cb.RBM(100, epochs=2, threads=n, random_state=0, **options).fit(X) for n in (1, 3))
    for first, second in zip(learned(alone), learned(together), strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("sampler", ["cd", "pcd"])
@pytest.mark.parametrize("n_hidden", [4, 16, 256])
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_gaussian_defaults_beat_independent_columns_on_raw_tables(load, n_hidden, sampler):
    """The columns' scales differ by five powers of ten, and some have heavy tails."""
    X = np.random.default_rng(0).permutation(load().data)
    rbm = cb.RBM(n_hidden, units="gaussian", sampler=sampler, random_state=0).fit(X)
    independent = norm(X.mean(axis=0), X.std(axis=0)).logpdf(X).sum(axis=1).mean()
    assert rbm.log_likelihood(X, runs=20, temperatures=1000).value > independent + 1


def test_gaussian_units_find_clusters_that_one_gaussian_cannot():
    X = make_blobs(3000, 2, centers=[(-4, -4), (4, 4)], random_state=0)[0]
    rbm = cb.RBM(4, units="gaussian", epochs=300, random_state=0).fit(X)
    assert rbm.score_samples(X).mean() > multivariate_normal(X.mean(axis=0), np.cov(X.T)).logpdf(X).mean() + 0.3
    assert mixture(rbm)[2] == pytest.approx([1, 1], abs=0.6)


def test_long_training_on_skewed_data_does_not_ruin_gaussian_units():
    rng = np.random.default_rng(0)
    X = np.exp(1.5 * (rng.normal(size=(1000, 1)) + 0.3 * rng.normal(size=(1000, 10))))
    before, after = (cb.RBM(16, units="gaussian", epochs=n, random_state=0).fit(X).log_likelihood(X) for n in (0, 500))
    assert after.value > before.value + 1


def test_partial_fit_does_not_undo_a_fit_whose_rate_decayed(digits):
    X = digits[0] > 0.5
    rbm = cb.RBM(12, sampler="pcd", random_state=0).fit(X)
    before = rbm.log_likelihood(X).value
    assert rbm.partial_fit(X).partial_fit(X).log_likelihood(X).value > before - 0.05
    with pytest.raises(cb.InputError, match="at least 100 rows"):
        cb.RBM(units="gaussian").partial_fit(X[:10])


def test_the_rate_does_not_depend_on_a_cycle_in_the_rows():
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(10, 100)), (500, 1)) + rng.normal(0, 0.3, (5000, 100))
    cyclic, shuffled = (cb.RBM(2, units="gaussian", epochs=0).fit(rows).rate_ for rows in (X, rng.permutation(X)))
    assert cyclic == pytest.approx(shuffled, rel=0.2)


def test_gaussian_units_do_not_care_about_the_datas_scale():
    X = load_wine().data
    plain, moved = (cb.RBM(6, units="gaussian", epochs=5, random_state=0).fit(x) for x in (X, X * 1024 + 2**33))
    np.testing.assert_allclose(moved.transform(X * 1024 + 2**33), plain.transform(X), atol=1e-4)
    np.testing.assert_allclose((moved.reconstruct(X * 1024 + 2**33) - 2**33) / 1024, plain.reconstruct(X), rtol=1e-4)
    assert plain.score(X) == pytest.approx(-np.square(plain.reconstruct(X) - X).mean(), rel=1e-4)
    with pytest.raises(cb.InputError, match="standard deviations from its mean"):
        plain.transform(X * 1024 + 2**33)


@pytest.mark.parametrize("units", ["spin", "gaussian"])
def test_fine_tuning_starts_from_the_same_features(digits, units):
    X, y = 2 * digits[0] - 1 if units == "spin" else 100 * digits[0] + 7, digits[1]
    dbn = cb.DBN((20, 10), units=units, epochs=3, random_state=0).fit(X)
    net = cb.fine_tune(dbn, X, y, solver="sgd", epochs=1, learning_rate=0)
    for weights, biases in list(zip(net.coefs_, net.intercepts_, strict=True))[:2]:
        X = (np.tanh if units == "spin" else expit)(X @ weights + biases)
    np.testing.assert_allclose(
        X, dbn.transform(2 * digits[0] - 1 if units == "spin" else 100 * digits[0] + 7), atol=1e-4
    )


@pytest.mark.parametrize(
    ("net", "value", "message"),
    [
        (cb.RBM(3, units="spin"), -2, "from -1 to 1"),
        (cb.RBM(3), -1, "from 0 to 1"),
        (cb.RBM(3, units="gaussian"), np.inf, "nfinit"),
        (cb.RBM(3, units="real"), 0, "binary, spin, gaussian"),
        (cb.RBM(3, sampler="pt"), 0, "cd, pcd, tempering"),
        (cb.DBN((3, 3), units=("spin", "binary")), 0, 'layer 2 needs "spin"'),
        (cb.DBN((3, 3), units=("binary", "gaussian")), 0, 'layer 2 needs "binary"'),
    ],
)
def test_what_the_units_cannot_take_is_refused(net, value, message):
    with pytest.raises(cb.InputError, match=message):
        net.fit(np.full((20, 4), value))


def test_matlab_takes_only_binary_units(tmp_path):
    with pytest.raises(cb.InputError, match="only binary"):
        cb.save(random_rbm(4, 3, 0, "spin"), tmp_path / "net.mat")
