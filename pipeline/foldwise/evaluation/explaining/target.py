"""The one number of a prediction that is explained."""

import numpy as np

from foldwise.estimators.outputs import Output


def classes_of(output: Output, positive: int | None) -> np.ndarray:
    """For each row, the class to explain: the positive one of two, or else the predicted one."""
    return output.prediction if positive is None else np.full(len(output.prediction), positive)


def by_class(output: Output, n_labels: int) -> np.ndarray:
    """As (row, class): probabilities, or failing those scores, or else 1 for the predicted class."""
    for values in (output.probability, output.decision):
        if values is not None:
            return np.nan_to_num(values, neginf=0)
    return np.eye(n_labels)[output.prediction]


def values_of(output: Output, classes: np.ndarray, n_labels: int) -> np.ndarray:
    """The prediction of a regression, or what `by_class` has for each row's own class."""
    return by_class(output, n_labels)[np.arange(len(classes)), classes] if n_labels else output.prediction
