"""The options of cooperative learning."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from conbrio.core.options import Auto, Options, option

MOST_LEARNERS = 4096


@dataclass(eq=False, repr=False)
class CohortOptions(Options):
    estimator: Any = option(
        None, "A perceptron. Its epochs, stopping rules, seed, threads and `verbose` hold for all.", flag=None
    )
    _: KW_ONLY
    learners: int | Auto = option(
        "auto",
        'Let so many learners cooperate. "auto" is one for each fixed rate, or else 4, or one a rank if that is more.',
        most=MOST_LEARNERS,
        flag="cooperate",
    )
    learning_rates: Sequence[float] | Literal["auto", "dynamic"] = option(
        "auto",
        'A fixed rate for each learner; "auto", for a ladder round the rates that gain most, with new weights when all '
        'are stuck short of a goal; or "dynamic", for the narrowing from (0, 1) of Venkateswaran and Obradovic.',
    )
    era: int | Auto = option("auto", 'Epochs between the learners\' meetings. "auto" grows from 1 to 50.')
    era_seconds: float | None = option(None, "The time between them instead, so that nobody waits.", least=1e-4)
    combine: Literal["search", "mean"] = option(
        "search", "Take the blend of the learners with the lowest loss, or their mean."
    )
