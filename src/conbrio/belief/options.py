"""The options of RBMs, deep belief nets and their readout, and the settings that are decided from them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from conbrio.core.options import Auto, Options, option
from conbrio.dense.options import DEVICE, DenseOptions, Precision, RateDecay, UnitsName

type PerLayer[T] = T | Sequence[T]  # only a DBN takes a sequence


@dataclass(eq=False, repr=False, kw_only=True)
class LayerOptions(DenseOptions):
    units: PerLayer[UnitsName] = option(
        "binary",
        "Binary for data within 0..1; spin for -1 and 1 in both layers; gaussian for real values below binary.",
    )
    epochs: PerLayer[int] = option(50, "Passes through the data. 0 leaves the starting weights.", least=0)
    batch_size: PerLayer[int | Auto] = option("auto", 'Patterns a step. "auto" is a tenth of the rows, within 10..125.')
    learning_rate: PerLayer[float | Auto] = option(
        "auto", 'For the weights and biases. "auto" suits the rule and the data; for plain CD it is 0.1 or less.'
    )
    rate_decay: PerLayer[RateDecay] = option("auto", 'How the rate falls over the epochs. "auto" is none for plain CD.')
    momentum: PerLayer[float | Auto] = option(
        "auto", 'The share of a step that is carried on. "auto" is 0.9, or 0 with persistent chains.', below=1
    )
    initial_momentum: PerLayer[float | Auto] = option(
        "auto", 'That of the first epochs. "auto" is at most 0.5.', below=1
    )
    initial_epochs: PerLayer[int] = option(5, "How many epochs take the `initial_momentum`.", least=0)
    weight_cost: PerLayer[float | Auto] = option(
        "auto", 'The pull of each weight towards 0. "auto" is 0.0002, or less with persistent chains on many rows.'
    )
    weight_sd: PerLayer[float | Auto] = option(
        "auto", 'The standard deviation of the starting weights. "auto" is 0.1 for plain CD, else 0.01.', below=100
    )
    sampler: PerLayer[Literal["auto", "cd", "pcd", "tempering"]] = option(
        "auto",
        "The negative phase: chains that start at the data, persistent chains, or those at several `temperatures`. "
        '"auto" is pcd for Gaussian units, else cd.',
    )
    gibbs_steps: PerLayer[int] = option(1, "The k of CD-k, or how far a persistent chain goes in a step.", most=10**6)
    temperatures: PerLayer[int] = option(10, "How many there are, for tempering.", least=2, most=1000)
    centered: PerLayer[bool | Auto] = option(
        "auto", "Follow the centred gradient. By default it does, but for binary units with cd, which is plain CD."
    )
    sparsity_target: PerLayer[float | None] = option(None, "The mean hidden activity to aim for.", below=1)
    sparsity_rate: PerLayer[float] = option(
        0.1, "Above that target, a hidden bias drops by this times its unit's excess."
    )
    shuffle: PerLayer[bool] = option(True, "Take the rows in a new order in each epoch.")
    precision: PerLayer[Precision] = option(
        "auto", 'Of the products in training. "auto" is bfloat16 where that is faster.'
    )


@dataclass(eq=False, repr=False)
class RBMOptions(LayerOptions):
    n_hidden: int = option(256, "The number of hidden units.")


@dataclass(eq=False, repr=False)
class DBNOptions(LayerOptions):
    hidden_layer_sizes: PerLayer[int] = option((500, 500, 2000), "The units of each hidden layer, from the bottom.")
    _: KW_ONLY
    iterative: bool = option(
        False, "Let every layer take one epoch in turn, instead of finishing each before the next."
    )


@dataclass(eq=False, repr=False)
class ReadoutOptions(Options):
    alpha: float | Auto = option(
        "auto", 'The ridge penalty. 0 is the pseudo-inverse of Testolin et al., and "auto" cross-validates it.'
    )
    _: KW_ONLY
    device: str = option("auto", DEVICE)


@dataclass(frozen=True)
class LayerSettings:
    """One layer's options, with every "auto" decided that does not depend on the data's values."""

    n_hidden: int
    units: str
    epochs: int
    batch_size: int
    learning_rate: float | Auto
    rate_decay: str
    momentum: float
    initial_momentum: float
    initial_epochs: int
    weight_cost: float
    weight_sd: float
    sampler: str
    gibbs_steps: int
    temperatures: int
    centered: bool
    sparsity_target: float | None
    sparsity_rate: float
    shuffle: bool
    precision: str
    seed: int

    @property
    def rungs(self) -> int:
        """How many batches of persistent chains there are."""
        return {"cd": 0, "pcd": 1, "tempering": self.temperatures}[self.sampler]

    @property
    def is_plain_cd(self) -> bool:
        """The rule of Hinton and Salakhutdinov (2006) and of Testolin et al. (2013)."""
        return self.units == "binary" and self.sampler == "cd" and not self.centered

    def steps(self, rows: int) -> int:
        return self.epochs * -(-rows // self.batch_size)
