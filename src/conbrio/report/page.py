"""The report: one HTML page that needs no other file and no network."""

import base64
import io
import warnings
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

import conbrio
from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike, check_writable, whole_file
from conbrio.core.memory import Floats
from conbrio.core.options import Seed
from conbrio.core.phrases import listed
from conbrio.core.pictures import ImageLayout
from conbrio.models.examples import Examples
from conbrio.models.model import Model
from conbrio.models.options import SamplingOptions
from conbrio.models.scores import Scores
from conbrio.report import figures, mosaic, perceptron
from conbrio.report.cooperation import plot_cooperation

NOISE = 0.1  # the share of inputs that is scrambled in a sample, for the net to restore


class Picture(NamedTuple):
    caption: str
    width: int
    png: str


type Sections = dict[str, list[Picture]]


def write_report(
    model: Any,
    path: PathLike,
    X: Any = None,
    y: Any = None,
    *,
    title: str | None = None,
    shape: figures.Shape = None,
    random_state: Seed = 0,
) -> None:
    """Write one HTML page that shows what a model has learned.

    Parameters
    ----------
    model : a `Model`, a `Pipeline` or a trained estimator.
    path : the page.
    X, y : rows for a belief net to reconstruct. With their targets, the errors are those on them.
    title : the page's heading.
    shape : the images' (height, width), where the model does not know it.
    random_state : the seed of the samples.

    Examples
    --------
    >>> cb.report.write_report(cb.MLPRegressor(epochs=5).fit(np.eye(4), np.arange(4)), "report.html")
    """
    check_writable(path)
    whole = Model.of(model)
    write_page(whole, path, figures.given(whole, X, y), title, shape, random_state)


def write_page(
    model: Model, path: PathLike, rows: Examples | None, title: str | None, shape: figures.Shape, random_state: Seed
) -> None:
    if rows and rows.y is None and rows.source and not model.generates:
        raise InputError(model.lack_of_labels(rows.source))
    scores = figures.measured(model, rows) if model.task and rows and rows.y is not None else model.scores
    layout, seed = mosaic.layout_of(model, shape), random.settle_seed(random_state)
    if model.layers:
        family, sections = "Belief net", _of_belief_net(model, rows.X if rows else None, layout, shape, seed)
    elif model.generates:
        family, sections = "Boltzmann machine", _of_machine(model, layout, seed)
    else:
        family, sections = "Perceptron", _of_perceptron(model, rows, scores, layout if model.scaler or shape else None)
    confusions = figures.confusions(scores, model.classes) if scores and model.classes is not None else None
    content = {"model": model, "scores": scores, "sections": sections, "confusions": confusions}
    render(path, f"{family.split()[0].lower()}.html", title=title or family, **content)


def _of_perceptron(model: Model, rows: Examples | None, scores: Scores | None, layout: ImageLayout | None) -> Sections:
    sections = {"Learning": [picture("The mean loss in each epoch.", figures.plot_learning_curves(model))]}
    if getattr(model.net, "cooperation_", {}).get("eras"):
        caption = "Each learner's loss at the end of each era, and its rate. A dotted line is a start from new weights."
        sections["Cooperation"] = [picture(caption, plot_cooperation(model.net))]
    if layout:
        fields = figures.draw_fields(model, layout, model.net.coefs_[0].T)
        sections["Receptive fields"] = [picture("The first units' weights, each on its own scale.", fields)]
    if scores and model.task == "multi-label":
        caption = (
            f"On the {scores.rows:,} {scores.on} rows. A label is missed where a row has it and the net says no. "
            "A false alarm is the reverse."
        )
        sections["Errors by label"] = [picture(caption, perceptron.draw_label_errors(scores))]
    if scores and model.task == "regression":
        points = (rows.y, model.outputs(rows.X)) if rows and rows.y is not None else ()
        caption = f"On the {scores.rows:,} {scores.on} rows."
        sections["Residuals"] = [picture(caption, perceptron.draw_residuals(scores, *points))]
    return sections


def _of_machine(model: Model, layout: ImageLayout | None, seed: int) -> Sections:
    samples = model.visible_samples(SamplingOptions(4 * mosaic.across(layout), random_state=seed))
    weights = "Inputs come first, then any outputs, then the hidden units. Red is positive, and blue negative."
    return {
        "Learning": [picture("Measured on the training data in each cycle.", figures.plot_learning_curves(model))],
        "Weights": [picture(weights, figures.draw_weights(model))],
        "Samples": [
            picture("The input units, running free.", figures.draw_patterns(model, layout, {"samples": samples}))
        ],
    }


def _of_belief_net(
    model: Model, X: Floats | None, layout: ImageLayout | None, shape: figures.Shape, seed: int
) -> Sections:
    samples, sections = figures.chains(model, X, layout, seed), {}
    if any(len(rbm.error_curve_) for rbm in model.layers):
        sections["Learning"] = [
            picture("Measured on the training data as each epoch went by.", figures.plot_learning_curves(model))
        ]
    sections["Receptive fields"] = [
        picture(
            f"Layer {layer}: {min(size, 4 * mosaic.across(layout))} of its {size:,} units, each on its own scale."
            + (" Each is the product of the weight matrices below the unit." if layer > 1 else ""),
            figures.plot_receptive_fields(model, layer, shape=shape),
        )
        for layer, size in enumerate(model.sizes[1:], 1)
    ]
    source = "Patterns from the data" if X is not None else "No data was given, so these are samples with noise added"
    sections["Reconstructions"] = [
        picture(
            f"{source}. Below them is what comes back from each hidden layer in turn.",
            figures.draw_reconstructions(model, _noisy(model, layout, samples, seed) if X is None else X, layout),
        )
    ]
    sections["Samples"] = [
        picture(
            f"Gibbs chains in the top RBM, passed down to the inputs after {listed(figures.CHAIN_STEPS)} steps."
            + " CD shapes a model only near its data, so long chains may drift away from it."
            * (model.layers[-1].settings_["sampler"] == "cd"),
            figures.draw_patterns(model, layout, samples),
        )
    ]
    if model.scores and model.scores.layer_errors:
        sections["Readout by layer"] = [
            picture("Least squares from each layer's activities.", figures.plot_layer_errors(model))
        ]
    return sections


def render(path: PathLike, template: str, **content: Any) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("conbrio.report", "."), autoescape=True)
    templates.filters["label_errors"] = perceptron.label_errors
    page = templates.get_template(template).render(content, version=conbrio.__version__)
    with whole_file(path) as file:
        file.write(page.encode(errors="replace"))


def _noisy(model: Model, layout: ImageLayout | None, samples: dict[str, Floats], seed: int) -> Floats:
    generator, clean = random.generator(seed), next(iter(samples.values()))
    noise = generator.uniform(*figures.visible_range(model, layout, clean), clean.shape)
    return np.where(generator.random(clean.shape) < NOISE, noise, clean)


def picture(caption: str, figure: Figure) -> Picture:
    return Picture(caption, round(96 * figure.get_figwidth()), base64.b64encode(png(figure)).decode())


def png(figure: Figure) -> bytes:
    """Render a figure, at twice the size at which the page shows it, and close it."""
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of letters that the font lacks
        figure.savefig(image, format="png", dpi=192, facecolor="white", metadata={"Software": None})
    plt.close(figure)
    return image.getvalue()
