"""The mean target of the nearest training rows in the plane of two columns, such as a map's."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from foldwise.data.dataset import Features

_COUNTS = (6, 24)
_NEAREST_TO_CHOOSE = 6
# In standard errors. Dozens of planes are tried, and neighbours' errors are not independent.
_LEAST_EVIDENCE = 6


class Nearby:
    def __init__(
        self, features: Features, names: tuple[str, str], rows: np.ndarray, targets: np.ndarray
    ) -> None:
        self.plane, self.targets = names, targets
        self.scales = [_scale(features.columns[name][rows]) for name in names]
        self.points = self._points(features, rows)

    @property
    def names(self) -> list[str]:
        width = self.targets.shape[1]
        return [
            f"{' x '.join(self.plane)} (nearest {count}, {at + 1})"
            for count in _COUNTS
            for at in range(width)
        ]

    def transform(self, features: Features, rows: np.ndarray) -> np.ndarray:
        return self._means(np.arange(len(self.points)), self._points(features, rows))

    def cross_fitted(self, splits: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """For the training rows, each from the rows that it may learn from."""
        columns = np.full((len(self.points), len(self.names)), np.nan)
        for learn, encode in splits:
            if learn.any() and encode.any():
                columns[encode] = self._means(np.flatnonzero(learn), self.points[encode])
        return columns

    def _points(self, features: Features, rows: np.ndarray) -> np.ndarray:
        pairs = zip(self.plane, self.scales, strict=True)
        return np.column_stack([_scaled(features.columns[name][rows], *scale) for name, scale in pairs])

    def _means(self, known: np.ndarray, points: np.ndarray) -> np.ndarray:
        ranks = range(1, min(max(_COUNTS), len(known)) + 1)
        nearest = known[KDTree(self.points[known]).query(points, ranks)[1]]
        return np.column_stack(
            [one[nearest[:, :count]].mean(axis=1) for count in _COUNTS for one in self.targets.T]
        )


def best_plane(
    features: Features, names: list[str], rows: np.ndarray, errors: np.ndarray
) -> tuple[str, str] | None:
    """The pair in which neighbours' errors are most alike, if they clearly are."""
    columns = {name: features.columns[name][rows] for name in names}
    scaled = {name: _scaled(values, *_scale(values)) for name, values in columns.items()}
    evidence = {}
    for pair in itertools.combinations(names, 2):
        points = np.column_stack([scaled[name] for name in pair])
        nearest = KDTree(points).query(points, _NEAREST_TO_CHOOSE + 1)[1]
        others = (nearest != np.arange(len(rows))[:, None])[:, :, None]
        products = (errors * (errors[nearest] * others).sum(axis=1)).sum(axis=1)
        evidence[pair] = products.sum() / (np.linalg.norm(products) or 1)
    best = max(evidence, key=evidence.__getitem__, default=None)
    return best if best and evidence[best] > _LEAST_EVIDENCE else None


def _scale(values: np.ndarray) -> tuple[float, float]:
    low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9])
    return middle, (high - low) or 1


def _scaled(values: np.ndarray, middle: float, spread: float) -> np.ndarray:
    # Rounded, so that a file with fewer digits gives the same neighbours.
    return np.round(np.clip(np.nan_to_num((values - middle) / spread), -1e6, 1e6), 6)
