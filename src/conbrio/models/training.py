"""`train`: from data to a saved model, with every check made before the work starts."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import clone, is_regressor

from conbrio.belief import repeats
from conbrio.belief.dbn import DBN
from conbrio.belief.net import BeliefNet
from conbrio.boltzmann.learning.machine import BoltzmannMachine
from conbrio.cooperation.cooperative import Cooperative
from conbrio.core.errors import InputError
from conbrio.core.files import check_output
from conbrio.core.model_file import check_replaceable
from conbrio.core.naming import setting
from conbrio.core.options import declared, takes
from conbrio.formats.targets import REGRESSION
from conbrio.models import belief_training, outputs, perceptron_training
from conbrio.models.data import Data
from conbrio.models.job import Job
from conbrio.models.model import Model
from conbrio.models.options import BeliefJob, MachineJob, PerceptronJob, Rows, TrainingOptions
from conbrio.models.storage import Net
from conbrio.models.training_set import TrainingSet
from conbrio.parallel.team import Team
from conbrio.perceptron.estimator import Perceptron

MOST_RESERVED = 200  # each holds a file open
FAMILIES = {BeliefNet: BeliefJob, BoltzmannMachine: MachineJob, Perceptron: PerceptronJob, Cooperative: PerceptronJob}


@takes(TrainingOptions)
def train(net: Net | Cooperative, data: Rows, options: TrainingOptions) -> Model:
    """What `conbrio train` does: prepare raw data, train the net on all of it, and measure the error.

    A belief net gets a linear readout where there are labels. With no test data, a perceptron's error is measured by
    training again with rows held out.

    Parameters
    ----------
    net : an estimator, of which a copy is trained.
    data : a file, a folder of images, a DataFrame, an array, or a pair (X, y).

    Examples
    --------
    >>> pets = {"mass": [3.5, 4, 24], "coat": ["short", "long", "wiry"], "kind": ["cat", "cat", "dog"]}
    >>> model = cb.train(cb.MLPClassifier(random_state=0), pets, target="kind")
    >>> model.predict([{"coat": "wiry", "mass": 28}]).tolist()
    ['dog']
    """
    return train_each(net, data, options)[0][-1]


def train_each(net: Any, given: Rows, options: TrainingOptions, count: int = 1) -> list[list[Model]]:
    """For each of `count` belief nets, whose seeds count on: its model, and after that any fine-tuned one."""
    _check_family(net, options)
    if options.output:
        outputs.check_name(Path(options.output))
    net, team = clone(net), options.team or Team()
    output, checkpoint = (Path(path).expanduser() if path else None for path in (options.output, options.checkpoint))
    if isinstance(net, Perceptron | Cooperative) and not isinstance(given, Data):
        options = replace(options, task=options.task or ("regression" if is_regressor(net) else "classification"))
    data, files = Data.of(given, options), [path for path in (output, checkpoint) if path]
    files = [outputs.beside(path, number + 1) for path in files for number in range(count)] if count > 1 else files
    files += [outputs.beside(path, belief_training.PRETRAINED) for path in files if options.fine_tune]
    with ExitStack() as held:
        for path in files[:MOST_RESERVED]:
            held.enter_context(outputs.reserved(path, team))
        team.on_lead(lambda: _check_outputs(files, data, options))
        frozen = _frozen(options.frozen)
        training = _with_test(_training_set(net, data, frozen, options), data, options)
        job = Job(training, output, checkpoint, options.resume, team)
        if isinstance(net, BeliefNet):
            nets = repeats.copies(net, count) if count > 1 else [net]
            jobs = [job.beside(number + 1) for number in range(count)] if count > 1 else [job]
            return list(belief_training.train(nets, jobs, frozen.belief_net if frozen else (), options))
        if not isinstance(net, BoltzmannMachine):
            return [[perceptron_training.train(net, job, options.hold_out, options.cv)]]
        with job.checkpointed() as store:
            net.fit(training.X, training.y, team=team, checkpoint=store, resume=options.resume)
            return [[job.finish(Model(training.preparation, net), job.measure)]]


def _check_family(net: Any, options: TrainingOptions) -> None:
    family = next((job for kind, job in FAMILIES.items() if isinstance(net, kind)), None)
    if family is None:
        raise InputError(f"train takes one of conbrio's nets, such as MLPClassifier(), not {net!r}.")
    for name, each in declared(TrainingOptions).items():
        if name not in declared(family) and getattr(options, name) != each.default:
            raise InputError(f"{setting(name)} does not apply to {type(net).__name__}. Leave it out.")
    if options.test_labels and options.test is None:
        raise InputError(f"{setting('test_labels')} needs {setting('test')}, the data that they belong to.")
    if options.resume and not (options.output or options.checkpoint):
        raise InputError(f"{setting('resume', True)} needs a {setting('checkpoint')} to resume from.")
    net.check_settings()
    belief_training.tuning_options(options)


def _check_outputs(files: list[Path], data: Data, options: TrainingOptions) -> None:
    given = data.path, data.options.labels, options.test, options.test_labels, options.frozen
    for path in files:
        check_output(path, *(each for each in given if isinstance(each, str | os.PathLike)))
        check_replaceable(path)


def _frozen(given: Any) -> Model | None:
    if isinstance(given, str | os.PathLike):
        return Model.load(given)
    return Model.of(DBN.from_layers(given) if isinstance(given, list | tuple) else given) if given else None


def _training_set(net: Any, data: Data, frozen: Model | None, options: TrainingOptions) -> TrainingSet:
    if isinstance(net, Perceptron | Cooperative):
        training = data.for_perceptron()
        if is_regressor(net) != (training.task == REGRESSION):
            raise InputError(f"The task is {training.task}, which this {type(net).__name__} is not for.")
        return training
    if not frozen:
        return data.for_visible_units(
            net._plan()[0].units if isinstance(net, BeliefNet) else "binary", options.image_shape
        )
    training = data.for_visible_units(frozen.visible_scaler, options.image_shape)
    frozen.check_pixel_order(training.X, data.numbers().image)
    return training


def _with_test(training: TrainingSet, data: Data, options: TrainingOptions) -> TrainingSet:
    test = training.test
    if options.test is not None:
        expected = training.expectation
        further = data.further(options.test, options.test_labels, bool(expected.targets))
        test = further.examples(expected, for_testing=True)
    if test and test.y is None and training.y is not None:
        raise InputError(f"{test.source} has no labels. Give it the target column, or give {setting('test_labels')}.")
    if test and test.y is not None:
        if training.y is None:
            raise InputError(
                f"A test error needs labels for the training data too. Give {setting('labels')} or {setting('target')}."
            )
        if test.y.shape[1:] != training.y.shape[1:]:
            raise InputError(f"{test.source} has not as many outputs as the training data.")
    return replace(training, test=test)
