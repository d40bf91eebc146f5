"""Parameter paths: one fit serves many values of a setting, with the same results as separate fits."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import linalg, special

from foldwise.config.plan import Candidate
from foldwise.data.raw import Raw
from foldwise.estimators import outputs
from foldwise.estimators.encoder import category_arguments
from foldwise.estimators.neighbours import vote_weights
from foldwise.estimators.outputs import Output
from foldwise.search import objects
from foldwise.search.preparing import Prepared
from foldwise.search.trees import as_float32, splittable

# The output on the validation rows and, where it has coefficients to show, the fitted estimator.
Step = tuple[Output, Any]


class ParameterPath(ABC):
    estimators: ClassVar[tuple[str, ...]]
    setting: ClassVar[str]
    # Whether stopping at one value saves the work for the later ones.
    incremental: ClassVar[bool] = False

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        """Whether this candidate can join the path; if not, it is fitted by itself."""
        value = arguments.get(self.setting)
        return type(value) is int and value >= 1

    @abstractmethod
    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        """A step for each of the ascending `values`. `estimator` is unfitted, and set to the last of them."""

    def follow(
        self, estimator: Any, values: Sequence[Any], data: Prepared, go_on: Callable[[Step], bool]
    ) -> None:
        """Passes each step to `go_on`, until that returns False."""
        all(map(go_on, self.steps(estimator, values, data)))


def _step(values: np.ndarray, data: Prepared) -> Step:
    """The step for predicted numbers or, in classification, probabilities."""
    if data.shape.task == "regression":
        return outputs.of_numbers(np.array(values, dtype=float)), None
    return outputs.of_probabilities(values, np.unique(data.y), data.shape), None


def _predictor(estimator: Any, data: Prepared, prefix: str = "") -> Callable[..., Any]:
    return getattr(estimator, f"{prefix}predict{'' if data.shape.task == 'regression' else '_proba'}")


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


class ScikitNeighbourPath(ParameterPath):
    """One search for the largest k. scikit-learn orders tied neighbours by k, so it is asked about those."""

    estimators = ("sklearn.neighbors.KNeighborsClassifier", "sklearn.neighbors.KNeighborsRegressor")
    setting = "n_neighbors"

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        plain = (
            arguments.get("weights", "uniform") in ("uniform", "distance") and data.shape.task != "multilabel"
        )
        # From half the rows on, scikit-learn changes its search algorithm.
        return plain and super().accepts(arguments, data) and arguments[self.setting] < len(data.y) // 2

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        distances, rows = estimator.fit(data.X, data.y).kneighbors(data.validation, values[-1] + 1)
        weights = vote_weights(distances, estimator.weights)
        is_number = data.shape.task == "regression"
        votes = data.y[:, None] if is_number else data.y[:, None] == estimator.classes_
        total = np.zeros((len(rows), votes.shape[1]))
        for k in range(1, values[-1] + 1):
            total += votes[rows[:, k - 1]] * weights[:, k - 1, None]
            if k in values:
                mean = total / weights[:, :k].sum(axis=1, keepdims=True)
                mean = mean[:, 0] if is_number else mean
                tied = np.flatnonzero(np.isclose(distances[:, k - 1], distances[:, k], 1e-6, 1e-6))
                if len(tied):
                    estimator.n_neighbors = k
                    mean[tied] = _predictor(estimator, data)(Raw(data.validation).take(tied).X)
                yield _step(mean, data)


class BoostingPath(ParameterPath):
    estimators = (
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "sklearn.ensemble.HistGradientBoostingRegressor",
    )
    setting = "max_iter"

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        return super().accepts(arguments, data) and arguments.get("early_stopping") is False

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        X, validation = splittable(estimator, data.X, data.validation)
        estimator.fit(X, data.y, sample_weight=data.weights)
        two_classes = data.shape.n_labels == 2 and len(estimator.classes_) == 2
        staged = estimator.staged_decision_function if two_classes else _predictor(estimator, data, "staged_")
        for rounds, stage in enumerate(staged(validation), start=1):
            if rounds in values and two_classes:
                yield outputs.of_log_odds(np.ravel(stage)), None
            elif rounds in values:
                yield _step(stage, data)


class LightGBMPath(ParameterPath):
    """Reads the running predictions that LightGBM keeps for an evaluation set."""

    estimators = ("lightgbm.LGBMClassifier", "lightgbm.LGBMRegressor")
    setting = "n_estimators"
    incremental = True
    # LightGBM's other names for the number of rounds, and its own early stopping.
    _OVERRIDING = (
        "num_iter",
        "n_iter",
        "max_iter",
        "num_tree",
        "num_round",
        "nrounds",
        "num_boost",
        "early_stop",
    )

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        overridden = any(name.startswith(self._OVERRIDING) for name in arguments)
        return super().accepts(arguments, data) and not overridden and np.ptp(data.y) > 0

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        found: list[Step] = []
        self.follow(estimator, values, data, lambda step: found.append(step) is None)  # type: ignore[func-returns-value]
        return iter(found)

    def follow(
        self, estimator: Any, values: Sequence[Any], data: Prepared, go_on: Callable[[Step], bool]
    ) -> None:
        from lightgbm import EarlyStopException

        def take(booster: Any, predicted: np.ndarray, _: Any) -> tuple[str, float, bool]:
            if data.shape.task == "regression" or predicted.ndim > 1:
                return "go on", go_on(_step(predicted, data)), True
            output, _ = _step(np.column_stack([1 - predicted, predicted]), data)
            if data.shape.n_labels == 2 and hasattr(estimator, "decision_function"):
                # The log-odds still rank the rows where probabilities have saturated.
                saturated = predicted.min() < 1e-12 or predicted.max() > 1 - 1e-12
                odds = (
                    booster.predict(data.validation, raw_score=True)
                    if saturated
                    else special.logit(predicted)
                )
                output = replace(output, decision=np.column_stack([-odds, odds]))
            return "go on", go_on((output, None)), True

        def after_round(state: Any) -> None:
            if state.iteration + 1 in values and not state.model.eval_valid(partial(take, state.model))[0][2]:
                raise EarlyStopException(state.iteration, [])

        # The evaluation set needs labels, but must not be given the real ones.
        blank = np.full(data.validation.shape[0], data.y[0])
        estimator.set_params(metric="None")
        estimator.fit(
            data.X,
            data.y,
            sample_weight=data.weights,
            eval_X=data.validation,
            eval_y=blank,
            callbacks=[after_round],
        )


class XGBoostPath(ParameterPath):
    estimators = ("xgboost.XGBClassifier", "xgboost.XGBRegressor")
    setting = "n_estimators"

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        lacks_a_class = data.shape.n_labels and len(np.unique(data.y)) < data.shape.n_labels
        plain = arguments.keys().isdisjoint({"booster", "rate_drop"})
        return super().accepts(arguments, data) and plain and not lacks_a_class

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        predict = _predictor(estimator.fit(data.X, data.y, sample_weight=data.weights), data)
        for rounds in values:
            yield _step(predict(data.validation, iteration_range=(0, rounds)), data)


class CatBoostPath(ParameterPath):
    estimators = ("catboost.CatBoostClassifier", "catboost.CatBoostRegressor")
    setting = "iterations"
    # Unless these are set, CatBoost derives them from the number of iterations.
    _DERIVED = frozenset(
        {"learning_rate", "leaf_estimation_iterations", "max_ctr_complexity", "boosting_type"}
    )

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        return super().accepts(arguments, data) and arguments.keys() >= self._DERIVED

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        estimator.fit(data.X, data.y, sample_weight=data.weights, **category_arguments(estimator, data.X))
        for rounds in values:
            yield _step(_predictor(estimator, data)(data.validation, ntree_end=rounds, thread_count=1), data)


class NetworkPath(ParameterPath):
    estimators = (
        "foldwise.estimators.network.NetworkClassifier",
        "foldwise.estimators.network.NetworkRegressor",
    )
    setting = "max_iter"
    incremental = True

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        for epochs in estimator.staged_fit(data.X, data.y, data.weights):
            if epochs in values:
                yield _step(_predictor(estimator, data)(data.validation), data)


class ForestPath(ParameterPath):
    """With a fixed seed, the first n trees of a forest are the forest of size n."""

    estimators = tuple(
        f"sklearn.ensemble.{forest}{kind}"
        for forest in ("RandomForest", "ExtraTrees")
        for kind in ("Classifier", "Regressor")
    )
    setting = "n_estimators"
    incremental = True

    def steps(self, estimator: Any, values: Sequence[Any], data: Prepared) -> Iterator[Step]:
        X, validation = data.X_for_trees, as_float32(data.validation)
        # With a preset for class weights, growing a forest in parts makes scikit-learn warn.
        in_parts = not isinstance(estimator.class_weight, str) and not estimator.oob_score
        total, done = 0.0, 0
        for count in values:
            if in_parts or not done:
                estimator.set_params(n_estimators=count if in_parts else values[-1], warm_start=in_parts)
                estimator.fit(X, data.y, sample_weight=data.weights)
            for tree in estimator.estimators_[done:count]:
                total = total + _predictor(tree, data)(validation)
            done = count
            yield _step(np.divide(total, count), data)


class RidgePath(ParameterPath):
    """Every alpha from one Gram matrix."""

    estimators = ("sklearn.linear_model.Ridge",)
    setting = "alpha"
    _ROWS_AT_ONCE = 20_000

    def accepts(self, arguments: dict[str, Any], data: Prepared) -> bool:
        alpha = arguments.get(self.setting)
        matrix = isinstance(data.X, np.ndarray) and data.X.ndim == 2 and data.X.dtype == float
        tall = matrix and data.X.shape[0] >= data.X.shape[1]
        intercept = arguments.get("fit_intercept")
        plain = arguments.keys() <= {"alpha", "fit_intercept"} and isinstance(intercept, bool | None)
        return tall and plain and data.weights is None and isinstance(alpha, int | float) and alpha > 0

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
    for path in (kind() for kind in ParameterPath.__subclasses__())
    for estimator in path.estimators
}


def path_of(candidate: Candidate) -> ParameterPath | None:
    return _PATHS.get(candidate.estimator)


def as_plain(candidate: Candidate) -> Candidate:
    """Gives an estimator object the path and arguments of its class, if that class has a path."""
    if not candidate.object or not candidate.object.shares_fits:
        return candidate
    try:
        estimator = objects.configured(candidate)
        estimator = estimator.steps[-1][1] if candidate.object.last_step else estimator
    except Exception:
        return candidate  # its fit will meet the same fault, and report it
    kind = type(estimator)
    library, name = kind.__module__.partition(".")[0], kind.__name__
    found = next((p for p in _PATHS if p.startswith(f"{library}.") and p.endswith(f".{name}")), None)
    params = estimator.get_params(deep=False) if found else {}
    # Paths are fitted on class codes, so settings must not name the labels.
    if not found or any("class" in key and isinstance(value, dict | list) for key, value in params.items()):
        return candidate
    defaults = kind().get_params() | {_PATHS[found].setting: object()}
    arguments = {key: value for key, value in params.items() if repr(value) != repr(defaults.get(key))}
    return candidate.model_copy(update={"estimator": found, "arguments": arguments})


def fit_key(candidate: Candidate) -> str:
    """Equal for candidates that one fit can serve."""
    path = path_of(candidate)
    settings = candidate.params if candidate.object else candidate.arguments
    own = path and (
        f"{candidate.object.last_step}__" if candidate.object and candidate.object.last_step else ""
    )
    others = {name: value for name, value in settings.items() if not path or name != f"{own}{path.setting}"}
    return f"{candidate.estimator}{candidate.preprocessing}{others}"
