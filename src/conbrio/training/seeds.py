"""The seed of a run that a team shares."""

from conbrio.core.options import Seed
from conbrio.core.random import settle_seed
from conbrio.parallel.team import Team


def shared_seed(random_state: Seed, team: Team) -> int:
    """The lead's."""
    return team.on_lead(lambda: settle_seed(random_state))
