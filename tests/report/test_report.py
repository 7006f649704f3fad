import re

import numpy as np
import pytest
from matplotlib import pyplot as plt
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline

import conbrio as cb
from conbrio.core.pictures import ImageLayout
from conbrio.report import mosaic


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model(digits):
    return make_pipeline(cb.DBN((20, 30), epochs=3, random_state=0), cb.LinearReadout()).fit(*digits)


def pixels(figure):
    return np.asarray(figure.axes[0].images[0].get_array())


@pytest.mark.parametrize("order", ["C", "F"])
def test_images_keep_their_own_shape(order):
    image = np.float32([[1, 0, 0], [1, 1, 0]])
    canvas = pixels(mosaic.grid(np.stack([image.ravel(order)] * 2), ImageLayout((2, 3), order)))
    np.testing.assert_array_equal(canvas[:, 4:, 0], image)


def test_a_deep_field_is_the_product_of_the_weights_below(model):
    first, second = model[0].layers_
    np.testing.assert_allclose(cb.receptive_fields(model, 2), second.components_ @ first.components_)


def test_the_confusion_matrix_is_scikit_learns(model, digits):
    expected = confusion_matrix(digits[1], model.predict(digits[0]))
    np.testing.assert_array_equal(pixels(cb.report.plot_confusions(model, *digits)), expected)


def test_reconstructions_stand_under_their_patterns(model, digits):
    canvas = pixels(cb.report.plot_reconstructions(model, digits[0]))
    np.testing.assert_allclose(canvas[:8, :8, 0].ravel(), digits[0][0], atol=0.005)
    np.testing.assert_allclose(canvas[18:, :8, 0].ravel(), model[0].reconstruct(digits[0][:1])[0], atol=0.005)


def test_the_last_line_of_samples_has_the_longest_chains(model):
    canvas = pixels(cb.report.plot_samples(model, random_state=3))
    np.testing.assert_allclose(canvas[-8:, :8, 0].ravel(), model[0].sample(random_state=3)[0], atol=0.005)


def test_the_page_stands_alone_and_keeps_text_as_text(digits, tmp_path):
    X, y = digits[0][:, :50], np.array(["$\\bad{$", "<script>"])[digits[1] % 2]
    model = make_pipeline(cb.RBM(5, epochs=1), cb.LinearReadout()).fit(X, y)
    cb.report.write_report(model, tmp_path / "page.html", X, y, title="<script>")
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page
    assert re.findall("<h2>(.*)</h2>", page) == [
        "Learning",
        "Receptive fields",
        "Reconstructions",
        "Samples",
        "Confusions",
    ]
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert not plt.get_fignums()
