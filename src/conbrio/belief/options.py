"""The settings that an RBM and a deep belief net share, as their users give them. `RBM` says what each means."""

from collections.abc import Sequence
from dataclasses import dataclass

from conbrio.core import random
from conbrio.training.automatic import Auto

type PerLayer[T] = T | Sequence[T]  # only a DBN takes a sequence


@dataclass(eq=False, repr=False, kw_only=True)
class Options:
    units: PerLayer[str] = "binary"
    epochs: PerLayer[int] = 50
    batch_size: PerLayer[int | Auto] = "auto"
    learning_rate: PerLayer[float | Auto] = "auto"
    rate_decay: PerLayer[str] = "auto"
    momentum: PerLayer[float | Auto] = "auto"
    initial_momentum: PerLayer[float | Auto] = "auto"
    initial_epochs: PerLayer[int] = 5
    weight_cost: PerLayer[float | Auto] = "auto"
    weight_sd: PerLayer[float | Auto] = "auto"
    sampler: PerLayer[str] = "auto"
    gibbs_steps: PerLayer[int] = 1
    temperatures: PerLayer[int] = 10
    centered: PerLayer[bool | Auto] = "auto"
    sparsity_target: PerLayer[float | None] = None
    sparsity_rate: PerLayer[float] = 0.1
    shuffle: PerLayer[bool] = True
    precision: PerLayer[str] = "auto"
    device: str = "auto"
    threads: int | None = None
    random_state: random.Seed = None
    verbose: bool = False
