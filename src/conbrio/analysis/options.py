"""The options of the comparison task."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from conbrio.core.options import Options, option


@dataclass(eq=False, repr=False)
class ComparisonOptions(Options):
    references: float | Sequence[float] = option((8, 16), "The values that the stimuli are compared with.")
    _: KW_ONLY
    span: Sequence[float] = option(
        (0.625, 1.5), "The least and the greatest ratio to a reference that is used.", metavar="LOW,HIGH"
    )
