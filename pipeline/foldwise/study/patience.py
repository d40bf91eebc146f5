"""The stopping rule of Olsson (2006)."""

import math
from collections.abc import Iterable

from foldwise.search.ordering import TIE


def best_before_stop(gains: Iterable[float], patience: int | None) -> int | None:
    """The position of the best gain, taking no more once `patience` in a row have not beaten it."""
    best, best_gain = None, -math.inf
    for position, gain in enumerate(gains):
        if gain > best_gain + TIE:
            best, best_gain = position, gain
        if patience and position - (-1 if best is None else best) >= patience:
            break
    return best
