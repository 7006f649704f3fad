"""A trained net, with the preparation that goes before it and any readout."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.pipeline import Pipeline

from conbrio.belief.net import BeliefNet
from conbrio.belief.rbm import RBM
from conbrio.belief.readout import LinearReadout
from conbrio.boltzmann.learning.machine import BoltzmannMachine
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.options import takes
from conbrio.core.pictures import ImageLayout
from conbrio.core.random import settle_seed
from conbrio.formats.targets import CLASSIFICATION, MULTI_LABEL, REGRESSION
from conbrio.formats.writing import Predictions
from conbrio.models import matlab, readouts, scores, storage
from conbrio.models.data import Data
from conbrio.models.examples import Examples, Expectation, Preparation, tell
from conbrio.models.options import DataOptions, EvaluationOptions, Rows, SamplingOptions, TransformOptions
from conbrio.models.scores import Scores
from conbrio.models.storage import Net
from conbrio.perceptron.estimator import Perceptron
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer

GIBBS_STEPS = 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained net that takes raw data: a file, a folder of images, a DataFrame, an array, or a pair (X, y).

    `conbrio.train` gives one, and so do `Model.load` and `Model.of`.

    Parameters
    ----------
    preparation : a fitted `UnitScaler` or `TablePreparer`, or None.
    net : a trained belief net, Boltzmann machine or perceptron.
    readout : a belief net's `LinearReadout`, or None.

    Examples
    --------
    >>> points = np.linspace(-1, 1, 40)[:, None]
    >>> cb.train(cb.MLPClassifier(random_state=0), (points, points[:, 0] > 0), output="sign.safetensors").sizes
    [1, 128, 1]
    >>> cb.Model.load("sign.safetensors").predict([[-0.5], [0.5]])
    array([False,  True])
    """

    preparation: Preparation
    net: Net
    readout: LinearReadout | None = None

    @classmethod
    def of(cls, model: Any) -> Self:
        """From a `model` that is a trained estimator, or a `Pipeline` such as `conbrio.load` gives."""
        steps = [step for _, step in storage.named_steps(model)]
        found = ", ".join(type(step).__name__ for step in steps)
        preparation = steps.pop(0) if isinstance(steps[0], UnitScaler | TablePreparer) else None
        readout = steps.pop() if steps and isinstance(steps[-1], LinearReadout) else None
        if len(steps) != 1 or not isinstance(
            steps[0], BeliefNet if readout else BeliefNet | BoltzmannMachine | Perceptron
        ):
            raise InputError(f"This needs one net, with at most a preparation and a readout. The model has: {found}.")
        if not hasattr(steps[0], "sizes_"):
            raise InputError(f"This {type(steps[0]).__name__} has learned nothing yet. Call fit, or conbrio.train.")
        return cls(preparation, steps[0], readout)

    @classmethod
    def load(cls, path: PathLike, *, threads: int | None = None, device: str = "auto") -> Self:
        """Read the model file `path`, to be used with so many `threads` on a `device`."""
        model = cls.of(storage.load(path))
        if not hasattr(model.net, "device") and device not in ("auto", "cpu"):
            raise InputError(f"{path} holds a net that runs on the CPU. Leave out {setting('device')}.")
        model.net.set_params(threads=threads, **{"device": device} if hasattr(model.net, "device") else {})
        if not model.net.is_trained():
            log.warning("%s is the checkpoint of an unfinished run. So far it is %s.", path, model.shape)
        return model

    def save(self, path: PathLike) -> None:
        """Write the model file `path`, which the commands and Neuro-Basic read too."""
        storage.save(self, path)

    def pipeline(self) -> Pipeline:
        """The same parts, for scikit-learn."""
        return Pipeline(self.steps)

    @takes(DataOptions)
    def prepare(self, data: Rows, options: DataOptions) -> Any:
        """The rows of `data` as the net takes them."""
        return self.examples(Data.of(data, options)).X

    @takes(DataOptions)
    def predict(self, data: Rows, options: DataOptions) -> Array:
        """The class, the labels or the values of each row of `data`."""
        return self.predictions(Data.of(data, options)).y

    @takes(DataOptions)
    def predict_proba(self, data: Rows, options: DataOptions) -> Array:
        """For each row of `data`, the probability of each class or label."""
        return np.asarray(self.predictions(Data.of(data, options), probabilities=True).probabilities)

    @takes(EvaluationOptions)
    def evaluate(self, data: Rows, options: EvaluationOptions) -> Scores:
        """All that can be measured on `data`, or on its test part if it has one."""
        given = Data.of(data, options)
        rows = self.examples(given, for_testing=True)
        if rows.y is not None and self.task:
            found = self.score("test", rows.y, self.outputs(rows.X))
        elif not self.generates:
            raise InputError(self.lack_of_labels(given.name))
        else:
            found, why = Scores("test", len(rows.X)), "The model has no readout of classes, so there is no test error."
            log.info("%s", self.lack_of_labels(given.name) if self.task else why)
        if self.generates:
            found = replace(found, reconstruction_error=-self.unnamed_net.score(rows.X))
        if options.likelihood and isinstance(self.net, RBM):
            effort = options.runs, options.temperatures, options.random_state
            found = replace(found, log_likelihood=scores.likelihoods(self.unnamed_net, rows.X, *effort))
        return found

    @takes(TransformOptions)
    def transform(self, data: Rows, options: TransformOptions) -> Array:
        """A belief net's activities for `data` in a hidden layer. Any other net gives its prepared inputs."""
        layer = self.checked_layer(options.layer)
        return np.concatenate(list(self.activities(self.examples(Data.of(data, options)).X, layer)))

    @takes(SamplingOptions)
    def sample(self, options: SamplingOptions) -> Array:
        """Generate rows, on the data's own scale."""
        samples = self.visible_samples(options)
        return self.scaler.inverse_transform(samples) if self.scaler else samples

    # What it is, and what it can do

    @property
    def steps(self) -> list[tuple[str, Any]]:
        return [(storage.step_name(part), part) for part in (self.preparation, self.net, self.readout) if part]

    @property
    def scaler(self) -> UnitScaler | None:
        return self.preparation if isinstance(self.preparation, UnitScaler) else None

    @property
    def preparer(self) -> TablePreparer | None:
        return self.preparation if isinstance(self.preparation, TablePreparer) else None

    @property
    def sizes(self) -> list[int]:
        """The units in each layer, from the inputs on."""
        return list(self.net.sizes_)

    @property
    def shape(self) -> str:
        return "-".join(map(str, self.sizes))

    @property
    def generates(self) -> bool:
        """Whether it can draw samples and reconstruct its inputs."""
        return hasattr(self.net, "sample")

    @property
    def layers(self) -> list[RBM]:
        """A belief net's. Other nets have none."""
        return getattr(self.net, "layers_", [])

    @property
    def belief_net(self) -> BeliefNet:
        if not isinstance(self.net, BeliefNet):
            raise InputError(f"This needs an RBM or a DBN, and the model is a {type(self.net).__name__}.")
        return self.net

    @property
    def classes(self) -> Array | None:
        """None unless it names one class for each row."""
        last = self.readout or self.net
        return None if getattr(last, "multilabel_", False) else getattr(last, "classes_", None)

    @property
    def task(self) -> str | None:
        """What it predicts: "classification", "multi-label", "regression" or None."""
        if self.classes is not None:
            return CLASSIFICATION
        if self.layers or (self.generates and len(self.sizes) < 3):  # it has no readout, or no output units
            return None
        return MULTI_LABEL if hasattr(self.net, "predict_proba") else REGRESSION

    @property
    def target_names(self) -> list[str]:
        """What the outputs are called: as in a perceptron's training table, if there was one."""
        count, names = 1 if self.classes is not None else self.sizes[-1], self.expectation.targets
        if len(names) == count and not names[0].isdigit() and not self.generates:
            return names
        stem = "value" if self.task == REGRESSION else "label"
        return [stem] if count == 1 else [f"{stem}_{number + 1}" for number in range(count)]

    @property
    def metadata(self) -> Mapping[str, Any]:
        """What training recorded. The parts hold it, so that it stays with a `Pipeline`."""
        return storage.metadata_of([part for _, part in self.steps])

    @property
    def scores(self) -> Scores | None:
        """What training measured, unless the net has learned more since."""
        stored = self.metadata.get("scores")
        return (
            Scores(**{each.name: stored[each.name] for each in fields(Scores) if each.name in stored})
            if stored
            else None
        )

    def record(self, scores: Scores | None = None, **facts: Any) -> Self:
        """Add `scores` and other `facts` to the metadata."""
        facts |= {"scores": scores.stored()} if scores else {}
        storage.attach({**self.metadata, **facts}, [part for _, part in self.steps])
        return self

    # The steps of the methods above, for callers that need what lies between them

    @property
    def expectation(self) -> Expectation:
        preparation = self.preparation
        columns = tuple(getattr(self.net, "feature_names_in_", self.metadata.get("columns", ())))
        if self.generates and not preparation:  # it takes data in its units' range, or 8-bit data
            scaler = UnitScaler(columns=columns or None, units=getattr(self.net, "visible_units", "binary"))
            preparation = scaler.fit(np.full((1, self.sizes[0]), max(-1, scaler.kind.low)))
        notation, settled = self.metadata.get("notation"), self.metadata.get("settled")
        return Expectation(preparation, self.sizes[0], self.classes, columns, notation, bool(self.task), settled)

    @property
    def visible_scaler(self) -> UnitScaler:
        """What a net that builds on this belief net scales its data with."""
        if not self.belief_net or not isinstance(scaler := self.expectation.preparation, UnitScaler):
            raise InputError("This needs a belief net with a UnitScaler before it or nothing, not a TablePreparer.")
        return scaler

    @property
    def unnamed_net(self) -> Any:
        """The net, for prepared inputs, which have no names."""
        return readouts.unnamed(self.net)

    def examples(self, data: Data, *, for_testing: bool = False) -> Examples:
        rows = data.examples(self.expectation, for_testing=for_testing)
        self.check_pixel_order(rows.X, rows.image)
        return rows

    def check_pixel_order(self, X: Array, image: ImageLayout | None) -> None:
        """Of prepared inputs, for a belief net that does not record its own order."""
        is_known = self.scaler and self.scaler.image
        if self.layers and image and not is_known and matlab.expects_transposes(self.unnamed_net, X, image):
            log.warning(
                "The model fits these images better transposed, as MATLAB lays them out. "
                "To turn it round: conbrio convert MODEL NEW.safetensors --transpose"
            )

    def inputs(self, X: Any) -> Any:
        """Rows as a `Pipeline` would hand them to the net, but with a DataFrame's columns matched by name."""
        if self.preparer:
            inputs, notes = self.preparer.prepare(X)
            tell(notes)
            return inputs
        if isinstance(X, pd.DataFrame) and X.columns.dtype.kind not in "iu":
            return self.prepare(X)
        if self.scaler:
            return self.prepare(X if scipy.sparse.issparse(X) else np.asarray(X))
        return self.unnamed_net.checked(X) if self.layers else X

    def outputs(self, X: Any) -> Array:
        """The predictions for prepared inputs."""
        if self.readout:
            return readouts.predict(self.belief_net, self.readout, X)
        return np.asarray(self.unnamed_net.predict(X))

    def predictions(self, data: Data, *, probabilities: bool = False) -> Predictions:
        if not self.task:
            raise InputError("The model has no readout, so it knows no classes. Train it with a label for each row.")
        if probabilities and not hasattr(self.net, "predict_proba"):
            raise InputError("Only a perceptron that classifies, or a Boltzmann machine, gives probabilities.")
        rows, names = self.examples(data), self.target_names
        classes = np.array(names) if self.task == MULTI_LABEL else self.classes
        chances = self.unnamed_net.predict_proba(rows.X) if probabilities else None
        return Predictions(self.outputs(rows.X), names, rows.identifiers, classes, chances, self.task != REGRESSION)

    def score(self, on: str, y: Array, predicted: Array, guess: Array | None = None) -> Scores:
        """The baseline is the `guess`; or that of training; or, if the model does not record it, the best for `y`."""
        if guess is None and (known := self.scores) and (known.outputs or known.guess):
            guess = np.array([output["guess"] for output in known.outputs] or known.guess)
        if self.task == CLASSIFICATION and self.generates:
            return scores.of_classes(on, y, predicted)
        guess = scores.best_guess(y, self.task) if guess is None else guess
        if self.task == CLASSIFICATION:
            return scores.of_classes(on, y, predicted, guess)
        return scores.of_outputs(on, y, predicted, guess, self.target_names, self.task == MULTI_LABEL)

    def lack_of_labels(self, source: str) -> str:
        lack = f"no column {', '.join(names)}" if (names := self.expectation.targets) else "nothing"
        return f"{source} has {lack} to compare the predictions with. Give {setting('target')} or {setting('labels')}."

    def checked_layer(self, layer: int | None) -> int:
        """Its number, where the prepared inputs are 0."""
        if layer is not None and not self.layers:
            raise InputError(
                f"Only a belief net has layers to give. Leave out {setting('layer')} for the prepared inputs."
            )
        return len(self.layers) if layer is None else settings.whole(setting("layer"), layer, most=len(self.layers))

    def activities(self, X: Any, layer: int) -> Iterator[Array]:
        """For prepared inputs, a run of rows at a time."""
        return readouts.activities(self.belief_net, X, layer) if layer else iter([np.asarray(X)])

    def visible_samples(self, options: SamplingOptions) -> Array:
        if not self.generates:
            raise InputError("A perceptron generates nothing. Sampling is for belief nets and Boltzmann machines.")
        steps, seed = options.gibbs_steps or GIBBS_STEPS, settle_seed(options.random_state)
        if not self.layers:
            if options.start is not None:
                raise InputError(
                    f"{setting('start')} is for belief nets. A Boltzmann machine cools from random states."
                )
            states = cast(BoltzmannMachine, self.net).sample(options.draws, burn_in=steps, random_state=seed)
            return np.asarray(states[:, : self.sizes[0]], np.float32)
        start = None if options.start is None else self.examples(Data.of(options.start)).X
        return readouts.unnamed(self.belief_net).sample(
            options.draws, gibbs_steps=steps, start=start, binary=options.binary, random_state=seed
        )

    def __repr__(self) -> str:
        return f"{type(self.net).__name__} {self.shape}"
