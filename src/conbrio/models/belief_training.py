"""From a training set to belief nets with their readouts, and on to fine-tuned classifiers."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from conbrio.belief import repeats
from conbrio.belief.net import BeliefNet, Frozen
from conbrio.core.errors import InputError
from conbrio.core.files import make_folder
from conbrio.core.memory import fingerprint
from conbrio.core.model_file import ModelFile
from conbrio.core.naming import in_python, setting, spelt
from conbrio.core.options import declared, refuse_unknown
from conbrio.models import outputs, readouts
from conbrio.models.development import Development
from conbrio.models.fine_tuning import fine_tune
from conbrio.models.job import Job
from conbrio.models.model import Model
from conbrio.models.options import BeliefJob
from conbrio.perceptron.classifier import MLPClassifier

PRETRAINED = "pretrained"  # the belief net is kept, since a classifier can neither be sampled nor go back to being one
FIXED = "hidden_layer_sizes", "activation", "standardize", "loss"  # of a fine-tuned classifier

log = logging.getLogger(__name__)


def train(nets: Sequence[BeliefNet], jobs: Sequence[Job], frozen: Frozen, options: BeliefJob) -> Iterator[list[Model]]:
    """For each of some nets that differ only in their seeds: the model, and after it any that is fine-tuned from it."""
    training, team, tuning = jobs[0].training, jobs[0].team, tuning_options(options)
    if options.fine_tune and training.y is None:
        raise InputError(f"Fine-tuning needs a label for each row. Give {setting('labels')} or {setting('target')}.")
    labelled = None if training.y is None else (training.X, training.y)
    test: Any = (training.test.X, training.test.y) if training.test and labelled else None
    for net, job in zip(nets, jobs, strict=True) if options.fine_tune and options.resume else ():
        team.on_lead(partial(_adopt_untuned, net, job))
    firsts = [job.beside(PRETRAINED) if options.fine_tune else job for job in jobs]

    def finish(net: Any, job: Job) -> Model:
        net.start_states_ = team.on_lead(lambda: net.find_prototypes(training.X).start_states_)
        if not labelled:
            return job.finish(Model(training.preparation, net), job.measure if training.test else lambda _: None)
        log.info("Fitting the readout.")
        readout, scores = team.on_lead(lambda: readouts.fit_readout(net, labelled, test))
        return job.finish(Model(training.preparation, net, readout), lambda _: scores)

    with ExitStack() as unfinished:
        blocks, listed = [unfinished.enter_context(ExitStack()) for _ in jobs], []
        for number, (block, net, job) in enumerate(zip(blocks, nets, firsts, strict=True), 1):
            development = None
            if options.snapshots:
                folder = Path(options.snapshots, *[str(number)] * (len(nets) > 1))
                scaler: Any = training.preparation
                development = Development(labelled, test, folder=folder, every=options.snapshot_every, scaler=scaler)
                team.on_lead(partial(make_folder, folder))
            listed.append(repeats.Repeat(net, block.enter_context(job.checkpointed()), development))
        for number in repeats.train(listed, training.X, frozen, team, options.resume):
            model = finish(nets[number], firsts[number])
            blocks[number].close()
            yield [model, tune(model.belief_net, jobs[number], tuning)] if options.fine_tune else [model]


def tuning_options(options: BeliefJob) -> dict[str, Any]:
    """Checked, since fine-tuning starts only when the belief net is trained."""
    given: dict[str, Any] = {} if options.fine_tune_epochs is None else {"epochs": options.fine_tune_epochs}
    given |= options.fine_tune_with or {}
    if given and not options.fine_tune:
        raise InputError(
            f"{setting('fine_tune_epochs')} and {setting('fine_tune_with')} need {setting('fine_tune', True)}."
        )
    refuse_unknown(setting("fine_tune_with"), given, [name for name in declared(MLPClassifier) if name not in FIXED])
    with spelt(in_python):
        MLPClassifier(**given).check_settings()
    return given


def tune(net: BeliefNet, job: Job, options: dict[str, Any]) -> Model:
    """The classifier records which net it grew from, since only that net's fine-tuning may be resumed."""
    log.info("Fine-tuning.")
    training, origin = job.training, "; ".join(fingerprint(rbm.components_) for rbm in net.layers_)
    starts_again = job.resume and job.team.on_lead(lambda: _origin(job)) != origin
    job = job._replace(resume=job.resume and not starts_again)
    with job.checkpointed(spare_old=starts_again, origin=origin) as store:
        classifier = fine_tune(
            net, training.X, training.y, team=job.team, checkpoint=store, resume=job.resume, **options
        )
        return job.finish(Model(training.preparation, classifier).record(origin=origin), job.measure)


def _adopt_untuned(net: BeliefNet, job: Job) -> None:
    """A belief net that a run without fine-tuning left in the output need not be trained again.

    Anything else there is replaced only if it was fine-tuned from the net that is resumed, or by a run under way.
    """
    if not job.output or not job.output.exists():
        return
    stored, pretrained = ModelFile.read(job.output), outputs.beside(job.output, PRETRAINED)
    if any(step.kind == type(net).__name__ for step in stored.steps):
        if not pretrained.exists():
            stored.write(pretrained)
    elif not any(outputs.beside(path, "checkpoint").exists() for path in (job.output, pretrained)) and not (
        "origin" in stored.metadata and pretrained.exists()
    ):
        raise InputError(
            f"Cannot resume from {job.output}: it holds neither this {type(net).__name__} nor a classifier that was "
            f"fine-tuned from {pretrained}. Choose another name, or start afresh."
        )


def _origin(job: Job) -> str | None:
    earlier = next((path for path in (job.checkpoint_path, job.output) if path and path.exists()), None)
    return ModelFile.read(earlier).metadata.get("origin") if earlier else None
