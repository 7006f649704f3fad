"""Test errors: the defaults on raw columns beside a scaled scikit-learn MLP, and RPROP beside Proben1's."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import tables
from sklearn import neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import heading, row

import conbrio as cb

PUBLISHED = {"cancer1": ((4, 2), "1.38 (0.49)"), "diabetes1": ((32,), "24.10 (1.91)")}


def rival(has_classes: bool, seed: int) -> object:
    if has_classes:
        return make_pipeline(StandardScaler(), neural_network.MLPClassifier(random_state=seed))
    net = make_pipeline(StandardScaler(), neural_network.MLPRegressor(random_state=seed))
    return TransformedTargetRegressor(net, transformer=StandardScaler())


def defaults(folder: Path | None, seeds: range) -> None:
    heading("Error, or 1 - R², in %", "conbrio", "scikit-learn", "Difference (standard error)")
    for table in *(tables.public(folder) if folder else ()), *tables.built_in():
        errors = np.zeros((len(seeds), 2))
        for index, seed in enumerate(seeds):
            X, test_X, y, test_y = train_test_split(table.X, table.y, test_size=1 / 3, random_state=seed)
            ours = (cb.MLPClassifier if table.has_classes else cb.MLPRegressor)(random_state=seed, threads=1)
            errors[index] = [
                100 * (1 - n.fit(X, y).score(test_X, test_y)) for n in (ours, rival(table.has_classes, seed))
            ]
        gaps = errors[:, 0] - errors[:, 1]
        gap = f"{gaps.mean():+.2f} ({gaps.std(ddof=1) / len(seeds) ** 0.5:.2f})"
        row(table.name, *(f"{mean:.2f}" for mean in errors.mean(axis=0)), gap)


def proben1(folder: Path, seeds: range) -> None:
    heading("Proben1, test error in % (sd)", "Hidden units", "RPROP", "The defaults", "Published")
    for name, (hidden, published) in PUBLISHED.items():
        data, cells = cb.read_data(folder / f"{name}.dt"), []
        rprop = cb.MLPClassifier(hidden, activation="logistic", output="logistic", solver="rprop", early_stopping=True)
        for net, validation in (rprop, (data.validation.X, data.validation.y)), (cb.MLPClassifier(), None):
            fits = (net.set_params(random_state=seed).fit(data.X, data.y, validation=validation) for seed in seeds)
            errors = [100 * (1 - fit.score(data.test.X, data.test.y)) for fit in fits]
            cells.append(f"{np.mean(errors):.2f} ({np.std(errors, ddof=1):.2f})")
        row(name, "-".join(map(str, hidden)), *cells, published)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path, help="a folder with the public tables")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(200, 200 + options.seeds)  # the defaults were chosen on lower ones
    warnings.simplefilter("ignore")
    if options.tables:
        proben1(options.tables, seeds)
    defaults(options.tables, seeds)


if __name__ == "__main__":
    main()
