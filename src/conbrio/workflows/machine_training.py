"""From data to a saved Boltzmann machine, with every check made before the work starts."""

from pathlib import Path
from typing import Any

from conbrio.boltzmann.learning.machine import BoltzmannMachine
from conbrio.core.files import PathLike
from conbrio.formats.dataset import Dataset
from conbrio.parallel.team import Team
from conbrio.preparation.scaling import UnitScaler
from conbrio.workflows import readouts, runs
from conbrio.workflows.models import MachineParts, save


def train(
    machine: BoltzmannMachine,
    scaler: UnitScaler,
    data: Dataset,
    test: Dataset | None,
    output: Path,
    team: Team,
    *,
    resume: bool = False,
    test_source: PathLike = "the test data",
) -> dict[str, Any] | None:
    """Train `machine` and save it. The lead gets its error on the test data, or else on the training data."""
    X, test_X = scaler.transform(data.values), runs.checked_test_inputs(data, test, scaler, test_source)
    with runs.checkpointed(output, scaler, team, resume) as checkpoint:
        machine.fit(X, data.y, team=team, checkpoint=checkpoint, resume=resume)
        if not team.is_lead:
            return None
        parts = MachineParts(scaler, machine)
        save(parts.pipeline(), output)
    X, y = X if test_X is None else test_X, (test or data).y
    error = -machine.score(X) if y is None else readouts.score(y, parts.predict(X))["error"]
    return {"on": "test" if test else "training", "rows": len(X), "error": error}
