import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from commands import conbrio, result
from PIL import Image

import conbrio as cb


def test_the_command_trains_what_python_trains(trained):
    data, test = cb.read_data("train.npy", "train-labels.npy"), cb.read_data("test.npy", "test-labels.npy")
    dbn = cb.DBN((60, 120), epochs=20, random_state=0).fit(data.X)
    readout = cb.LinearReadout().fit(dbn.transform(data.X), data.y)
    model = cb.load("m.safetensors")
    np.testing.assert_array_equal(model["dbn"].layers_[1].components_, dbn.layers_[1].components_)
    assert trained["test_error"] == pytest.approx(1 - readout.score(dbn.transform(test.X), test.y))
    assert trained["test_error"] < 0.04
    for X in test.X, test.values:
        assert 1 - model.score(X, test.y) == pytest.approx(trained["test_error"])
    assert not list(Path().glob("*checkpoint*"))


def test_evaluate_predict_and_transform_agree_with_the_model(trained):
    model, X = cb.load("m.safetensors"), cb.read_data("test.npy").X
    assert (
        result("evaluate", "m.safetensors", "test.npy", "--labels", "test-labels.npy")["test_error"]
        == trained["test_error"]
    )
    assert conbrio("predict", "m.safetensors", "test.npy").out.split() == ["label", *map(str, model.predict(X))]
    for name in "h.npy", "h.csv", "h.mat":
        result("transform", "m.safetensors", "test.npy", "--layer", 1, "-o", name)
        np.testing.assert_array_equal(np.float32(cb.read_data(name).values), model["dbn"].transform(X, 1))


def test_samples_come_as_a_picture_or_on_the_datas_scale(trained):
    result("sample", "m.safetensors", "--draws", 32)
    width, height = Image.open("m-samples.png").size
    assert width / height == pytest.approx(143 / 17, rel=0.02)
    result("sample", "m.safetensors", "--draws", 5, "--seed", 1, "-o", "s.npy")
    np.testing.assert_array_equal(np.load("s.npy"), 255 * cb.load("m.safetensors")["dbn"].sample(5, random_state=1))


def test_a_table_is_scaled_by_its_ranges_and_matched_by_name(trained, digits):
    table = (
        pd.DataFrame(digits[0] * np.arange(1, 65) - 7)
        .add_prefix("x")
        .assign(kind=np.where(digits[1] < 5, "low", "=high"))
    )
    table.to_csv("table.csv", index=False)
    table.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    table.drop(columns="x5").to_csv("short.csv", index=False)
    outcome = conbrio("train", "rbm", "table.csv", "--target", "kind", "--epochs", 5, "-o", "t.safetensors")
    assert "each column's range" in outcome.err
    assert "Training error" in outcome.out
    assert result("evaluate", "t.safetensors", "reversed.csv") == result("evaluate", "t.safetensors", "table.csv")
    assert set(conbrio("predict", "t.safetensors", "reversed.csv").out.split()) == {"label", "low", "'=high"}
    assert "lacks columns that the model was trained on: x5" in conbrio("predict", "t.safetensors", "short.csv").err


def test_data_without_labels_trains_without_a_readout(trained):
    facts = result(
        "train", "dbn", "train.npy", "--hidden", "9,7", "--epochs", "1,2", "--sparsity-target", "none,0.1", "-o", "u"
    )
    assert "test_error" not in facts
    assert [(len(rbm.error_curve_), rbm.sparsity_target) for rbm in cb.load("u")[-1].layers_] == [(1, None), (2, 0.1)]
    assert "has no readout" in conbrio("predict", "u", "test.npy").err


def test_a_files_test_part_is_what_gets_evaluated(trained):
    names = {"trainX": "train", "trainY": "train-labels", "testX": "test", "testY": "test-labels"}
    np.savez("both.npz", **{variable: np.load(f"{name}.npy") for variable, name in names.items()})
    assert result("evaluate", "m.safetensors", "both.npz")["test_error"] == trained["test_error"]


def test_labels_that_are_floats_match_the_same_integers(trained):
    data, model = cb.read_data("train.npy", "train-labels.npy"), cb.load("m.safetensors")
    model[-1].fit(model[:-1].transform(data.values), data.y.astype(float))
    cb.save(model, "floats.safetensors")
    assert (
        result("evaluate", "floats.safetensors", "test.npy", "--labels", "test-labels.npy")["test_error"]
        == trained["test_error"]
    )


