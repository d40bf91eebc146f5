"""Parameter paths: one fit serves many values of a setting, with the same results as separate fits."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from foldwise.config.plan import Candidate
from foldwise.estimators import outputs
from foldwise.estimators.outputs import Output, Shape

# The output on the validation rows and, where it has coefficients to show, the fitted estimator.
Step = tuple[Output, Any]


@dataclass(frozen=True, eq=False)
class Prepared:
    """One split after preprocessing."""

    X: Any
    y: np.ndarray
    validation: Any
    shape: Shape


class ParameterPath(ABC):
    estimators: ClassVar[tuple[str, ...]]
    setting: ClassVar[str]

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        """Whether this candidate can join the path; if not, it is fitted by itself."""
        value = arguments.get(self.setting)
        return type(value) is int and value >= 1

    @abstractmethod
    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        """A step for each of the ascending `values`. `estimator` is unfitted, and set to the last of them."""


class NeighbourPath(ParameterPath):
    estimators = (
        "foldwise.estimators.neighbours.NeighboursClassifier",
        "foldwise.estimators.neighbours.NeighboursRegressor",
        "foldwise.estimators.okapi.OkapiKNN",
    )
    setting = "n_neighbors"

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        return super().accepts(arguments, data) and arguments[self.setting] <= len(data.y)

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        estimator.fit(data.X, data.y)
        if data.shape.task == "multilabel":
            for ranking in estimator.rank_labels_path(data.validation, values, data.shape.top):
                yield Output(ranking.astype(np.int16)), None
        elif data.shape.task == "regression":
            for prediction in estimator.predict_path(data.validation, values):
                yield outputs.of_numbers(prediction), None
        else:
            for probability in estimator.predict_proba_path(data.validation, values):
                yield outputs.of_probabilities(probability, estimator.classes_, data.shape), None


class BoostingPath(ParameterPath):
    estimators = (
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "sklearn.ensemble.HistGradientBoostingRegressor",
    )
    setting = "max_iter"

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        return super().accepts(arguments, data) and arguments.get("early_stopping") is False

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        estimator.fit(data.X, data.y)
        regression = data.shape.task == "regression"
        staged = estimator.staged_predict if regression else estimator.staged_predict_proba
        for rounds, stage in enumerate(staged(data.validation), start=1):
            if rounds in values and regression:
                yield outputs.of_numbers(stage.copy()), None
            elif rounds in values:
                yield outputs.of_probabilities(stage, estimator.classes_, data.shape), None


class ForestPath(ParameterPath):
    """With a fixed seed, the first n trees of a large forest equal a forest of n trees."""

    estimators = ("sklearn.ensemble.RandomForestClassifier", "sklearn.ensemble.RandomForestRegressor")
    setting = "n_estimators"

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        estimator.fit(data.X, data.y)
        regression = data.shape.task == "regression"
        validation = data.validation.astype(np.float32)
        total = 0.0
        for count, tree in enumerate(estimator.estimators_, start=1):
            total = total + (tree.predict(validation) if regression else tree.predict_proba(validation))
            mean = np.divide(total, count)
            if count in values and regression:
                yield outputs.of_numbers(mean), None
            elif count in values:
                yield outputs.of_probabilities(mean, estimator.classes_, data.shape), None


class RidgePath(ParameterPath):
    """Every alpha from one Gram matrix."""

    estimators = ("sklearn.linear_model.Ridge",)
    setting = "alpha"
    _ROWS_AT_ONCE = 20_000

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        alpha = arguments.get(self.setting)
        tall = isinstance(data.X, np.ndarray) and data.X.shape[0] >= data.X.shape[1]
        intercept = arguments.get("fit_intercept")
        plain = arguments.keys() <= {"alpha", "fit_intercept"} and intercept in (None, 0, 1)
        return tall and plain and isinstance(alpha, int | float) and alpha > 0

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        width = data.X.shape[1]
        x_mean = data.X.mean(axis=0) if estimator.fit_intercept else np.zeros(width)
        y_mean = data.y.mean() if estimator.fit_intercept else 0.0
        gram, moments = np.zeros((width, width)), np.zeros(width)
        for start in range(0, len(data.y), self._ROWS_AT_ONCE):
            rows = slice(start, start + self._ROWS_AT_ONCE)
            centred = data.X[rows] - x_mean
            gram += centred.T @ centred
            moments += centred.T @ (data.y[rows] - y_mean)
        for alpha in values:
            fitted = copy.copy(estimator)
            fitted.coef_ = linalg.cho_solve(linalg.cho_factor(gram + alpha * np.eye(width)), moments)
            fitted.intercept_ = y_mean - x_mean @ fitted.coef_
            yield outputs.of_numbers(data.validation @ fitted.coef_ + fitted.intercept_), fitted


_PATHS = {
    estimator: path
    for path in (NeighbourPath(), BoostingPath(), ForestPath(), RidgePath())
    for estimator in path.estimators
}


def path_of(candidate: Candidate) -> ParameterPath | None:
    return _PATHS.get(candidate.estimator)
