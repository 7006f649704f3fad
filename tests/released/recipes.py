"""The small jobs whose files each release leaves here. None gives a seed, so only a true resume can match them."""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import conbrio as cb


def absolute_error(targets, outputs):
    return np.abs(targets - outputs).mean()


def python_jobs(folder):
    """For each name: the estimator, and the arguments of its fit."""
    with np.load(folder / "arrays.npz") as arrays:
        X, real, y, values = (arrays[name] for name in ("X", "real", "y", "values"))
    names, small = np.array(["ant", "bee", "cow"])[y], {"hidden_layer_sizes": (5,), "epochs": 6, "threads": 1}
    return {
        "rbm": (cb.RBM(5, epochs=3, sparsity_target=0.2), (X,)),
        "rbm-pcd": (cb.RBM(5, epochs=3, sampler="pcd"), (X,)),
        "rbm-spin": (cb.RBM(5, epochs=3, units="spin", sampler="tempering", temperatures=3), (2 * X - 1,)),
        "rbm-gaussian": (cb.RBM(5, epochs=3, units="gaussian"), (real,)),
        "dbn": (cb.DBN((5, 4), epochs=(1, 3)), (X,)),
        "dbn-iterative": (cb.DBN((5, 4), epochs=3, iterative=True), (X,)),
        "boltzmann": (cb.BoltzmannMachine(3, epochs=20), (X[:, :6], names)),
        "boltzmann-unlabelled": (cb.BoltzmannMachine(3, epochs=20, topology="restricted"), (X[:, :6],)),
        "classifier": (cb.MLPClassifier(**small, batch_size=8, class_weight={"ant": 2}), (real, names)),
        "classifier-early": (cb.MLPClassifier(**small, solver="sgd", batch_size=8, early_stopping=True), (X, y)),
        "classifier-online": (cb.MLPClassifier(**small, solver="online"), (X, y == 0)),
        "classifier-labels": (cb.MLPClassifier(**small | {"epochs": 20}, solver="quickprop"), (real, X[:, :2] > 0.5)),
        "regressor": (cb.MLPRegressor(**small | {"epochs": 20}, solver="rprop"), (real, values)),
        "regressor-loss": (cb.MLPRegressor((2,), epochs=20, loss=absolute_error, threads=1), (real, values[:, 0])),
        "cohort": (cb.Cooperative(cb.MLPClassifier(**small, batch_size=8), learners=2), (real, y)),
    }


def pipelines(folder):
    """Models that have no checkpoint of their own."""
    table = pd.read_csv(folder / "table.csv")
    with np.load(folder / "arrays.npz") as arrays:
        X, real, y = (arrays[name] for name in ("X", "real", "y"))
    classifier = cb.MLPClassifier((5,), epochs=3)
    return {
        "readout": (make_pipeline(cb.UnitScaler(), cb.DBN((5, 4), epochs=2), cb.LinearReadout()), (real, y)),
        "preparer": (make_pipeline(cb.TablePreparer(target="kind"), classifier), (table, table.kind)),
        "named": (make_pipeline(cb.UnitScaler(), cb.RBM(5, epochs=2)), (pd.DataFrame(X).add_prefix("x"),)),
    }


def outputs(model, X):
    if isinstance(model, cb.BoltzmannMachine) and not hasattr(model, "classes_"):
        return {"complete": model.complete(np.where(np.eye(*X.shape), np.nan, X), proba=True)}
    return {name: getattr(model, name)(X) for name in ("transform", "predict", "predict_proba") if hasattr(model, name)}


WEIGHTS = "a = new_layer(2): b = new_layer(3): w = new_weights(a, b)\n"
IMAGES = "images.npy --labels labels.npy"
COMMANDS = {  # the training, and the data to apply the model to
    "train-rbm": ("rbm images.npy --hidden 5 --epochs 3", "images.npy"),
    "train-dbn": (f"dbn {IMAGES} --hidden 5,4 --epochs 1,3", IMAGES),
    "train-tuned": (f"dbn {IMAGES} --hidden 5,4 --epochs 0 --fine-tune --fine-tune-epochs 20", IMAGES),
    "train-boltzmann": (f"boltzmann {IMAGES} --hidden 3 --epochs 20", IMAGES),
    "train-table": ("mlp table.csv --target kind --hidden 5 --epochs 20", "table.csv"),
    "train-folds": ("mlp table.csv --target price --hidden 5 --epochs 5 --cv 3", "table.csv"),
    "train-images": (f"mlp {IMAGES} --hidden 5 --epochs 20 --hold-out 0", IMAGES),
    "train-cohort": ("mlp table.csv --target kind --hidden 5 --epochs 20 --cooperate 2 --hold-out 0", "table.csv"),
}
