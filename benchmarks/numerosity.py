"""The numerosity study over five seeds: python benchmarks/numerosity.py [OPTIONS OF THE COMMAND]

The study's time is the whole command's, from the start of Python to the written report, with its kernels compiled.
The defaults were chosen on seeds 100 and 101, and not on these.
"""

import json
import subprocess
import sys
import tempfile
import time

import numpy as np
from scipy import ndimage
from timing import heading, row

from conbrio.analysis import make_stimuli

SEEDS = range(5)
COLUMNS = "w", "w, layer 1", "w, raw pixels", "w, untrained", "Detectors", "Untrained", "Images, s", "Study, s"
FORMATS = ".3f", ".3f", ".3f", ".3f", ".3g", ".3g", ".2f", ".1f"


def study(*options: object) -> tuple[dict, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "conbrio", "study", "numerosity", "-o", folder, "--json", "--quiet", *options]
        start = time.perf_counter()
        printed = subprocess.check_output(list(map(str, command)))
        return json.loads(printed), time.perf_counter() - start


def seconds_to_draw(seed: int) -> float:
    start = time.perf_counter()
    stimuli = make_stimuli(random_state=seed)
    seconds = time.perf_counter() - start
    counted = [ndimage.label(image, np.ones((3, 3)))[1] for image in stimuli.X.reshape(-1, 30, 30)]
    np.testing.assert_array_equal(counted, stimuli.numerosity)
    return seconds


def main(*options: str) -> None:
    study(*options, "--copies", 1, "--epochs", 1)
    make_stimuli(1)
    heading("Seed", *COLUMNS)
    table = []
    for seed in SEEDS:
        facts, seconds = study(*options, "--seed", seed)
        baselines = facts["pixels_weber_fraction"], facts["untrained_weber_fraction"]
        fractions = np.array([facts["weber_fraction"], facts["layer_weber_fractions"][0], *baselines], float)
        table.append([*fractions, facts["detectors"], facts["untrained_detectors"], seconds_to_draw(seed), seconds])
        row(seed, *map(format, table[-1], FORMATS, strict=True))
    row("mean", *map(format, np.mean(table, axis=0), FORMATS, strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
