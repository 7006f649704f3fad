"""A perceptron's errors beside those of always guessing, as lines and as JSON."""

from typing import Any

TITLES = {"test": "Test", "hold-out": "Hold-out", "cross-validation": "Cross-validation", "training": "Training"}


def score_facts(scores: dict[str, Any]) -> dict[str, Any]:
    """Whatever was measured on rows that the net had not seen counts as a test."""
    prefix = "training" if scores["on"] == "training" else "test"
    facts = {f"{prefix}_{name}": scores[name] for name in ("error", "rmse", "mae", "r2") if name in scores}
    others: dict[str, Any] = {
        name: scores[name] for name in ("baseline_error", "baseline_rmse", "rows") if name in scores
    }
    if len(outputs := scores.get("outputs", ())) > 1:
        others["outputs"] = [{key: value for key, value in output.items() if key != "residuals"} for output in outputs]
    return facts | others | {"measured_on": scores["on"]}


def score_lines(scores: dict[str, Any]) -> list[str]:
    title, rows = TITLES[scores["on"]], scores["rows"]
    if "error" in scores:
        return [
            f"{title} error: {scores['error']:.2%} of {rows:,}",
            f"Always guessing {scores['guess']}: {scores['baseline_error']:.2%}",
        ]
    lines = []
    for output in scores["outputs"]:
        explained = "" if output["r2"] is None else f", R2 {output['r2']:.3f}"
        lines += [
            f"{title} error of {output['name']} on {rows:,} rows: RMSE {output['rmse']:.4g}, "
            f"mean absolute {output['mae']:.4g}{explained}",
            f"Always guessing {output['guess']:.6g}: RMSE {output['baseline_rmse']:.4g}",
        ]
    return lines
