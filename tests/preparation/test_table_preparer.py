import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import conbrio
from conbrio.core.errors import InputError
from conbrio.preparation.table_preparer import TablePreparer

ROWS = 60
RANDOM = np.random.default_rng(0)


@pytest.fixture
def table():
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": random.permutation(ROWS) * 17,
            "mass": random.normal(1e6, 3, ROWS),
            "colour": random.choice(["red", "green", "blue"], ROWS),
            "born": pd.date_range("2020-01-01", periods=ROWS, freq="23D"),
            "planet": "Earth",
        }
    )


def one(values, name="x", **settings):
    """A preparer of one column, beside another so that it may be left out."""
    return TablePreparer(**settings).fit(pd.DataFrame({name: values, "other": np.arange(len(values)) / 7}))


def later(preparer, values):
    inputs, notes = preparer.prepare(pd.DataFrame({"x": values, "other": 0.1}))
    return inputs[:, :-1], " ".join(notes)


def test_numbers_and_categories_match_scikit_learns(table, monkeypatch):
    monkeypatch.setattr("conbrio.preparation.table_preparer.BLOCK_VALUES", 1)
    monkeypatch.setattr("conbrio.preparation.table_preparer.LEAST_BLOCK_ROWS", 7)
    train, test = table[:40], table[40:]
    expected = np.c_[
        StandardScaler().fit(train[["mass"]]).transform(test[["mass"]]),
        OneHotEncoder().fit(train[["colour"]]).transform(test[["colour"]]).toarray(),
    ]
    preparer = TablePreparer(ignore="born").fit(train)
    np.testing.assert_allclose(preparer.transform(test), expected.astype(np.float32), atol=1e-6, strict=True)
    assert preparer.get_feature_names_out().tolist() == ["mass", "colour=blue", "colour=green", "colour=red"]


def test_later_tables_go_by_name_or_else_by_order(table):
    preparer = TablePreparer().fit(table)
    expected = preparer.transform(table)
    shuffled = table[["born", "colour", "mass"]].assign(extra=1).rename(columns={"mass": " Mass"})
    for same in shuffled, table.to_numpy(), table.to_dict("records"), table.astype(str), table.convert_dtypes():
        np.testing.assert_array_equal(preparer.transform(same), expected)
    np.testing.assert_array_equal(preparer.transform(table.iloc[[7]]), expected[[7]])
    with pytest.raises(InputError, match="lacks columns that the model was trained on: mass"):
        preparer.transform(table.drop(columns="mass"))


def test_what_is_left_out_is_said(table, caplog):
    caplog.set_level("WARNING", "conbrio")
    TablePreparer().fit(table)
    assert caplog.messages == [
        "id: identifier (its name says so), not learned from.",
        "planet: left out, the same in every row.",
    ]


