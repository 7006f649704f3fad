"""Ackley, Hinton and Sejnowski (1985): how often the encoder tasks are solved, on the topology of Nang et al.

A run is solved once each pattern has a hidden code of its own, and it has 4,000 cycles to get there. The codes are
looked at every 100 cycles.
"""

import tempfile
from pathlib import Path

import numpy as np
from showing import Options, command, count, heading, row, run

from conbrio import BoltzmannMachine
from conbrio.datasets.encoders import distinct_codes, encoder

# The sizes, the published chance that noise turns a unit on, the recipe that suits the task, and the published result.
TASKS = (4, 2, 0.05, "1985", "250 of 250, 110"), (8, 3, 0.02, "noisy", "16 of 20, 1,570")
MOST_CYCLES, INTERVAL = 4000, 100


def recipes(off_to_on: float) -> dict[str, dict[str, object]]:
    signs = {"solver": "sign", "learning_rate": 2, "weight_cost": 0, "weight_sd": 0, "noise": (0.15, off_to_on)}
    annealing = {"temperature": 10, "schedule": (20, 20, 15, 15, 12, 12, 10, 10, 10, 10), "persistent": False}
    return {
        "1985": signs | annealing | {"sweeps": 10, "clampings": 2},
        "noisy": {"noise": (0.1, 0.01), "learning_rate": 0.2, "weight_cost": 0},
        "defaults": {},
    }


def cycles_to_solve(size: int, machine: BoltzmannMachine) -> int | None:
    with tempfile.TemporaryDirectory() as folder:
        for cycles in range(INTERVAL, MOST_CYCLES + 1, INTERVAL):
            machine.set_params(epochs=cycles).fit(*encoder(size), checkpoint=Path(folder, "run"), resume=True)
            if distinct_codes(machine.weights_, machine.biases_, size) == size:
                return cycles
    return None


def encoders(options: Options) -> None:
    heading("Task", "Settings", "Solved", "Median cycles", "Published: solved, median cycles")
    seeds = range(10 if options.small else options.seeds)
    for size, hidden, off_to_on, suited, published in TASKS:
        recipe = options.recipe or suited
        machines = (BoltzmannMachine(hidden, **recipes(off_to_on)[recipe], random_state=seed) for seed in seeds)
        solved = [cycles for machine in machines if (cycles := cycles_to_solve(size, machine))]
        median = f"{np.median(solved):,.0f}" if solved else ""
        row(f"{size}-{hidden}-{size}", recipe, f"{len(solved)} of {len(seeds)}", median, published)


if __name__ == "__main__":
    parser = command(__doc__)
    parser.add_argument("--seeds", type=count, default=100)
    parser.add_argument("--recipe", choices=recipes(0), help="by default the one that suits each task")
    run(parser, encoders=encoders)
