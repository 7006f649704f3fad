"""The paper's level, against float64 and against the estimator."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax

import conbrio as cb

UNITS = {
    "logistic": (expit, lambda y: y * (1 - y)),
    "tanh": (np.tanh, lambda y: 1 - y * y),
    "relu": (lambda x: np.maximum(x, 0), lambda y: y > 0),
    "linear": (lambda x: x, np.ones_like),
    "softmax": (softmax, np.ones_like),
}


def write_problem(sizes, rows):
    """Patterns in FANN's format, and each layer's first weights."""
    random = np.random.default_rng(0)
    X, Y = random.uniform(-1, 1, (rows, sizes[0])), random.uniform(0, 1, (rows, sizes[-1]))
    np.savetxt("p.train", np.hstack([X, Y]), header=f"{rows} {sizes[0]} {sizes[-1]}", comments="")
    tables = [
        random.normal(0, inputs**-0.5, (units, inputs + 1)).astype(np.float32) for inputs, units in pairwise(sizes)
    ]
    for number, table in enumerate(tables, 1):
        np.save(f"start{number}.npy", table)
    return X, Y, tables


def training(sizes, kinds, pace, eager=False):
    """Two epochs. An `eager` program updates each set of weights before it sends the errors down through them."""
    levels = range(1, len(sizes))
    down = [(f"backpropagate(l{k}, l{k - 1}, w{k})", f"update_weights(l{k - 1}, l{k}, w{k}, {pace})") for k in levels]
    return "\n".join(
        [
            f'p = load_patterns("p.train"): l0 = new_layer({sizes[0]})',
            *(f'l{k} = new_layer({sizes[k]}, "{kinds[k - 1]}"): w{k} = new_weights(l{k - 1}, l{k})' for k in levels),
            *(f'load_weights(w{k}, "start{k}.npy")' for k in levels),
            "FOR epoch = 1 TO 2: total = 0: FOR i = 1 TO pattern_count(p): set_pattern(l0, p, i)",
            *(f"propagate(l{k - 1}, l{k}, w{k})" for k in levels),
            f"total = total + compare(l{levels[-1]}, p, i)",
            *(call for calls in down[::-1] for call in calls[:: -1 if eager else 1]),
            "NEXT i, epoch",
            *(f'save_weights(w{k}, "end{k}.npy")' for k in levels),
        ]
    )


def in_float64(X, Y, tables, kinds, rate, momentum, cost, eager=False):
    tables = [table.astype(float) for table in tables]
    velocities, squares = [np.zeros_like(table) for table in tables], []
    for x, y in [*zip(X, Y, strict=True)] * 2:
        activities = [x]
        for table, kind in zip(tables, kinds, strict=True):
            activities.append(UNITS[kind][0](table @ np.r_[activities[-1], 1]))
        errors = y - activities[-1]
        squares.append(np.mean(errors**2))
        for k in reversed(range(len(tables))):
            errors, before = errors * UNITS[kinds[k]][1](activities[k + 1]), tables[k].copy()
            slope = np.outer(errors, np.r_[activities[k], 1]) - cost * before * np.r_[np.ones(len(activities[k])), 0]
            velocities[k] = momentum * velocities[k] + rate * slope
            tables[k] += velocities[k]
            errors = errors @ (tables[k] if eager else before)[:, :-1]
    return tables, sum(squares[len(X) :])


@pytest.mark.parametrize(
    ("sizes", "kinds", "pace", "eager"),
    [
        ((2, 1), ["logistic"], (0.5, 0, 0), False),
        ((33, 47, 17), ["tanh", "linear"], (0.02, 0.6, 0.01), False),
        ((16, 70, 5, 35), ["relu", "logistic", "softmax"], (0.01, 0.3, 0), False),
        ((20, 32, 3), ["logistic", "tanh"], (0.2, 0.5, 0), True),
    ],
)
def test_back_propagation(sizes, kinds, pace, eager):
    X, Y, tables = write_problem(sizes, 15)
    found = cb.basic.run(training(sizes, kinds, ", ".join(map(str, pace)), eager))
    expected, total = in_float64(X, Y, tables, kinds, *pace, eager)
    assert found["total"] == pytest.approx(total, rel=1e-4)
    for number, table in enumerate(expected, 1):
        np.testing.assert_allclose(np.load(f"end{number}.npy"), table, atol=3e-5)


def test_the_papers_largest_net_learns_the_estimators_weights():
    sizes = 900, 600, 30
    X, Y, tables = write_problem(sizes, 100)
    cb.basic.run(training(sizes, ["logistic"] * 2, "0.1"))
    net = cb.MLPRegressor((600,), activation="logistic", output="logistic", solver="online", learning_rate=0.1)
    net.set_params(epochs=2, shuffle=False).fit(X, Y, start=[(table[:, :-1].T, table[:, -1]) for table in tables])
    for number, (weights, biases) in enumerate(zip(net.coefs_, net.intercepts_, strict=True), 1):
        learned = np.load(f"end{number}.npy")
        assert np.abs(learned - tables[number - 1]).max() > 1e-3
        np.testing.assert_allclose(learned, np.c_[weights.T, biases], atol=2e-6)


def test_a_hebbian_rule_and_a_recurrent_step():
    found = cb.basic.run("""
        a = new_layer(3, "linear"): w = new_weights(a, a): randomize_weights(w, 0)
        FOR i = 1 TO 3: set_activity(a, i, i): NEXT
        set_errors(a, a, 0.5): update_weights(a, a, w, 2): update_weights(a, a, w, 2)
        learned = weight(w, 2, 3): bias = weight(w, 0, 2): set_weight(w, 1, 3, -100): error = neuron_error(a, 3)
        propagate(a, a, w): first = activity(a, 1): best = winner(a)
        wide = new_layer(5): copy_activities(a, wide, 3): copied = activity(wide, 4)
    """)
    assert [found[name] for name in ("learned", "bias", "error", "first", "best", "copied")] == [12, 4, 1.5, 30, 2, 60]


def test_errors_of_an_output_layer():
    found = cb.basic.run("""
        p = new_patterns(1, 2): b = new_layer(2): set_activity(b, 1, 0.25): set_activity(b, 2, 0.5)
        add_pattern(p, 9, 1, 0): add_pattern(p, 9, b)
        looked = mean_squared_error(b, p, 1): untouched = neuron_error(b, 1)
        compare(b, p, 1): squared = neuron_error(b, 1)
        compare(b, p, 1, cross_entropy = TRUE): entropy = neuron_error(b, 1)
        same = compare(b, p, 2): rights = 10 * is_right(b, p, 1) + is_right(b, p, 2)
    """)
    names = "looked", "untouched", "squared", "entropy", "same", "rights"
    assert [found[name] for name in names] == [(0.75**2 + 0.5**2) / 2, 0, 0.75 * 0.25 * 0.75, 0.75, 0, -1]


@pytest.mark.parametrize("name", ["w.npy", "w.csv", "w.mat", "w.safetensors", "w"])
@pytest.mark.parametrize("sizes", [(5, 3), (1, 1), (255, 1)])
def test_weights_come_back_from_a_file(name, sizes):
    found = cb.basic.run(f"""
        a = new_layer({sizes[0]}): b = new_layer({sizes[1]}): v = new_weights(a, b): w = new_weights(a, b)
        before = weight(w, 1, 1): save_weights(v, "{name}"): load_weights(w, "{name}")
    """)
    assert found["before"] != found["v"].table()[0, 0]
    np.testing.assert_array_equal(found["w"].table(), found["v"].table())


@pytest.mark.parametrize(
    ("text", "options", "layer", "targets"),
    [
        ("2 1 1\n0\n0.1\n1\n0.9\n", "", '1, "linear"', [0.9]),
        ("x,y\n0.5,0.1\n2.5,0.9\n", ', target = "y"', '1, "linear"', [0.9]),
        ("2 1 1\n0\n1\n1\n-1\n", "", '1, "tanh"', [-1]),
        ("2 1 2\n0\n0 1\n1\n1 0\n", "", '2, "linear"', [1, 0]),
    ],
)
def test_targets_are_as_their_file_means_them(text, options, layer, targets):
    Path("p.data").write_text(text)
    found = cb.basic.run(f'p = load_patterns("p.data"{options}): b = new_layer({layer}): compare(b, p, 2)')
    assert found["b"].errors.tolist() == pytest.approx(targets)


def test_classes_are_numbered_as_in_the_training_patterns():
    Path("train.csv").write_text("size,kind\n1,ant\n2,bee\n3,cat\n4,cat\n")
    Path("test.csv").write_text("kind,size\ncat,2.5\n")
    found = cb.basic.run("""
        p = load_patterns("train.csv", target = "kind"): q = load_patterns("test.csv", like = p)
        a = new_layer(input_count(p)): b = new_layer(output_count(p), "linear")
        set_pattern(a, q, 1): compare(b, q, 1)
    """)
    assert (found["a"].activities.tolist(), found["b"].errors.tolist()) == ([0], [0, 0, 1])


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("propagate(a, c, w)", "do not fit the weights, which lead from 3 to 2 neurons, not from 3 to 4"),
        ("backpropagate(a, b, w)", "the other way round"),
        ("d = new_layer(3): v = new_weights(a, d): propagate(a, d, v): backpropagate(a, d, v)", "the other way round"),
        ("update_weights(c, b, w, 1)", "not from 4 to 2"),
        ("propagate(a, w, b)", "takes a layer as upper, and got a handle to weights"),
        ("update_weights(a, b, w, 1, 1)", "momentum must be"),
        ("x = activity(a, 0)", "There is no neuron 0"),
        ("x = weight(w, 1, 3)", "There is no neuron 3"),
        ("set_activity(a, 1, 1E300)", "must be a finite number"),
        ('x = new_layer(2, "sine")', "activation must be one of"),
        ("x = new_layer(0)", "The number of neurons"),
        ("x = new_layer(1E8): x = new_weights(x, x)", "and this machine has"),
        ("set_pattern(b, p, 1)", "The layer has 2 neurons, and the patterns have 3 inputs"),
        ("compare(c, p, 1)", "The layer has 4 neurons, and the patterns have 2 outputs"),
        ("set_pattern(a, p, 2)", "There is no pattern 2"),
        ("add_pattern(p, 1)", "A pattern has 5 values"),
        ('load_weights(w, "none.npy")', "There is no file none.npy"),
        ('save_weights(w, "w"): load_weights(new_weights(a, c), "w")', "from 3 to 4 neurons, and those to be loaded"),
        ('x = load_patterns("none.csv")', "There is no file none.csv"),
        ("WHILE 1: propagate(a, b, w): compare(b, p, 1): update_weights(a, b, w, 9): WEND", "left the finite numbers"),
    ],
)
def test_refusals(statement, cause):
    net = 'a = new_layer(3): b = new_layer(2, "linear"): c = new_layer(4): w = new_weights(a, b)'
    with pytest.raises(cb.basic.BasicError, match=f"line 3: .*{cause}"):
        cb.basic.run(f"{net}\np = new_patterns(3, 2): add_pattern(p, 1, 2, 3, 4, 5)\n{statement}")


def test_square_weights_may_be_used_both_ways():
    found = cb.basic.run("""
        a = new_layer(1, "linear"): b = new_layer(1, "linear"): w = new_weights(a, b): randomize_weights(w, 0)
        propagate(a, b, w): propagate(b, a, w)
        set_activity(a, 1, 2): set_error(b, 1, 3): update_weights(a, b, w, 1): x = weight(w, 1, 1)
    """)
    assert found["x"] == 6
