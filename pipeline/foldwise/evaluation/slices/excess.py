"""Tests whether a slice's rows have more error than other rows like them (direct standardisation)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from foldwise.evaluation import units
from foldwise.evaluation.jackknife import error_and_freedom


@dataclass(frozen=True, eq=False)
class Errors:
    """One for each row, however often it was predicted. Rows are compared within their stratum."""

    values: np.ndarray
    strata: np.ndarray
    weights: np.ndarray
    # Codes from 0 up, if rows come in groups or in blocks of time.
    groups: np.ndarray | None

    def evened(self, slices: np.ndarray) -> np.ndarray:
        """Weights that give every slice the same mix of strata."""
        cells = slices * (self.strata.max() + 1) + self.strata
        whole, own = (np.bincount(codes, self.weights)[codes] for codes in (slices, cells))
        return np.divide(self.weights * whole, own, out=np.zeros(len(own)), where=own > 0)

    def excess(
        self, inside: np.ndarray, elsewhere: np.ndarray | None = None, counted: int = 1
    ) -> tuple[float, float]:
        """The slice's error as a multiple of what its strata have in the other rows, and the one-sided p.

        `elsewhere` holds other weights for those rows. `counted` says how many rows each error shows in.
        """
        cells = 2 * self.strata + inside
        weights = self.weights if elsewhere is None else np.where(inside, self.weights, elsewhere)
        mass, total = (
            np.bincount(cells, part, 2 * self.strata.max() + 2).reshape(-1, 2)
            for part in (weights, weights * self.values)
        )
        compared = (mass > 0).all(axis=1)
        means = np.divide(total, mass, out=np.zeros_like(total), where=mass > 0)
        observed, expected = (float(means[compared, side] @ mass[compared, 1]) for side in (1, 0))
        if observed <= expected:
            return 1.0, 1.0
        # Each stratum's other rows are scaled to weigh as much as its rows in the slice.
        scale = np.divide(mass[:, 1], mass[:, 0], out=np.zeros(len(mass)), where=compared)
        contrast = weights * np.column_stack([-scale, compared]).ravel()[cells]
        p = self._p_of_rows(contrast, (observed - expected) / counted)
        if self.groups is not None:
            residuals = contrast * (self.values - means.ravel()[cells])
            p = max(p, self._p_of_groups(inside, residuals, (observed - expected) / counted))
        return observed / expected if expected else np.inf, p

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the second and third central moments of its stratum's errors."""
        mass = np.maximum(np.bincount(self.strata, self.weights), np.finfo(float).tiny)

        def mean(values: np.ndarray) -> np.ndarray:
            return (np.bincount(self.strata, self.weights * values) / mass)[self.strata]

        centred = self.values - mean(self.values)
        return mean(centred**2), mean(centred**3)

    def _p_of_rows(self, contrast: np.ndarray, excess: float) -> float:
        """Errors are skewed, so the tail is that of a gamma distribution with the same three moments."""
        second, third = self._moments
        if not (variance := np.square(contrast) @ second):
            return 1.0
        z, skew = excess / variance**0.5, (contrast * np.square(contrast)) @ third / variance**1.5
        if skew < 1e-3:
            return special.ndtr(-z)
        return special.gammaincc(4 / skew**2, 4 / skew**2 + 2 * z / skew)

    def _p_of_groups(self, inside: np.ndarray, residuals: np.ndarray, excess: float) -> float:
        """With the variance from leaving out one group at a time.

        A slice of few groups is taken to vary from group to group as the other rows do.
        """
        assert self.groups is not None
        own, others = (np.bincount(self.groups, self.weights * side) for side in (inside, ~inside))
        if np.count_nonzero(others) < units.FEWEST:
            return 1.0
        influences = np.bincount(self.groups, residuals * ~inside) / np.sqrt(1 - others / others.sum())
        if np.count_nonzero(own) >= units.FEWEST:
            influences += np.bincount(self.groups, residuals * inside) / np.sqrt(1 - own / own.sum())
        else:
            influences *= np.sqrt(1 + _effective_count(others) / _effective_count(own))
        error, freedom = error_and_freedom(influences)
        return special.stdtr(freedom, -excess / error) if error else 0.0


def _effective_count(masses: np.ndarray) -> float:
    return masses.sum() ** 2 / np.square(masses).sum()
