"""The options of reading data, and of training, evaluating and sampling a whole model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from conbrio.core.options import Options, Seed, option
from conbrio.preparation.options import ColumnKind, Missing

if TYPE_CHECKING:
    from conbrio.parallel.team import Team

type File = str | Path
type Rows = Path | Any  # a file or a folder; or in Python a DataFrame, an array, a `Dataset`, or a pair (X, y)

MOST_HELD_OUT, MOST_REPEATS = 0.5, 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class DataOptions(Options):
    labels: File | None = option(None, "A file with a label for each row.")
    target: str | Sequence[str] = option(
        (),
        "The column, or variable of a .mat or .npz file, to predict. A perceptron can have several columns.",
        metavar="COLUMN",
    )
    variable: str | None = option(None, "The array to read from a .mat or .npz file.")
    sheet: str | None = option(None, "The sheet to read from a workbook, or its number from 1.")
    encoding: str | None = option(None, "A text file's character set, such as cp1251.")
    decimal: str | None = option(None, '"point" or "comma", where a table leaves it in doubt.', metavar="MARK")
    header: bool | None = option(None, "Whether a table's top row names its columns, where that is in doubt.")
    separator: str | None = option(None, 'What parts its cells: one sign, or "tab" or "space".', metavar="SIGN")
    missing: Missing = option(
        (), "A further value that stands for a missing one, such as -999.", least=-math.inf, metavar="VALUE"
    )


@dataclass(eq=False, repr=False, kw_only=True)
class TableOptions(DataOptions):
    ignore: str | Sequence[str] = option((), "Columns not to learn from.", metavar="COLUMN,...")
    kinds: Mapping[str, ColumnKind] | None = option(None, "How to take a column.", flag="kind", metavar="COLUMN=KIND")
    task: Literal["classification", "regression"] | None = option(None, "By default, what the target suggests.")


@dataclass(eq=False, repr=False, kw_only=True)
class JobOptions(DataOptions):
    test: Rows | None = option(None, "Data to measure the error on.", metavar="DATA")
    test_labels: File | None = option(None, "A file with a label for each of its rows.")
    output: File | None = option(None, "The model file to write, with a checkpoint beside it until then.", flag=None)
    checkpoint: File | None = option(None, "A model file that is written again and again in training.", flag=None)
    resume: bool = option(False, "Go on from the checkpoint, or else from the finished model, if there is one.")
    team: Team | None = option(None, "The ranks that share the work. Each gets the model.", flag=None)


@dataclass(eq=False, repr=False, kw_only=True)
class PerceptronJob(JobOptions, TableOptions):
    hold_out: float | None = option(None, "The share of rows to measure on, with no `test` data. By default 0.2.")
    cv: int | None = option(None, "Measure by cross-validation instead, with so many folds.", least=2)


@dataclass(eq=False, repr=False, kw_only=True)
class MachineJob(JobOptions):
    image_shape: Sequence[int] | None = option(None, "How to draw a row, where the data does not say.", flag=None)


@dataclass(eq=False, repr=False, kw_only=True)
class BeliefJob(MachineJob):
    frozen: Path | Any = option(None, "A belief net to build on and leave as it is, with its scaling.", metavar="MODEL")
    snapshots: File | None = option(
        None, "Save the net there as it learns, with its readouts' errors.", metavar="FOLDER"
    )
    snapshot_every: int = option(1, "Epochs between snapshots.")
    fine_tune: bool = option(
        False, "Go on to make a classifier, by back-propagation. The belief net is kept beside it."
    )
    fine_tune_epochs: int | None = option(None, "Passes through the data in fine-tuning.", least=0)
    fine_tune_with: Mapping[str, Any] | None = option(
        None, "Other options of that classifier, such as dropout=0.2.", metavar="NAME=VALUE"
    )


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingOptions(PerceptronJob, BeliefJob):
    """Those of every family."""


@dataclass(eq=False, repr=False, kw_only=True)
class EvaluationOptions(DataOptions):
    likelihood: bool = option(True, "Measure an RBM's log-likelihood.")
    runs: int | None = option(None, "Of annealed importance sampling. By default 100 or more.", least=2, most=10**6)
    temperatures: int = option(14_500, "In each of those runs.", most=10**8)
    random_state: Seed = option(0, "The seed of those runs.", metavar="N")


@dataclass(eq=False, repr=False)
class TransformOptions(DataOptions):
    layer: int | None = option(None, "The hidden layer, from 1. By default, the top.")


@dataclass(eq=False, repr=False)
class SamplingOptions(Options):
    draws: int = option(64, "How many patterns to generate.")
    _: KW_ONLY
    gibbs_steps: int | None = option(
        None, "Each chain's length. By default 1000, or 10 for a belief net's picture.", most=10**9
    )
    start: Rows | None = option(None, "Start a belief net's chains from these patterns.", metavar="DATA")
    binary: bool = option(False, "Give the visible units' states, not their probabilities.")
    random_state: Seed = option(None, "The seed. By default, a fresh one.", metavar="N")
