"""Time 784-500 at batch 1000 on one and two one-thread ranks, beside torch.distributed; and a DataBlock exchange.

Run it as: mpiexec -n 2 python benchmarks/ranks.py
"""

import argparse
import tempfile
from collections.abc import Callable

import belief_rivals as rivals
import numpy as np
from mpi4py import MPI
from timing import heading, ratio, row, take_turns

import conbrio as cb
from conbrio.dense.product import has_fast_bfloat16

VISIBLE, HIDDEN, BATCH = 784, 500, 1000
FLOATS, EXCHANGES = 600, 5000


def distributed(X: np.ndarray, team: cb.Team, precision: str, compiled: bool) -> Callable[[], None]:
    """The same rule with one all-reduce a step, over gloo."""
    import torch

    torch.manual_seed(0)
    gradients, step = rivals.torch_rule(VISIBLE, HIDDEN, precision)
    if compiled:
        gradients, step = torch.compile(gradients), torch.compile(step)
    shares = [batch[team.share(BATCH)] for batch in torch.from_numpy(X).to(getattr(torch, precision)).split(BATCH)]

    def epoch() -> None:
        for data in shares:
            flat = torch.cat([gradient.ravel() for gradient in gradients(data)])
            torch.distributed.all_reduce(flat)
            weights, *biases = flat.split([VISIBLE * HIDDEN, VISIBLE, HIDDEN])
            step([weights.view(VISIBLE, HIDDEN), *biases], BATCH)

    return epoch


def training(team: cb.Team, rows: int, epochs: int, rounds: int) -> None:
    import torch.distributed

    torch.set_num_threads(1)
    X = np.random.default_rng(0).random((rows, VISIBLE), np.float32)
    rbm = cb.RBM(HIDDEN, epochs=epochs, batch_size=BATCH, threads=1, random_state=0)
    shares = []
    programs: dict[str, Callable[[], object]] = {
        "one": lambda: team.on_lead(lambda: rbm.fit(X).seconds_),
        "half each": lambda: team.collect(rbm.fit(X[team.share(rows)]).seconds_),  # no messages: the machine's limit
        "ranks": lambda: shares.append(rbm.fit(X, team=team).communication_seconds_ / rbm.seconds_),
    }
    with tempfile.TemporaryDirectory() as folder:
        meeting = team.on_lead(lambda: f"file://{folder}/meeting")
        torch.distributed.init_process_group("gloo", meeting, rank=team.rank, world_size=team.size)
        for precision in ["float32", "bfloat16"] if has_fast_bfloat16() else ["float32"]:
            for name, compiled in ("PyTorch", False), ("torch.compile", True):
                epoch = distributed(X, team, precision, compiled)
                programs[f"{name} {precision}"] = lambda epoch=epoch: [epoch() for _ in range(epochs)]
        times = take_turns(programs, rounds)
        torch.distributed.destroy_process_group()
    if team.is_lead:
        heading(
            "Ranks",
            "µs a step",
            "In communication",
            "Against one rank",
            "With no messages",
            "Against torch.distributed",
        )
        step, alone = np.median(times["ranks"]) * BATCH / (rows * epochs), ratio(times, "ranks", ["one"])[0]
        limit, _ = ratio(times, "half each", ["one"])
        rival = "{:.1f} ({})".format(*ratio(times, "ranks", list(programs)[3:]))
        row(team.size, f"{step * 1e6:,.0f}", f"{np.median(shares):.0%}", f"{alone:.2f}", f"{limit:.2f}", rival)


def exchange(team: cb.Team, rounds: int) -> None:
    block, whole, world = cb.DataBlock(team, FLOATS), np.zeros(FLOATS, np.float32), MPI.COMM_WORLD
    part = whole[team.share(FLOATS)].copy()

    def ours() -> None:
        for _ in range(EXCHANGES):
            block.ready()
            block.wait()

    def bare(source: object) -> None:
        for _ in range(EXCHANGES):
            world.Allgather(source, whole)

    times = take_turns({"ours": ours, "copying": lambda: bare(part), "in place": lambda: bare(MPI.IN_PLACE)}, rounds)
    if team.is_lead:
        heading("Floats", "µs a DataBlock exchange", "Times mpi4py's fastest Allgather")
        speed, _ = ratio(times, "ours", ["copying", "in place"])
        row(FLOATS, f"{np.median(times['ours']) / EXCHANGES * 1e6:.1f}", f"{1 / speed:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000, help="a multiple of 1000")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=7)
    options, team = parser.parse_args(), cb.Team.world()
    exchange(team, 3 * options.rounds)
    training(team, options.rows, options.epochs, options.rounds)


if __name__ == "__main__":
    main()
