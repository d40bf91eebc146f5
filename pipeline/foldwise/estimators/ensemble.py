"""A weighted blend of refitted models."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from foldwise.data.dataset import Dataset, Features
from foldwise.estimators import outputs
from foldwise.estimators.model import Model
from foldwise.estimators.objects import in_codes
from foldwise.estimators.outputs import Output, Shape

# Keeps one member's certainty from overruling the others in a geometric blend.
_SMALLEST_PROBABILITY = 2e-5


class Ensemble(Model):
    """With a `temperature`, probabilities are blended geometrically, and then sharpened or softened by it."""

    def __init__(
        self,
        members: list[Model],
        weights: Sequence[float],
        temperature: float | None,
        reading: dict[str, Any],
    ) -> None:
        first = members[0]
        super().__init__(first.task, first.labels, reading, first.vocabulary, None, None)
        self.members = members
        self.weights = list(weights)
        self.temperature = temperature

    def _singles(self) -> list[Model]:
        return self.members

    def _refit(self, dataset: Dataset, given_y: Any) -> None:
        members = [copy.copy(member) for member in self.members]
        for member in members:
            member._refit(dataset, given_y)
        self.members = members

    def _before_decision(self, features: Features, rows: np.ndarray, shape: Shape) -> Output:
        def values(member: Model) -> np.ndarray:
            if self.task == "regression":
                return member._before_decision(features, rows, shape).prediction
            estimator = in_codes(member.estimator, member.preprocessor, self._label_values)
            X = member.preprocessor.transform(features, rows)
            classes = getattr(estimator, "classes_", np.arange(shape.n_labels))
            return outputs.widened(estimator.predict_proba(X), classes, shape.n_labels, 0.0)

        return blend(map(values, self.members), self.weights, self.temperature)


def blend(values: Iterable[np.ndarray], weights: Iterable[float], temperature: float | None = None) -> Output:
    """The weighted mean of numbers, or of class probabilities."""
    values = map(logs_of, values) if temperature else values
    mean: Any = sum(weight * value for value, weight in zip(values, weights, strict=True))
    if mean.ndim == 1:
        return outputs.of_numbers(mean)
    return Output(
        mean.argmax(axis=1).astype(np.int16), softmax(mean / temperature, axis=1) if temperature else mean
    )


def logs_of(probability: np.ndarray) -> np.ndarray:
    return np.log(probability + _SMALLEST_PROBABILITY)
