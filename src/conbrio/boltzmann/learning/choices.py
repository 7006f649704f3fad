"""A machine's settings, with every "auto" decided from the data's size."""

import math
from dataclasses import fields
from typing import Any

from conbrio.boltzmann.learning.cycle import MachineSettings
from conbrio.boltzmann.learning.learner import cycles_an_epoch
from conbrio.boltzmann.learning.options import MOST_READS, MachineOptions
from conbrio.boltzmann.learning.rules import RATES
from conbrio.boltzmann.learning.topology import Groups
from conbrio.boltzmann.tempering import rungs
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.memory import check_fits
from conbrio.core.naming import setting
from conbrio.core.options import or_auto

CYCLES, READS, LEAST_EPOCHS = 1000, 128, 5  # what "auto" aims for
COOLING = 4.0, 3.0, 2.5, 2.0, 1.7, 1.5, 1.3, 1.15, 1.0, 1.0  # in multiples of the temperature
SMALL = 20  # a machine with more units than this takes smaller steps
MOST_TEMPERED, HOTTEST = 64, 5.0  # "auto" tempers up to so many units, to this multiple of the temperature
BYTES_PER_PAIR = 140


def groups_of(options: MachineOptions, inputs: int, outputs: int) -> Groups:
    groups = Groups(inputs, outputs, or_auto(options.n_hidden, min(max(2 * (inputs + outputs), 8), 128)))
    check_fits(BYTES_PER_PAIR * groups.size**2, f"Training a machine of {groups.size:,} units")
    return groups


def decide(options: MachineOptions, rows: int, groups: Groups, seed: int) -> MachineSettings:
    if len(options.noise) != 2:
        raise InputError(f"{setting('noise')} must be two chances, on to off and off to on, not {options.noise!r}.")
    temperature, batch_size = options.temperature, min(rows, or_auto(options.batch_size, READS))
    clampings = or_auto(options.clampings, max(1, READS // batch_size))
    rate = RATES[options.solver] * temperature * min(1, math.sqrt(SMALL / groups.size))
    is_tempered = options.persistent and or_auto(options.tempering, groups.size <= MOST_TEMPERED)
    decided: dict[str, Any] = {
        "epochs": or_auto(options.epochs, max(LEAST_EPOCHS, math.ceil(CYCLES / cycles_an_epoch(rows, batch_size)))),
        "batch_size": batch_size,
        "clampings": settings.whole(setting("clampings"), clampings, most=MOST_READS // batch_size),
        "learning_rate": or_auto(options.learning_rate, rate),
        "schedule": or_auto(options.schedule, tuple(temperature * factor for factor in COOLING)),
        "rungs": tuple(rungs(temperature, HOTTEST * temperature if is_tempered else temperature, groups.size).tolist()),
        "seed": seed,
    }
    plan = MachineSettings(**{each.name: (vars(options) | decided)[each.name] for each in fields(MachineSettings)})
    check_fits(32 * plan.reads * len(plan.rungs) * groups.size, f"{plan.reads:,} examples a cycle")
    return plan
