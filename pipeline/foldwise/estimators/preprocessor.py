"""Turns features into the matrix that an estimator takes, learning from the training rows alone.

It equals scikit-learn's SimpleImputer, StandardScaler, OneHotEncoder and TfidfTransformer side by side, but
fills one matrix column by column: no copies of a large table, and no fixed cost on thousands of small splits.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from foldwise.data.dataset import Features, is_category

MISSING = "(missing)"
_MOST_ROWS_IN_ONE_GO, _ROWS_AT_ONCE = 50_000, 10_000


class Preprocessor:
    """`kind` is `auto`, `none` (the columns as they are), `counts` (of the text's terms) or `nothing`."""

    def __init__(
        self,
        kind: str,
        impute: str = "median",
        scale: bool = True,
        max_categories: int = 100,
        centre: bool = True,
    ) -> None:
        self.kind = kind
        self.impute = impute
        self.scale = scale
        self.max_categories = max_categories
        self.centre = centre

    def fit(self, features: Features, rows: np.ndarray) -> "Preprocessor":
        # name -> (value for a gap, centre, spread)
        self.numbers_: dict[str, tuple[float, float, float]] = {}
        self.categories_: dict[str, list[str]] = {}
        self.terms_: np.ndarray | None = None
        if self.kind == "none":
            self.numbers_ = dict.fromkeys(features.columns, (np.nan, 0.0, 1.0))
        if self.kind != "auto":
            return self
        for name, values in expanded(features, rows):
            if isinstance(values, tuple):
                self.categories_[name] = commonest(values[0], values[1], self.max_categories)
            else:
                self.numbers_[name] = self._statistics(values)
        if features.documents:
            counts = features.documents.counts[rows]
            self.terms_ = np.unique(counts.indices)
            self.tfidf_ = TfidfTransformer().fit(counts[:, self.terms_].astype(float))
        return self

    def transform(self, features: Features, rows: np.ndarray) -> Any:
        if self.kind == "nothing":
            return np.zeros((len(rows), 1))
        if self.kind == "counts":
            assert features.documents is not None
            return features.documents.counts[rows]
        if self.kind == "none" and any(column.dtype != float for column in features.columns.values()):
            return pd.DataFrame({name: np.asarray(column[rows]) for name, column in features.columns.items()})
        if len(rows) <= _MOST_ROWS_IN_ONE_GO:
            matrix = self._dense(features, rows)
        else:  # in row order, which spares logistic regression a copy
            matrix = np.empty((len(rows), len(self.names)))
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                matrix[part] = self._dense(features, rows[part])
        if self.terms_ is None:
            return matrix
        assert features.documents is not None
        text = self.tfidf_.transform(features.documents.counts[rows][:, self.terms_].astype(float))
        return sparse.hstack([sparse.csr_matrix(matrix), text], format="csr")

    @property
    def names(self) -> list[str]:
        """The matrix's columns, the terms of any text aside."""
        one_hot = (f"{name}={level}" for name, levels in self.categories_.items() for level in levels)
        return [*self.numbers_, *one_hot]

    def centres_and_spreads(self) -> tuple[np.ndarray, np.ndarray]:
        pairs = [(centre, spread) for _, centre, spread in self.numbers_.values()]
        centres, spreads = np.array(pairs + [(0.0, 1.0)] * (len(self.names) - len(pairs))).T
        return centres, spreads

    def _dense(self, features: Features, rows: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(rows), len(self.names)), order="F")
        number_at, category_at = 0, len(self.numbers_)
        for name, values in expanded(features, rows):
            if isinstance(values, tuple):
                codes, levels = values
                known = {level: position for position, level in enumerate(self.categories_[name])}
                positions = np.array([known.get(level, -1) for level in levels])[codes]
                seen = np.flatnonzero(positions >= 0)
                matrix[seen, category_at + positions[seen]] = 1
                category_at += len(known)
            else:
                fill, centre, spread = self.numbers_[name]
                matrix[:, number_at] = (np.where(np.isnan(values), fill, values) - centre) / spread
                number_at += 1
        return matrix

    def _statistics(self, values: np.ndarray) -> tuple[float, float, float]:
        gaps = np.isnan(values)
        known = values[~gaps]
        average = np.median if self.impute == "median" else np.mean
        fill = float(average(known)) if len(known) else 0.0
        if not self.scale:
            return fill, 0.0, 1.0
        filled = np.where(gaps, fill, values)
        # As in StandardScaler, a spread that rounding alone could give is none.
        varies = filled.std() > len(filled) * np.finfo(float).eps * abs(filled.mean())
        return fill, float(filled.mean()) if self.centre else 0.0, float(filled.std()) if varies else 1.0


def commonest(codes: np.ndarray, levels: list[str], most: int) -> list[str]:
    counts = np.bincount(codes % len(levels), minlength=len(levels))
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    return [levels[code] for code in kept if counts[code]]


def expanded(features: Features, rows: np.ndarray | slice) -> Iterator[tuple[str, Any]]:
    """Each column as numbers or as (codes, levels), where code -1 is a gap. A date gives several."""
    for name, column in features.columns.items():
        if is_category(column):
            yield name, (column.codes[rows].astype(np.intp), [*column.categories, MISSING])
        elif column.dtype.kind == "M":
            dates = pd.DatetimeIndex(column[rows])
            yield f"{name} (days)", ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(dtype=float)
            parts = (("month", dates.month, 13), ("weekday", dates.day_of_week, 7), ("hour", dates.hour, 24))
            for part, values, count in parts:
                codes = values.fillna(-1).to_numpy(dtype=np.intp)
                yield f"{name} ({part})", (codes, [*map(str, range(count)), MISSING])
        else:
            yield name, np.asarray(column[rows])
