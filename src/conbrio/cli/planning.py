"""The command that says how many processors are worth using."""

import inspect
import logging
import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from conbrio.cli import options
from conbrio.cli.forecasts import describe
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer
from conbrio.core import settings
from conbrio.core.errors import InputError
from conbrio.core.files import check_output, whole_file
from conbrio.core.naming import setting
from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.plan.forecasts import Forecast

OF_PAPERS = "topology", "delta", "theta", "beta", "examples", "trials", "lambda_", "sigma"
OF_CLUSTERS = "network", "latency", "bandwidth", "threads"
OF_COMMAND = "model", "size", "solver", "paper", "processors", "plot", "ranks", "mpi", "json", "quiet"
SIZES = {"boltzmann": "2048", "cellular": "2048x2048", "dbn": "784-500-500-2000", "mlp": "900-600-30", "rbm": "784-500"}

log = logging.getLogger(__name__)


class Model(StrEnum):
    RBM = "rbm"
    DBN = "dbn"
    MLP = "mlp"
    BOLTZMANN = "boltzmann"
    CELLULAR = "cellular"


def _option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help)


def plan(
    context: Context,
    model: Annotated[Model, Argument(metavar="MODEL", help="rbm, dbn, mlp, boltzmann or cellular.")],
    size: Annotated[str, Argument(metavar="SIZE", help="Layers, as 784-500; neurons; or an image, as 2048x2048.")],
    patterns: Annotated[int | None, _option("N", "Rows of training data; by default 60,000.")] = None,
    epochs: Annotated[int | None, _option("N", "By default 1, or 500 for a batch rule.")] = None,
    batch_size: Annotated[int | None, _option("N", "rbm, dbn: the whole batch; by default 125.")] = None,
    gibbs_steps: Annotated[int | None, _option("K", "rbm, dbn: the k of CD-k.")] = None,
    solver: Annotated[str | None, _option("NAME", "mlp: online (the default), steepest, rprop or quickprop.")] = None,
    degree: Annotated[int | None, _option("N", "boltzmann: a neuron's connections; by default 2/3 of SIZE.")] = None,
    reads: Annotated[int | None, _option("N", "boltzmann: independent runs; by default 1,024.")] = None,
    sweeps: Annotated[int | None, _option("N", "boltzmann: of a read; by default 1,000.")] = None,
    exchange: Annotated[str | None, _option("NAME", "boltzmann: divide the neurons, by colours or trials.")] = None,
    colours: Annotated[int | None, _option("K", "boltzmann: the graph's; by default 3.", "--colours")] = None,
    steps: Annotated[int | None, _option("N", "cellular: by default 100.")] = None,
    radius: Annotated[int | None, _option("R", "cellular: 1 for a 3 x 3 template, 2 for 5 x 5.")] = None,
    network: Annotated[str | None, _option("NAME", "ethernet, ethernet-10g or infiniband, if not the job's.")] = None,
    latency: Annotated[float | None, _option("US", "The network's, in microseconds.")] = None,
    bandwidth: Annotated[float | None, _option("GB/S", "The network's, in gigabytes a second.")] = None,
    threads: Annotated[int | None, _option("N", "Of each rank; by default 1.")] = None,
    paper: Annotated[bool, Option("--paper", help="Use the published model. The next eight imply it.")] = False,
    topology: Annotated[str | None, _option("NAME", "Nang: one-port, ring, mesh, hypercube or complete.")] = None,
    delta: Annotated[float | None, _option("X", "The time to send a number, in multiply-adds.")] = None,
    theta: Annotated[float | None, _option("X", "Nang: the time of an acceptance test, in multiply-adds.")] = None,
    beta: Annotated[float | None, _option("X", "Nang: the extra cooling.")] = None,
    examples: Annotated[int | None, _option("N", "Nang: plan for learning so many.")] = None,
    trials: Annotated[int | None, _option("N", "Nang, learning: those of a clamped anneal.")] = None,
    lambda_: Annotated[float | None, _option("X", "Nang, learning: the extra cycles.", "--lambda")] = None,
    sigma: Annotated[float | None, _option("X", "Kryuchin: the time of an addition, in multiplications.")] = None,
    processors: Annotated[str | None, _option("N,N", "The counts to compare; by default 1 to 4,096.")] = None,
    plot: Annotated[Path | None, _option("FILE", "A .png of time, speed-up and efficiency.")] = None,
    ranks: Annotated[int | None, _option("N", "Measure N MPI processes on this machine.")] = None,
    mpi: Annotated[bool, Option("--mpi", help="Measure the processes that mpiexec or srun started.")] = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Predict how many processors are worth using."""
    from conbrio.plan import forecasts

    given = {name: value for name, value in context.params.items() if value is not None and name not in OF_COMMAND}
    counts = None if processors is None else _numbers(processors, ",", "--processors takes counts, such as 2,64,1024")
    sizes = _sizes(model, size)
    if solver is not None and model != Model.MLP:
        raise InputError(f"--solver does not apply to {model}.")
    solver = settings.choice("--solver", solver or "online", ("online", "steepest", "rprop", "quickprop"))
    if colours is not None and exchange != "colours":
        raise InputError("--colours applies only to boltzmann, with --exchange colours.")
    paper = paper or any(name in given for name in OF_PAPERS)
    if paper and (mpi or ranks is not None):
        raise InputError("A published model measures nothing. Leave out --ranks and --mpi, or its parameters.")
    team = assemble(ranks, mpi)
    team.on_lead(lambda: _check_plot(plot))
    if paper:
        function, shape = _paper_model(model, sizes, solver, given)
        _check_options(function, shape, given, f"the published model of {model}")
        forecast = forecasts.paper_forecast(function, counts, **shape, **given)
    else:
        cluster = {name: given.pop(name) for name in OF_CLUSTERS if name in given}
        if latency is not None:
            cluster["latency"] = settings.real("--latency", latency, below=1e7) / 1e6
        if bandwidth is not None:
            cluster["bandwidth"] = settings.real("--bandwidth", bandwidth, least=1e-6) * 1e9
        scheme, shape = _scheme(model, sizes, solver)
        _check_options(scheme, shape, given, str(model))
        forecast = forecasts.forecast(scheme(**shape, **given), processors=counts, team=team, **cluster)
    team.on_lead(lambda: _deliver(forecast, counts is not None, plot, json))


def _numbers(text: str, separators: str, rule: str) -> list[int]:
    """A leading zero is refused: it is the mark of a number such as 1,024, which would be taken for two."""
    number = "(0|[1-9][0-9]{0,17})"
    if not re.fullmatch(f"{number}( *[{separators}] *{number})*", text.strip().lower()):
        raise InputError(f"{rule}, not {text!r}.")
    return [int(digits) for digits in re.findall("[0-9]+", text)]


def _sizes(model: Model, text: str) -> list[int]:
    """Commas part the sizes where nothing else does. Otherwise, and in a number of neurons, they mark thousands."""
    rule = f"The size of {model} is written like {SIZES[model]}"
    if model == Model.BOLTZMANN or re.search("[-xX]", text):
        return _numbers(re.sub("(?<=[0-9]),(?=[0-9]{3}(?![0-9]))", "", text), "-x", rule)
    return _numbers(text, ",", rule)


def _shape(model: Model, sizes: list[int]) -> dict[str, Any]:
    fits = {Model.BOLTZMANN: len(sizes) == 1, Model.CELLULAR: len(sizes) == 2, Model.RBM: len(sizes) == 2}
    if not fits.get(model, len(sizes) > 1):
        raise InputError(
            f"The size of {model} is written like {SIZES[model]}, not with {counted(len(sizes), 'number')}."
        )
    if model == Model.BOLTZMANN:
        return {"neurons": sizes[0]}
    return {"height": sizes[0], "width": sizes[1]} if model == Model.CELLULAR else {"layers": tuple(sizes)}


def _scheme(model: Model, sizes: list[int], solver: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    import conbrio.plan as planner

    shape = _shape(model, sizes)
    if solver != "online":
        return planner.BatchLearning, shape | {"solver": solver}
    schemes = {"boltzmann": planner.Annealing, "cellular": planner.CellularStrips, "mlp": planner.OnlineLearning}
    return schemes.get(model, planner.ContrastiveDivergence), shape


def _paper_model(
    model: Model, sizes: list[int], solver: str, given: dict[str, Any]
) -> tuple[Callable[..., float], dict[str, Any]]:
    from conbrio.perceptron.network import count_values
    from conbrio.plan import papers

    shape = _shape(model, sizes)
    if model == Model.BOLTZMANN:
        learns = given.keys() & {"examples", "trials", "lambda_"}
        return papers.boltzmann_learning_speedup if learns else papers.boltzmann_speedup, shape
    if model == Model.CELLULAR:
        return papers.cellular_speedup, shape
    if solver != "online":
        return papers.kryuchin_efficiency, {"weights": count_values(papers.checked_layers(sizes)), "rule": solver}
    if model == Model.MLP:
        return papers.music_speedup, shape
    if len(sizes) > 2:
        raise InputError(f"The published model is of one layer at a time, such as {sizes[0]}-{sizes[1]}.")
    return papers.belief_speedup, {"visible": sizes[0], "hidden": sizes[1]}


def _check_options(function: Callable[..., Any], shape: dict[str, Any], given: dict[str, Any], what: str) -> None:
    """An option that would be ignored is refused."""
    parameters = inspect.signature(function).parameters
    for name in given:
        if name not in parameters:
            raise InputError(f"{setting(name.strip('_'))} does not apply to {what}.")
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in {"processors", *shape, *given}:
            raise InputError(f"Give {setting(name.strip('_'))} for {what}.")


def _check_plot(plot: Path | None) -> None:
    if plot:
        check_output(plot)
        if plot.suffix.lower() != ".png":
            raise InputError(f"--plot writes a PNG. End the name {plot} in .png.")


def _deliver(forecast: Forecast, shows_all: bool, plot: Path | None, json: bool) -> None:
    answer(json, forecast.facts(), describe(forecast, shows_all))
    if plot:
        from conbrio.report.forecast import plot_forecast

        with whole_file(plot) as file:
            plot_forecast(forecast).savefig(file, format="png", dpi=120)
        log.info("Wrote the plot to %s", plot)
