"""The check that all the members of a team mean the same fit."""

from typing import Any

import numpy as np

from conbrio.core.saving import LOCAL_SETTINGS
from conbrio.parallel.team import Team


def agree_on_settings(estimator: Any, team: Team, facts: dict[str, object]) -> None:
    if team.size == 1:
        return
    shared = {
        name: getattr(value, "__name__", None) or repr(value)  # a function's repr holds its address
        for name, value in estimator.get_params().items()
        if name not in LOCAL_SETTINGS and not isinstance(value, np.random.RandomState)  # the lead's seed is used
    }
    team.agree(shared | facts)
