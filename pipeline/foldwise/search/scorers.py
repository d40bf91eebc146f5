"""Applies scikit-learn scorers to a cell: to its stored predictions, or else to its fitted estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from foldwise.data.raw import Raw
from foldwise.estimators.outputs import Output

# By name, a score or the reason why there is none. A training score's name starts with "train ".
Scores = dict[str, float | str]


class Replay(BaseEstimator):
    """Stands in for a fitted estimator, and answers with its stored output.

    `classes` are the labels by code (none in regression), and `trained` the codes that it was fitted on.
    """

    def __init__(self, output: Output, classes: np.ndarray, trained: np.ndarray) -> None:
        self.output, self.classes, self.trained = output, classes, trained

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if len(self.classes) else "regressor"
        return tags

    def __getattr__(self, name: str) -> Any:
        if name == "predict_proba" and self.output.probability is not None:
            return self._named(name, self.output.probability[:, self.trained])
        if name == "decision_function" and self.output.decision is not None:
            scores = self.output.decision[:, self.trained]
            return self._named(name, scores[:, 1] if len(self.trained) == 2 else scores)
        raise AttributeError(f"this model has no {name}")

    @property
    def classes_(self) -> np.ndarray:
        return self.classes[self.trained]

    def predict(self, X: Any) -> np.ndarray:
        return self.classes[self.output.prediction] if len(self.classes) else self.output.prediction

    @staticmethod
    def _named(name: str, values: np.ndarray) -> Callable[[Any], np.ndarray]:
        def method(X: Any) -> np.ndarray:
            return values

        method.__name__ = name  # scorers go by it
        return method


@dataclass(frozen=True)
class ScorerSet:
    by_name: dict[str, Callable[..., Any]]
    # Those that take the rows' sample_weight.
    weighted: tuple[str, ...] = ()
    on_training_rows: bool = False

    def scores(self, estimator: Any, validation: Raw, train: Raw | None = None) -> Scores:
        found = self._on(estimator, validation)
        if train and self.on_training_rows:
            found |= {f"train {name}": score for name, score in self._on(estimator, train).items()}
        return found

    def _on(self, estimator: Any, rows: Raw) -> Scores:
        found: Scores = {}
        for name, scorer in self.by_name.items():
            weights = {"sample_weight": rows.row_params["sample_weight"]} if name in self.weighted else {}
            try:
                score = scorer(estimator, rows.X, rows.y, **weights)
                found |= {
                    k: float(v) for k, v in (score if isinstance(score, dict) else {name: score}).items()
                }
            except Exception as error:
                found[name] = f"{type(error).__name__}: {error}"
        return found
