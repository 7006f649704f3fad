"""What training settles about a table, and the later files that are held to it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import conbrio as cb
from conbrio.models.data import Data
from conbrio.models.options import TableOptions

X = np.random.default_rng(0).uniform(1, 5, 60).round(2)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def training(text, name="a.csv", **options):
    Path(name).write_text(text)
    return Data(name, TableOptions(**options)).for_perceptron()


def later(trained, text, **options):
    Path("new.csv").write_text(text)
    return Data("new.csv").examples(trained.expectation, **options)


def test_a_header_of_numbers_is_known_by_its_names():
    frame = pd.DataFrame({400: X * 100, 410: X[::-1] * 100})
    trained = training(frame.assign(kind=X > 3).to_csv(index=False), target="kind")
    np.testing.assert_array_equal(later(trained, frame[:2].to_csv(index=False)).X, trained.X[:2])
    np.testing.assert_array_equal(later(trained, frame[:2].to_csv(index=False, header=False)).X, trained.X[:2])


def test_a_later_row_of_words_is_no_header_if_training_had_none():
    trained = training("a,x,p\nb,y,q\na,y,p\n", target="3", header=False)
    np.testing.assert_array_equal(later(trained, "a,x\nb,y\n").X, trained.X[:2])


def test_a_later_file_does_not_decide_the_decimal_mark_anew():
    choices = training('pick,mass,y\n"3,5",8.896,a\n"1,4",3.230,b\n', target="y")
    np.testing.assert_array_equal(later(choices, "pick,mass\n2,8.896\n").X[0, 1], choices.X[0, 1])
    mixed = training("a;b;y\n1,5;2.25;p\n2,5;3.125;q\n", target="y")
    with pytest.raises(cb.ConbrioError, match=r"column b, the mark in '3\.125'"):
        later(mixed, "a;b\n2,5;3.125\n")


def test_a_belief_net_keeps_its_tables_notation():
    Path("a.csv").write_text("1;2\n1.500;7\n2.500;9\n")
    options = {"header": True, "decimal": "comma", "missing": -1}
    cb.train(cb.RBM(2, epochs=1, random_state=0), "a.csv", output="m.safetensors", **options)
    model = cb.Model.load("m.safetensors")
    Path("new.csv").write_text("1;2\n2.000;8\n")
    assert model.prepare("new.csv").tolist() == [[0.5, 0.5]]
    Path("new.csv").write_text("1;2\n2.000;-1\n")
    with pytest.raises(cb.ConbrioError, match="line 2, column 2: the value is missing"):
        model.prepare("new.csv")


@pytest.mark.parametrize(
    ("text", "gaps"),
    [('x\n""\n1\n2\n""\n', [1, 0, 0, 1]), ("x\n1\n\n2\n\n", [0, 1, 0]), ("x,z\n,\n1,a\n\n,\n2,b\n", [1, 0, 1, 0])],
)
def test_a_row_of_missing_values_is_predicted_too(text, gaps):
    trained = training("x,y\n,1.5\n" + "".join(f"{x},{2 * x}\n" for x in X), target="y")
    assert later(trained, text).X[:, 1].tolist() == gaps


@pytest.mark.parametrize(("value", "count"), [(-999, 6), (9999, 20), (123456, 1)])
def test_far_off_numbers_are_missing_in_inputs_and_targets(value, count, caplog):
    caplog.set_level("INFO", "conbrio")
    odd, gaps = (np.r_[X[:3], [cell] * count, X[3 + count :]] for cell in (value, np.nan))
    for column in "xy":
        texts = [pd.DataFrame({"x": X, "y": X} | {column: cells}).to_csv(index=False) for cells in (odd, gaps)]
        found, right = (training(text, target="y") for text in texts)
        np.testing.assert_array_equal(np.c_[found.X, found.y], np.c_[right.X, right.y])
        assert f"'{value}', line 5) far from the rest" in caplog.text
        kept = training(texts[0], target="y", kinds={column: "number"})
        assert value in (kept.y[3], kept.preparation.columns_[0].low, kept.preparation.columns_[0].high)
        caplog.clear()


def test_a_declared_code_holds_for_later_files_and_so_does_an_evident_one():
    trained = training("x,y\n0,1.5\n" + "".join(f"{x},{2 * x}\n" for x in X), target="y", missing="0")
    rows = later(trained, "x,y\n0.0,1\n-999,2\n3,0\n3,4\n", for_testing=True)
    assert (rows.X[:, 1].tolist(), rows.y.tolist()) == ([1, 1, 0], [1, 2, 4])


@pytest.mark.parametrize("name", ["x.npy", "x.csv"])
def test_a_stray_cell_in_a_file_of_labels_costs_only_its_row(name):
    np.save("x.npy", np.c_[X, X])
    np.savetxt("x.csv", np.c_[X, X], "%.2f", ",")
    Path("y.csv").write_text("\n".join(["price", *map(str, X[:30]), "#DIV/0!", *map(str, X[31:])]))
    found = Data(name, TableOptions(labels="y.csv")).for_perceptron()
    assert (found.task, found.y.tolist()) == ("regression", np.delete(X, 30).tolist())
    assert np.asarray(found.raw)[:, 0].tolist() == found.y.tolist()


def test_one_leading_zero_does_not_retype_a_column():
    found = training("x,y\n05,05\n" + "".join(f"{x},{x}\n" for x in X[:20]), target="y")
    assert (found.task, found.y[0], found.X.shape[1]) == ("regression", 5, 1)


@pytest.mark.parametrize("last", ["average,2,3", "very good,,"])
def test_a_last_row_that_looks_like_a_footer_is_predicted(last):
    rows = "".join(f"{['good', 'average', 'very good'][row % 3]},{x},{x * x},{x + 1}\n" for row, x in enumerate(X))
    assert len(later(training(f"grade,a,b,y\n{rows}", target="y"), f"grade,a,b\ngood,1,2\ngood,3,4\n{last}\n").X) == 3


def test_values_a_thousand_times_too_small_are_warned_of(caplog):
    trained = training("x,y\n" + "".join(f"{1000 * x:.0f},{x}\n" for x in X[:20] + 0.003), target="y")
    later(trained, "x\tz\n2.251\t1\n3.333\t2\n")
    assert "a thousand times it is within" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_the_training_encoding_holds_for_labels_and_for_later_text_that_is_not_unicode(encoding):
    Path("a.csv").write_text("x,z\n" + "1,шип\n2,плющ\n" * 3, "cp1251")
    Path("y.txt").write_text("шип\nплющ\n" * 3, "cp1251")
    trained = Data("a.csv", TableOptions(labels="y.txt", encoding="cp1251")).for_perceptron()
    assert trained.y.tolist() == ["шип", "плющ"] * 3
    Path("new.csv").write_text("x,z\n1,шип\n2,плющ\n", encoding)
    np.testing.assert_array_equal(Data("new.csv").examples(trained.expectation).X, trained.X[:2])


@pytest.mark.parametrize(("code", "missing"), [(-999, ()), (0, 0)])
def test_a_code_among_the_targets_of_arrays_costs_its_row(code, missing):
    np.savez("a.npz", X=np.c_[X, -X], y=np.r_[code, X[1:]])
    for given in "a.npz", (np.c_[X, -X], np.r_[code, X[1:]]):
        np.testing.assert_array_equal(Data(given, TableOptions(missing=missing)).for_perceptron().y, X[1:])


def test_a_declared_code_is_no_class_and_no_input_of_an_array():
    np.save("a.npy", np.c_[X[:4], [1, 2, 3, 77]])
    Path("y.txt").write_text("0\n1\n-999\n1\n")
    with pytest.raises(cb.InputError, match="row 3 is -999, a missing value"):
        cb.read_data("a.npy", "y.txt", missing=-999)
    with pytest.raises(cb.InputError, match="holds 77, a missing value"):
        cb.read_data("a.npy", missing=77)
