"""From data to a saved belief net with its readout, with every check made before the work starts."""

import logging
from pathlib import Path

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.belief.readout import encode_labels
from conbrio.core.errors import InputError
from conbrio.core.files import PathLike
from conbrio.core.model_file import read_steps
from conbrio.formats.dataset import Dataset
from conbrio.parallel.team import Team
from conbrio.preparation.scaling import UnitScaler
from conbrio.training.checkpoint import Checkpoint
from conbrio.workflows import inputs, readouts
from conbrio.workflows.models import Parts, is_matlab, save
from conbrio.workflows.prototypes import prototypes

log = logging.getLogger(__name__)


def checkpoint_path(output: Path) -> Path:
    return output.with_name(f"{output.name.removesuffix('.safetensors')}.checkpoint.safetensors")


def check_model_path(output: Path) -> None:
    if is_matlab(output):
        raise InputError(
            f"A .mat file cannot hold the scaling or the readout. Train to {output.with_suffix('.safetensors')}, "
            "then use conbrio convert."
        )
    if output.exists() and output.suffix != ".safetensors":
        try:
            read_steps(output)
        except InputError:
            raise InputError(f"{output} exists and is not a model. Choose a name that ends in .safetensors.") from None


def train(
    net: RBM | DBN,
    scaler: UnitScaler,
    data: Dataset,
    test: Dataset | None,
    output: Path,
    team: Team,
    *,
    resume: bool = False,
    test_source: PathLike = "the test data",
) -> Parts | None:
    """Train `net`, fit a readout if the data has labels, and save the model. Checkpoints go beside it.

    The whole team trains. The lead alone does the rest, and gets the model.
    """
    X = scaler.transform(data.values)
    held_out = None
    if data.y is not None:
        classes, _ = encode_labels(data.y)
    if test is not None:
        test_X = inputs.scaled(test, scaler, X.shape[1], test_source)
        if (data.y is None) != (test.y is None):
            lacking, option = ("training", "--labels or --target") if data.y is None else ("test", "--test-labels")
            raise InputError(f"A test error needs labels for the {lacking} data too. Give them with {option}.")
        if test.y is not None:
            readouts.check_known(test.y, classes, test_source)
            held_out = test_X, test.y

    path = checkpoint_path(output)
    checkpoint = Checkpoint(path, team, before=[scaler.to_step("scaling")], start=output, spare_old=not resume)
    try:
        net.fit(X, team=team, checkpoint=checkpoint, resume=resume)
        if not team.is_lead:
            return None
        net.prototypes_ = prototypes(X, net.seed_)
        readout = None
        if data.y is not None:
            log.info("Fitting the readout.")
            readout = readouts.fit_readout(net, (X, data.y), held_out)
        elif test is not None:
            log.info("The mean squared reconstruction error on %s is %.5f.", test_source, -net.score(test_X))
    except KeyboardInterrupt:
        if checkpoint.written:
            log.warning("The work so far is in %s. Run the same command with --resume to go on.", path)
        raise
    parts = Parts(scaler, net, readout)
    save(parts.pipeline(), output)
    path.unlink(missing_ok=True)
    return parts
