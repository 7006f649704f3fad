"""The results of a series of experiments."""

from collections.abc import Mapping, Sequence

from matplotlib import pyplot as plt
from matplotlib.figure import Figure

type Line = tuple[Sequence[float | str], Sequence[float]]

MOST_MARKED = 40


def plot_series(
    lines: Mapping[str, Line], x: str, y: str, *, title: str = "", log_x: bool = False, log_y: bool = False
) -> Figure:
    """Named lines, each with its values of x and y. Where x is text, they are points."""
    with plt.rc_context({"text.parse_math": False, "axes.formatter.useoffset": False}):
        figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
        for across, up in lines.values():
            is_text = isinstance(across[0], str)
            if not is_text:  # a search tries its values in any order
                across, up = zip(*sorted(zip(across, up, strict=True), key=lambda point: point[0]), strict=True)
            axes.plot(across, up, marker="o" if is_text or len(up) <= MOST_MARKED else "", ls="" if is_text else "-")
        axes.set(xlabel=x, ylabel=y, title=title)
        if list(lines) != [y]:
            axes.legend(axes.lines, lines, frameon=False)
    for axis, wanted in ("xscale", log_x), ("yscale", log_y):
        if wanted:
            axes.set(**{axis: "log"})
    axes.spines[["top", "right"]].set_visible(False)
    return figure
