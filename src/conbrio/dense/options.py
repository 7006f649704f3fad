"""The options of whatever runs on the dense engines."""

from dataclasses import dataclass
from typing import Literal

from conbrio.core.options import RunOptions, option

type UnitsName = Literal["binary", "spin", "gaussian"]  # each has its entry in `units.py`
type Precision = Literal["auto", "float32", "bfloat16"]
type RateDecay = Literal["auto", "none", "linear"]

DEVICE = 'Where to compute. "auto" takes a CUDA GPU for a large job; or "cpu", "cuda", "cuda:1", "mps", "torch-cpu".'


@dataclass(eq=False, repr=False, kw_only=True)
class DenseOptions(RunOptions):
    device: str = option("auto", DEVICE)
