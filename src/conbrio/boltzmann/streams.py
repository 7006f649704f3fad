"""What a Boltzmann machine draws random numbers for. The values are part of what a seed means, so they never change."""

from enum import IntEnum


class Stream(IntEnum):
    START = 0
    TRIALS = 1
    SWAPS = 2
