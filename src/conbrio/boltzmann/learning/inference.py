"""What a trained machine says about units that it is not shown."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from conbrio.boltzmann.learning.cycle import clamp
from conbrio.boltzmann.learning.sharing import ByExamples
from conbrio.boltzmann.learning.streams import Stream
from conbrio.boltzmann.learning.topology import Groups
from conbrio.core import random
from conbrio.core.memory import Array, pieces
from conbrio.parallel.team import Team

READS, SWEEPS = 64, 10  # a row's answer is the mean of so many anneals, each watched for so long
COOLING = np.geomspace(4, 1, 50)  # in multiples of the temperature


class Trained(NamedTuple):
    strengths: Array
    mask: Array
    groups: Groups
    temperature: float
    seed: int
    threads: int

    def activities(self, patterns: Array, reads: int = READS) -> Array:
        """Each unit's probability of being on. `patterns` clamp the first units, but for those that are NaN."""
        share, size = ByExamples(self.mask, Team(), self.threads), self.groups.size
        model, generator = share.model(self.strengths, self.temperature), random.generator(self.seed, Stream.COMPLETION)
        result = np.zeros((len(patterns), size))
        result[:, : patterns.shape[1]] = patterns
        unknown = np.isnan(result) | (np.arange(size) >= patterns.shape[1])
        kinds, kind_of_row = np.unique(unknown, axis=0, return_inverse=True)
        for kind, free in enumerate(kinds):
            alike = np.flatnonzero(kind_of_row == kind)
            for run in pieces(len(alike), reads * size):
                rows = alike[run]
                on = clamp(patterns[rows].repeat(reads, axis=0), size, generator)
                chains = share.chains(model, on, free, random.key(self.seed, Stream.COMPLETION, int(rows[0])))
                chains.sweep(self.temperature * COOLING)
                counts = np.zeros((len(rows), size))
                for _ in range(SWEEPS):
                    chains.sweep(np.array([self.temperature]))
                    counts += chains.states().reshape(len(rows), reads, size).sum(axis=1)
                result[rows] = np.where(free, counts / (reads * SWEEPS), result[rows])
        return result

    def outputs(self, inputs: Array) -> Array:
        return self.activities(inputs)[:, self.groups.inputs : self.groups.visible]

    def class_probabilities(self, inputs: Array) -> Array:
        """Where one output unit is on for each class. Hidden units that are not linked are summed out exactly."""
        first, last = self.groups.inputs, self.groups.visible
        if self.mask[last:, last:].any():
            votes = self.outputs(inputs) + 1 / (READS * SWEEPS)
            return np.asarray(votes / votes.sum(axis=1, keepdims=True))
        strengths, scores = self.strengths / self.temperature, np.empty((len(inputs), last - first))
        for run in pieces(len(inputs), self.groups.size):
            fields = inputs[run] @ strengths[:first] + strengths.diagonal()
            for place, unit in enumerate(range(first, last)):
                hidden = np.logaddexp(0, fields[:, last:] + strengths[unit, last:])
                scores[run, place] = fields[:, unit] + hidden.sum(axis=1)
        return np.asarray(softmax(scores, axis=1))

    def reconstruction_error(self, inputs: Array) -> float:
        """The mean squared error of each input's probability, given the mean activities of all the other units."""
        biases, total = self.strengths.diagonal(), 0.0
        weights = (self.strengths * self.mask)[:, : self.groups.inputs]
        for run in pieces(len(inputs), self.groups.size):
            fields = self.activities(inputs[run], reads=4) @ weights + biases[: self.groups.inputs]
            total += np.square(expit(fields / self.temperature) - inputs[run]).sum()
        return float(total / inputs.size)
