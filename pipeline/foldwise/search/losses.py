"""A smooth loss that stands in for the metric when growing a model, racing it and choosing blend weights.

Accuracy and ROC AUC move in jumps and ignore most of what a probability says, so they overfit sooner.
"""

import numpy as np

from foldwise.estimators.outputs import Output
from foldwise.search.metrics import Truth, plain_name

# Keeps one confident mistake from outweighing every other row.
_SMALLEST_PROBABILITY = 1e-3
_ABSOLUTE = ("mae", "mape")
_ALIGNED = ("accuracy", "average_precision", "brier", "log_loss", "roc_auc", "mse", "r2", "rmse", *_ABSOLUTE)


def is_aligned(metric: str) -> bool:
    """Whether the metric improves when the loss does. Others may reward what the loss knows nothing of."""
    return plain_name(metric) in _ALIGNED


def row_values(task: str, y: np.ndarray, output: Output) -> np.ndarray | None:
    """Each row's residual, or the probability of its true class. A blend's values are the blend of these."""
    if task == "regression":
        return output.prediction - y
    return None if output.probability is None else output.probability[np.arange(len(y)), y]


def row_weights(metric: str, truth: Truth) -> np.ndarray | None:
    if plain_name(metric) == "mape":
        return (1 if truth.weights is None else truth.weights) / np.abs(truth.y)
    return truth.weights


def loss(task: str, metric: str, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The mean loss over the last axis of `row_values`."""
    if task != "regression":
        each = -np.log((values + _SMALLEST_PROBABILITY) / (1 + _SMALLEST_PROBABILITY))
    else:
        each = np.abs(values) if plain_name(metric) in _ABSOLUTE else np.square(values)
    return each.mean(axis=-1) if weights is None else each @ weights / (weights.sum() or 1)
