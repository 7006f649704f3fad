import numpy as np
import pytest
import scipy.io

from conbrio.core.errors import InputError
from conbrio.formats.dn import DN, DNLayer, read_dn, write_dn


def layer(visible, hidden, **changes):
    weights = np.arange(1.0 * visible * hidden).reshape(visible, hidden)
    return {"vishid": weights, "hidbiases": np.ones(hidden), "visbiases": np.zeros(visible)} | changes


def test_a_struct_with_layers_alone(save_mat):
    dn = read_dn(save_mat(DN={"L": np.array([layer(3, 2), layer(2, 1)])}))
    assert [each.weights.tolist() for each in dn.layers] == [[[0, 1], [2, 3], [4, 5]], [[0], [1]]]
    assert (dn.layers[0].hidden_bias.tolist(), dn.layers[0].visible_bias.tolist()) == ([1, 1], [0, 0, 0])
    assert (dn.layers[0].errors.size, dn.epochs, dn.batch_size, dn.seconds) == (0, 0, 0, 0)


@pytest.mark.parametrize("epochs", [[3], [3, 1], [0, 0]])
def test_there_and_back(tmp_path, epochs):
    normal = np.random.default_rng(0).normal
    dn = DN([DNLayer(normal(size=(2, 2)), *normal(size=(2, 2)), normal(size=n)) for n in epochs], max(epochs), 300, 1.5)
    write_dn(tmp_path / "a.mat", dn)
    np.testing.assert_equal(read_dn(tmp_path / "a.mat"), dn)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([layer(3, 2), layer(4, 2)], r"L\{2\} has 4 visible units, but the layer below has 2"),
        ([layer(3, 2, vishid=np.ones((2, 3)))], "vishid is 2 x 3, but its biases call for 3 x 2"),
        ([layer(3, 2, hidbiases=np.array([0, np.nan]))], "hidbiases holds NaN"),
        ([{"hidbiases": np.ones(2)}], "vishid is missing"),
    ],
)
def test_faulty_layers(save_mat, layers, message):
    with pytest.raises(InputError, match=message):
        read_dn(save_mat(DN={"L": np.array(layers)}))


def test_data_is_no_model(save_mat):
    with pytest.raises(InputError, match=r"no struct DN.*batchdata"):
        read_dn(save_mat(batchdata=np.eye(2)))


def test_a_real_model_is_written_as_matlab_wrote_it(public_data, tmp_path):
    path = public_data / "matlab/DBN_adv_digits.mat"
    dn = read_dn(path)
    assert ([each.weights.shape for each in dn.layers], dn.epochs, dn.batch_size) == ([(784, 100), (100, 500)], 5, 125)
    write_dn(tmp_path / "a.mat", dn)
    real, ours = (scipy.io.loadmat(file, mat_dtype=True)["DN"][0, 0] for file in (path, tmp_path / "a.mat"))
    assert (ours.dtype, ours["L"].shape, ours["L"].dtype) == (real.dtype, (1, 2), object)
    for name in set(real.dtype.names) - {"L"}:
        np.testing.assert_array_equal(ours[name], real[name].astype(float), strict=True)
    for our_layer, real_layer in zip(ours["L"].flat, real["L"].flat, strict=True):
        for name in real_layer.dtype.names:
            np.testing.assert_array_equal(our_layer[0, 0][name], real_layer[0, 0][name], strict=True)
