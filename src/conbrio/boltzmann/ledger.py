"""What the kernels record for each read."""

from typing import NamedTuple

from conbrio.core.compilation import inline
from conbrio.core.memory import Array


class Ledger(NamedTuple):
    """Energies are in the graph's steps."""

    energy: Array
    lowest: Array  # at the end of any sweep
    changed: Array  # the number of sweeps after which the energy last changed
    heat: Array  # float32: the read's own multiple of the temperature


@inline
def enter(ledger: Ledger, read: int, change: int, sweeps_done: int) -> bool:
    """Book a sweep, and say whether it set a record."""
    if not change:
        return False
    ledger.energy[read] += change
    ledger.changed[read] = sweeps_done
    record: bool = ledger.energy[read] < ledger.lowest[read]
    if record:
        ledger.lowest[read] = ledger.energy[read]
    return record
