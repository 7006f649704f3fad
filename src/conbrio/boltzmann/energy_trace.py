"""What the kernels record for each read."""

from typing import NamedTuple

from conbrio.core.compilation import inline
from conbrio.core.memory import Array


class EnergyTrace(NamedTuple):
    """Energies are in the graph's steps."""

    energy: Array
    lowest: Array  # at the end of any sweep
    changed: Array  # the number of sweeps after which the energy last changed
    heat: Array  # float32: the read's own multiple of the temperature


@inline
def record_sweep(trace: EnergyTrace, read: int, change: int, sweeps_done: int) -> bool:
    """Record a sweep, and say whether it set a record."""
    if not change:
        return False
    trace.energy[read] += change
    trace.changed[read] = sweeps_done
    record: bool = trace.energy[read] < trace.lowest[read]
    if record:
        trace.lowest[read] = trace.energy[read]
    return record