@pytest.mark.parametrize(
    ("name", "values", "start"),
    [
        ("PassengerId", RANDOM.integers(10**6, size=ROWS), "identifier"),
        ("patient_id", np.arange(ROWS) // 3, "identifier"),
        ("Sample code number", RANDOM.integers(10**6, size=ROWS), "identifier"),
        ("n", np.arange(ROWS), "identifier"),
        ("who", [f"person {n}" for n in range(ROWS)], "identifier"),
        ("store_id", np.arange(ROWS) % 3, "3 categories"),
        ("zip", ["01234", "99999"] * 30, "2 categories"),
        ("doors", ["2", "3", "4", "5more"] * 15, "4 categories"),
        ("tame", [True, False] * 30, "2 categories"),
        ("grade", pd.Categorical([1, 2] * 30), "2 categories"),
        ("year", np.arange(1950, 1950 + ROWS), "number"),
        ("price", RANDOM.integers(10**6, size=ROWS), "number"),
        ("humid", RANDOM.integers(9, size=ROWS), "number"),
        ("heat index", RANDOM.random(ROWS), "number"),
        ("size", ["unknown"] * 30 + [f"{n},5" for n in range(30)], "number, 0.5 to 29.5"),
        ("size", [1e90, -1e90, 0.0], "number"),
        ("size", [f"{n}.5 mm" for n in range(30)], "number, 0.5 to 29.5 mm"),
        ("wait", pd.to_timedelta([1, 5, 5], "min"), "number, 60 to 300"),
        ("nothing", [None] * ROWS, "left out, empty"),
        ("nothing", [np.nan] * ROWS, "left out, empty"),
    ],
)
def test_kinds_of_column(name, values, start):
    assert one(values, name).describe()[name].startswith(start)


def test_a_counter_is_learned_from_if_nothing_else_can_be():
    assert TablePreparer().fit_transform(pd.DataFrame({"n": range(ROWS)})).std() == pytest.approx(1)


def test_gaps_and_stray_words_get_the_training_median_and_a_flag():
    preparer = one([1, 2, "l0", 9, None])
    assert "; 1 cell with no number" in preparer.describe()["x"]  # which is saved, so it quotes no cell
    inputs, notes = later(preparer, ["2", "n/a", "oops"])
    median = (2 - 4) / np.std([1, 2, 9])
    np.testing.assert_allclose(inputs, [[median, 0], [median, 1], [median, 1]], 1e-6)
    assert "'oops', row 2" in notes
    assert "far outside the training range" in later(preparer, [9000])[1]


def test_a_new_category_is_the_average_and_an_old_one_may_be_respelt():
    inputs, notes = later(one(["007", "Red", "Red", "Red"]), [7.0, " red", "mauve", None])
    np.testing.assert_array_equal(inputs, [[1, 0], [0, 1], [0.25, 0.75], [0.25, 0.75]])
    assert "1 cell ('mauve', row 2) with a category that training did not see" in notes


def test_rare_categories_share_an_input():
    preparer = one(list("aaaabbbccdde"), max_categories=2)
    np.testing.assert_array_equal(later(preparer, list("abcz"))[0], np.eye(3)[[0, 1, 2, 2]])


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%Y %I:%M %p", "%d %b %Y", "%B %d, %Y"])
def test_dates_in_any_style(table, style):
    days = table["born"]
    expected = later(one(days), days)[0]
    preparer = one(days.dt.strftime(style))
    np.testing.assert_allclose(later(preparer, days.dt.strftime(style))[0], expected, atol=1e-6)
    np.testing.assert_allclose(later(preparer, [days[2].strftime(style)])[0], expected[[2]], atol=1e-6)
    np.testing.assert_allclose(expected[:, 0], (np.arange(ROWS) - 29.5) / np.arange(ROWS).std(), atol=1e-6)
    assert len(np.unique(expected[:, 3:].round(3) + 0, axis=0)) == 7  # the days of the week


def test_an_ambiguous_date_needs_its_order():
    days = ["01/02/2024", "03/02/2024"]
    with pytest.raises(InputError, match="column x, '01/02/2024' could have the day or the month first"):
        one(days)
    assert "2024-01-02 to 2024-03-02" in one(days, encoding={"x": "month-first"}).describe()["x"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: one([1, 2], ignore=["y"]), "no column y. Its columns are x, other"),
        (lambda: one([1, 2], encoding={"x": "colour"}), "must be one of number, category"),
        (lambda: one(["a", "b"], encoding={"x": "number"}), "but no number"),
        (lambda: one([1, np.inf]), "x is infinite or absurd in 1 cell"),
        (lambda: later(one([1.5, 2]), list("abc")), "held numbers in training"),
        (lambda: TablePreparer().fit(pd.DataFrame({"a": [1, 1]})), "No column is left to learn from"),
        (lambda: TablePreparer().fit(pd.DataFrame(np.eye(2), columns=["a", "a"])), "more than one column called a"),
        (lambda: one([1, 2]).transform(np.eye(3)), "no names.* 3 features"),
        (lambda: one([1, 2]).transform([1, 2]), "for one row"),
    ],
)
def test_refusals(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_it_is_saved_copied_and_cross_validated(table, tmp_path):
    table.loc[3, ["mass", "colour", "born"]] = None
    preparer = TablePreparer(encoding={"id": "number"}).fit(table)
    preparer.save(tmp_path / "a.safetensors")
    for copy in (
        conbrio.load(tmp_path / "a.safetensors"),
        pickle.loads(pickle.dumps(preparer)),
        clone(preparer).fit(table),
    ):
        np.testing.assert_array_equal(copy.transform(table), preparer.transform(table))
        assert copy.describe() == preparer.describe()
    model = make_pipeline(TablePreparer().set_output(transform="pandas"), LogisticRegression(alpha=0.01))
    assert cross_val_score(model, table, table["colour"] == "red").min() == 1


@parametrize_with_checks([TablePreparer(verbose=False)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_preparer_alike_keeps_the_target():
    table = pd.DataFrame({"x": [1.5, 2, 4], "y": list("aba")})
    assert TablePreparer(target="y").fit(table).alike().fit(table).names_of("target") == ["y"]


def test_durations_go_on_past_the_clock():
    column = TablePreparer().fit(pd.DataFrame({"lap": ["05:30", "23:59", "35:44", "48:00:30"]})).columns_[0]
    assert (column.low, column.high, column.gaps) == (5.5 * 3600, 48 * 3600 + 30, 0)
    assert column.median == (23 * 3600 + 59 * 60 + 35 * 3600 + 44 * 60) / 2


def test_a_file_with_no_header_goes_by_order(tmp_path):
    table = pd.DataFrame({"x": [1.5, 2, 4], "coat": list("aba")})
    table.to_csv(tmp_path / "bare.csv", header=False, index=False)
    preparer = TablePreparer().fit(table)
    assert (preparer.transform(conbrio.read_table(tmp_path / "bare.csv")) == preparer.transform(table)).all()


@pytest.mark.parametrize(
    ("cells", "span"),
    [
        (["6/15/55", "3/20/68", "1/13/69", "9/30/85"], "1955-06-15 to 1985-09-30"),
        (["6/15/70", "3/20/24"], "1970-06-15 to 2024-03-20"),
        (["15-Jun-41", "20-Mar-60"], "1941-06-15 to 1960-03-20"),
        (["6/15/25", "3/20/55"], "2025-06-15 to 2055-03-20"),
        (["1880-01", "1882-12"], "1880-01-01 to 1882-12-01"),
        (["Feb 2000", "March 2001", "Apr-02", "2003M05", "06/2004"], "2000-02-01 to 2004-06-01"),
        (["1990Q2", "1991-Q1", "Q4 1992"], "1990-04-01 to 1992-10-01"),
        ([20000102, 20011231, None], "2000-01-02 to 2001-12-31"),
        (["00:00:00", "23:00:00"], "00:00:00 to 23:00:00"),
    ],
)
def test_short_years_months_quarters_and_clocks(cells, span):
    assert f", {span}, as the time" in one(cells).describe()["x"]


def test_a_later_short_year_is_in_the_training_century():
    preparer = one(["6/15/55", "9/30/85"])
    np.testing.assert_array_equal(later(preparer, ["6/15/50"])[0], later(preparer, ["1950-06-15"])[0])


@pytest.mark.parametrize(
    ("step", "cycles"), [("MS", ("year",)), ("QE", ("year",)), ("YS", ()), ("30D", ("year", "week"))]
)
def test_months_have_no_day_of_the_week(step, cycles):
    assert one(pd.date_range("2001-01-01", periods=36, freq=step)).columns_[0].cycles == cycles


def test_long_tails_and_large_numbers_are_what_they_are():
    random = np.random.default_rng(0)
    for values in random.lognormal(0, 2, 500), random.integers(19e6, 21e6, 500), [0] * 490 + [*range(100, 1100, 100)]:
        column = one(values).columns_[0]
        assert (column.kind, column.high, column.gaps) == ("number", max(values), 0)


def test_declared_values_are_missing():
    np.testing.assert_array_equal(later(one([1, 3, -1.5], missing=-1.5), ["-1,5", 3])[0], [[0, 1], [1, 0]])
