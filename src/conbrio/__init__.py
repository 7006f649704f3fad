"""A fast simulator for the classic neural nets.

Names are imported when they are first used, so that `import conbrio` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from conbrio.core.version import VERSION

__version__ = VERSION

_HOMES = {
    "ConbrioError": "core.errors",
    "DBN": "belief.dbn",
    "DataBlock": "parallel.data_block",
    "Dataset": "formats.dataset",
    "DivergenceError": "core.errors",
    "InputError": "core.errors",
    "LinearReadout": "belief.readout",
    "Problem": "boltzmann.problem",
    "RBM": "belief.rbm",
    "Team": "parallel.team",
    "UnitScaler": "preparation.scaling",
    "anneal": "boltzmann.annealing",
    "fetch_mnist": "datasets.mnist",
    "load": "workflows.models",
    "read_data": "formats.reading",
    "receptive_fields": "analysis.receptive_fields",
    "sample": "boltzmann.sampling",
    "save": "workflows.models",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from conbrio.analysis.receptive_fields import receptive_fields as receptive_fields
    from conbrio.belief.dbn import DBN as DBN
    from conbrio.belief.rbm import RBM as RBM
    from conbrio.belief.readout import LinearReadout as LinearReadout
    from conbrio.boltzmann.annealing import anneal as anneal
    from conbrio.boltzmann.problem import Problem as Problem
    from conbrio.boltzmann.sampling import sample as sample
    from conbrio.core.errors import ConbrioError as ConbrioError
    from conbrio.core.errors import DivergenceError as DivergenceError
    from conbrio.core.errors import InputError as InputError
    from conbrio.datasets.mnist import fetch_mnist as fetch_mnist
    from conbrio.formats.dataset import Dataset as Dataset
    from conbrio.formats.reading import read_data as read_data
    from conbrio.parallel.data_block import DataBlock as DataBlock
    from conbrio.parallel.team import Team as Team
    from conbrio.preparation.scaling import UnitScaler as UnitScaler
    from conbrio.workflows.models import load as load
    from conbrio.workflows.models import save as save


def __getattr__(name: str) -> Any:
    if name in ("ocean", "report"):
        return import_module(f"conbrio.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'conbrio' has no attribute {name!r}")
    return getattr(import_module(f"conbrio.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
