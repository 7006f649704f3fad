"""A perceptron with the preparation that goes before it."""

from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from conbrio.core.memory import Array
from conbrio.perceptron.classifier import MLPClassifier
from conbrio.perceptron.regressor import MLPRegressor
from conbrio.preparation.scaling import UnitScaler
from conbrio.preparation.table_preparer import TablePreparer

type MLP = MLPClassifier | MLPRegressor
type Preparation = TablePreparer | UnitScaler | None


class PerceptronParts(NamedTuple):
    preparation: Preparation
    net: MLP

    def pipeline(self) -> Pipeline:
        return Pipeline([*preparation_steps(self.preparation), ("mlp", self.net)])

    def inputs(self, X: Any) -> Any:
        """Raw data as the net takes it."""
        return self.preparation.transform(X) if self.preparation else X

    @property
    def preparer(self) -> TablePreparer | None:
        return self.preparation if isinstance(self.preparation, TablePreparer) else None

    @property
    def scaler(self) -> UnitScaler | None:
        return self.preparation if isinstance(self.preparation, UnitScaler) else None

    @property
    def sizes(self) -> list[int]:
        return list(self.net.sizes_)

    @property
    def classes(self) -> Array | None:
        """None where there are quantities to predict, or several labels for a row."""
        return self.net.classes_ if isinstance(self.net, MLPClassifier) and not self.net.multilabel_ else None

    @property
    def task(self) -> str:
        if isinstance(self.net, MLPRegressor):
            return "regression"
        return "multi-label" if self.classes is None else "classification"

    @property
    def target_names(self) -> list[str]:
        """What the outputs are called: as in the training table, if there was one."""
        count = 1 if self.classes is not None else self.sizes[-1]
        if len(names := target_columns(self.preparation)) == count and not names[0].isdigit():
            return names
        stem = "value" if self.task == "regression" else "label"
        return [stem] if count == 1 else [f"{stem}_{number + 1}" for number in range(count)]

    @property
    def scores(self) -> dict[str, Any] | None:
        """What `conbrio train` measured."""
        return getattr(self.net, "evaluation_", None)


def preparation_steps(preparation: Preparation) -> list[tuple[str, TablePreparer | UnitScaler]]:
    name = "scaling" if isinstance(preparation, UnitScaler) else "preparation"
    return [(name, preparation)] if preparation else []


def target_columns(preparation: Preparation) -> list[str]:
    """The training table's columns of targets, in the order of the outputs."""
    target = preparation.target if preparation else None
    return [target] if isinstance(target, str) else list(target or ())
