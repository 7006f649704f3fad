import time

import numpy as np
import pytest
from commands import conbrio, result
from patterns import problem
from ranks import check_on
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import conbrio as cb
from conbrio.cooperation import eras, learners
from conbrio.cooperation.trainer import Outcome, TrainingState
from conbrio.parallel.team import Team
from conbrio.perceptron.choices import SOLVERS
from conbrio.training import loop
from conbrio.training.fit import Fit


class Bowl(BaseEstimator):
    """Another gradient learner, through the same interface: steepest descent on the loss sum(curvature * w * w) / 2."""

    steps, patience, work, goal = 1, None, 1, None

    def __init__(self, curvature=(1.0, 0.1), rate=0.1, pause=0.0, epochs=40):
        self.curvature, self.rate, self.pause, self.epochs = curvature, rate, pause, epochs

    def trainer(self, *_, **__):
        self.training_state = TrainingState(np.ones((1, len(self.curvature)), np.float32))
        return self

    def worker(self, number):
        return Roller(np.array(self.curvature), self.pause)

    def keep(self, training_state, epochs, seconds):
        self.weights_ = training_state.state[0]


class DeepBowl(Bowl):
    goal = 1e-9


class Roller:
    has_met_goal = False

    def __init__(self, curvature, pause):
        self.curvature, self.pause = curvature, pause

    def begin(self, state, epoch, rate):
        self.weights, self.rate, self.losses = state[0].astype(float), rate, []

    def train(self, steps):
        time.sleep(self.pause)
        self.weights *= 1 - self.rate * self.curvature
        self.losses.append(self.loss(self.weights))
        if self.losses[-1] > 1e30:
            raise cb.DivergenceError
        return 1

    def outcome(self):
        return Outcome(TrainingState(self.weights[None], np.array(self.losses)), np.inf)

    def loss(self, weights):
        return float(self.curvature @ np.square(weights, dtype=float) / 2)


def paper_net(**settings):
    options = {"activation": "logistic", "output": "logistic", "solver": "online", "stop_at": "learned"}
    return cb.MLPClassifier(5, epochs=30_000, random_state=0, **options).set_params(**settings)


def same_run(first, second):
    np.testing.assert_array_equal(first.best_estimator_.weights_, second.best_estimator_.weights_)
    for name in "rates_", "losses_", "epochs_", "winner_":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def test_the_plain_mean_has_its_closed_form():
    rates, curvature = np.array([0.05, 0.15, 0.4]), np.array([1.0, 0.1])
    cohort = cb.Cooperative(Bowl(), learning_rates=rates, era=10, combine="mean").fit(None, None)
    per_era = ((1 - rates[:, None] * curvature) ** 10).mean(axis=0)
    np.testing.assert_allclose(cohort.best_estimator_.weights_, per_era**4, rtol=1e-5)
    np.testing.assert_array_equal(cohort.epochs_, np.full((4, 3), 10))


@pytest.mark.parametrize("combine", ["mean", "search"])
@pytest.mark.parametrize("wild", [2.5, 1e9])
def test_a_learner_that_diverges_spoils_nothing(combine, wild):
    sound, mixed = (
        cb.Cooperative(Bowl(), learning_rates=rates, era=10, combine=combine).fit(None, None)
        for rates in ((0.05, 0.1), (0.05, 0.1, wild))
    )
    assert np.isnan(mixed.losses_[0, 2])
    np.testing.assert_array_equal(mixed.losses_[:2, :2], sound.losses_[:2])


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_perceptron_that_diverged_starts_again_as_new(solver):
    net = cb.MLPRegressor((5, 5), solver=solver, random_state=0)
    X, y = load_diabetes(return_X_y=True)
    trainer = net.trainer(Fit(net, Team()), X, y, None, None)
    worker = trainer.worker(0)

    def era(rate):
        worker.begin(trainer.training_state.state, 0, rate)
        worker.train(20 * trainer.steps)
        return worker.outcome().training_state.state

    first = era(0.001)
    with pytest.raises(cb.DivergenceError):
        era(1e12)
    np.testing.assert_array_equal(era(0.001), first)


def test_the_cohort_lowers_the_loss_with_its_weight_cost():
    """With no hidden layer that loss has one minimum, which scikit-learn finds."""
    X, y = load_wine(return_X_y=True)
    X, y, cost = (X - X.mean(axis=0)) / X.std(axis=0), y == 0, 0.01
    exact = LogisticRegression(alpha=cost * len(X), tol=1e-8).fit(X, y)
    cohort = cb.Cooperative(cb.MLPClassifier((), weight_cost=cost, epochs=200, random_state=0)).fit(X, y)
    np.testing.assert_allclose(cohort.best_estimator_.coefs_[0].T, exact.coef_, atol=0.02)
    np.testing.assert_allclose(cohort.predict_log_proba(X), exact.predict_log_proba(X), atol=0.1)


def test_a_loss_that_is_never_finite_is_not_blamed_on_the_rates():
    with pytest.raises(cb.DivergenceError, match="Check the loss"):
        cb.Cooperative(cb.MLPRegressor(2, loss=lambda *_: np.nan)).fit(*cb.spirals(10))


