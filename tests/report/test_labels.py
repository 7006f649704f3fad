import matplotlib.pyplot as plt
import pytest
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import multilabel_confusion_matrix

import conbrio as cb
from conbrio.report import perceptron


@pytest.mark.parametrize("epochs", [2, 500])
def test_several_labels_are_reported_as_misses_and_false_alarms(tmp_path, epochs):
    X, y = make_multilabel_classification(120, n_classes=4, random_state=0)
    net = cb.MLPClassifier(epochs=epochs, weight_cost=0, random_state=0).fit(X, y)
    labels = perceptron.label_errors(cb.Model.of(net).evaluate((X, y)))
    matrices = multilabel_confusion_matrix(y, net.predict(X))
    for label, matrix, column in zip(labels, matrices, y.T, strict=True):
        assert (label.missed, label.false_alarms) == (matrix[1, 0], matrix[0, 1])
        assert label.baseline == (column != label.guess).sum()

    figure = cb.report.plot_confusions(net, X, y)
    assert sum(bar.get_width() for bar in figure.axes[0].patches) == (net.predict(X) != y).sum()
    plt.close(figure)
    with pytest.raises(cb.InputError, match="use plot_confusions"):
        cb.report.plot_residuals(net, X, y)

    cb.report.write_report(net, tmp_path / "m.html", X, y)
    page = (tmp_path / "m.html").read_text()
    assert [words in page for words in ("false alarms", "Residuals", "guessing the mean")] == [True, False, False]
