"""What `conbrio train dbn` and `rbm` report: facts for --json, and lines for people."""

from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from conbrio.cli.training import mlp
from conbrio.cli.training.common import error_line

if TYPE_CHECKING:
    from conbrio.workflows.models import Parts
    from conbrio.workflows.perceptron_parts import PerceptronParts

type Outcome = tuple[dict[str, Any], list[str]]


def of_net(parts: Parts) -> Outcome:
    rbms = parts.net.layers_
    seconds = sum(rbm.seconds_ for rbm in rbms)
    facts = {
        "layers": parts.sizes,
        "seed": parts.net.seed_,
        "seconds": seconds,
        "communication_share": sum(rbm.communication_seconds_ for rbm in rbms) / seconds if seconds else 0.0,
        "reconstruction_errors": [float(rbm.error_curve_[-1]) if len(rbm.error_curve_) else None for rbm in rbms],
    }
    if parts.readout is None:
        return facts, ["The data has no labels, so the model has no readout."]
    scores = parts.readout.evaluation_
    lines = [error_line(scores)]
    if len(rbms) > 1:
        lines.append("By layer: " + ", ".join(f"{error:.2%}" for error in scores["layer_errors"]))
    return facts | {f"{scores['on']}_error": scores["error"], "layer_errors": scores["layer_errors"]}, lines


def of_model(parts: Parts, pretrained: Path, tuned: PerceptronParts | None, output: Path) -> Outcome:
    facts, lines = of_net(parts)
    if tuned:
        tuned_facts, tuned_lines = mlp.outcome(tuned)
        lines = [f"Saved the belief net as {pretrained}. Its linear readout:", *lines, "Fine-tuning:", *tuned_lines]
        facts = tuned_facts | {"seed": facts["seed"], "pretrained": facts | {"model": pretrained}}
    return facts | {"model": output}, [*lines, f"Saved {output}"]


def of_repeats(each: list[dict[str, Any]]) -> Outcome:
    """The error is a classifier's, or else the top layer's in reconstructing."""
    name = next((name for name in ("test_error", "training_error") if name in each[0]), "reconstruction_error")
    errors = [facts[name] if name in facts else facts["reconstruction_errors"][-1] for facts in each]
    if None in errors:
        return {"repeats": each}, [f"Saved {facts['model']}" for facts in each]
    shown = "{:.5f}" if name == "reconstruction_error" else "{:.2%}"
    lines = [
        f"{facts['model']} (seed {facts['seed']}): {shown.format(e)}" for facts, e in zip(each, errors, strict=True)
    ]
    mean, sd = fmean(errors), stdev(errors)
    lines.append(f"{name.replace('_', ' ').capitalize()}: mean {shown.format(mean)}, sd {shown.format(sd)}")
    return {name: mean, f"{name}_sd": sd, "repeats": each}, lines