def test_fixed_rates_that_all_diverge_are_named():
    with pytest.raises(cb.DivergenceError, match="Every learner diverged, at the rates 30, 40"):
        cb.Cooperative(Bowl(), learning_rates=(30, 40)).fit(None, None)


@pytest.mark.parametrize("first", [1e-8, 1e5])
def test_automatic_rates_go_far_outside_their_first_range(first):
    cohort = cb.Cooperative(DeepBowl(rate=first), era=1).fit(None, None)
    assert cohort.best_estimator_.cooperation_["loss"] <= DeepBowl.goal
    assert 0.05 < np.median(cohort.rates_[-1]) < 20


def test_dynamic_rates_narrow_round_the_best():
    rates = (
        cb.Cooperative(Bowl(curvature=(1.6,)), learning_rates="dynamic", era=1, combine="mean").fit(None, None).rates_
    )
    np.testing.assert_allclose(rates[0], [0.2, 0.4, 0.6, 0.8])
    assert rates[1].mean() == pytest.approx(0.6)
    np.testing.assert_allclose(rates[12], 1 / 1.6, atol=0.01)


def test_the_learner_that_meets_the_goal_is_the_result(monkeypatch):
    X, y = cb.spirals(40, scaled=True)
    cohort = cb.Cooperative(paper_net(shuffle=False), learning_rates=(0.3, 0.6, 1.0), era=30_000).fit(X, y)
    alone = [paper_net(shuffle=False, learning_rate=rate).fit(X, y) for rate in (0.3, 0.6, 1.0)]
    assert cohort.winner_ == np.argmin([net.n_epochs_ for net in alone])
    assert cohort.n_epochs_ == alone[cohort.winner_].n_epochs_
    np.testing.assert_array_equal(cohort.best_estimator_.weights_, alone[cohort.winner_].weights_)
    monkeypatch.setattr(loop, "STRETCH_SECONDS", 0.001)
    same_run(clone(cohort).fit(X, y), cohort)


@pytest.mark.parametrize("task", [cb.letters(), cb.spirals(40, scaled=True)])
def test_automatic_rates_solve_the_papers_tasks(task):
    for seed in range(3):
        assert cb.Cooperative(paper_net(hidden_layer_sizes=9, random_state=seed)).fit(*task).score(*task) == 1


def test_separable_classes_do_not_drive_the_rates_up():
    X, y = load_wine(return_X_y=True)
    cohort = cb.Cooperative(cb.MLPClassifier(32, solver="adam", random_state=0)).fit(X[::2], y[::2])
    assert cohort.rates_[-1].max() < 0.1
    assert log_loss(y[1::2], cohort.predict_proba(X[1::2])) < 0.2


def test_a_goal_out_of_reach_gives_the_best_attempt():
    X, y, _ = problem(100, 3, 2)
    y[::4] = 1 - y[::4]
    cohort = cb.Cooperative(cb.MLPClassifier(3, solver="sgd", epochs=150, stop_at=0.0, random_state=0)).fit(X, y)
    record = cohort.best_estimator_.cooperation_
    assert (record["attempt"] > 1, cohort.winner_) == (True, None)
    assert log_loss(y, cohort.predict_proba(X)) == pytest.approx(min(era["loss"] for era in record["eras"]), rel=1e-4)


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
def test_every_solver_cooperates_and_stops_early(digits, solver):
    X, y = digits
    net = cb.MLPClassifier(32, solver=solver, epochs=150, early_stopping=True, patience=10, random_state=0)
    cohort = cb.Cooperative(net).fit(X[:900], y[:900], validation=(X[900:1200], y[900:1200]))
    assert cohort.score(X[1200:], y[1200:]) > 0.9
    assert log_loss(y[900:1200], cohort.predict_proba(X[900:1200])) <= np.nanmin(cohort.losses_) * 1.0001


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    X, y, _ = problem(100, 3, 2)
    y[::4] = 1 - y[::4]
    cohort = cb.Cooperative(cb.MLPClassifier(3, solver="adam", epochs=90, stop_at=0.0, random_state=0))
    advance = eras.Cohort.advance

    def cut_short(own, steps):
        if own.epoch > 40:
            raise KeyboardInterrupt
        return advance(own, 5)

    with monkeypatch.context() as patch:
        patch.setattr(eras.Cohort, "advance", cut_short)
        patch.setattr("conbrio.training.checkpoint.Checkpoint.is_due", lambda _: True)
        with pytest.raises(KeyboardInterrupt):
            clone(cohort).fit(X, y, checkpoint=tmp_path / "net")
    with pytest.raises(cb.InputError, match="other learners"):
        clone(cohort).set_params(learners=3).fit(X, y, checkpoint=tmp_path / "net", resume=True)
    with pytest.raises(cb.InputError, match="was cooperative"):
        clone(cohort.estimator).fit(X, y, checkpoint=tmp_path / "net", resume=True)
    same_run(clone(cohort).fit(X, y, checkpoint=tmp_path / "net", resume=True), cohort.fit(X, y))


