"""Reading and writing files, beside the bare library calls, which check nothing and must be told the layout."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import heading, ratio, row, take_turns

import conbrio as cb
from conbrio.formats.writing import write_matrix

random = np.random.default_rng(0)


def numbers(rows: int, columns: int) -> pd.DataFrame:
    table = pd.DataFrame(random.normal(size=(rows, columns)).round(4)).add_prefix("x")
    return table.assign(kind=random.choice(["red", "dark green", "blue"], rows))


def compare(job: str, ours: Callable[[], object], name: str, rival: Callable[[], object]) -> None:
    times = take_turns({"conbrio": ours, name: rival}, rounds=5, pause=0)
    row(job, f"{1000 * np.median(times['conbrio']):,.0f}", name, f"{ratio(times, 'conbrio', [name])[0]:.2f}")


def main(folder: Path) -> None:
    heading("Job", "Milliseconds", "Rival", "Its time over ours")
    path = folder / "table.csv"
    for rows, columns in (500, 10), (30_000, 10), (300_000, 10), (3_000_000, 10), (5000, 784), (60, 20_000):
        numbers(rows, columns).to_csv(path, index=False)
        compare(f"Read {rows:,} x {columns:,}", partial(cb.read_table, path), "read_csv", partial(pd.read_csv, path))

    matrix = random.random((2000, 500), np.float32)
    ours = partial(write_matrix, path, [matrix], matrix.shape, name="unit")
    compare("Write 2,000 x 500", ours, "savetxt", partial(np.savetxt, path, matrix, "%.9g", ","))

    path = folder / "graph.mc"
    for edges in 20_000, 500_000:
        first, step = np.divmod(np.arange(edges), 10)
        lines = np.c_[first + 1, first + step + 2, random.choice([-1, 1], edges)]
        np.savetxt(path, random.permutation(lines), "%d", header=f"{lines.max()} {edges}", comments="")
        rival = partial(np.loadtxt, path, skiprows=1)
        compare(f"Read and build a cut of {edges:,} edges", partial(cb.read_problem, path), "loadtxt", rival)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
