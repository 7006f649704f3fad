import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import conbrio as cb


@pytest.mark.parametrize(
    "net", [cb.RBM(9, epochs=2, random_state=np.random.RandomState(0)), cb.DBN((9, 5), epochs=(2, 1))]
)
@pytest.mark.parametrize(
    "names", [np.arange(10) * 3, np.array(list("abcdefghié")), np.array(list("abcdefghij"), object)]
)
def test_a_pipeline_comes_back_whole(digits, tmp_path, net, names):
    X, y = pd.DataFrame(digits[0] * 16).add_prefix("x"), names[digits[1]]
    model = make_pipeline(cb.UnitScaler(), net, cb.LinearReadout()).fit(X, y)
    cb.save(model, tmp_path / "first")
    loaded = cb.load(tmp_path / "first")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    cb.save(loaded, tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_one_step_loads_as_the_estimator_and_learns_on(digits, tmp_path):
    dbn = cb.DBN((9, 5), epochs=2).fit(digits[0])
    dbn.save(tmp_path / "net")
    loaded = cb.load(tmp_path / "net")
    assert loaded.get_params() == dbn.get_params()
    np.testing.assert_array_equal(*(net.partial_fit(digits[0]).transform(digits[0]) for net in (loaded, dbn)))


def test_what_cannot_be_saved_is_refused(digits, tmp_path):
    with pytest.raises(cb.InputError, match="learned nothing"):
        cb.RBM().save(tmp_path / "net")
    with pytest.raises(cb.InputError, match="Use UnitScaler"):
        cb.save(make_pipeline(MinMaxScaler(), cb.RBM(3, epochs=1)).fit(digits[0]), tmp_path / "net")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda header, arrays: header.update(version=99), "newer conbrio"),
        (lambda header, arrays: header["steps"][0].update(kind="os.system"), "does not know"),
        (lambda header, arrays: arrays.pop("rbm/intercept_hidden_"), "damaged"),
        (lambda header, arrays: arrays.update({"rbm/intercept_hidden_": np.zeros(4, np.float32)}), "do not fit"),
        (lambda header, arrays: arrays["rbm/components_"].fill(np.nan), "NaN"),
    ],
)
def test_a_damaged_model_is_refused(digits, tmp_path, damage, message):
    path = tmp_path / "net"
    cb.RBM(3, epochs=1).fit(digits[0]).save(path)
    with safetensors.safe_open(path, "numpy") as file:
        header, arrays = json.loads(file.metadata()["conbrio"]), safetensors.numpy.load_file(path)
    damage(header, arrays)
    safetensors.numpy.save_file(arrays, path, {"conbrio": json.dumps(header)})
    with pytest.raises(cb.InputError, match=message):
        cb.load(path)
