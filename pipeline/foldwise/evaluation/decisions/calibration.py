"""Calibrates probabilities on validation predictions, with scikit-learn's calibrators."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV

from foldwise.errors import RunError
from foldwise.estimators.decision import Calibration, GivenScores, log_odds
from foldwise.estimators.outputs import Output
from foldwise.search import losses
from foldwise.search.metrics import Truth

# With fewer rows, isotonic regression overfits (Niculescu-Mizil and Caruana 2005).
_ROWS_FOR_ISOTONIC = 1_000


def fit(truth: Truth, output: Output, halves: np.ndarray) -> tuple[Calibration, str]:
    """The calibration and its method's name: whichever does better when fitted on one half of the rows."""
    if len(np.unique(truth.y)) < 2:
        raise RunError("Probabilities cannot be calibrated: the validation rows hold only one class.")
    method = "sigmoid"
    if len(truth.y) >= _ROWS_FOR_ISOTONIC and all(
        len(np.unique(truth.y[side])) > 1 for side in (halves, ~halves)
    ):
        method = min(
            ("sigmoid", "isotonic"), key=lambda name: _loss_on_other_half(name, truth, output, halves)
        )
    return _fitted(method, truth, output), method


def _fitted(method: str, truth: Truth, output: Output) -> Calibration:
    (classes, y), rows = np.unique(truth.y, return_inverse=True), np.arange(len(truth.y))
    calibrator = CalibratedClassifierCV(GivenScores(), method=method, cv=[(rows, rows)], ensemble=True)
    calibrator.fit(log_odds(output)[:, classes], y, sample_weight=truth.weights)
    calibrator.cv = None  # the saved model has no use for the rows
    needs_doubt = method == "isotonic" or len(classes) < truth.n_labels
    return Calibration(calibrator, classes, 1 / len(y) if needs_doubt else 0.0)


def _loss_on_other_half(method: str, truth: Truth, output: Output, halves: np.ndarray) -> float:
    of_truth = np.empty(len(truth.y))
    for side in (halves, ~halves):
        probability = _fitted(method, truth.take(~side), output.take(~side)).probabilities(output.take(side))
        of_truth[side] = probability[np.arange(side.sum()), truth.y[side]]
    return float(losses.loss("classification", "log_loss", of_truth, truth.weights))
