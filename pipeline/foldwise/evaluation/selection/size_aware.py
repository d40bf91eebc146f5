"""`selection=size_aware`: the best value for the number of rows that the refit will have."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.splits.smaller import SHARES
from foldwise.evaluation.selection.curves import Choice, Curves
from foldwise.evaluation.selection.smoothing import SmoothCurve, log_axis, plain_best, smooth

# Drift is the exponent in `best value ~ rows ** drift`. Its prior has mean 0 and this standard deviation.
_DRIFT_SPREAD = 0.25


@dataclass(frozen=True, eq=False)
class _Level:
    """The smoothed curve at one training size."""

    rows: float
    curve: SmoothCurve


def choose_size_aware(curves: Curves, drift: Curves, refit_rows: int) -> Choice:
    """Extrapolates each training size's curve to `refit_rows` using the drift; picks their sum's peak."""
    axis = log_axis(curves.values)
    full = _level(axis, curves, np.arange(len(curves.scores)))
    batches = _batches(drift)
    levels = [full, *(_level(axis, drift, batch) for batch in batches)]
    measured, trusted = _drift(levels, _peak_variance(axis, drift, batches))

    positions = full.curve.positions
    pooled = np.zeros(len(positions))
    for level in levels:
        # The equivalent, at this training size, of each value for the refit.
        counterparts = positions + trusted * np.log(level.rows / refit_rows)
        pooled += level.rows / full.rows * np.interp(counterparts, level.curve.positions, level.curve.heights)
    index = SmoothCurve(full.curve.indices, positions, pooled).best()

    plain, smoothed, chosen = curves.values[[plain_best(curves.scores), full.curve.best(), index]]
    reason = (
        f"With {full.rows:,.0f} training rows, {plain:g} has the best validation score and the smoothed "
        f"curve peaks at {smoothed:g}. "
    )
    if not batches:
        return Choice(index, reason + "No smaller training set could be scored, so no drift is assumed.")
    return Choice(
        index,
        reason + f"From {min(level.rows for level in levels):,.0f} rows up, the peak moves by a factor of "
        f"{2**measured:.2f} when the rows double ({2**trusted:.2f} after allowing for noise), and all sizes "
        f"together point to {chosen:g} for the refit's {refit_rows:,} rows.",
    )


def _batches(drift: Curves) -> list[np.ndarray]:
    """The drift splits grouped by training fraction, without those on which every value failed."""
    scored = np.isfinite(drift.scores)
    shares = np.array_split(np.arange(len(scored)), len(SHARES))
    batches = [splits[scored[splits].any(axis=1)] for splits in shares if len(splits)]
    return [splits for splits in batches if len(splits) and scored[splits].all(axis=0).any()]


def _level(axis: np.ndarray, curves: Curves, splits: np.ndarray) -> _Level:
    rows = curves.n_train[splits].mean()
    return _Level(rows, smooth(axis, curves.scores[splits], curves.n_validation[splits].mean() / rows))


def _peak_variance(axis: np.ndarray, drift: Curves, batches: list[np.ndarray]) -> float:
    """The variance of the peak's position between splits of the same size."""
    variances = [
        np.var([smooth(axis, drift.scores[[split]]).peak() for split in batch], ddof=1)
        for batch in batches
        if len(batch) > 1
    ]
    return float(np.mean(variances)) if variances else np.inf


def _drift(levels: list[_Level], peak_variance: float) -> tuple[float, float]:
    """The slope of the peak against log size: as measured, and shrunk towards zero."""
    sizes = np.log([level.rows for level in levels])
    sizes -= sizes.mean()
    spread = sizes @ sizes
    if spread < 1e-9:
        return 0.0, 0.0
    slope = sizes @ [level.curve.peak() for level in levels] / spread
    # All splits share the same rows, so a size's mean is treated as no more precise than a single split.
    shrunk = slope * _DRIFT_SPREAD**2 / (_DRIFT_SPREAD**2 + peak_variance / spread)
    return float(slope), float(np.clip(shrunk, -1, 1))
