"""What a perceptron draws random numbers for. The values are part of what a seed means, so they never change."""

from enum import IntEnum


class Stream(IntEnum):
    WEIGHTS = 0
    ORDER = 1
    DROPOUT = 2
    HOLDING_OUT = 3
    LEARNERS = 4
    ATTEMPTS = 5
    EVALUATION = 6
