"""A belief net as the start of a perceptron (Hinton and Salakhutdinov 2006), as Testolin et al. fine-tune theirs."""

from copy import deepcopy
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from conbrio.core.files import PathLike
from conbrio.models.model import Model
from conbrio.parallel.team import Team
from conbrio.perceptron.choices import MINI_BATCH, PLENTY
from conbrio.perceptron.classifier import MLPClassifier
from conbrio.preparation.standardising import Scaling
from conbrio.training.checkpoint import Checkpoint

# For wide nets. It was chosen on MNIST's last 10,000 training digits. Narrow ones do better with the usual defaults.
WIDE = 256
RECIPE: dict[str, Any] = {"solver": "adam", "learning_rate": 0.001, "rate_decay": "linear"}
NOISE = {"dropout": 0.2, "input_dropout": 0.2}
EPOCHS = 40  # or more, for few rows


def fine_tune(
    dbn: Any,
    X: Any,
    y: Any,
    *,
    validation: tuple[Any, Any] | None = None,
    team: Team | None = None,
    checkpoint: PathLike | Checkpoint | None = None,
    resume: bool = False,
    **settings: Any,
) -> MLPClassifier | Pipeline:
    """Put output units on top of a trained DBN or RBM, and train the whole net by back-propagation.

    The result is an `MLPClassifier` or, if the belief net comes with a scaler, a `Pipeline` of the two.

    Parameters
    ----------
    dbn : the belief net, or a model that holds one. It is not changed.
    X, y : the rows and their labels.
    validation, team, checkpoint, resume : as for the classifier's `fit`.
    settings : the classifier's options.

    Examples
    --------
    >>> X, y = np.repeat(np.eye(2), 20, axis=0), np.repeat(["left", "right"], 20)
    >>> cb.fine_tune(cb.DBN((4, 4), random_state=0).fit(X), X, y).predict(np.eye(2)).tolist()
    ['left', 'right']
    """
    model = Model.of(dbn)
    check_is_fitted(net := model.belief_net)
    settings = {name: value for name, value in settings.items() if (name, str(value)) != ("solver", "auto")}
    solver, inputs = settings.get("solver", "adam"), model.inputs(X)
    recipe: dict[str, Any] = {}
    if max(model.sizes[1:]) > WIDE and solver in MINI_BATCH:
        recipe = NOISE | (RECIPE if solver == "adam" else {}) | {"epochs": EPOCHS if len(inputs) >= PLENTY else "auto"}
    inherited = {
        "device": net.device if solver in MINI_BATCH else "auto",
        "threads": net.threads,
        "verbose": net.verbose,
        "random_state": net.seed_,
    }
    classifier = MLPClassifier(tuple(model.sizes[1:])).set_params(activation=net.kinds.activation)
    start = [(rbm.components_.T, rbm.intercept_hidden_) for rbm in net.layers_]
    if net.kinds.visible.is_real:  # the perceptron standardises in its own way
        settings["standardize"] = True
        start[0] = Scaling.standard(inputs).behind(*net.layers_[0]._layer().scaling.before(*start[0]))
    classifier.set_params(**recipe | inherited | settings)
    classifier.fit(
        inputs,
        y,
        validation=None if validation is None else (model.inputs(validation[0]), validation[1]),
        start=start,
        team=team,
        checkpoint=checkpoint,
        resume=resume,
    )
    return Model(deepcopy(model.preparation), classifier).pipeline() if model.preparation else classifier
