"""`selection=smoothed`: the peak of the validation curve, once its noise is smoothed away."""

from dataclasses import dataclass

import numpy as np

from foldwise.evaluation.selection.curves import Choice, Curves
from foldwise.search.ordering import TIE, first_best

# Kernel widths on the log axis, widest first.
_WIDTHS = (0.85, 0.6, 0.42, 0.3)
# A smoothed peak that is this many standard errors below the plain winner calls for a narrower kernel.
_CLEARLY_WORSE = 2
# Scores more than this many median distances below the best are outliers, which would distort the curve.
_WILD = 20
_MOST_ANCHORS = 256


@dataclass(frozen=True, eq=False)
class SmoothCurve:
    """Heights, relative to the best mean score, at the `indices` of the values that never failed."""

    indices: np.ndarray
    positions: np.ndarray
    heights: np.ndarray

    def best(self) -> int:
        """The index of the highest value; the lowest among equals."""
        return int(self.indices[first_best(self.heights)])

    def peak(self) -> float:
        """The peak's position, interpolated between grid values with a parabola."""
        top = first_best(self.heights)
        if top in (0, len(self.heights) - 1):
            return float(self.positions[top])
        left, middle, right = self.positions[top - 1 : top + 2]
        rise = (self.heights[top] - self.heights[top - 1]) / (middle - left)
        fall = max(0, self.heights[top] - self.heights[top + 1]) / (right - middle)
        return float((left + middle + (right - left) * rise / (rise + fall)) / 2)


def choose_smoothed(curves: Curves) -> Choice:
    """The value at the top of the smoothed mean curve."""
    curve = smooth(log_axis(curves.values), curves.scores, curves.n_validation.sum() / curves.n_train.sum())
    index, plain = curve.best(), plain_best(curves.scores)
    chosen = f"{curves.values[index]:g}"
    if index == plain:
        return Choice(index, f"{chosen} has the best validation score, before and after smoothing the curve.")
    means = curves.scores[:, [plain, index]].mean(axis=0)
    return Choice(
        index,
        f"{curves.values[plain]:g} has the best validation score, but the smoothed curve, which also draws "
        f"on nearby values, peaks at {chosen}. Their own scores differ by {abs(means[0] - means[1]):.2g}.",
    )


def plain_best(scores: np.ndarray) -> int:
    """The index of the best mean among the values that never failed."""
    usable = _usable(scores)
    return int(usable[first_best(scores[:, usable].mean(axis=0))])


def log_axis(values: np.ndarray) -> np.ndarray:
    """Log positions of ascending values. A grid that reaches 0 is shifted to start at its step size."""
    values = np.asarray(values, dtype=float)
    finite = values[np.isfinite(values)]
    if len(finite) < 2:
        return np.arange(len(values), dtype=float)
    if finite[0] <= 0:
        values = values - finite[0] + (finite[1] - finite[0])
    if np.isposinf(values[-1]):
        values = np.append(values[:-1], values[-2] ** 2 / values[-3])
    return np.log(values)


def smooth(axis: np.ndarray, scores: np.ndarray, validation_ratio: float = 0) -> SmoothCurve:
    """Smooths the mean curve with the widest kernel whose peak is consistent with the splits' scores.

    `validation_ratio`, validation rows over training rows, allows for the overlap between the splits.
    """
    usable = _usable(scores)
    positions, scores = axis[usable], scores[:, usable]
    means = scores.mean(axis=0)
    heights = means - means.max()
    if len(usable) > 3:
        middle = np.median(heights)
        tamed = np.maximum(heights, _WILD * middle) if middle < -TIE else heights
        winner = scores[:, first_best(heights)]
        for width in _WIDTHS:
            smoothed = _local_parabolas(positions, tamed, width)
            if not _clearly_positive(winner - scores[:, first_best(smoothed)], validation_ratio):
                return SmoothCurve(usable, positions, smoothed)
    return SmoothCurve(usable, positions, heights)


def _usable(scores: np.ndarray) -> np.ndarray:
    usable = np.flatnonzero(np.isfinite(scores).all(axis=0))
    if not len(usable):
        raise ValueError("Every value failed on some split, so none can be chosen.")
    return usable


def _clearly_positive(differences: np.ndarray, validation_ratio: float) -> bool:
    if len(differences) < 2:
        return False
    error = differences.std(ddof=1) * np.sqrt(1 / len(differences) + validation_ratio)
    return bool(differences.mean() > _CLEARLY_WORSE * error + TIE)


def _local_parabolas(positions: np.ndarray, heights: np.ndarray, width: float) -> np.ndarray:
    """Local quadratic regression: unlike a moving average, it does not shift an asymmetric peak."""
    anchors = positions
    if len(positions) > _MOST_ANCHORS:
        even = np.linspace(positions[0], positions[-1], _MOST_ANCHORS)
        anchors = np.unique(positions[np.searchsorted(positions, even)])
    offsets = positions - anchors[:, None]
    # Weight by spacing, or the end of a linear grid that is dense on a log axis would dominate.
    weights = np.exp(-0.5 * (offsets / width) ** 2) * np.gradient(positions)
    powers = np.stack([np.ones_like(offsets), offsets, offsets**2], axis=1)
    weighted = powers * weights[:, None]
    # A small ridge penalty keeps the fit defined where a value has no close neighbours.
    normal = weighted @ powers.transpose(0, 2, 1) + np.diag([0, 1e-9, 1e-9])
    fitted = np.linalg.solve(normal, (weighted @ heights)[..., None])[:, 0, 0]
    return np.interp(positions, anchors, fitted)
