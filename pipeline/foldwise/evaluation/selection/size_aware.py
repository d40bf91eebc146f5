"""`selection=size_aware`: the best value for the number of rows that the refit will have."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.selection.curves import Choice, Curves
from foldwise.selection.smoothing import SmoothCurve, log_axis, plain_best, smooth
from foldwise.splits.split import Split

# The drift splits: shares of the training rows, and how many splits each share gets.
_SHARES = (0.4, 0.6, 0.8)
_REPEATS = 5
_ENOUGH_VALIDATION_ROWS = 2_000
# Drift is the exponent in `best value ~ rows ** drift`. Before the data speak, it is 0 give or take this.
_DRIFT_SPREAD = 0.25


@dataclass(frozen=True, eq=False)
class _Level:
    """The smoothed curve at one training size."""

    rows: float
    curve: SmoothCurve


def drift_splits(
    splits: Sequence[Split], groups: np.ndarray | None, seed: int, *, in_time_order: bool = False
) -> list[Split]:
    """Splits with fewer training rows, `_REPEATS` for each of `_SHARES` in turn."""
    # A stream of its own, since the given splits were shuffled with the bare seed.
    rng = np.random.default_rng([seed, 1])
    given = [splits[at] for at in np.linspace(0, len(splits) - 1, _REPEATS).round().astype(int)]
    if in_time_order:
        return [_thinned(split, share, groups, rng) for share in _SHARES for split in given]

    rows = np.unique(np.concatenate([part for split in given for part in (split.train, split.validation)]))
    n_train = np.mean([len(split.train) for split in given])
    n_validation = max(_ENOUGH_VALIDATION_ROWS, *(len(split.validation) for split in given))
    drawn = []
    for share in _SHARES:
        place = _shuffled_places(rows, groups, rng)
        n_places = place.max() + 1
        # Evenly spaced turns of one order use the rows about equally often, which independent draws do not.
        for repeat in range(_REPEATS):
            turned = (place + repeat * n_places // _REPEATS) % n_places
            cut = min(_places_holding(turned, share * n_train), n_places - 1)
            end = cut + _places_holding(turned[turned >= cut] - cut, n_validation)
            drawn.append(Split(rows[turned < cut], rows[(turned >= cut) & (turned < end)]))
    return drawn


def choose_size_aware(curves: Curves, drift: Curves, refit_rows: int) -> Choice:
    """Move the curve of each training size to `refit_rows` along the drift, and take the top of their sum."""
    axis = log_axis(curves.values)
    full = _level(axis, curves, np.arange(len(curves.scores)))
    batches = _batches(drift)
    levels = [full, *(_level(axis, drift, batch) for batch in batches)]
    measured, trusted = _drift(levels, _peak_variance(axis, drift, batches))

    positions = full.curve.positions
    pooled = np.zeros(len(positions))
    for level in levels:
        # Where a value for the refit would lie at this level's size.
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


def _shuffled_places(rows: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Each row's place in a random order, where the rows of a group share one place."""
    units, unit_of = np.unique(rows if groups is None else groups[rows], return_inverse=True)
    return rng.permutation(len(units))[unit_of]


def _places_holding(place: np.ndarray, n_rows: float) -> int:
    """How many places from the front, at least one, come nearest to holding so many rows."""
    return int(np.abs(np.bincount(place).cumsum() - n_rows).argmin()) + 1


def _thinned(split: Split, share: float, groups: np.ndarray | None, rng: np.random.Generator) -> Split:
    # The boundary stays where it is: only the caller knows which rows share a time.
    place = _shuffled_places(split.train, groups, rng)
    return Split(split.train[place < _places_holding(place, share * len(place))], split.validation)


def _batches(drift: Curves) -> list[np.ndarray]:
    """The drift splits of each share, less those on which everything failed."""
    scored = np.isfinite(drift.scores)
    shares = np.array_split(np.arange(len(scored)), len(_SHARES))
    batches = [splits[scored[splits].any(axis=1)] for splits in shares if len(splits)]
    return [splits for splits in batches if len(splits) and scored[splits].all(axis=0).any()]


def _level(axis: np.ndarray, curves: Curves, splits: np.ndarray) -> _Level:
    rows = curves.n_train[splits].mean()
    return _Level(rows, smooth(axis, curves.scores[splits], curves.n_validation[splits].mean() / rows))


def _peak_variance(axis: np.ndarray, drift: Curves, batches: list[np.ndarray]) -> float:
    """How far the peaks of single splits of one size scatter."""
    variances = [
        np.var([smooth(axis, drift.scores[[split]]).peak() for split in batch], ddof=1)
        for batch in batches
        if len(batch) > 1
    ]
    return float(np.mean(variances)) if variances else np.inf


def _drift(levels: list[_Level], peak_variance: float) -> tuple[float, float]:
    """The slope of the peak against log size, and what is left of it after shrinking it towards zero."""
    sizes = np.log([level.rows for level in levels])
    sizes -= sizes.mean()
    spread = sizes @ sizes
    if spread < 1e-9:
        return 0.0, 0.0
    slope = sizes @ [level.curve.peak() for level in levels] / spread
    # All splits come from the same rows, so a level is taken to be no surer than one of its splits.
    shrunk = slope * _DRIFT_SPREAD**2 / (_DRIFT_SPREAD**2 + peak_variance / spread)
    return float(slope), float(np.clip(shrunk, -1, 1))
