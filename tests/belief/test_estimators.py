import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import conbrio as cb
from conbrio.dense import units
from conbrio.training import validation


@parametrize_with_checks([cb.RBM(5, epochs=2), cb.DBN((5, 3), epochs=2)])
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    """The checks feed data of any range, so it is made binary on its way in. All other refusals stay."""

    def squashed(*arguments, **options):
        return np.float32(np.sin(5 * validation.probabilities(*arguments, **options)) > 0)

    monkeypatch.setattr(validation, "_refuse_range", lambda *_: None)
    monkeypatch.setattr(units, "probabilities", squashed)
    check(estimator)


@parametrize_with_checks(
    [cb.RBM(5, units="gaussian", epochs=2)],
    expected_failed_checks=lambda _: {"check_n_features_in_after_fitting": "15 rows are too few to take a scale from"},
)
def test_scikit_learn_conventions_on_real_values(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def dbn(digits):
    return cb.DBN((45, 70), epochs=3, random_state=0).fit(digits[0])


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_passes_up_and_down_match_float64(digits, dbn, device):
    X, dbn = digits[0].astype(np.float64), pickle.loads(pickle.dumps(dbn)).set_params(device=device)
    first, second = dbn.layers_
    h1 = expit(X @ first.components_.T + first.intercept_hidden_)
    h2 = expit(h1 @ second.components_.T + second.intercept_hidden_)
    back = expit(
        expit(h2 @ second.components_ + second.intercept_visible_) @ first.components_ + first.intercept_visible_
    )
    np.testing.assert_allclose(dbn.transform(X, layer=1), h1, rtol=1e-5)
    np.testing.assert_allclose(dbn.transform(X), h2, rtol=1e-5)
    np.testing.assert_allclose(dbn.inverse_transform(h2), back, rtol=1e-5)
    np.testing.assert_allclose(dbn.reconstruct(X), back, rtol=1e-5)
    assert dbn.score(X) == pytest.approx(-np.square(back - X).mean(), rel=1e-5)


def test_the_logistic_is_accurate_over_the_biases_that_real_models_have():
    biases = np.r_[np.linspace(-30, 30, 2001), -700, 700, -1e30, 1e30].astype(np.float32)
    rbm = cb.RBM.from_parameters(np.zeros((len(biases), 1)), [0], biases)
    np.testing.assert_allclose(rbm.transform([[0]])[0], expit(biases.astype(np.float64)), rtol=2e-6, atol=1e-12)


def test_each_layer_is_an_rbm_trained_on_the_one_below(digits):
    dbn = cb.DBN((20, 10), epochs=(2, 3), sparsity_target=(None, 0.1), random_state=5).fit(digits[0])
    first = cb.RBM(20, epochs=2, random_state=5).fit(digits[0])
    second = cb.RBM(10, epochs=3, sparsity_target=0.1, random_state=dbn.layers_[1].seed_).fit(
        first.transform(digits[0])
    )
    np.testing.assert_array_equal(dbn.layers_[1].components_, second.components_)


@pytest.mark.parametrize("rows", [300, 1200])
def test_the_defaults_learn_from_few_rows(digits, rows):
    X, y = digits
    net = make_pipeline(cb.RBM(random_state=0), cb.LinearReadout()).fit(X[:rows], y[:rows])
    pixels = cb.LinearReadout().fit(X[:rows], y[:rows])
    assert 1 - net.score(X[1200:], y[1200:]) < 0.6 * (1 - pixels.score(X[1200:], y[1200:]))


def test_the_default_rate_suits_a_white_background(digits):
    X = 1 - np.kron(digits[0][:500].reshape(-1, 8, 8), np.ones((4, 4))).reshape(500, -1)
    auto, paper = (cb.RBM(200, epochs=30, learning_rate=rate, random_state=0).fit(X) for rate in ("auto", 0.1))
    assert -auto.score(X) < X.var(axis=0).mean() / 2 < -paper.score(X)
    assert cb.RBM(2, epochs=0).fit(digits[0]).rate_ == 0.1


def test_a_layer_that_learns_nothing_says_so(caplog):
    X = 1 - 0.2 * np.random.default_rng(0).random((200, 2000)) ** 8
    cb.RBM(50, epochs=5, learning_rate=1e-7, random_state=0).fit(X)
    assert "worse than the mean pattern" in caplog.text


def test_a_refused_fit_leaves_the_net_as_it_was(digits):
    dbn = cb.DBN((5, 4), epochs=1).fit(digits[0])
    expected = dbn.transform(digits[0])
    with pytest.raises(cb.InputError, match="from 0 to 1"):
        dbn.fit(np.full((3, 10), 2))
    with pytest.raises(cb.InputError, match="sizes or units have changed"):
        dbn.set_params(hidden_layer_sizes=(5,)).partial_fit(digits[0])
    np.testing.assert_array_equal(dbn.transform(digits[0]), expected)


def test_a_sparsity_target_is_approached(digits):
    free, sparse = (cb.RBM(50, sparsity_target=target, random_state=0).fit(digits[0]) for target in (None, 0.05))
    assert 0.05 < sparse.activity_curve_[-1] < free.activity_curve_[-1] / 2


def test_partial_fit_is_one_more_epoch(digits):
    whole, parts = cb.RBM(20, epochs=7, random_state=0).fit(digits[0]), cb.RBM(20, random_state=0)
    for _ in range(7):
        parts.partial_fit(digits[0])
    np.testing.assert_array_equal(parts.components_, whole.components_)


def test_seeds_and_shuffling_matter(digits):
    def weights(**options):
        return cb.RBM(8, epochs=1, **options).fit(digits[0]).components_.tobytes()

    runs = (
        weights(random_state=0),
        weights(random_state=1),
        weights(random_state=0, shuffle=False),
        weights(),
        weights(),
    )
    assert len(set(runs)) == 5
    assert weights(random_state=0) == runs[0]


def test_sparse_strided_and_mapped_data_give_the_same_model(digits, tmp_path):
    X = digits[0]
    np.save(tmp_path / "X.npy", X.astype(np.float64))
    expected = cb.RBM(8, epochs=1, random_state=0).fit(X).components_
    for form in scipy.sparse.coo_array(X), np.asfortranarray(X), np.load(tmp_path / "X.npy", mmap_mode="r"):
        np.testing.assert_array_equal(cb.RBM(8, epochs=1, random_state=0).fit(form).components_, expected)


def test_fits_in_several_threads_do_not_disturb_each_other():
    X = np.random.default_rng(0).random((500, 200))
    with ThreadPoolExecutor(3) as pool:
        fits = pool.map(lambda _: cb.RBM(200, epochs=3, random_state=0).fit(X).components_.tobytes(), range(3))
    assert len(set(fits)) == 1


def test_a_grid_search_finds_the_larger_net(digits):
    pipeline = make_pipeline(cb.UnitScaler(), cb.DBN(epochs=10, random_state=0), cb.LinearReadout())
    search = GridSearchCV(pipeline, {"dbn__hidden_layer_sizes": [(2,), (60, 60)]}, cv=2).fit(digits[0] * 16, digits[1])
    assert search.best_params_ == {"dbn__hidden_layer_sizes": (60, 60)}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (255, r"X\[3, 2\] is 255.*UnitScaler"),
        (-0.5, "from 0 to 1"),
        (np.nan, "NaN in row 4, column 3"),
        (np.inf, "infinity"),
    ],
)
def test_values_that_no_unit_can_take_are_refused(dbn, value, message):
    X = np.zeros((5, 64))
    X[3, 2] = value
    for method in cb.RBM(3).fit, dbn.transform, dbn.reconstruct, dbn.partial_fit:
        with pytest.raises(cb.InputError, match=message):
            method(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden_layer_sizes": ()}, "at least one layer"),
        ({"hidden_layer_sizes": (3, 0)}, "sizes must be a whole number"),
        ({"hidden_layer_sizes": (3, 10**9)}, "this machine has"),
        ({"epochs": (1, 2, 3)}, "3 values for 2 layers"),
        ({"learning_rate": np.nan}, "learning_rate must be a finite number"),
        ({"momentum": 1}, "below 1"),
        ({"precision": "half"}, "one of auto, float32, bfloat16"),
        ({"device": "cuda:99"}, "cannot use the device"),
        ({"shuffle": "False"}, "True or False"),
        ({"weight_sd": 1e200}, "below 100"),
        ({"threads": 0}, "threads must be"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_settings_are_named(digits, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.DBN((3, 3)).set_params(**options).fit(digits[0])


def test_the_wrong_width_is_refused(dbn):
    with pytest.raises(cb.InputError, match=r"63 features.*64"):
        dbn.transform(np.zeros((2, 63)))
    with pytest.raises(cb.InputError, match="64 columns, but the layer has 70"):
        dbn.inverse_transform(np.zeros((2, 64)))


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_divergence_is_an_error(digits, device):
    with pytest.raises(cb.DivergenceError, match="Lower the learning rate"):
        cb.RBM(8, learning_rate=1e7, device=device).fit(digits[0])
    with pytest.raises(cb.DivergenceError, match="weight cost"):
        cb.RBM(8, epochs=3, weight_cost=50, device=device).fit(digits[0])
