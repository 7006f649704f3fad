"""What training settled holds for later data: pixel order, colour, and the columns' names."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from commands import conbrio
from PIL import Image
from sklearn import config_context
from sklearn.pipeline import make_pipeline

import conbrio as cb
from conbrio.core.pictures import ImageLayout

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def images(digits):
    """As images.npy, and by columns as images.mat."""
    images, y = np.uint8(255 * digits[0][:200]).reshape(-1, 8, 8), digits[1][:200]
    np.save("images.npy", images)
    scipy.io.savemat("images.mat", {"data_images": by_columns(images) / 255, "data_labels": y[:, None]})
    return images, y


@pytest.fixture
def table():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=list("abc"))
    table.to_csv("table.csv", index=False)
    table[list("cab")].to_csv("turned.csv", index=False)
    return table


def by_columns(images):
    return np.array([image.ravel("F") for image in images])


@pytest.mark.parametrize("kind", [cb.MLPClassifier, cb.RBM])
def test_pixels_are_put_in_the_order_of_training(images, kind):
    model = cb.train(kind(epochs=20, random_state=0), "images.mat", test=images, output="m")
    assert model.scores.error == model.evaluate("images.mat").error < 0.2
    np.testing.assert_allclose(cb.Model.load("m").prepare("images.npy"), by_columns(images[0]) / 255, 1e-6)
    by_rows = cb.train(kind(epochs=1), images, test="images.mat")
    np.testing.assert_allclose(by_rows.prepare("images.mat"), images[0].reshape(-1, 64) / 255, 1e-6)


def test_frozen_layers_starts_and_turned_models_keep_the_order(images):
    model = cb.train(cb.RBM(9, epochs=3, random_state=0), "images.mat", output="m")
    tops = [
        cb.train(cb.DBN((9, 4), epochs=2, random_state=0), data, frozen=model, image_shape=(8, 8)).transform(images[0])
        for data in ("images.mat", "images.npy", by_columns(images[0]))
    ]
    np.testing.assert_allclose(tops[1:], [tops[0]] * 2, atol=1e-5)
    draws = [model.sample(5, gibbs_steps=1, start=data, random_state=0) for data in ("images.mat", "images.npy")]
    np.testing.assert_allclose(*draws, atol=1e-5)
    conbrio("convert", "m", "turned.safetensors", "--transpose")
    for data in "images.mat", "images.npy", images[0].reshape(-1, 64):
        turned = cb.Model.load("turned.safetensors").transform(data)
        np.testing.assert_allclose(turned, model.transform("images.mat"), atol=1e-5)


def test_a_matlab_file_that_goes_by_rows_is_left_so(images, caplog):
    rows = images[0].reshape(-1, 64) / 255
    scipy.io.savemat("hinton.mat", {"batchdata": rows[:100]})
    np.testing.assert_allclose(cb.train(cb.RBM(4, epochs=1), "hinton.mat").prepare(images[0][100:]), rows[100:], 1e-6)
    assert "left as they are" in caplog.text


@pytest.mark.parametrize("order", ["C", "F"])
def test_grey_suits_a_colour_model_and_colour_no_grey_one(order):
    colours = np.random.default_rng(0).integers(0, 256, (6, 2, 4, 3), "u1")
    grey, rows = colours[0, ..., 0], np.array([image.ravel(order) for image in colours])
    Image.fromarray(grey).convert("RGB").save("grey.png")
    Image.fromarray(colours[1]).save("colour.png")
    model = cb.train(cb.RBM(3, epochs=1), cb.Dataset(rows, image=ImageLayout((2, 4, 3), order)))
    np.testing.assert_allclose(255 * model.prepare("grey.png")[0], np.dstack([grey] * 3).ravel(order), 1e-6)
    np.testing.assert_allclose(255 * model.prepare("colour.png")[0], rows[1], 1e-6)
    model = cb.train(cb.RBM(3, epochs=1), colours[..., 0])
    np.testing.assert_allclose(255 * model.prepare(np.dstack([grey] * 3)[None])[0], grey.ravel(), 1e-6)
    with pytest.raises(cb.InputError, match=r"colour, as in colour\.png, but the model was trained on grey"):
        model.prepare("colour.png")


def test_a_dark_picture_is_8_bit_for_a_net_with_no_scaler():
    Image.fromarray(np.array([[0, 51]], "u1")).save("dark.png")
    np.testing.assert_allclose(cb.Model.of(cb.RBM(2, epochs=1).fit(np.eye(2))).prepare("dark.png"), [[0, 0.2]])


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: [cb.RBM(4, epochs=1)],
        lambda: [cb.MLPClassifier(epochs=2)],
        lambda: [cb.UnitScaler(), cb.MLPClassifier(epochs=2)],
        lambda: [cb.TablePreparer(), cb.MLPClassifier(epochs=2)],
        lambda: [cb.UnitScaler(), cb.DBN((4, 2), epochs=1), cb.LinearReadout()],
    ],
)
def test_what_was_fitted_on_a_dataframe_takes_columns_by_name(table, steps, output):
    y = table.a > 0.5
    with config_context(transform_output=output):
        pipeline = make_pipeline(*steps()).fit(table, y)
        cb.save(pipeline, "m")
        model = cb.Model.load("m")
        inputs = pipeline[0].transform(table) if len(pipeline) > 1 else table
        for data in "turned.csv", table[list("cab")], cb.read_data("turned.csv"), table.to_numpy():
            np.testing.assert_allclose(model.prepare(data), inputs, atol=1e-6)
        assert model.evaluate((table[list("cab")], y)).rows == 60
        if model.task:
            np.testing.assert_array_equal(model.predict("turned.csv"), pipeline.predict(table))
        if model.layers:
            assert model.sample(2, gibbs_steps=1, start="turned.csv").shape == (2, 3)
        with pytest.raises(cb.InputError, match="lacks columns that the model was trained on: b"):
            model.prepare(table.rename(columns={"b": "d"}))


def test_a_perceptron_keeps_the_names_of_a_dataset(table):
    cb.train(cb.MLPClassifier(epochs=2), (cb.read_data("table.csv"), table.a > 0.5), output="m", hold_out=0)
    np.testing.assert_allclose(cb.Model.load("m").prepare("turned.csv"), table)


def test_a_net_on_frozen_layers_has_its_own_target(table):
    table = table.assign(first=np.where(table.a > 0.5, "y", "n"), second=np.where(table.b > 0.5, "y", "n"))
    lower = cb.train(cb.RBM(4, epochs=1), table.drop(columns="second"), target="first")
    data = table[["c", "second", "b", "a"]]
    model = cb.train(cb.DBN((4, 3), epochs=1), data, target="second", frozen=lower, test=data)
    assert model.scores.error == model.evaluate(data).error == np.mean(model.predict(data) != table.second)
    assert lower.scaler.target == "first"


def test_a_lower_layer_comes_as_a_dataframe_too(table):
    net = cb.DBN((4, 2), epochs=1).fit(table := table[10:])
    plain = net.transform(table, layer=1)
    frame = net.set_output(transform="pandas").transform(table, layer=1)
    pd.testing.assert_frame_equal(frame, pd.DataFrame(plain, table.index, [f"dbn{unit}" for unit in range(4)]))
    assert list(net.transform(table)) == ["dbn0", "dbn1"]


def test_scikit_learns_output_setting_changes_no_result(table):
    X, y = table.to_numpy(), np.where(table.a > 0.5, "y", "n")
    stimuli = cb.analysis.make_stimuli(1, random_state=0)

    def results():
        belief = cb.train(cb.DBN((4, 3), epochs=1, random_state=0), (10 * table, y))
        return [
            cb.repeat(cb.RBM(4, epochs=1, random_state=0), X, y, repeats=2).errors,
            belief.transform(10 * table, 1),
            cb.fine_tune(belief, 10 * table.iloc[:, ::-1], y, epochs=2)[-1].coefs_,
            cb.analysis.accuracy_under_noise(belief, (10 * X, y), (10 * X, y), [0.1], random_state=0).accuracy,
            cb.train(cb.MLPClassifier(epochs=2, random_state=0), (table, y)).predict_proba(table),
            cb.train(cb.MLPClassifier(epochs=2, random_state=0), (np.uint8(255 * X), y)).scores.error,
            cb.analysis.numerosity_study(
                cb.RBM(4, epochs=1, random_state=0).fit(stimuli.X), stimuli, stimuli
            ).detectors,
        ]

    with config_context(transform_output="pandas"):
        found = results()
    np.testing.assert_equal(found, results())


@pytest.mark.parametrize(("kind", "top"), [(cb.RBM, 16), (cb.MLPClassifier, 255)])
def test_small_counts_in_uint8_are_taken_as_stored_or_as_read(kind, top):
    counts = np.random.default_rng(0).permuted(np.tile(np.arange(17, dtype="u1"), (3, 1)), axis=1).T
    model = cb.train(kind(epochs=1), (counts, counts[:, 0] > 8))
    for data in counts, counts.astype(float), cb.Dataset(counts).X:
        np.testing.assert_allclose(model.prepare(data), counts / top, atol=1e-6)


@pytest.mark.parametrize("net", [cb.MLPClassifier(3, epochs=1), cb.RBM(3, units="gaussian", epochs=1)])
def test_one_far_off_cell_does_not_flatten_a_column_that_the_net_standardises(net, caplog):
    X, y = np.random.default_rng(0).normal(50, 5, (200, 3)), np.arange(200) % 2
    X[7, 1] = np.delete(X[:, 1], 7).max()
    clean = cb.train(net.set_params(random_state=0), (X, y))
    slipped = X.copy()
    slipped[7, 1] = 5e6
    np.testing.assert_array_equal(cb.train(net, (slipped, y)).outputs(X), clean.outputs(X))
    assert "Column 2 has 1 far-off cell, such as 5e+06 in row 8" in caplog.text


@pytest.mark.parametrize("count", [1, 3, 10])
def test_a_later_matrix_has_an_example_a_column_if_the_training_one_had(count):
    X = np.random.default_rng(0).normal(size=(40, 3))
    scipy.io.savemat("a.mat", {"features": X.T, "y": np.arange(40) % 2})
    scipy.io.savemat("b.mat", {"features": X[:count].T})
    cb.train(cb.MLPClassifier(3, epochs=1), "a.mat", output="m.safetensors")
    model = cb.Model.of(cb.load("m.safetensors"))
    np.testing.assert_array_equal(model.predict_proba("b.mat"), model.predict_proba(X[:count]))


def test_libsvm_must_show_its_first_index_to_a_model_of_another_format(tmp_path):
    model = cb.train(cb.MLPClassifier(3, epochs=1), (np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2))
    (path := tmp_path / "a.svm").write_text("0 1:2 2:3\n")
    with pytest.raises(cb.InputError, match="End any line with 3:0"):
        model.predict(path)
    for line, row in ("0 1:2 2:3 3:0", [2, 3, 0]), ("0 0:0 1:2 2:3", [0, 2, 3]):
        path.write_text(line)
        np.testing.assert_array_equal(model.predict_proba(path), model.predict_proba([row]))
