"""Time one epoch of contrastive divergence through `RBM.fit`, beside scikit-learn, PyTorch and JAX.

Our time is that of a whole fit: checking the data, making the weights, shuffling and the learning curve included.
"""

import argparse

import belief_rivals as rivals
import numpy as np
from timing import Times, heading, ratio, row, take_turns

import conbrio as cb
from conbrio.dense.product import has_fast_bfloat16

PAPER = (784, 500), (500, 500), (500, 2000)
OTHERS = (
    (64, 32, 10, 12_000),
    (900, 80, 100, 12_000),
    (1000, 3000, 1000, 6000),
    (200, 1000, 32, 6400),
    (3072, 700, 256, 5120),
)


def race(X: np.ndarray, hidden: int, batch: int, rounds: int) -> Times:
    programs = {
        "conbrio": lambda: cb.RBM(hidden, epochs=1, batch_size=batch).fit(X),
        "conbrio float32": lambda: cb.RBM(hidden, epochs=1, batch_size=batch, precision="float32").fit(X),
        "JAX": rivals.in_jax(X, hidden, batch),
        "scikit-learn": rivals.in_scikit_learn(X, hidden, batch),
    }
    for precision in ["float32", "bfloat16"] if has_fast_bfloat16() else ["float32"]:
        programs[f"PyTorch {precision}"] = rivals.in_torch(X, hidden, batch, precision, compiled=False)
        programs[f"torch.compile {precision}"] = rivals.in_torch(X, hidden, batch, precision, compiled=True)
    return {name: seconds * batch / len(X) for name, seconds in take_turns(programs, rounds).items()}


def show(name: str, times: Times) -> None:
    others = [rival for rival in times if not rival.startswith("conbrio")]
    fastest = ratio(times, "conbrio", others)
    single = ratio(times, "conbrio float32", [rival for rival in others if "bfloat16" not in rival])
    scikit_learn, _ = ratio(times, "conbrio", ["scikit-learn"])
    step = f"{np.median(times['conbrio']) * 1e6:,.0f}"
    row(name, step, "{:.1f} ({})".format(*fastest), f"{scikit_learn:.1f}", "{:.1f} ({})".format(*single))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", help="MNIST's training images for the paper's layers; otherwise random numbers")
    parser.add_argument("--rows", type=int, default=24_000, help="for the paper's layers; a multiple of 125")
    parser.add_argument("--rounds", type=int, default=5)
    options, random = parser.parse_args(), np.random.default_rng(0)

    heading("Layer, batch", "µs a step", "Against the fastest rival", "Against scikit-learn", "Both in float32")
    X = (
        cb.read_data(options.images).X[: options.rows]
        if options.images
        else random.random((options.rows, 784), np.float32)
    )
    layers = []
    for visible, hidden in PAPER:
        layers.append(race(X, hidden, 125, options.rounds))
        show(f"{visible}-{hidden}, 125", layers[-1])
        X = cb.RBM(hidden, epochs=1, random_state=0).fit_transform(X)
    show("**The paper's three layers**", {name: sum(layer[name] for layer in layers) for name in layers[0]})
    for visible, hidden, batch, rows in OTHERS:
        show(
            f"{visible}-{hidden}, {batch}",
            race(random.random((rows, visible), np.float32), hidden, batch, options.rounds),
        )


if __name__ == "__main__":
    main()
