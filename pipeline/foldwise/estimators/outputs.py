"""A fitted estimator's predictions, probabilities and scores, in one format for every family."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import special

from foldwise.data.raw import count_rows


@dataclass(frozen=True)
class Shape:
    task: str
    n_labels: int
    # How many labels a ranking holds.
    top: int


@dataclass(frozen=True, eq=False)
class Output:
    # Numbers, class codes, or ranked label codes with -1 past the last label that got a vote.
    prediction: np.ndarray
    probability: np.ndarray | None = None
    # Per-class decision scores: they rank rows, but are not probabilities.
    decision: np.ndarray | None = None
    # Each row's low and high end, from a model with decision.coverage.
    interval: np.ndarray | None = None

    def take(self, rows: Any) -> "Output":
        optional = (self.probability, self.decision, self.interval)
        return Output(self.prediction[rows], *(None if part is None else part[rows] for part in optional))

    @classmethod
    def joined(cls, outputs: Sequence["Output"]) -> "Output":
        def join(parts: list[Any]) -> Any:
            return None if any(part is None for part in parts) else np.concatenate(parts)

        return cls(*(join([getattr(one, part.name) for one in outputs]) for part in fields(cls)))


def of(estimator: Any, X: Any, shape: Shape) -> Output:
    if shape.task == "multilabel":
        return Output(_ranking(estimator, X, min(shape.top, shape.n_labels)))
    if shape.task == "regression":
        return of_numbers(np.asarray(estimator.predict(X), dtype=float).reshape(count_rows(X)))
    if hasattr(estimator, "predict_proba_path"):  # neighbours: one search gives both answers
        return of_probabilities(estimator.predict_proba(X), estimator.classes_, shape)
    if _is_binary_boosting(estimator, shape):  # one pass over the trees gives all three answers
        return of_log_odds(estimator.decision_function(X))
    prediction = np.asarray(estimator.predict(X), dtype=float).reshape(count_rows(X))
    if not np.isin(prediction, np.arange(shape.n_labels)).all():
        raise ValueError("it predicted a value that is not a class of the data")
    probability = decision = None
    classes = getattr(estimator, "classes_", np.arange(shape.n_labels))
    if hasattr(estimator, "predict_proba"):
        probability = widened(estimator.predict_proba(X), classes, shape.n_labels, 0.0)
    if hasattr(estimator, "decision_function") and (probability is None or shape.n_labels == 2):
        scores = _scores(estimator, X)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        if scores.shape[1] == len(classes):
            decision = widened(scores, classes, shape.n_labels, -np.inf)
    return Output(prediction.astype(np.int16), probability, decision)


def _is_binary_boosting(estimator: Any, shape: Shape) -> bool:
    kind = type(estimator)
    is_boosting = kind.__module__.startswith("sklearn.") and kind.__name__ == "HistGradientBoostingClassifier"
    return is_boosting and estimator.loss == "log_loss" and shape.n_labels == len(estimator.classes_) == 2


def _scores(estimator: Any, X: Any) -> np.ndarray:
    """By class. An SVM may be set to give them by pair of classes, and three classes have three pairs."""
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    by_pair = [
        name for name in settings if name.endswith("decision_function_shape") and settings[name] == "ovo"
    ]
    if not by_pair:
        return np.asarray(estimator.decision_function(X), dtype=float)
    estimator.set_params(**dict.fromkeys(by_pair, "ovr"))
    try:
        return np.asarray(estimator.decision_function(X), dtype=float)
    finally:
        estimator.set_params(**dict.fromkeys(by_pair, "ovo"))


def of_numbers(prediction: np.ndarray) -> Output:
    if not np.isfinite(prediction).all():
        raise ValueError("it predicted NaN or infinity")
    return Output(prediction)


def of_logs(output: Output) -> Output:
    """Back in the target's own units."""
    with np.errstate(over="ignore"):
        return of_numbers(np.exp(output.prediction))


def of_log_odds(odds: np.ndarray) -> Output:
    """For two classes. Probabilities saturate, so the log-odds are kept too: they still rank the rows."""
    second = special.expit(odds)
    probability, decision = np.column_stack([1 - second, second]), np.column_stack([-odds, odds])
    return Output((odds > 0).astype(np.int16), probability, decision)


def of_probabilities(probability: np.ndarray, classes: np.ndarray, shape: Shape) -> Output:
    prediction = classes[probability.argmax(axis=1)].astype(np.int16)
    return Output(prediction, widened(probability, classes, shape.n_labels, 0.0))


def widened(scores: Any, classes: Any, n_labels: int, fill: float) -> np.ndarray:
    """A column for every class, also for those that the training rows lacked."""
    wide = np.full((len(scores), n_labels), fill)
    wide[:, np.asarray(classes, dtype=int)] = scores
    return wide


def _ranking(estimator: Any, X: Any, top: int) -> np.ndarray:
    if hasattr(estimator, "rank_labels"):
        return estimator.rank_labels(X, top)
    scores = (
        estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else estimator.decision_function(X)
    )
    if isinstance(scores, list):  # scikit-learn's multi-output form: a matrix per label
        classes = estimator.classes_
        scores = np.column_stack(
            [part @ np.asarray(classes[at], dtype=float) for at, part in enumerate(scores)]
        )
    return np.argsort(-np.asarray(scores), axis=1, kind="stable")[:, :top].astype(np.int16)
