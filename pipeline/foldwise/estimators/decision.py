"""What a saved model does after its estimator: calibrate, apply a threshold, or add an interval."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin

from foldwise.estimators.outputs import Output, widened

_SMALLEST_PROBABILITY = 1e-6


class GivenScores(ClassifierMixin, BaseEstimator):
    """Answers with its input, a column per class, so that scikit-learn can calibrate stored scores."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X.argmax(axis=1)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 1] if X.shape[1] == 2 else X


def log_odds(output: Output) -> np.ndarray:
    """Each class's log-odds or, from an estimator without probabilities, its scores."""
    if output.probability is not None:
        return logit(np.clip(output.probability, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY))
    assert output.decision is not None
    return np.nan_to_num(output.decision, neginf=logit(_SMALLEST_PROBABILITY))


@dataclass(frozen=True, eq=False)
class Calibration:
    # A CalibratedClassifierCV around GivenScores, and the codes of the classes that it saw.
    fitted: Any
    classes: np.ndarray
    # The share of probability that is spread evenly, since isotonic regression gives exact zeros.
    doubt: float

    def probabilities(self, output: Output) -> np.ndarray:
        scores = log_odds(output)
        found = widened(
            self.fitted.predict_proba(scores[:, self.classes]), self.classes, scores.shape[1], 0.0
        )
        return (1 - self.doubt) * found + self.doubt / scores.shape[1]


@dataclass(frozen=True, eq=False)
class Margins:
    """How far the truth may lie below and above a prediction: given at `centres`, and interpolated."""

    centres: np.ndarray
    below: np.ndarray
    above: np.ndarray
    # Whether all three are in logs of the target.
    in_logs: bool = False
    lowest: float = -np.inf

    def at(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.interp(prediction, self.centres, self.below), np.interp(
            prediction, self.centres, self.above
        )

    def around(self, prediction: np.ndarray) -> np.ndarray:
        centre = np.log(prediction) if self.in_logs else prediction
        below, above = self.at(centre)
        ends = np.column_stack([centre - below, centre + above])
        return np.maximum(np.exp(ends) if self.in_logs else ends, self.lowest)


@dataclass(frozen=True, eq=False)
class Decision:
    calibration: Calibration | None = None
    # Rows are called `positive` (a class code) from this probability up.
    threshold: float | None = None
    positive: int | None = None
    margins: Margins | None = None

    def applied(self, output: Output) -> Output:
        if self.margins:
            return replace(output, interval=self.margins.around(output.prediction))
        if self.calibration:
            probability = self.calibration.probabilities(output)
            output = Output(probability.argmax(axis=1).astype(np.int16), probability)
        if self.threshold is None:
            return output
        assert self.positive is not None
        return at_threshold(output, self.positive, self.threshold)


def at_threshold(output: Output, positive: int, threshold: float) -> Output:
    assert output.probability is not None
    acts = output.probability[:, positive] >= threshold
    return replace(output, prediction=np.where(acts, positive, 1 - positive).astype(np.int16))
