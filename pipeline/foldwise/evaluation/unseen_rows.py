"""The kinds of row that a small sample may lack: bad mistakes, and clear successes.

A bootstrap can only repeat the rows that it has, so ten positives that were all found give a recall of 1 in
every draw. Adding a few such rows to each draw does for any metric what Clopper and Pearson's interval does
for a share. Their effect fades as the sample grows.
"""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.estimators.outputs import Output
from foldwise.search.metrics import Truth

# How many times a draw holds each extra row, on average, and the most for all classes together.
_RATE, _MOST_IN_ALL, _RATE_OF_NUMBERS = 0.7, 2.1, 0.3
# A regression's extra error, as a multiple of the largest that was seen.
_BEYOND_LARGEST = 2.0


@dataclass(frozen=True, eq=False)
class Extra:
    y: np.ndarray
    output: Output
    rate: float = _RATE


def both_kinds(truth: Truth, output: Output) -> list[Extra]:
    if truth.y.ndim == 2:
        return [_of_rankings(truth, output, right) for right in (False, True)]
    make = _of_classes if truth.n_labels else _of_numbers
    return [make(truth, output, right) for right in (False, True)]


def _of_numbers(truth: Truth, output: Output, right: bool) -> Extra:
    errors = output.prediction - truth.y
    # The largest error, and the largest relative to the truth.
    relative = np.abs(errors) / np.maximum(np.abs(truth.y), np.finfo(float).eps)
    rows = np.array([np.abs(errors).argmax(), relative.argmax()])
    y, size = truth.y[rows], errors[rows] * _BEYOND_LARGEST if errors.any() else truth.y.std()
    prediction = y if right else y + size
    if output.prediction.min() >= 0:  # a metric may be undefined below 0
        prediction = np.maximum(prediction, min(output.prediction.min(), y.min()))
    interval = None if output.interval is None else y[:, None] + np.full((1, 2), 0 if right else np.inf)
    return Extra(y, Output(prediction, interval=interval), _RATE_OF_NUMBERS)


def _of_classes(truth: Truth, output: Output, right: bool) -> Extra:
    """A row of each class, confidently given its own class or the next."""
    width = next((p.shape[1] for p in (output.probability, output.decision) if p is not None), truth.n_labels)
    y = np.unique(truth.y)
    called = np.minimum(y, width - 1) if right else (y + 1) % width
    chosen, probability, decision = called[:, None] == np.arange(width), None, None
    if output.probability is not None:
        # As sure as the model has ever been, within what this many rows can show.
        doubt = np.clip(output.probability.min(), len(truth.y) ** -2.0 / width, 1 / (len(truth.y) + width))
        probability = np.where(chosen, 1 - (width - 1) * doubt, doubt)
    if output.decision is not None:
        decision = np.where(chosen, 1.0, -1.0) * (np.abs(np.nan_to_num(output.decision, neginf=0)).max() + 1)
    return Extra(y, Output(called, probability, decision), min(_RATE, _MOST_IN_ALL / len(y)))


def _of_rankings(truth: Truth, output: Output, right: bool) -> Extra:
    ranking = np.full_like(output.prediction[:1], -1)
    ranking[0, 0] = 0 if right else -1
    return Extra(np.arange(truth.y.shape[1])[None] == 0, replace(output.take([0]), prediction=ranking))
