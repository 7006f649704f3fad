"""From data to a saved belief net with its readout, with every check made before the work starts."""

import logging
from pathlib import Path

from conbrio.belief.dbn import DBN
from conbrio.belief.rbm import RBM
from conbrio.core.files import PathLike
from conbrio.formats.dataset import Dataset
from conbrio.parallel.team import Team
from conbrio.preparation.scaling import UnitScaler
from conbrio.workflows import readouts, runs
from conbrio.workflows.models import Parts, save
from conbrio.workflows.prototypes import prototypes

log = logging.getLogger(__name__)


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
    X, test_X = scaler.transform(data.values), runs.checked_test_inputs(data, test, scaler, test_source)
    with runs.checkpointed(output, scaler, team, resume) as checkpoint:
        net.fit(X, team=team, checkpoint=checkpoint, resume=resume)
        if not team.is_lead:
            return None
        net.prototypes_ = prototypes(X, net.seed_)
        readout = None
        if data.y is not None:
            log.info("Fitting the readout.")
            held_out = None if test_X is None or test is None or test.y is None else (test_X, test.y)
            readout = readouts.fit_readout(net, (X, data.y), held_out)
        elif test_X is not None:
            log.info("The mean squared reconstruction error on %s is %.5f.", test_source, -net.score(test_X))
        parts = Parts(scaler, net, readout)
        save(parts.pipeline(), output)
    return parts
