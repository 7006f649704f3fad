"""What `Search` needs of a method. A method is a class made from a `Setup` and the options, and named in options.py."""

from typing import Protocol

from conbrio.core.memory import Array


class Method(Protocol):
    """Its numbers are the same on every member of the team. A sweep is its own unit of work on one read."""

    reads: int  # in a batch
    sweeps: int | None  # in a read. None leaves that to the search
    stretch: int  # the sweeps between tests for stopping; chosen by work and not by time, so that a seed fixes a run
    error: float  # the most by which its energies can be wrong

    def batch(self, sweeps: int, number: int) -> Batch:
        """Reads that will get so many sweeps. Making batch 0 compiles the kernels, while Ctrl-C still ends that."""


class Batch(Protocol):
    def advance(self, sweeps: int) -> None: ...

    def energies(self, best: bool) -> Array:
        """Of this member's chains, in the `Network`: as they are now, or the lowest that each has had."""

    def quiet_sweeps(self) -> int:
        """For how many sweeps none of those has changed."""

    def states(self, best: bool) -> Array:
        """(read, unit) of bool, for the reads of all members."""
