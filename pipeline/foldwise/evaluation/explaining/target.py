"""The one number of a prediction that is explained."""

import numpy as np

from foldwise.estimators.outputs import Output


def classes_of(output: Output, labels: tuple[str, ...], positive: str | None) -> np.ndarray:
    """For each row, the class to explain: the positive one of two, or else the predicted one."""
    if labels and positive is None:
        return output.prediction
    return np.full(len(output.prediction), labels.index(positive) if labels else 0)


def by_class(output: Output, n_labels: int) -> np.ndarray:
    """As (row, class): probabilities, or failing those scores, or else 1 for the predicted class."""
    for values in (output.probability, output.decision):
        if values is not None:
            return np.nan_to_num(values, neginf=0)
    return np.eye(n_labels)[output.prediction]


def values_of(output: Output, classes: np.ndarray, n_labels: int) -> np.ndarray:
    """The prediction of a regression, or what `by_class` has for each row's own class."""
    return by_class(output, n_labels)[np.arange(len(classes)), classes] if n_labels else output.prediction
