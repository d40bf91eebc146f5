"""Choosing the peak of a smoothed validation curve."""

import numpy as np

from foldwise.selection.curves import Choice, Curves

_WIDTH = 0.35


def choose_smoothed(curves: Curves) -> Choice:
    """The value at the peak of the smoothed mean curve."""
    usable = np.flatnonzero(np.isfinite(curves.scores).all(axis=0))
    values = curves.values[usable]
    x = np.log(np.maximum(values, values[values > 0].min(initial=1) / 2))
    weights = np.exp(-0.5 * ((x[:, None] - x) / _WIDTH) ** 2) * (np.gradient(x) if len(x) > 1 else 1)
    index = int(usable[np.argmax(weights @ curves.scores[:, usable].mean(axis=0) / weights.sum(axis=1))])
    return Choice(index, f"The smoothed curve peaks at {curves.values[index]:g}.")
