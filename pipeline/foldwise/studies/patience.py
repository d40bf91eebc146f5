"""The stopping rule of Olsson (2006)."""

import math
from collections.abc import Iterable

from foldwise.search.ordering import TIE


def best_before_stop(gains: Iterable[float], patience: int | None) -> int | None:
    """The index of the best gain, stopping early after `patience` values in a row without improvement."""
    best, best_gain = None, -math.inf
    for position, gain in enumerate(gains):
        if gain > best_gain + TIE:
            best, best_gain = position, gain
        if patience and position - (-1 if best is None else best) >= patience:
            break
    return best
