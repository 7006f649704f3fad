"""The estimators on a device, against the same fits on the CPU's kernels."""

import numpy as np
import pytest
from sklearn.base import clone

import conbrio as cb

RBM = cb.RBM(21, epochs=2, initial_epochs=1, batch_size=25, sparsity_target=0.2, precision="float32", random_state=0)
TEMPERED = clone(RBM).set_params(
    units="gaussian", sampler="tempering", temperatures=2, weight_sd=0.1, learning_rate=0.02
)
MLP = cb.MLPClassifier((21,), epochs=2, batch_size=25, dropout=0.2, precision="float32", random_state=0)


def weights(net):
    return net.components_ if isinstance(net, cb.RBM) else net.weights_


def fit(net, digits, **settings):
    return clone(net).set_params(**settings).fit(digits[0][:410], digits[1][:410])


def assert_alike(actual, expected, tolerance):
    assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("net", [RBM, MLP], ids=["rbm", "mlp"])
@pytest.mark.parametrize(("way", "room"), [("plain", None), ("replayed", None), ("replayed", 20_000)])
def test_a_device_learns_what_the_cpu_does(rig, digits, net, way, room):
    getattr(rig, way)(room)
    actual, expected = (fit(net, digits, device=device) for device in (rig.name, "cpu"))
    assert bool(rig.replays) == (way == "replayed")
    assert_alike(weights(actual), weights(expected), 1e-4)
    curve = "error_curve_" if net is RBM else "loss_curve_"
    assert_alike(getattr(actual, curve), getattr(expected, curve), 1e-4)


@pytest.mark.heavy
@pytest.mark.parametrize("net", [RBM, MLP, TEMPERED], ids=["rbm", "mlp", "tempered"])
def test_so_does_a_compiled_step_in_bfloat16(rig, digits, net):
    if net is not RBM and rig.name != "cuda":
        pytest.skip("it takes a CPU half a minute to compile")
    rig.compiled()
    actual = fit(net, digits, device=rig.name, precision="bfloat16")
    assert_alike(weights(actual), weights(fit(net, digits, device="cpu")), 0.05)


@pytest.mark.parametrize("net", [RBM, clone(MLP).set_params(rate_decay="none")], ids=["rbm", "mlp"])
def test_a_checkpoint_moves_between_devices(rig, digits, tmp_path, net):
    rig.replayed()
    X, y = digits[0][:410], digits[1][:410]
    for epochs, device in enumerate(["cpu", rig.name, "cpu"], 1):
        moved = clone(net).set_params(epochs=epochs, device=device).fit(X, y, checkpoint=tmp_path / "m", resume=True)
    assert_alike(weights(moved), weights(fit(net, digits, epochs=3, device="cpu")), 1e-4)


def test_inference_and_fine_tuning(rig, digits):
    rbm, (X, y) = fit(RBM, digits, device="cpu"), digits
    results = []
    for device in "cpu", rig.name:
        rbm.set_params(device=device)
        tuned = cb.fine_tune(rbm, X[:200], y[:200], epochs=1, precision="float32")
        results.append((rbm.transform(X), rbm.sample(5, gibbs_steps=3, random_state=0), tuned.weights_))
    for actual, expected in zip(*results, strict=True):
        assert_alike(actual, expected, 1e-4)


@pytest.mark.parametrize("rows", [50, 1500])
def test_a_readout(rig, digits, rows):
    X, y = digits[0][:rows], digits[1][:rows]
    actual, expected = (cb.LinearReadout(device=device).fit(X, y) for device in (rig.name, "cpu"))
    assert actual.alpha_ == pytest.approx(expected.alpha_)
    assert_alike(actual.coef_, expected.coef_, 1e-7)


FAMILY = {"units": "gaussian", "sampler": ("tempering", "pcd"), "temperatures": 3}


@pytest.mark.parametrize("options", [{"sparsity_target": 0.1}, FAMILY, {"iterative": True, "units": "spin"}])
def test_nets_trained_together_equal_nets_trained_alone(rig, digits, options):
    net = cb.DBN((20, 10), epochs=2, batch_size=30, precision="float32", random_state=5, **options)
    X, y = digits[0][:200], digits[1][:200]
    rig.replayed()
    together, alone = (cb.repeat(net.set_params(device=device), X, y, repeats=3) for device in (rig.name, "cpu"))
    assert rig.replays
    for one, other in zip(together.nets, alone.nets, strict=True):
        for name, expected in other.to_step().arrays.items():
            np.testing.assert_allclose(one.to_step().arrays[name], expected, rtol=1e-3, atol=1e-4, err_msg=name)
    assert together.mean == pytest.approx(alone.mean, abs=0.01)


def test_an_epoch_of_iterative_training_captures_nothing(rig, digits):
    rig.replayed()
    counts = []
    net = cb.DBN((20, 10), iterative=True, epochs=3, batch_size=25, device=rig.name)
    net.fit(digits[0][:200], callback=lambda *_: counts.append(rig.captures))
    assert counts[0] == counts[-1] > 0
