"""How well a model does, and on which rows. Scores hold no row of the data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from conbrio.belief.partition import Estimate
from conbrio.belief.rbm import RBM
from conbrio.core.errors import InputError
from conbrio.core.memory import Array
from conbrio.core.naming import setting
from conbrio.core.options import Seed
from conbrio.core.phrases import counted, listed
from conbrio.models.labels import spelt

RESIDUAL_BINS = 31
METHODS = {"exact": "exact", "ais": "by AIS", "reverse_ais": "by reverse AIS"}
TOLERANCE = 2.0  # nats between the two directions of AIS, beyond their standard errors

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Scores:
    """What was not measured is None or empty. Printed, it gives the lines of `conbrio evaluate`."""

    on: str  # which rows: test, hold-out, cross-validation, training, or given
    rows: int
    error: float | None = None  # the share of rows with a wrong class, or with any wrong label
    confusions: Sequence[tuple[str, str, int]] = ()  # the true class, the predicted one and the count
    layer_errors: Sequence[float] = ()  # of a readout from each hidden layer
    guess: str | None = None  # the commonest in training
    baseline_error: float | None = None  # of always guessing that
    outputs: Sequence[dict[str, Any]] = ()  # for each: its name, guess and residuals, and the four that follow
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    baseline_rmse: float | None = None
    reconstruction_error: float | None = None
    log_likelihood: Mapping[str, Estimate] = field(default_factory=dict)  # in nats a row, by each method

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, (), {})}

    def __repr__(self) -> str:
        title, lines = self.on.capitalize(), []
        if self.error is not None:
            lines.append(f"{title} error: {self.error:.2%} of {self.rows:,}")
        if self.baseline_error is not None:
            lines.append(f"Always guessing {self.guess}: {self.baseline_error:.2%}")
        if len(self.layer_errors) > 1:
            lines.append("By layer: " + ", ".join(f"{error:.2%}" for error in self.layer_errors))
        for output in self.outputs if self.error is None else ():
            explained = "" if output["r2"] is None else f", R2 {output['r2']:.3f}"
            lines += [
                f"{title} error of {output['name']} on {self.rows:,} rows: RMSE {output['rmse']:.4g}, "
                f"mean absolute {output['mae']:.4g}{explained}",
                f"Always guessing {output['guess']:.6g}: RMSE {output['baseline_rmse']:.4g}",
            ]
        if self.reconstruction_error is not None:
            lines.append(f"Mean squared reconstruction error: {self.reconstruction_error:.5f}")
        if estimates := self.log_likelihood:
            lines.append(
                "Log-likelihood in nats a row: " + "; ".join(f"{e} {METHODS[m]}" for m, e in estimates.items())
            )
            values, errors = np.transpose(list(estimates.values()))
            if np.ptp(values) > TOLERANCE + 2 * errors.sum():
                lines.append(
                    "The two disagree, so the chains mix too slowly for either to be trusted. "
                    f"Try more {setting('temperatures')}."
                )
        return "\n".join(lines)


def best_guess(y: Array, task: str | None) -> Array:
    """The commonest class or set of labels, or each output's mean."""
    if task == "regression":
        return np.asarray(y.reshape(len(y), -1).mean(axis=0))
    kinds, counts = np.unique(y, axis=0 if y.ndim > 1 else None, return_counts=True)
    return np.asarray(kinds[counts.argmax()])


def of_classes(on: str, labels: Array, predicted: Array, guess: Array | None = None) -> Scores:
    if labels.shape != predicted.shape:
        raise InputError(f"There are {len(predicted):,} rows, but the labels have the shape {labels.shape}.")
    names, codes = np.unique(np.concatenate([spelt(labels), spelt(predicted)]), return_inverse=True)
    true, guessed = codes.reshape(2, -1)
    pairs, counts = np.unique(true * len(names) + guessed, return_counts=True)
    confusions = zip(
        names[pairs // len(names)].tolist(), names[pairs % len(names)].tolist(), counts.tolist(), strict=True
    )
    scores = Scores(on, len(true), float(np.mean(true != guessed)), tuple(confusions))
    if guess is None:
        return scores
    commonest = str(spelt(guess))
    return replace(scores, guess=commonest, baseline_error=float(np.mean((names != commonest)[true])))


def of_outputs(on: str, y: Array, predicted: Array, guess: Array, names: list[str], are_labels: bool) -> Scores:
    """Of regression targets, or of labels that are each 0 or 1."""
    true, predicted = y.reshape(len(y), -1).astype(np.float64), predicted.reshape(len(predicted), -1)
    if true.shape != predicted.shape:
        raise InputError(f"The model has {counted(predicted.shape[1], 'output')}, and the data has {true.shape[1]}.")
    outputs = tuple(_output(*each) for each in zip(names, true.T, predicted.T, guess.tolist(), strict=True))
    explained = [output["r2"] for output in outputs if output["r2"] is not None]
    scores = Scores(
        on,
        len(y),
        outputs=outputs,
        rmse=_root_mean_square([output["rmse"] for output in outputs]),
        mae=float(np.mean([output["mae"] for output in outputs])),
        r2=float(np.mean(explained)) if explained else None,
        baseline_rmse=_root_mean_square([output["baseline_rmse"] for output in outputs]),
    )
    if not are_labels:
        return scores
    error, baseline = (float((true != given).any(axis=1).mean()) for given in (predicted, guess))
    named = [name for name, is_on in zip(names, guess, strict=True) if is_on]
    commonest = f"the label{'s' * (len(named) > 1)} {listed(named)}" if named else "no label"
    return replace(scores, error=error, baseline_error=baseline, guess=commonest)


def likelihoods(rbm: RBM, X: Array, runs: int | None, temperatures: int, seed: Seed) -> dict[str, Estimate]:
    """The exact figure, or else the estimates in both directions."""
    if not rbm.kinds.visible.is_real:
        states = rbm.binarize(X, random_state=seed)
        if not np.array_equal(states, X):
            log.info("The likelihood is that of states drawn with the data's values as their means.")
        X = states
    if rbm.can_sum_exactly():
        return {"exact": rbm.log_likelihood(X, "exact")}
    log.info("Annealing each way, for the likelihood. %s leaves that out.", setting("likelihood", False))
    effort: dict[str, Any] = {"runs": runs, "temperatures": temperatures, "random_state": seed}
    return {
        "ais": rbm.log_likelihood(X, "ais", **effort),
        "reverse_ais": rbm.log_likelihood(X, "reverse-ais", **effort),
    }


def _output(name: str, true: Array, predicted: Array, guess: float) -> dict[str, Any]:
    residuals = predicted - true
    rmse, reach = _root_mean_square(residuals), float(np.abs(residuals).max()) or 1.0
    return {
        "name": name,
        "rmse": rmse,
        "mae": float(np.abs(residuals).mean()),
        "r2": 1 - (rmse / float(true.std())) ** 2 if np.ptp(true) else None,
        "guess": guess,
        "baseline_rmse": _root_mean_square(true - guess),
        "residuals": {"reach": reach, "counts": np.histogram(residuals, RESIDUAL_BINS, (-reach, reach))[0].tolist()},
    }


def _root_mean_square(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
