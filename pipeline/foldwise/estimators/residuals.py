"""How far each number lies from what the others predict, such as a weight given a length and a width.

Trees split on one column at a time, and so find this hard to see when columns are strongly correlated.
"""

import numpy as np

from foldwise.data.dataset import Features

_MOST_COLUMNS, _MOST_RESIDUALS = 256, 12
# The others must explain this share of a column's variance, or its residual is much like the column itself.
_LEAST_EXPLAINED = 1 / 3
_RIDGE = 1e-3


class Residuals:
    """Columns with no negative value are taken as logs, in which products become sums."""

    def __init__(self, features: Features, names: list[str], rows: np.ndarray) -> None:
        self.columns = names[:_MOST_COLUMNS]
        values = self._values(features, rows)
        self.usual, self.low, self.high = np.nanquantile(values, [0.5, 0, 1], axis=0)
        self.logged = self.low >= 0
        self.shifts = [
            np.quantile(one[one > 0], 0.1) if low == 0 else 0
            for one, low in zip(values.T, self.low, strict=True)
        ]
        values = self._straightened(values)
        self.centre, spread = values.mean(axis=0), values.std(axis=0) + 1e-12
        scaled = (values - self.centre) / spread
        precision = np.linalg.inv(scaled.T @ scaled / len(rows) + _RIDGE * np.eye(len(spread)))
        unexplained = 1 / np.diag(precision)
        kept = np.argsort(unexplained.round(6), kind="stable")[:_MOST_RESIDUALS]
        kept = kept[unexplained[kept] < 1 - _LEAST_EXPLAINED]
        self.names = [f"{self.columns[at]} (beyond the other numbers)" for at in kept]
        self.weights = (precision * unexplained / spread[:, None])[:, kept]

    def transform(self, features: Features, rows: np.ndarray) -> np.ndarray:
        # Rounded, so that equal rows get equal values whatever rows are beside them.
        return ((self._straightened(self._values(features, rows)) - self.centre) @ self.weights).round(6)

    def _values(self, features: Features, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([features.columns[name][rows] for name in self.columns])

    def _straightened(self, values: np.ndarray) -> np.ndarray:
        values = np.clip(np.where(np.isnan(values), self.usual, values), self.low, self.high)
        return np.log(values + self.shifts, out=values, where=self.logged)
