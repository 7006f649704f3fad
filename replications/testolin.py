"""Testolin, Stoianov, De Filippo De Grazia and Zorzi, Deep unsupervised learning on a desktop PC: Figure 2.

A larger batch learns sooner and worse. The net is the paper's 784-500-500-2000, on MNIST.
"""

import time
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import linregress
from showing import Options, command, count, heading, panels, row, run, team

import conbrio as cb

BATCHES, LAYERS = (125, 250, 500, 1000, 2000, 5000, 7500), (500, 500, 2000)
SLOPES = {"Readout": "0.77, 0.99", "Fine-tuned": "0.28, 0.98"}  # the paper's, with r²
EXPONENTS = {"GTX 460": "-0.25, 0.90", "GTX 690": "-0.22, 0.86", "Cluster, a core for 125 patterns": "-0.82, 0.99"}


def digits(options: Options, part: str) -> tuple[np.ndarray, np.ndarray]:
    data = cb.read_data(*(options.mnist / f"{part}-{kind}-ubyte.gz" for kind in ("images-idx3", "labels-idx1")))
    rows = slice(max(BATCHES) if options.small else None)
    return data.X[rows], data.y[rows]


def net(options: Options, batch: int, epochs: int, seed: int) -> cb.DBN:
    layers, epochs = ((100, 400), min(epochs, 15)) if options.small else (LAYERS, epochs)
    return cb.DBN(layers, epochs=epochs, batch_size=batch, learning_rate=0.1, random_state=seed)


def label(axes: Axes, quantity: str) -> None:
    axes.set(xscale="log", xlabel="Batch size", ylabel=quantity, ylim=0, xticks=BATCHES, xticklabels=BATCHES)
    axes.minorticks_off()


def errors(options: Options) -> None:
    (X, y), (test_X, test_y) = digits(options, "train"), digits(options, "t10k")
    seeds, tuning = 1 if options.small else options.seeds, options.tuning_epochs
    percent = np.zeros((len(SLOPES), len(BATCHES), seeds))
    heading("Batch", *(f"{name} error in %: mean (least, most)" for name in SLOPES))
    for place, batch in enumerate(BATCHES):
        for seed, dbn in enumerate(cb.repeat(net(options, batch, options.epochs, 0), X, repeats=seeds, team=team).nets):
            read_out = cb.LinearReadout(alpha=0).fit(dbn.transform(X), y).predict(dbn.transform(test_X))
            tuned = cb.fine_tune(dbn, X, y, epochs=tuning, team=team).predict(test_X)
            percent[:, place, seed] = 100 * (np.array([read_out, tuned]) != test_y).mean(axis=1)
        row(f"{batch:,}", *(f"{each.mean():.2f} ({each.min():.2f}, {each.max():.2f})" for each in percent[:, place]))

    fits = [linregress(np.log10(BATCHES), means) for means in percent.mean(axis=2)]
    row("Slope against log10(batch), r²", *(f"{fit.slope:.2f}, {fit.rvalue**2:.2f}" for fit in fits))
    row("The paper's slope, r²", *SLOPES.values())
    with panels(1, options.figures / "testolin-errors.png") as [axes]:
        for name, each in zip(SLOPES, percent, strict=True):
            axes.errorbar(BATCHES, each.mean(axis=1), each.std(axis=1), marker="o", label=name)
        label(axes, "Test error, %")


def times(options: Options) -> None:
    """The batch sizes take turns, after a round that warms up. An epoch's time includes its share of the set-up."""
    X, rounds = digits(options, "train")[0], 1 if options.small else options.rounds
    seconds, shares = np.zeros((2, rounds + 1, len(BATCHES)))
    for turn in range(rounds + 1):
        for place, batch in enumerate(BATCHES):
            dbn = net(options, batch, options.timed_epochs if turn else 1, turn)
            waited, started = team.seconds_waited, time.perf_counter()
            dbn.fit(X, team=team)
            taken = time.perf_counter() - started
            seconds[turn, place], shares[turn, place] = taken / dbn.epochs, (team.seconds_waited - waited) / taken
    seconds, shares = np.median(seconds[1:], axis=0), np.median(shares[1:], axis=0)

    heading("Batch", *(f"{batch:,}" for batch in BATCHES))
    row(f"Seconds an epoch of all layers, {team.size} rank{'s' * (team.size > 1)}", *(f"{s:.2f}" for s in seconds))
    if team.size > 1:
        row("Share in communication", *(f"{share:.0%}" for share in shares))
    fit = linregress(np.log(BATCHES), np.log(seconds))
    heading("Time as a power of the batch size", "Exponent, r²")
    row("Here", f"{fit.slope:.2f}, {fit.rvalue**2:.2f}")
    for machine, published in EXPONENTS.items():
        row(f"The paper: {machine}", published)
    with panels(1, options.figures / "testolin-times.png") as [axes]:
        axes.plot(BATCHES, seconds, "o", label="Measured")
        axes.plot(BATCHES, np.exp(fit.intercept) * np.power(BATCHES, fit.slope), label=f"Exponent {fit.slope:.2f}")
        label(axes, "Seconds an epoch")


if __name__ == "__main__":
    parser = command(__doc__)
    parser.add_argument("--mnist", type=Path, default=Path(), metavar="FOLDER", help="from `conbrio fetch mnist`")
    parser.add_argument("--seeds", type=count, default=10)
    parser.add_argument("--epochs", type=count, default=50, help="for each layer")
    parser.add_argument("--tuning-epochs", type=count, default=10)
    parser.add_argument("--timed-epochs", type=count, default=3)
    parser.add_argument("--rounds", type=count, default=3, help="of timing")
    run(parser, times=times, errors=errors)
