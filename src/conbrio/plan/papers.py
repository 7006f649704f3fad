"""Published models of speed-up. Their formulas were lost in scanning, and are restored from the prose.

Times are counted in multiply-adds, and `delta` is the time to send one number.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, get_args

from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.settings import choice, flag, real, whole

type Topology = Literal["one-port", "ring", "mesh", "hypercube", "complete"]
type Rule = Literal["steepest", "quickprop", "rprop"]

TOPOLOGIES: tuple[Topology, ...] = get_args(Topology.__value__)
UPDATES = {"steepest": (3, 2), "quickprop": (3, 2), "rprop": (3, 1)}  # multiplications and additions for a weight
RING_RATE = 5e6  # the values that MUSIC's ring shifts in a second
# A MUSIC processor's multiply-adds in a second. Müller et al. give none: their 504 MCPS imply it on 900-600-30.
MUSIC_RATE = 1e7
MOST_LAYERS, MOST_UNITS, HUGE = 102, 10**7, 10**15


def broadcast_steps(processors: int, topology: Topology = "ring") -> int:
    """The steps of an all-to-all broadcast (Nang, Oh, Yoon and Maeng, Table 1).

    Parameters
    ----------
    processors : how many.
    topology : a processor uses all its links at once; with "one-port", one at a time in any topology.

    Examples
    --------
    >>> cb.plan.broadcast_steps(16, "mesh")
    4
    """
    others = whole("processors", processors) - 1
    ports = {"one-port": 1, "ring": 2, "mesh": 4, "hypercube": others.bit_length(), "complete": others}
    return _share(others, max(1, ports[choice(setting("topology"), topology, TOPOLOGIES)]))


def boltzmann_speedup(
    processors: int, neurons: int, topology: Topology = "ring", delta: float = 8, theta: float = 40, beta: float = 1.1
) -> float:
    """Nang et al.'s speed-up of convergence, for neurons in three equal groups, with their defaults.

        S(p) = (p / beta) (2m/3 + theta) / (2m/3 + theta + delta A(p))

    Parameters
    ----------
    processors, neurons : p and m. Processors beyond the number of neurons are idle.
    topology : as for `broadcast_steps`, which is A(p).
    delta, theta : the times to send a number and of an acceptance test, in multiply-adds.
    beta : the factor of extra cooling for simultaneous trials. One processor makes none, so S(1) is 1.

    Examples
    --------
    >>> round(cb.plan.boltzmann_speedup(64, 2048), 1)
    49.2
    """
    processors = _with_neurons(processors, neurons)
    trial, exchange = _trial(neurons, theta), real(setting("delta"), delta) * broadcast_steps(processors, topology)
    return processors / _penalty("beta", beta, processors) * trial / (trial + exchange)


def boltzmann_learning_speedup(
    processors: int,
    neurons: int,
    examples: int,
    trials: int,
    topology: Topology = "ring",
    delta: float = 8,
    theta: float = 40,
    beta: float = 1.1,
    lambda_: float = 1,
) -> float:
    """Nang et al.'s speed-up of learning.

        (4 t T1 + W1) / (4 t Tp + Wp) / lambda

    A weight's update is one multiply-add, which the processors at both its ends make.

    Parameters
    ----------
    processors, neurons, topology, delta, theta, beta : as for `boltzmann_speedup`.
    examples : how many are learned.
    trials : of a clamped anneal. A free one makes three times as many.
    lambda_ : the factor of extra learning cycles for simultaneous trials.

    Examples
    --------
    >>> round(cb.plan.boltzmann_learning_speedup(64, 2048, examples=10, trials=1000), 1)
    48.6
    """
    processors = _with_neurons(processors, neurons)
    anneals = (
        4 * whole(setting("examples"), examples) * whole(setting("trials"), trials, most=HUGE) * _trial(neurons, theta)
    )
    annealing = boltzmann_speedup(processors, neurons, topology, delta, theta, beta)
    weights, incident = neurons**2 / 3, 1 - (1 - 1 / processors) ** 2
    return (anneals + weights) / (anneals / annealing + weights * incident) / _penalty("lambda", lambda_, processors)


def kryuchin_efficiency(
    processors: int, weights: int, patterns: int, rule: Rule = "rprop", sigma: float = 1, delta: float = 8
) -> float:
    """Kryuchin's efficiency of a batch rule with the weights divided: the serial count over p times the longest path.

    The lead sends the weights to each processor in turn, each finds and moves its slice, the slices return, and the
    lead finds the error. An element of the gradient is a finite difference: one more error, two additions and a
    division.

    Parameters
    ----------
    processors, weights, patterns : how many of each.
    rule : "steepest", "quickprop" or "rprop".
    sigma, delta : the times of an addition and of sending a number, in multiplications.

    Examples
    --------
    >>> round(cb.plan.kryuchin_efficiency(8, weights=400, patterns=3600), 2)
    0.98
    """
    multiplications, additions = UPDATES[choice("rule", rule, list(UPDATES))]
    processors, weights, sigma = (
        whole("processors", processors),
        whole("weights", weights),
        real(setting("sigma"), sigma),
    )
    error = whole(setting("patterns"), patterns) * weights * (1 + sigma)
    weight = error + 1 + 2 * sigma + multiplications + additions * sigma
    sent = (processors - 1) * weights + (weights - weights // processors)
    longest = real(setting("delta"), delta) * sent + _share(weights, processors) * weight + error
    return (weights * weight + error) / (processors * longest)


def music_mcups(
    processors: int,
    layers: Sequence[int],
    rate: float = MUSIC_RATE,
    ring_rate: float = RING_RATE,
    learning: bool = True,
) -> float:
    """Millions of connection updates a second on MUSIC (Müller, Kocheisen and Gunzinger 1993).

    A processor finds its share of a layer's activities, which then go round the ring, a value a cycle and a cycle more
    for each processor. Above the first layer the errors go round too, and down through a second copy of the weights.
    Each copy is updated.

    Parameters
    ----------
    processors : how many.
    layers : the sizes, from the inputs up.
    rate, ring_rate : a processor's multiply-adds in a second, and the ring's values.
    learning : if False, count the connections of a forward pass (MCPS).

    Examples
    --------
    >>> round(cb.plan.music_mcups(60, (900, 600, 30)), 1)
    259.8
    """
    processors, learning, sizes = whole("processors", processors), flag("learning", learning), checked_layers(layers)
    products = cycles = 0
    for depth, (inputs, units) in enumerate(pairwise(sizes)):
        goes_back = learning and depth > 0
        held = _share(units, processors) * inputs + goes_back * _share(inputs, processors) * units
        products += (1 + learning) * held
        cycles += (1 + goes_back) * (units + processors) * (processors > 1)
    seconds = products / real("rate", rate, least=1) + cycles / real("ring_rate", ring_rate, least=1)
    return sum(inputs * units for inputs, units in pairwise(sizes)) / seconds / 1e6


def music_speedup(processors: int, layers: Sequence[int], delta: float = MUSIC_RATE / RING_RATE) -> float:
    """The speed-up of neuron-parallel back-propagation on MUSIC, over one processor with one copy of the weights.

    Parameters
    ----------
    processors : how many.
    layers : the sizes, from the inputs up.
    delta : the time to send a number, in multiply-adds.

    Examples
    --------
    >>> round(cb.plan.music_speedup(60, (900, 600, 30)), 1)
    52.8
    """
    ring_rate = MUSIC_RATE / real(setting("delta"), delta, MUSIC_RATE, 1e-9)
    sizes = checked_layers(layers)
    weights = sum(inputs * units for inputs, units in pairwise(sizes))
    alone = MUSIC_RATE * weights / (3 * weights - sizes[0] * sizes[1]) / 1e6
    return music_mcups(processors, sizes, ring_rate=ring_rate) / alone if whole("processors", processors) > 1 else 1.0


def belief_speedup(
    processors: int, visible: int, hidden: int, batch_size: int, delta: float = 8, gibbs_steps: int = 1
) -> float:
    """The speed-up of data-parallel contrastive divergence (Testolin, Stoianov, De Filippo De Grazia and Zorzi).

    Each processor takes its share of the batch. The changes are summed up a tree to a master, which moves the weights
    and sends them back down.

    Parameters
    ----------
    processors : how many.
    visible, hidden : the layers' sizes.
    batch_size : the patterns of a step, on all processors together.
    delta : the time to send a number, in multiply-adds.
    gibbs_steps : the k of CD-k.

    Examples
    --------
    >>> round(cb.plan.belief_speedup(8, 784, 500, batch_size=1000), 1)
    7.4
    """
    weights = whole("visible", visible) * whole("hidden", hidden)
    levels = (whole("processors", processors) - 1).bit_length()
    pattern = (3 + 2 * whole(setting("gibbs_steps"), gibbs_steps)) * weights
    exchange = 2 * levels * real(setting("delta"), delta) * weights
    alone = whole(setting("batch_size"), batch_size) * pattern + weights
    return alone / (_share(batch_size, processors) * pattern + exchange + weights)


def cellular_speedup(
    processors: int, height: int, width: int, radius: int = 1, delta: float = MUSIC_RATE / RING_RATE
) -> float:
    """The speed-up of a cellular net in strips, as on MUSIC: after each step the rims go round the ring.

    Parameters
    ----------
    processors : how many.
    height, width : of the image.
    radius : 1 for a 3 x 3 template, and 2 for 5 x 5.
    delta : the time to send a number, in multiply-adds.

    Examples
    --------
    >>> round(cb.plan.cellular_speedup(8, 512, 512), 1)
    7.6
    """
    processors, height, width = whole("processors", processors), whole("height", height), whole("width", width)
    row = width * (2 * whole(setting("radius"), radius, 0) + 1) ** 2
    rims = min(height, 2 * radius * (processors - 1)) * width
    return height * row / (_share(height, processors) * row + real(setting("delta"), delta) * rims)


def checked_layers(layers: Sequence[int]) -> tuple[int, ...]:
    if isinstance(layers, str) or not hasattr(layers, "__len__") or len(layers) < 2:
        raise InputError(f"layers must be two or more sizes, from the inputs up, such as (900, 600), not {layers!r}.")
    whole("The number of layers", len(layers), most=MOST_LAYERS)
    return tuple(whole("A layer's size", size, most=MOST_UNITS) for size in layers)


def _share(items: int, processors: int) -> int:
    """The largest."""
    return -(-items // processors)


def _with_neurons(processors: int, neurons: int) -> int:
    return min(whole("processors", processors), whole("neurons", neurons, most=HUGE))


def _trial(neurons: int, theta: float) -> float:
    return 2 * neurons / 3 + real(setting("theta"), theta)


def _penalty(name: str, factor: float, processors: int) -> float:
    """What simultaneous trials cost. A measured factor can come out a little below 1."""
    factor = real(setting(name), factor, least=0.1)
    return factor if processors > 1 else 1
