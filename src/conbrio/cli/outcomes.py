"""What `conbrio train` and `evaluate` report: facts for --json, and lines for people."""

from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from conbrio.core.phrases import counted

if TYPE_CHECKING:
    from conbrio.models.model import Model
    from conbrio.models.scores import Scores

type Outcome = tuple[dict[str, Any], list[str]]


def of_scores(scores: Scores | None) -> Outcome:
    """Whatever was measured on rows that the net had not seen counts as a test."""
    if scores is None:
        return {}, []
    stored, prefix = scores.stored(), "training" if scores.on == "training" else "test"
    facts = {f"{prefix}_{name}": stored.get(name) for name in ("error", "rmse", "mae") if name in stored}
    facts |= {f"{prefix}_r2": scores.r2} if scores.outputs else {}
    plain = "baseline_error", "baseline_rmse", "layer_errors", "reconstruction_error", "rows"
    facts |= {name: stored[name] for name in plain if name in stored} | {"measured_on": scores.on}
    if len(scores.outputs) > 1:
        facts["outputs"] = [{key: v for key, v in output.items() if key != "residuals"} for output in scores.outputs]
    if scores.log_likelihood:
        facts["log_likelihood"] = {name: estimate._asdict() for name, estimate in scores.log_likelihood.items()}
    return facts, [str(scores)]


def of_belief_net(model: Model) -> Outcome:
    rbms, (measured, lines) = model.layers, of_scores(model.scores)
    seconds = sum(rbm.seconds_ for rbm in rbms)
    facts = {
        "layers": model.sizes,
        "seed": model.net.seed_,
        "seconds": seconds,
        "communication_share": sum(rbm.communication_seconds_ for rbm in rbms) / seconds if seconds else 0.0,
        "reconstruction_errors": [float(rbm.error_curve_[-1]) if len(rbm.error_curve_) else None for rbm in rbms],
    }
    return facts | measured, lines + ["The data has no labels, so the model has no readout."] * (not model.task)


def of_machine(model: Model) -> Outcome:
    net, (measured, lines) = model.net, of_scores(model.scores)
    groups = dict(zip(("inputs", "outputs", "hidden"), net.groups_, strict=True))
    return groups | measured | {"seed": net.seed_, "seconds": net.seconds_}, lines


def of_perceptron(model: Model) -> Outcome:
    net: Any = model.net
    measured, lines = of_scores(model.scores)
    facts = {"task": model.task, "layers": model.sizes, "solver": net.settings_["solver"], "epochs": net.n_epochs_}
    facts |= measured | {"seed": net.seed_, "seconds": net.seconds_, "mcups": net.mcups_}
    if model.classes is not None:
        facts["classes"] = model.classes.tolist()
    if model.preparer:
        facts["columns"] = model.preparer.describe()
    trained = (
        f"Trained a {model.shape} net by {facts['solver']} for {counted(net.n_epochs_, 'epoch')}, "
        f"in {net.seconds_:.2f} s ({net.mcups_:,.0f} MCUPS)."
    )
    if eras := getattr(net, "cooperation_", {}).get("eras"):
        rates = eras[-1]["rates"]
        facts |= {"learners": len(rates), "eras": len(eras), "learning_rates": rates}
        trained += f"\n{counted(len(rates), 'learner')} met {counted(len(eras), 'time')}, "
        trained += f"and ended at rates from {min(rates):.2g} to {max(rates):.2g}."
    return facts, [trained, *lines]


def of_tuned(belief_net: Outcome, pretrained: Path, tuned: Model) -> Outcome:
    (before, said), (facts, lines) = belief_net, of_perceptron(tuned)
    lines = [f"Saved the belief net as {pretrained}. Its linear readout:", *said, "Fine-tuning:", *lines]
    return facts | {"seed": before["seed"], "pretrained": before | {"model": pretrained}}, lines


def saved(outcome: Outcome, path: Path) -> Outcome:
    return outcome[0] | {"model": path}, [*outcome[1], f"Saved {path}"]


def of_repeats(each: list[dict[str, Any]]) -> Outcome:
    """The error is a classifier's, or else the top layer's in reconstructing."""
    name = next((name for name in ("test_error", "training_error") if name in each[0]), "reconstruction_error")
    errors = [facts["reconstruction_errors"][-1] if name == "reconstruction_error" else facts[name] for facts in each]
    if None in errors:
        return {"repeats": each}, [f"Saved {facts['model']}" for facts in each]
    shown = "{:.5f}" if name == "reconstruction_error" else "{:.2%}"
    lines = [
        f"{facts['model']} (seed {facts['seed']}): {shown.format(e)}" for facts, e in zip(each, errors, strict=True)
    ]
    mean, sd = fmean(errors), stdev(errors)
    lines.append(f"{name.replace('_', ' ').capitalize()}: mean {shown.format(mean)}, sd {shown.format(sd)}")
    return {name: mean, f"{name}_sd": sd, "repeats": each}, lines