def test_a_model_goes_to_matlab_and_back(trained):
    result("convert", "m.safetensors", "dn.mat")
    result("convert", "dn.mat", "back.safetensors")
    dbn, struct = cb.load("m.safetensors")["dbn"], scipy.io.loadmat("dn.mat", simplify_cells=True)["DN"]
    np.testing.assert_array_equal(struct["L"][1]["vishid"], dbn.layers_[1].components_.T)
    np.testing.assert_array_equal(struct["err"][:, 0], dbn.layers_[0].batch_error_curve_)
    X = cb.read_data("test.npy").X
    np.testing.assert_array_equal(cb.load("back.safetensors").reconstruct(X), dbn.reconstruct(X))


def test_a_real_matlab_model_is_found_to_want_transposed_images(trained, public_data):
    model, images = public_data / "matlab/DBN_adv_digits.mat", public_data / "mnist/t10k-images-idx3-ubyte.gz"
    assert "--transpose" in conbrio("evaluate", model, images).err
    assert result("convert", model, "turned.safetensors", "--transpose")["layers"] == [784, 100, 500]
    assert "--transpose" not in conbrio("evaluate", "turned.safetensors", images).err
    errors = [result("evaluate", path, images)["reconstruction_error"] for path in ("turned.safetensors", model)]
    assert errors[0] < 0.8 * errors[1]
    result("report", model, "-o", "page.html")
    assert "not trained by conbrio" in Path("page.html").read_text()


def test_the_demo_learns_and_writes_its_report(tmp_path):
    facts = result("demo", "-o", tmp_path)
    assert facts["test_error"] < 0.03
    assert f"{facts['test_error']:.2%}" in Path(facts["report"]).read_text()


def test_info_names_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert result("info")["threads"] == 1


def test_help_imports_nothing_heavy():
    code = "import sys, conbrio.cli; print(sorted({'numpy', 'numba', 'sklearn', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train dbn cut.npy -o m.safetensors", "cut.npy"),
        ("train dbn empty.csv -o m.safetensors", "empty"),
        ("train dbn nan.npy -o m.safetensors", "NaN in row 1"),
        ("train dbn train.npy --labels test-labels.npy -o m.safetensors", "497 labels"),
        ("train dbn train.npy --labels train-labels.npy --test test.npy -o m.safetensors", "--test-labels"),
        ("train dbn train.npy --test narrow.npy -o m.safetensors", "3 values a row, but the model takes 64"),
        ("train dbn train.npy -o absent/m", "Cannot write"),
        ("train dbn train.npy -o train.npy", "one of the inputs"),
        ("train dbn train.npy -o m.mat", "conbrio convert"),
        ("train dbn train.npy --epochs many -o m.safetensors", "epochs must be a whole number"),
        ("train rbm train.npy --hidden 3,3 -o m.safetensors", "must be a whole number"),
        ("train dbn train.npy --image-shape 3x3 -o m.safetensors", "no image of 3 x 3"),
        ("train dbn train.npy --hidden 61,120 --resume -o m.safetensors", "60, not 61"),
        ("train dbn train.npy -o test-labels.npy", "exists and is not a conbrio model"),
        ("report m.safetensors -o empty.csv", "in .html"),
        ("evaluate m.safetensors test.npy --labels from-one.npy", "from 1 to 10, but training had 0 to 9"),
        ("evaluate m.safetensors narrow.npy", "3 values a row"),
        ("evaluate train.npy test.npy", "not a conbrio model"),
        ("evaluate absent test.npy", "no file absent"),
        ("transform m.safetensors test.npy --layer 3 -o h.npy", "from 1 to 2"),
        ("transform m.safetensors test.npy -o h.xyz", "End it in"),
        ("sample m.safetensors --draws 0", "draws must be"),
        ("report m.safetensors -o m.safetensors", "one of the inputs"),
    ],
)
def test_bad_input_gets_one_message_and_harms_no_file(trained, command, message):
    Path("cut.npy").write_bytes(Path("train.npy").read_bytes()[:500])
    Path("empty.csv").touch()
    np.save("nan.npy", np.full((3, 3), np.nan))
    np.save("from-one.npy", np.load("test-labels.npy") + 1)
    np.save("narrow.npy", np.zeros((4, 3)))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = conbrio(*command.split(), "--quiet")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
