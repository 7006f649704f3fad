"""The model level gives what the same calls give in Python."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import result
from PIL import Image
from scipy import ndimage

import conbrio as cb
from conbrio.datasets.digits import small_digits
from conbrio.report.series import plot_series


@pytest.fixture
def animals():
    """A raw table with a name, a text column and a gap, in which weight and coat give the kind away."""
    random = np.random.default_rng(0)
    weight, coat = random.uniform(1, 9, 120).round(2), random.choice(["fur", "bare"], 120)
    kind = np.where(coat == "bare", "frog", np.where(weight > 5, "dog", "cat"))
    table = pd.DataFrame({"weight": weight, "coat": coat, "food": 3 * weight + 1, "kind": kind})
    table.loc[3, "weight"] = np.nan
    table[:100].to_csv("train.csv", index=False, sep=";", decimal=",")
    table[100:].iloc[:, ::-1].to_csv("test.csv", index=False)
    return table


def test_a_belief_net_is_pythons():
    found = cb.basic.run("""
        d = small_digits(): t = test_part(d)
        net = train_dbn(d, hidden = (30, 20), epochs = 3, sparsity_target = ("none", 0.1), shuffle = FALSE, seed = 5)
        save_model(net, "m.safetensors"): again = load_model("m.safetensors")
        wrong = test_error(again, t): squares = reconstruction_error(net, t): seed = fact(net, "seed")
        first = prediction(predict(net, t), 1)
        plot_receptive_fields(net, "fields.png"): plot_learning_curves(net, "curves.svg")
        tuned = test_error(fine_tune(net, d, epochs = 3, shuffle = TRUE, seed = 1), t)
    """)
    train, test = small_digits()
    dbn = cb.DBN((30, 20), epochs=3, sparsity_target=(None, 0.1), shuffle=False, random_state=5).fit(train.X)
    guesses = cb.LinearReadout().fit(dbn.transform(train.X), train.y).predict(dbn.transform(test.X))
    assert (found["wrong"], found["first"], found["seed"]) == (np.mean(guesses != test.y), guesses[0], 5)
    assert found["squares"] == pytest.approx(-dbn.score(test.X))
    tuned = cb.fine_tune(dbn, train.X, train.y, epochs=3, shuffle=True, random_state=1)
    assert found["tuned"] == np.mean(tuned.predict(test.X) != test.y)
    assert Image.open("fields.png").width > 500
    assert "<svg" in Path("curves.svg").read_text()


def test_other_machines_learn_from_patterns():
    found = cb.basic.run("""
        p = new_patterns(2, 1)
        FOR x = 0 TO 1: FOR y = 0 TO 1: add_pattern(p, x, y, x AND y): NEXT y, x
        wrong = test_error(train_boltzmann(p, hidden = 2, epochs = 300, tempering = TRUE, seed = 0), p)
        rbm = train_rbm(p, hidden = 3, epochs = 2)
    """)
    assert found["wrong"] == 0
    assert str(found["rbm"]) == "RBM 2-3"


def test_a_perceptron_learns_from_a_raw_table(animals):
    found = cb.basic.run(
        """
        d = read_data("train.csv", target = "kind", ignore = "food"): v = hold_out(d, 0.25)
        net = train_mlp(d, hidden = 16, standardize = TRUE)
        save_model(net, "m.safetensors"): write_report(net, "m.html")
        plot_learning_curves(net, "m.png")
        rows = row_count(d) * 1000 + row_count(v): held = test_error(net, v)
        t = read_data("test.csv"): wrong = test_error(net, t): first$ = prediction$(predict(net, t), 1)
        food = train_mlp(read_data("train.csv", target = "food"), solver = "rprop", hidden = "none")
        miss = test_error(food, t): eats = prediction(predict(food, t), 1)
        """,
        random_state=0,
    )
    assert found["rows"] == 75025
    assert max(found["held"], found["wrong"]) <= 0.15
    assert found["wrong"] == result("evaluate", "m.safetensors", "test.csv")["test_error"]
    assert found["first$"] == animals.kind[100]
    assert found["miss"] < 1
    assert found["eats"] == pytest.approx(animals.food[100], abs=1.5)
    assert "mean loss in each epoch" in Path("m.html").read_text()


@pytest.mark.parametrize(
    ("options", "settings"), [("", {"learners": 4}), (", learning_rates = (0.1, 0.4)", {"learning_rates": (0.1, 0.4)})]
)
def test_cooperating_learners_are_pythons(options, settings):
    found = cb.basic.run(
        f'net = train_cooperative(spirals(), hidden = 5, solver = "online", epochs = 20, era = 5, seed = 3{options})'
    )
    net = cb.MLPClassifier(5, solver="online", epochs=20, random_state=3)
    cohort = cb.Cooperative(net, era=5, **settings).fit(*cb.spirals())
    np.testing.assert_array_equal(found["net"].net.weights_, cohort.best_estimator_.weights_)


def test_a_model_takes_loaded_patterns_as_the_data_behind_them(animals):
    train, _ = small_digits()
    np.savez("bytes.npz", X=(255 * train.X[:300]).astype(np.uint8), y=train.y[:300])
    for reading in '"bytes.npz"', '"train.csv", target = "kind"':
        found = cb.basic.run(f"""
            d = read_data({reading}): p = load_patterns(d): shuffle_patterns(p)
            of_data = train_mlp(d, hidden = 5, epochs = 3, seed = 1)
            of_patterns = train_mlp(p, hidden = 5, epochs = 3, seed = 1)
            a = predict(of_data, d): b = predict(of_patterns, d): c = predict(of_data, p)
        """)
        np.testing.assert_array_equal(found["b"].y, found["a"].y)
        np.testing.assert_array_equal(found["c"].y, found["a"].y[found["p"].order])


def test_numbers_are_made_ready_as_by_the_command():
    """A Proben1 file, with a validation part and two labels for a row."""
    X = np.random.default_rng(0).random((60, 2))
    sizes = "training_examples=30\nvalidation_examples=15\ntest_examples=15"
    header = f"bool_in=0\nreal_in=2\nbool_out=2\nreal_out=0\n{sizes}"
    np.savetxt("d.dt", np.hstack([X, X > 0.5]), "%g", header=header, comments="")
    found = cb.basic.run("""
        d = read_data("d.dt"): net = train_mlp(d, hidden = 4, epochs = 5, seed = 1): e = test_error(net, test_part(d))
    """)
    net = found["net"].net
    assert net.early_stopping
    assert net.multilabel_
    assert found["e"] == pytest.approx((net.predict(X[45:]) != (X[45:] > 0.5)).any(axis=1).mean())


def test_a_table_that_is_overwritten_is_not_taken_for_the_old_one(animals):
    with pytest.raises(cb.basic.BasicError, match=r"line 3: train\.csv has changed"):
        cb.basic.run("""d = read_data("train.csv", target = "kind")
            t = new_table("x", "kind"): add_row(t, 1, "a"): add_row(t, 2, "b"): write_table(t, "train.csv")
            net = train_mlp(d, epochs = 1): e = test_error(net, d)""")


def test_held_out_rows_are_not_trained_on():
    np.savez("d.npz", X=np.arange(40.0)[:, None] / 40, y=np.arange(40) % 2)
    found = cb.basic.run('d = read_data("d.npz"): a = hold_out(d, 0.5): b = hold_out(d, 0.5)')
    parts = [found[name].numbers() for name in "dab"]
    assert [np.bincount(part.y).tolist() for part in parts] == [[5, 5], [10, 10], [5, 5]]
    assert len(np.unique(np.concatenate([part.values for part in parts]))) == 40


@pytest.mark.parametrize(("maker", "off", "sense"), [("new_qubo", 0, min), ("new_ising", -1, max)])
def test_annealing_finds_the_optimum_of_terms(maker, off, sense):
    terms = [(i, j, (7 * i + 3 * j) % 11 - 5) for i in range(8) for j in range(i, 8)]

    def value(x):
        return sum(v * (x[i] if i == j else x[i] * x[j]) for i, j, v in terms)

    source = f'q = {maker}(8, "{sense.__name__}")\n' + "".join(
        f"add_term(q, {i + 1}, {j + 1}, {v})\n" for i, j, v in terms
    )
    source += "r = anneal(q, sweeps = 50): best = best_value(r)\n"
    found = cb.basic.run(source + ":".join(f"x{i} = best_state(r, {i + 1})" for i in range(8)), random_state=0)
    assert found["best"] == sense(map(value, itertools.product([off, 1], repeat=8)))
    assert found["best"] == value([found[f"x{i}"] for i in range(8)])


def test_graph_problems():
    Path("g.clq").write_text("p edge 4 4\ne 1 2\ne 2 3\ne 3 4\ne 2 4\n")
    found = cb.basic.run("""
        r = anneal(read_problem("g.clq"), reads = 8): last = best_state(r, 3)
        save_solution(r, "s.json"): plot_annealing(r, "a.png")
        cut = best_value(anneal(read_problem("g.clq", task = "maxcut"), time_limit = 0.05))
        g = new_graph(5): FOR i = 1 TO 5: add_edge(g, i, i MOD 5 + 1): NEXT
        sizes = 100 * best_value(anneal(clique(g))) + 10 * best_value(anneal(independent_set(g)))
        sizes = sizes + best_value(anneal(colouring(g))): two = feasible(anneal(colouring(g, 2), sweeps = 20))
    """)
    assert [found[name] for name in ("last", "cut", "sizes", "two")] == [4, 3, 223, 0]
    assert json.loads(Path("s.json").read_text())["solution"] == [2, 3, 4]
    assert Image.open("a.png").width > 500


def test_templates():
    black = np.random.default_rng(0).random((20, 30)) < 0.6
    Image.fromarray(~black).save("in.png")
    found = cb.basic.run("""
        image = read_image("in.png"): size = image_height(image) * 100 + image_width(image)
        filled = run_template(image, "hole-filling"): write_image(filled, "out.png"): done = settled(filled)
        shifted = run_template(image, new_template(b = (0, 0, 0, 2, 0, 0, 0, 0, 0), boundary = -1), steps = 99)
        steps = steps_taken(shifted)
    """)
    assert (found["size"], found["done"], found["steps"]) == (2030, -1, 99)
    np.testing.assert_array_equal(~np.array(Image.open("out.png")), ndimage.binary_fill_holes(black))
    np.testing.assert_array_equal(found["shifted"].cells[:, 1:] > 0, black[:, :-1])


def test_results(printed):
    output = printed("""
        t = new_table("rule", "rate", "error")
        add_row(t, "=a,b", 1, 0.12345): add_row(t, "$c$", 20, -1)
        print_table(t, 2): PRINT cell(t, 2, "rate"): write_table(t, "t.csv")
        plot(t, "all.png"): plot(t, "by.svg", "rate", "error", by = "rule", title = "$1^", log_x = TRUE)
    """)
    assert output == "rule  rate  error\n=a,b     1   0.12\n$c$     20  -1.00\n 20 \n"
    assert Path("t.csv").read_text() == 'rule,rate,error\n"\'=a,b",1,0.12345\n$c$,20,-1\n'
    assert Image.open("all.png").size == (1050, 600)
    assert "rule $c$" in Path("by.svg").read_text()


def test_a_line_goes_from_left_to_right():
    (line,) = plot_series({"y": ([4.0, 1.0, 2.0], [7.0, 8.0, 9.0])}, "x", "y").axes[0].lines
    assert line.get_xydata().tolist() == [[1, 8], [2, 9], [4, 7]]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("x = train_mlp(d, epochs = -1)", "epochs must be"),
        ('x = train_mlp(d, solver = "newton")', "solver must be one of"),
        ("x = train_mlp(d, epochs = d)", "epochs must be"),
        ("x = train_dbn(d, hidden = (2, 2), epochs = (1, 2, 3))", "3 values for 2 layers"),
        ("x = train_dbn(d, hidden = 2)", "column weight"),
        ('x = train_mlp(read_data("train.csv"))', "which column to predict"),
        ('x = read_data("train.csv", target = "kin")', "kin"),
        ("x = test_part(d)", "There is no test part"),
        ("x = hold_out(d, 0.9)", "at most 0.5"),
        ('x = load_model("train.csv")', "is not a conbrio model"),
        ('x = fact(train_mlp(d, epochs = 1), "n_epoch")', "Did you mean n_epochs"),
        ("x = prediction(predict(train_mlp(d, epochs = 1), d), 1)", "these classes are text"),
        ("x = test_error(train_mlp(d, epochs = 1), small_digits())", "the small digits"),
        ('plot(t, "p.png")', "nothing to plot"),
        ('add_row(t, 0, 1): plot(t, "p.png", log_x = TRUE)', "needs numbers above 0"),
        ('add_row(t, 0, 1): plot(t, "p.gif")', "End it in .png"),
        ('add_row(t, 0, 1): plot(t, "p.png", y = "c")', 'no column "c"'),
        ("add_row(t, 1)", "has 2 columns, and this row has 1"),
        ('add_row(t, 0, 1): write_table(t, "t.doc")', "End it in"),
        ('x = run_template(new_image(2, 2), "edges-")', "edge"),
        ("x = new_template((1, 2))", "make no square"),
    ],
)
def test_refusals(animals, statement, cause):
    with pytest.raises(cb.basic.BasicError, match=f"line 2: (?!A built-in failed).*{cause}"):
        cb.basic.run(f'd = read_data("train.csv", target = "kind"): t = new_table("a", "b")\n{statement}')
