"""Maps numbers to positions and shades, for the charts drawn in plain HTML."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

# The shade is laid over the page, so text is readable on it in either theme.
_SHADE, _FAINTEST, _DEEPEST = "#2b8ccf", 0.03, 0.7


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> Self:
        known = [value for value in values if value is not None and np.isfinite(value)]
        return cls(min(known, default=0.0), max(known, default=0.0))

    def share(self, value: float) -> float:
        if self.high <= self.low or np.isnan(value):
            return 0.5
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low)))

    def percent(self, value: float) -> str:
        return f"{100 * self.share(value):.1f}%"

    def shade(self, value: float, rising: bool = True) -> str:
        share = self.share(value) if rising else 1 - self.share(value)
        return f"{_SHADE}{round(255 * (_FAINTEST + share * (_DEEPEST - _FAINTEST))):02x}"


def without_stragglers(scores: Iterable[float], higher_is_better: bool, reach: float = 30) -> list[float]:
    """Drops outlying scores, for the plot's scale: over `reach` times the upper-quartile gap to the best."""
    known = np.array([score for score in scores if np.isfinite(score)])
    if len(known) < 4:
        return known.tolist()
    behind = known.max() - known if higher_is_better else known - known.min()
    usual = np.quantile(behind, 0.75, method="lower")
    return known[behind <= reach * usual].tolist() if usual > 1e-12 else known.tolist()


def evenly(count: int, most: int) -> list[int]:
    """Up to `most` evenly spaced indices below `count`, including the first and last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
