"""A numerosity study's results, as a page and as tables."""

from pathlib import Path
from typing import Any

import numpy as np

from conbrio.analysis import Study
from conbrio.analysis.selectivity import LEAST_R_SQUARED, MOST_OTHER
from conbrio.core.files import PathLike, check_writable, make_folder
from conbrio.formats.writing import write_columns
from conbrio.report import figures, mosaic, probes
from conbrio.report.page import Picture, picture, render

FILES = "report.html", "weber.csv", "psychometric.csv", "units.csv", "tuning.csv"
CURVES = 8


def write_study(study: Study, folder: PathLike) -> None:
    """Write report.html, and the numbers as weber.csv, psychometric.csv, units.csv and tuning.csv.

    Parameters
    ----------
    study : from `analysis.numerosity_study`.
    folder : it is made if need be.

    Examples
    --------
    >>> train, test = (cb.analysis.make_stimuli(1, random_state=seed) for seed in (0, 1))
    >>> rbm = cb.RBM(2, epochs=0, random_state=0).fit(train.X)
    >>> cb.report.write_study(cb.analysis.numerosity_study(rbm, train, test), "results")
    """
    page, *tables = prepared(folder)
    for path, columns in zip(tables, (_weber, _psychometric, _units, _tuning), strict=True):
        write_columns(path, columns(study))
    render(page, "numerosity.html", title="Numerosity study", study=study, model=study.model, sections=_sections(study))


def prepared(folder: PathLike) -> list[Path]:
    """Make the folder, and return the paths of the files, each known to be writable."""
    make_folder(folder)
    paths = [Path(folder, name) for name in FILES]
    for path in paths:
        check_writable(path)
    return paths


def _sections(study: Study) -> dict[str, list[Picture]]:
    model, units, layout = study.model, study.detectors[:CURVES], study.examples.image
    whose = "The best detectors"
    if not len(units):
        whose = "No unit is a detector. These follow numerosity most"
        units = np.argsort(-np.abs(study.selectivity.coefficients["numerosity"]))[:CURVES]
    sections = {
        "Psychometric function": [
            picture(
                'Points are the answers to the test images. Each line is P("larger") = Φ(ln(ratio) / (√2 w)), with the '
                "w of greatest likelihood.",
                probes.plot_psychometric(dict(reversed(study.comparisons.items()))),
            )
        ],
        "Tuning curves": [
            picture(
                f"{whose}. Where a unit ignores area, its curves coincide. Units are counted from 0.",
                probes.plot_tuning_curves(study.tuning_by_area, units),
            )
        ],
        "Detectors": [
            picture(
                "Each top unit's activity, regressed on log numerosity and log area, all standardised. A detector has "
                f"an R² of at least {LEAST_R_SQUARED}, and an area coefficient within ±{MOST_OTHER}.",
                probes.plot_selectivity(study.selectivity),
            )
        ],
    }
    if layout:
        fields = figures.draw_fields(model, layout, model.layers[0].components_)
        sections["Stimuli"] = [picture("Test images, by rising numerosity.", mosaic.grid(study.examples.X, layout))]
        sections["Receptive fields"] = [picture("The first units of layer 1, each on its own scale.", fields)]
    if any(len(rbm.error_curve_) for rbm in model.layers):
        curves = figures.plot_learning_curves(model.net)
        sections["Learning"] = [picture("Measured on the training data as each epoch went by.", curves)]
    return sections


def _weber(study: Study) -> dict[str, Any]:
    results = study.comparisons.values()
    return {
        "readout": list(study.comparisons),
        "weber_fraction": [each.weber.fraction for each in results],
        "standard_error": [each.weber.standard_error for each in results],
        "accuracy": [each.accuracy for each in results],
        "trials": [each.trials.sum() for each in results],
    }


def _psychometric(study: Study) -> dict[str, Any]:
    tables = [
        {
            "readout": np.full(len(each.value), name),
            "reference": each.reference,
            "numerosity": each.value,
            "ratio": each.ratio,
            "trials": each.trials,
            "larger": each.larger,
            "fitted": each.weber.predict(each.ratio),
        }
        for name, each in study.comparisons.items()
    ]
    return {column: np.concatenate([table[column] for table in tables]) for column in tables[0]}


def _units(study: Study) -> dict[str, Any]:
    units = np.arange(len(study.selectivity.r_squared))
    return {
        "unit": units,
        "detector": np.isin(units, study.detectors).astype(int),
        "r_squared": study.selectivity.r_squared,
    } | {f"{name}_coefficient": values for name, values in study.selectivity.coefficients.items()}


def _tuning(study: Study) -> dict[str, Any]:
    tuning = study.tuning
    unit, level = np.indices(tuning.mean.T.shape).reshape(2, -1)
    return {
        "unit": unit,
        "numerosity": tuning.levels[level],
        "stimuli": tuning.stimuli[level],
        "mean": tuning.mean[level, unit],
        "sd": tuning.sd[level, unit],
    }
