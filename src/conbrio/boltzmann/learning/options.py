"""A Boltzmann machine's options."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from conbrio.core.options import Auto, RunOptions, option

if TYPE_CHECKING:
    from conbrio.core.memory import Array

COLDEST = 1e-9
MOST_READS = 2**24  # float32 counts so far exactly


@dataclass(eq=False, repr=False)
class MachineOptions(RunOptions):
    n_hidden: int | Auto = option("auto", 'Hidden units. "auto" is twice the visible ones, from 8 to 128.', least=0)
    _: KW_ONLY
    topology: Topology = option(
        "paper",
        '"paper", that of Nang et al., links the inputs to each other, the outputs to each other, and hidden units to '
        'both; "restricted" only visible to hidden units; "full" every pair. Python takes a matrix of 0 and 1 too.',
    )
    epochs: int | Auto = option(
        "auto", 'Passes through the data. "auto" makes about 1,000 cycles, and 5 passes or more.'
    )
    batch_size: int | Auto = option("auto", 'Examples a cycle. "auto" is up to 128.', most=MOST_READS)
    clampings: int | Auto = option("auto", 'How often a cycle clamps each example. "auto" makes about 128 in all.')
    solver: Literal["adam", "gradient", "sign"] = option(
        "adam", "The step: Adam's; Nang et al.'s rate x (p clamped - p free); or a fixed one along that."
    )
    learning_rate: float | Auto = option("auto", '"auto" suits the solver, the temperature and the size.')
    weight_cost: float = option(0.0002, "The pull of each weight towards 0.")
    weight_sd: float = option(0.1, "The standard deviation of the starting weights.")
    temperature: float = option(1.0, "At which statistics are collected.", least=COLDEST)
    schedule: Sequence[float] | Auto = option(
        "auto", 'The temperature of each sweep before that. "auto" is ten, from four times as hot down.', least=COLDEST
    )
    sweeps: int = option(5, "How long statistics are collected for.")
    persistent: bool = option(True, "Let the free phase go on from the last cycle's states, and not from random ones.")
    tempering: bool | Auto = option("auto", "Swap persistent chains with hotter copies. By default, up to 64 units.")
    noise: Sequence[float] = option((0.0, 0.0), "The chances of turning a clamped unit off, and on.", below=1)
    share: Literal["examples", "units"] = option("examples", "What the ranks divide.")


type Topology = Literal["paper", "restricted", "full"] | Array
