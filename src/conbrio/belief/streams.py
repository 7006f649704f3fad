"""What a belief net draws random numbers for. The values are part of what a seed means, so they never change."""

from enum import IntEnum


class Stream(IntEnum):
    WEIGHTS = 0
    ORDER = 1
    TRAINING = 2
    LAYERS = 3
    GIBBS = 4
    DOWNWARD = 5
    START = 6
    CHAINS = 7
    ANNEALING = 8
    REVERSE_ANNEALING = 9
    BINARISING = 10
    CLUSTERS = 11
