"""Several nets that differ only in their seeds: together on a GPU, in batched products, and in turn on a CPU."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sklearn.base import clone

from conbrio.belief import layerwise
from conbrio.belief.net import BeliefNet, Callback, Frozen
from conbrio.core import random
from conbrio.core.limits import total_memory
from conbrio.parallel.team import Team
from conbrio.training.checkpoint import Checkpoint
from conbrio.training.fit import Fit

MOST_TOGETHER = 16

log = logging.getLogger(__name__)


class Repeat(NamedTuple):
    net: BeliefNet
    checkpoint: Checkpoint | None = None
    callback: Callback | None = None


def copies[Net: BeliefNet](net: Net, repeats: int) -> list[Net]:
    """Untrained copies, whose seeds count on from the net's. If it has none, each takes a fresh one."""
    first = None if net.random_state is None else random.settle_seed(net.random_state)
    return [clone(net).set_params(random_state=None if first is None else first + number) for number in range(repeats)]


def train(repeats: Sequence[Repeat], X: Any, frozen: Frozen, team: Team, resume: bool) -> Iterator[int]:
    """Train each net as its own `fit` would, and yield its number as soon as that is done."""
    done = 0
    while done < len(repeats):
        jobs: list[layerwise.Job] = []
        while done + len(jobs) < len(repeats) and len(jobs) < (_room(jobs[0], team) if jobs else 1):
            net, checkpoint, callback = repeats[done + len(jobs)]
            fit = Fit(net, team, checkpoint, resume)
            jobs.append(net._begin(X, frozen, callback, fit, min(len(repeats), MOST_TOGETHER)))
            jobs[-1].data = jobs[0].data
        if len(jobs) == 1 < len(repeats):
            log.info("Net %d of %d.", done + 1, len(repeats))
        layerwise.train(jobs)
        yield from range(done, done + len(jobs))
        done += len(jobs)


def _room(job: layerwise.Job, team: Team) -> int:
    """How many nets can train together. Each one's activities pass through this machine's memory."""
    if job.hardware.is_fused or team.size > 1:
        return 1
    activities = 12 * len(job.data) * max([1, *(layer.n_hidden for layer in job.plan[:-1])])
    return max(1, min(MOST_TOGETHER, total_memory() // 2 // activities))
