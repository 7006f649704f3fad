import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from conbrio.core import memory
from conbrio.core.errors import InputError
from conbrio.core.model_file import ModelFile
from conbrio.preparation.scaling import UnitScaler

PIXELS = np.array([[0, 255], [204, 102]], np.uint8)
FRACTIONS = np.array([[0, 1], [0.8, 0.4]], np.float32)


@parametrize_with_checks([UnitScaler()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("data", "method"),
    [
        (FRACTIONS, "none"),
        (np.eye(2, dtype=np.uint8), "none"),
        (np.eye(2, dtype=bool), "none"),
        (PIXELS // 2, "bytes"),
        (PIXELS.astype(int), "bytes"),
        (PIXELS.astype(float), "bytes"),
        (PIXELS.astype(int) // 2, "range"),
        ([[0.5, 255]], "range"),
        ([[-1, 255]], "range"),
    ],
)
def test_the_method_suits_the_data_and_is_undone(data, method):
    scaler = UnitScaler().fit(data)
    assert scaler.method_ == method
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(data)), data, rtol=1e-6)


@pytest.mark.parametrize("training", [PIXELS, FRACTIONS])
@pytest.mark.parametrize("later", [PIXELS, PIXELS.astype(float), FRACTIONS, FRACTIONS.astype(float)])
def test_bytes_and_fractions_of_one_image_agree(training, later):
    np.testing.assert_array_equal(UnitScaler().fit(training).transform(later), FRACTIONS, strict=True)


def test_a_very_dark_image_is_still_bytes():
    assert UnitScaler().fit(PIXELS).transform(np.array([[0, 1]], np.uint8)).max() == np.float32(1 / 255)


def test_data_in_range_is_not_copied():
    assert UnitScaler().fit_transform(FRACTIONS) is FRACTIONS


def test_ranges_match_scikit_learn_across_pieces(monkeypatch):
    monkeypatch.setattr(memory, "PIECE_VALUES", 30)
    data = np.random.default_rng(0).normal(size=(100, 3)) * [1, 0, 50] + [1e9, 7, 0]
    np.testing.assert_allclose(UnitScaler().fit_transform(data), MinMaxScaler().fit_transform(data), atol=1e-6)


def test_later_values_are_clipped_and_counted():
    scaler = UnitScaler().fit([[10, -4], [20, 4]])
    assert scaler.transform([[5, 0], [15, 4]]).tolist() == [[0, 0.5], [0.5, 1]]
    assert scaler.clipped_share([[5, 0], [15, 4]]) == 0.25


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        (PIXELS, [[0, 256]], "0 to 256, but the training data was within 0..255"),
        (FRACTIONS, [[0, 16]], "0 to 16, but the training data was within 0..1"),
        (FRACTIONS, [[0, 0, 0]], "3 features, but UnitScaler is expecting 2"),
        (FRACTIONS, [[0, 0], [0, np.nan]], "NaN in row 2, column 2"),
    ],
)
def test_refusals(training, later, message):
    with pytest.raises(InputError, match=message):
        UnitScaler().fit(training).transform(later)


def test_a_saved_scaler_is_the_same(tmp_path):
    frame = pd.DataFrame({"a": [1, 3, 2], "b": [0.5, -1, 2]})
    UnitScaler((1, 2), "F").fit(frame).save(tmp_path / "a.safetensors")
    loaded = UnitScaler.from_step(*ModelFile.read(tmp_path / "a.safetensors").steps)
    assert loaded.transform(frame).tolist() == [[0, 0.5], [1, 0], [0.5, 1]]
    assert (loaded.image, loaded.feature_names_in_.tolist()) == (((1, 2), "F"), ["a", "b"])
    assert loaded.describe() == "scaled to 0..1 by each column's range"


def test_one_count_that_reaches_255_does_not_make_a_table_8_bit():
    table = np.array([[1, 0, 255], [5, 1, 30], [3, 1, 0]])
    np.testing.assert_allclose(UnitScaler().fit_transform(table), [[0, 0, 1], [1, 1, 30 / 255], [0.5, 1, 0]], rtol=1e-6)


def test_float_images_short_of_255_are_8_bit():
    images = np.array([[0, 254.0, 10.5, 3], [20, 0, 100, 3]])
    np.testing.assert_allclose(UnitScaler((2, 2)).fit_transform(images), images / 255, rtol=1e-6)


def test_small_counts_are_scaled_alike_in_any_type():
    counts = np.random.default_rng(0).integers(0, 17, (50, 4))
    np.testing.assert_allclose(UnitScaler().fit_transform(counts.astype("u1")), MinMaxScaler().fit_transform(counts))
    assert UnitScaler((2, 2)).fit(counts.astype("u1")).method_ == "bytes"


@pytest.mark.parametrize("shape", [None, (2, 2)])
@pytest.mark.parametrize(
    ("white", "dtype", "stray"), [(1, "u1", 2), (1, "u1", 255), (1, "f4", 200), (255, "f4", 2), (255, "f4", 1.001)]
)
def test_one_cell_does_not_get_a_later_file_divided(shape, white, dtype, stray):
    bits = np.random.default_rng(0).integers(0, 2, (30, 4), "u1")
    scaler, later = UnitScaler(shape).fit(bits * white), bits.astype(dtype)
    later[6, 2] = stray
    with pytest.raises(InputError, match="in row 7, column 3"):
        scaler.transform(later)


def test_gaussian_units_take_images_at_the_depth_of_training():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 4), "u1")
    for training in pixels, pixels / 255:
        for later in pixels, pixels / 255:
            np.testing.assert_allclose(
                UnitScaler((2, 2), units="gaussian").fit(training).transform(later), training, 1e-6
            )
    with pytest.raises(InputError, match=r"within 0\.\.1, but those of training ran from"):
        UnitScaler((2, 2)).fit(pixels * 16.0).transform(pixels / 255)


@pytest.mark.parametrize("strays", [[99999], [-999, -999], [500, -1e300, 1e300]])
def test_far_off_cells_are_clipped_and_named(strays, caplog, monkeypatch):
    monkeypatch.setattr(memory, "PIECE_VALUES", 30)
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (100, 3)), columns=list("abc"))
    table.iloc[40 : 40 + len(strays), 1] = strays
    rest = table.b[table.b.between(0, 10)]
    expected = MinMaxScaler().fit_transform(table.assign(b=table.b.clip(rest.min(), rest.max())))
    np.testing.assert_allclose(UnitScaler().fit_transform(table), expected, atol=1e-6)
    assert f"Column b has {len(strays)} far-off cell" in caplog.text
    assert f"{strays[0]} in row 41." in caplog.text


def test_skewed_and_sparse_columns_keep_their_whole_range(digits):
    rare = np.zeros(1797)
    rare[:3] = 1, 2, 5000
    table = np.c_[16 * digits[0], np.random.default_rng(0).lognormal(size=(1797, 20)), rare]
    for rows in 60, 300, 1200, 1797:
        np.testing.assert_allclose(
            UnitScaler().fit_transform(table[:rows]), MinMaxScaler().fit_transform(table[:rows]), atol=1e-6
        )


def test_a_scaler_that_was_told_its_columns_finds_them_in_a_dataframe():
    scaler = UnitScaler(columns=["a", "b"]).fit([[0, 10], [4, 30]])
    assert scaler.transform(pd.DataFrame({"name": ["x"], "B": [20], "a": [1]})).tolist() == [[0.25, 0.5]]
    with pytest.raises(InputError, match="lacks columns that the model was trained on: b"):
        scaler.transform(pd.DataFrame({"a": [1], "c": [20]}))