def cooperate_on_ranks(team):
    X, y, _ = problem(300, 60, 4)
    learners.THREAD_WORK = 0
    for count, settings in (5, {"early_stopping": True}), (2, {"stop_at": 0.05}):
        cohort = cb.Cooperative(cb.MLPClassifier(solver="sgd", epochs=20, random_state=0, **settings), learners=count)
        alone = clone(cohort).set_params(estimator__threads=1).fit(X, y)
        same_run(clone(cohort).set_params(estimator__threads=3).fit(X, y), alone)
        same_run(cohort.fit(X, y, team=team), alone)

    bowl = Bowl(rate=1e-5, pause=0.002 if team.rank else 0.1, epochs=300)
    timed = cb.Cooperative(bowl, learners=team.size, era_seconds=0.2).fit(None, None, team=team)
    assert timed.epochs_[0, 0] < timed.epochs_[0, 1]
    assert timed.rates_[1].argmin() == 0  # the slow rank gets the lowest rate


def test_threads_and_ranks_give_the_same_bits():
    check_on((2, 3), cooperate_on_ranks)


def test_timed_eras_may_be_shorter_than_an_epoch(digits):
    net = cb.MLPClassifier(300, solver="online", epochs=8, early_stopping=True, random_state=0)
    fitted = cb.Cooperative(net, era_seconds=1e-4).fit(*digits).best_estimator_
    assert len(fitted.loss_curve_) == len(fitted.validation_loss_curve_) == 8


def test_a_long_timed_era_ends_when_a_learner_meets_the_goal(monkeypatch):
    monkeypatch.setattr(learners, "STRETCH_SECONDS", 0.02)
    net = paper_net(epochs=10**7, threads=1)
    cohort = cb.Cooperative(net, learning_rates=(1e-9, 1.0), era_seconds=600).fit(*cb.spirals(40, scaled=True))
    assert (cohort.winner_, len(cohort.epochs_)) == (1, 1)
    assert cohort.epochs_[0, 0] < 10**6


def test_the_figures_take_a_cohort_as_they_take_its_result(tmp_path):
    X, y = cb.letters()
    model = make_pipeline(cb.UnitScaler(), cb.Cooperative(cb.MLPClassifier(epochs=5))).fit(X, y)
    cb.report.write_report(model, tmp_path / "m.html", X, y)
    assert "see Cooperation" in (tmp_path / "m.html").read_text()
    assert len(cb.report.plot_learning_curves(model).axes[0].lines[0].get_xdata()) == 5
    assert cb.report.plot_confusions(model, X, y).axes[0].images[0].get_array().sum() == 16


def test_it_is_a_scikit_learn_estimator(digits, tmp_path):
    X, y = digits
    search = GridSearchCV(cb.Cooperative(cb.MLPClassifier(epochs=3)), {"estimator__hidden_layer_sizes": [1, 30]}, cv=2)
    assert search.fit(X, y).best_params_ == {"estimator__hidden_layer_sizes": 30}
    cb.save(search.best_estimator_, tmp_path / "net")
    np.testing.assert_array_equal(cb.load(tmp_path / "net").predict(X), search.predict(X))
    assert len(cb.report.plot_cooperation(search.best_estimator_).axes[1].lines) == 4
    assert not hasattr(cb.Cooperative(cb.MLPRegressor()), "predict_proba")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": LogisticRegression()}, "cannot cooperate"),
        ({"learning_rates": (0.1, 0.2), "learners": 3}, "2 learning rates for 3"),
        ({"learning_rates": 0.1}, "'auto' or 'dynamic'"),
        ({"learners": 1}, "learners must be"),
        ({"era": 5, "era_seconds": 1}, "only one"),
    ],
)
def test_refused_settings(settings, message):
    with pytest.raises(cb.InputError, match=message):
        cb.Cooperative(cb.MLPClassifier()).set_params(**settings).fit(*cb.letters())


def test_the_spirals_are_the_standard_ones():
    X, y = cb.spirals()
    np.testing.assert_allclose(X[[0, 1, 16, 192]], [[0, 6.5], [0, -6.5], [6, 0], [0, 0.5]], atol=1e-12)
    assert y[[0, 1, 16]].tolist() == [0, 1, 0]


def test_the_command_and_the_report(tmp_path):
    X, y, _ = problem(200, 3, 2)
    rows = "".join(f"{a},{b},{c},{'ab'[label]}\n" for (a, b, c), label in zip(X, y, strict=True))
    (tmp_path / "t.csv").write_text("u,v,w,kind\n" + rows)
    train = "train", "mlp", tmp_path / "t.csv", "--target", "kind", "-o", tmp_path / "m.safetensors", "--epochs", 20
    facts = result(*train, "--cooperate", 3, "--seed", 0)
    assert (facts["learners"], facts["test_error"] < 0.15) == (3, True)
    result("report", tmp_path / "m.safetensors", "-o", tmp_path / "m.html")
    assert "Cooperation" in (tmp_path / "m.html").read_text()
    assert "--era needs --cooperate" in conbrio(*train, "--era", 5).err
