"""A solution in the numbering of its problem's file, and as a file of its own."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.files import whole_file
from conbrio.formats.problems.reading import Reading

type Solution = list[int] | dict[int, int]

COLUMNS = {
    "qubo": ("variable", "value"),
    "ising": ("variable", "value"),
    "maxcut": ("vertex", "side"),
    "colouring": ("vertex", "colour"),
    "clique": ("vertex",),
    "independent-set": ("vertex",),
    "tour": ("city",),
}


def as_in_file(reading: Reading, solution: Any) -> Solution:
    """A list of vertices or cities, or a dict with the value of each variable. Colours count from 1."""
    if isinstance(solution, dict):  # labelled by the file
        return solution
    numbers = np.asarray(solution, np.int64)
    if len(COLUMNS[reading.task]) == 1:
        return list((numbers + reading.first_index).tolist())
    return dict(enumerate((numbers + (reading.task == "colouring")).tolist(), reading.first_index))


def check_solution_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"Cannot tell which format to write from the name {path}. End it in .csv or .json.")


def write_solution(path: Path, facts: dict[str, Any]) -> None:
    """All the `facts` as JSON, or their solution as CSV."""
    solution, columns = facts["solution"], COLUMNS[facts["task"]]
    with whole_file(path) as file:
        if path.suffix.lower() == ".json":
            file.write(json.dumps(facts).encode() + b"\n")
        else:
            rows = np.array(list(solution.items() if isinstance(solution, dict) else solution), np.int64)
            np.savetxt(file, rows, "%d", ",", header=",".join(columns), comments="")
