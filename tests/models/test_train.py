"""`train` and `Model`, beside the command and the bare estimators."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import conbrio, result
from safetensors.numpy import load_file
from sklearn.pipeline import make_pipeline

import conbrio as cb


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"mass": random.uniform(2, 30, 80).round(2), "legs": random.integers(2, 9, 80)})
    frame["kind"] = np.where(frame.mass < 12, "cat", "dog")
    frame.to_csv("pets.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("words", "net"),
    [
        ("mlp", cb.MLPClassifier(4)),
        ("rbm", cb.RBM(4)),
        ("dbn", cb.DBN(4)),
        ("boltzmann", cb.BoltzmannMachine(4)),
    ],
)
def test_the_three_interfaces_train_the_same_model(table, words, net):
    facts = result("train", words, "pets.csv", "--target", "kind", "--hidden", 4, "--epochs", 9, "--seed", 1, "-o", "a")
    model = cb.train(net.set_params(epochs=9, random_state=1), "pets.csv", target="kind", output="b")
    cb.basic.run(
        f'save_model(train_{words}(read_data("pets.csv", target = "kind"), hidden = 4, epochs = 9, seed = 1), "c")'
    )
    cb.train(net, table, target="kind").save("d")
    for name in "bcd":
        np.testing.assert_equal(load_file(name), load_file("a"))
    assert model.scores.error == facts.get("test_error", facts.get("training_error"))
    predicted = result("predict", "a", "pets.csv")["labels"]
    assert model.predict("pets.csv").tolist() == model.predict(table[["legs", "mass"]]).tolist() == predicted
    assert model.evaluate("pets.csv").error == np.mean(table.kind != predicted)


def test_a_model_equals_its_pipeline(table):
    X, y = table[["mass", "legs"]].to_numpy(), table.kind.to_numpy()
    model = cb.train(cb.DBN((5, 3), random_state=0), (X[:60], y[:60]), test=(X[60:], y[60:]))
    pipeline = make_pipeline(cb.UnitScaler(), cb.DBN((5, 3), random_state=0), cb.LinearReadout()).fit(X[:60], y[:60])
    np.testing.assert_array_equal(model.transform(X), pipeline[:2].transform(X))
    np.testing.assert_array_equal(model.prepare(X), pipeline[0].transform(X))
    assert model.scores.error == pytest.approx(1 - pipeline.score(X[60:], y[60:]))
    assert (model.scores.on, model.transform(X, 1).shape) == ("test", (80, 5))
    samples = model.sample(50, gibbs_steps=5)
    assert ((samples >= X.min(axis=0)) & (samples <= X.max(axis=0))).all()


def test_the_net_decides_the_task_and_labels_keep_their_type(table):
    assert cb.train(cb.MLPRegressor(epochs=2), table, target="legs").task == "regression"
    assert cb.train(cb.MLPClassifier(epochs=2), table, target="legs").classes.tolist() == list(range(2, 9))
    table["heavy"] = table.mass > 12
    model = cb.train(cb.MLPClassifier(random_state=0), table, target="heavy", ignore="kind")
    assert (model.predict(table) == table.heavy).mean() > 0.95
    assert model.evaluate(table).error < 0.05


def test_scores_go_when_the_net_learns_more(table):
    cb.train(cb.MLPClassifier(epochs=2), "pets.csv", target="kind", output="m")
    cb.save(pipeline := cb.load("m"), "m")
    assert cb.Model.load("m").scores.on == "hold-out"
    pipeline[-1].partial_fit(pipeline[0].transform(table), table.kind)
    assert cb.Model.of(pipeline).scores is None
    model = cb.train(cb.RBM(3, epochs=1), table, target="kind")
    model.net.partial_fit(model.prepare(table))
    assert model.scores is None


def test_an_estimator_can_be_trained_again_and_whole_floats_are_numbers(table):
    net, X, y = cb.MLPClassifier(epochs=2), table[["mass"]], table.legs.astype(float)
    first = cb.train(net, (X, y))
    weights = first.net.weights_.copy()
    cb.train(net, (X, y))
    np.testing.assert_array_equal(first.net.weights_, weights)
    assert set(first.predict(X).tolist()) <= set(y)
    with pytest.raises(cb.InputError, match=r"as one pair, \(X, y\)"):
        cb.train(net, X, y)


def test_a_boltzmann_machine_has_probabilities_and_a_report(table):
    model = cb.train(cb.BoltzmannMachine(2, epochs=50, random_state=0), "pets.csv", target="kind", output="m")
    printed = result("predict", "m", "pets.csv", "--probabilities")
    np.testing.assert_allclose(printed["probabilities"], model.net.predict_proba(model.prepare(table)))
    result("report", "m", "pets.csv", "-o", "page.html")
    assert f"{model.scores.error:.2%}</strong> of the\n  80 given" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        (cb.RBM(), {"cv": 3}, "cv does not apply to RBM"),
        (cb.MLPClassifier(), {"fine_tune": True}, "fine_tune does not apply"),
        (cb.MLPClassifier(), {"resume": True}, "needs a checkpoint"),
        (cb.MLPClassifier, {}, "train takes one of conbrio's nets"),
        (cb.MLPClassifier(), {"target": ()}, "which column to predict, with target\\."),
        (cb.MLPClassifier(), {"task": "regression", "target": "mass"}, "which this MLPClassifier is not for"),
    ],
)
def test_what_does_not_fit_is_refused(table, net, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.train(net, "pets.csv", **{"target": "kind"} | options)


def test_a_message_names_a_setting_as_its_interface_does(table):
    Path("dates.csv").write_text("day,y\n01/02/2024,1\n03/04/2024,2.5\n05/06/2024,4\n")
    assert "--kind COLUMN=day-first" in conbrio("train", "mlp", "dates.csv", "--target", "y").err
    with pytest.raises(cb.InputError, match=r'kinds={"COLUMN": "day-first"}'):
        cb.train(cb.MLPRegressor(), "dates.csv", target="y")
    with pytest.raises(cb.InputError, match=r'encoding={"COLUMN": "day-first"}'):
        cb.TablePreparer().fit(pd.read_csv("dates.csv"))
    with pytest.raises(cb.InputError, match='kinds = "COLUMN=day-first"'):
        cb.basic.run('m = train_mlp(read_data("dates.csv", target = "y"))')
    found = cb.basic.run('m = train_mlp(read_data("dates.csv", target = "y", kinds = "day=day-first"), epochs = 1)')
    assert "2024-02-01 to 2024-06-05" in found["m"].preparer.describe()["day"]


def test_neuro_basic_resumes_samples_and_measures_likelihoods(table):
    program = 'd = read_data("pets.csv", target = "kind"): m = train_rbm(d, hidden = 4, checkpoint = "run", {})\n'
    seed = cb.basic.run(program.format("epochs = 2"))["m"].net.seed_
    uses = """
        p = log_likelihood(m, d): save_data(sample(m, 5, gibbs_steps = 3, seed = 2), "drawn.npy")
        save_samples(m, "drawn.png"): save_data(transform(m, d), "hidden.npy")
        c = predict(train_mlp(transform(m, d), seed = 0), transform(m, d), probabilities = TRUE)
        cat = probability(c, 3, "cat"): save_predictions(c, "c.csv")
    """
    found = cb.basic.run(program.format("epochs = 5, resume = TRUE") + uses)
    model = cb.train(cb.RBM(4, epochs=5, random_state=seed), "pets.csv", target="kind")
    np.testing.assert_array_equal(found["m"].net.components_, model.net.components_)
    np.testing.assert_array_equal(np.load("hidden.npy"), model.transform("pets.csv"))
    np.testing.assert_allclose(np.load("drawn.npy"), model.sample(5, gibbs_steps=3, random_state=2), rtol=1e-6)
    assert found["p"] == model.evaluate("pets.csv").log_likelihood["exact"].value
    assert found["cat"] == pytest.approx(pd.read_csv("c.csv").probability_cat[2])
    assert Path("drawn.png").read_bytes().startswith(b"\x89PNG")


def test_numpys_global_seed_fixes_a_run_that_has_no_seed(table):
    def run():
        rbm, problem = cb.RBM(3, epochs=1).fit(np.eye(4)), cb.Problem.from_qubo(-np.eye(2))
        return rbm.components_[0, 0], cb.anneal(problem, 1, 1).seed, cb.basic.run("x = RND")["x"]

    np.random.seed(0)
    first, second = run(), run()
    np.random.seed(0)
    assert run() == first
    assert not set(first) & set(second)


def test_results_share_no_memory_with_their_source(table):
    X, y = table[["mass", "legs"]].to_numpy(), table.kind
    control = cb.train(cb.DBN((4, 3), epochs=1), X)
    before = [array.copy() for array in (control.net.layers_[0].components_, control.scaler.low_)]
    cb.DBN.from_layers(control.net.layers_).layers_[0].components_[:] = 0
    cb.receptive_fields(control)[:] = 0
    cb.fine_tune(control, X, y, epochs=1)[0].low_[:] = 0
    cb.train(cb.DBN((4, 3, 2), epochs=1), X, frozen=control).scaler.low_[:] = 0
    np.testing.assert_equal([control.net.layers_[0].components_, control.scaler.low_], before)
