"""The page of options, from their declarations. Run as a module, it prints the page."""

from conbrio.analysis.options import ComparisonOptions
from conbrio.belief.options import DBNOptions, RBMOptions, ReadoutOptions
from conbrio.boltzmann.learning.options import MachineOptions
from conbrio.boltzmann.options import AnnealOptions, SampleOptions
from conbrio.cellular.options import CellularOptions, TemplateOptions
from conbrio.cooperation.options import CohortOptions
from conbrio.core.naming import as_flag
from conbrio.core.options import Option, RunOptions, declared
from conbrio.formats.problems.options import ProblemFileOptions
from conbrio.models import options as models
from conbrio.perceptron.options import ClassifierOptions
from conbrio.preparation.options import PreparerOptions

# For each section: who takes its options, their declarations, and those that an earlier section lists.
SECTIONS: dict[str, tuple[str, list[type], type | None]] = {
    "Every run": ("Each net, search and sampler", [RunOptions], None),
    "Belief nets": ("`RBM` and `DBN`; `train rbm` and `train dbn`", [RBMOptions, DBNOptions], RunOptions),
    "The linear readout": ("`LinearReadout`", [ReadoutOptions], None),
    "Perceptrons": ("`MLPClassifier` and `MLPRegressor`; `train mlp`", [ClassifierOptions], RunOptions),
    "Cooperative learning": ("`Cooperative`; `train mlp`", [CohortOptions], None),
    "Boltzmann machines": ("`BoltzmannMachine`; `train boltzmann`", [MachineOptions], RunOptions),
    "Reading data": ("`train`, a `Model`'s methods, and their commands", [models.DataOptions], None),
    "Training": ("`train`, and its commands", [models.JobOptions], models.DataOptions),
    "Training a perceptron": ("`train`; `train mlp`", [models.PerceptronJob], models.JobOptions),
    "Training a belief net": ("`train`; `train dbn`", [models.BeliefJob], models.JobOptions),
    "Evaluating": ("`Model.evaluate`; `evaluate`", [models.EvaluationOptions], models.DataOptions),
    "Sampling a model": ("`Model.sample`; `sample`", [models.SamplingOptions], None),
    "Preparing a table": ("`TablePreparer`", [PreparerOptions], None),
    "Annealing": ("`anneal` and `solve`; `solve`", [AnnealOptions], RunOptions),
    "Sampling a problem": ("`sample`", [SampleOptions], RunOptions),
    "Problem files": ("`read_problem`; `solve`", [ProblemFileOptions], None),
    "Cellular nets": ("`cellular.run`; `cellular`", [CellularOptions], RunOptions),
    "Templates": ("`cellular.Template`", [TemplateOptions], None),
    "Numerosity": ("`analysis.numerosity_study`; `study numerosity`", [ComparisonOptions], None),
}


def page() -> str:
    rows = [
        "# Options",
        "",
        "Neuro-Basic has Python's names, but for `hidden` and `seed`.",
        "`python -m conbrio.cli.reference` writes this page.",
    ]
    for title, (takers, kinds, earlier) in SECTIONS.items():
        options = {name: each for kind in kinds for name, each in declared(kind).items()}
        own = [each for name, each in options.items() if not earlier or name not in declared(earlier)]
        rows += ["", f"## {title}", "", f"{takers}.", "", "| Option | Flag | Default | Meaning |", "|---|---|---|---|"]
        rows += [_row(each, has_flags="; " in takers or "command" in takers or kinds == [RunOptions]) for each in own]
    return "\n".join(rows)


def _row(option: Option, has_flags: bool) -> str:
    flag = f"`{as_flag(option.flag or option.name, None)}`" if has_flags and option.flag is not None else ""
    default = "" if option.default in (None, ()) else f"`{option.default!r}`"
    choices = f" One of {', '.join(option.choices)}." * bool(option.choices)
    return f"| `{option.name}` | {flag} | {default} | {option.meaning().replace('|', '&#124;')}{choices} |"


if __name__ == "__main__":
    print(page())
