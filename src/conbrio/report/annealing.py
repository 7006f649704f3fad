"""A plot of a search's values against time."""

from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from conbrio.boltzmann.result import Result
from conbrio.boltzmann.tasks.answer import Answer


def plot_annealing(result: Result | Answer) -> Figure:
    """Plot the best value so far, and the mean value of the reads, against time.

    Parameters
    ----------
    result : from `anneal` or `solve`.

    Examples
    --------
    >>> result = cb.anneal(cb.Problem.from_qubo(-np.eye(3)), sweeps=10, random_state=0)
    >>> cb.report.plot_annealing(result).savefig("annealing.png")
    """
    seconds, best, mean = result.history.T
    marker = "o" if len(seconds) < 20 else ""
    figure, axes = plt.subplots(figsize=(9, 3.5), layout="constrained")
    axes.plot(seconds, best, drawstyle="steps-post", marker=marker, label="best so far", zorder=3)
    axes.plot(seconds, mean, linewidth=1, marker=marker, label="mean of the reads")
    axes.set(xlabel="seconds", ylabel="value", xlim=(0, None))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure
