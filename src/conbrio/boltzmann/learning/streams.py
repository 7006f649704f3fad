"""What a learning machine draws random numbers for. The values are part of what a seed means, so they never change."""

from enum import IntEnum


class Stream(IntEnum):
    WEIGHTS = 0
    ORDER = 1
    EXAMPLES = 2
    CLAMPED = 3
    FREE = 4
    COMPLETION = 5
    SWAPS = 6
    START = 7
