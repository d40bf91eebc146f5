"""A smooth loss that stands in for the metric when growing a model, racing it and choosing blend weights.

Accuracy and ROC AUC move in jumps and ignore most of what a probability says, so they overfit sooner.
"""

import numpy as np

from foldwise.estimators.outputs import Output

# Keeps one confident mistake from outweighing every other row.
_SMALLEST_PROBABILITY = 1e-3
# The metrics that improve when the loss does. The others reward a threshold that the loss knows nothing of.
ALIGNED_METRICS = ("accuracy", "brier", "log_loss", "roc_auc", "mae", "mse", "r2", "rmse")


def row_values(task: str, y: np.ndarray, output: Output) -> np.ndarray | None:
    """Each row's residual, or the probability of its true class. A blend's values are the blend of these."""
    if task == "regression":
        return output.prediction - y
    return None if output.probability is None else output.probability[np.arange(len(y)), y]


def loss(task: str, metric: str, values: np.ndarray) -> np.ndarray:
    """The mean loss over the last axis of `row_values`."""
    if task != "regression":
        return -np.log((values + _SMALLEST_PROBABILITY) / (1 + _SMALLEST_PROBABILITY)).mean(axis=-1)
    return (np.abs(values) if metric == "mae" else np.square(values)).mean(axis=-1)
