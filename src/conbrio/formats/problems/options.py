"""The options of `read_problem`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from conbrio.core.options import Options, option

type ProblemFormat = Literal["maxcut", "orlib", "biqmac", "qubo", "qubist", "coo", "mtx", "tsplib", "dimacs"]
type TaskName = Literal["qubo", "ising", "maxcut", "clique", "independent-set", "colouring", "coloring", "tour"]


@dataclass(eq=False, repr=False)
class ProblemFileOptions(Options):
    format: ProblemFormat | None = option(None, "The file's format, where its content and name leave that open.")
    _: KW_ONLY
    index: int | None = option(None, "Which problem of an OR-Library file, from 1.", metavar="K")
    task: TaskName | None = option(None, "What is to be found, where the format allows several.", flag="as")
    sense: Literal["min", "max"] | None = option(None, "What is sought, in place of the format's own.", flag=None)
    colours: int | None = option(None, "The most colours. By default, as few as can be found.", metavar="K")
