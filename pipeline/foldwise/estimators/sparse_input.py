"""The input of a linear model that can bend: a sparse matrix with several columns for each number."""

import numpy as np
import pandas as pd
from scipy import sparse

from foldwise.data.dataset import Features
from foldwise.estimators.preprocessor import commonest, expanded
from foldwise.estimators.terms import Terms

_MOST_LEVELS = 5_000
_MOST_PIECES, _MOST_VALUES = 8, 10_000_000
# With one penalty for all, these say how freely each kind of column is fitted.
_LINE, _PIECE, _LEVEL, _VECTOR = 0.7, 0.5, 0.7, 1.5


class SparseInput:
    """Numbers as a line and as pieces between quantiles, every category one-hot, and text as its terms."""

    def __init__(self, embed: str | None = None) -> None:
        self.embed = embed

    def fit(self, features: Features, rows: np.ndarray) -> "SparseInput":
        self.terms_ = {name: Terms(text, rows, len(features.texts)) for name, text in features.texts.items()}
        self.categories_: dict[str, pd.Index] = {}
        # name -> (quantiles, median, spread, whether it had gaps)
        self.numbers_: dict[str, tuple[np.ndarray, float, float, bool]] = {}
        pieces = min(_MOST_PIECES, _MOST_VALUES // (len(rows) * max(1, len(features.columns))))
        for name, values in expanded(features, rows):
            if isinstance(values, tuple):
                self.categories_[name] = pd.Index(commonest(values[0], values[1], _MOST_LEVELS)).unique()
            elif len(known := values[~np.isnan(values)]):
                edges = np.unique(np.quantile(known, np.linspace(0, 1, pieces + 1)))
                self.numbers_[name] = (edges, np.median(known), known.std() or 1, len(known) < len(values))
        return self

    def transform(self, features: Features, rows: np.ndarray) -> sparse.csr_matrix:
        numbers, levels, width = [np.empty((len(rows), 0), np.float32)], [np.empty((len(rows), 0), int)], 0
        for name, values in expanded(features, rows):
            if isinstance(values, tuple):
                at = self.categories_[name].get_indexer(values[1])[values[0]]
                levels.append(np.where(at < 0, -1, width + at))
                width += len(self.categories_[name])
            elif name in self.numbers_:
                numbers.append(_bent(values, *self.numbers_[name]))
        places = np.column_stack(levels)
        seen = places >= 0
        one_hot = (np.full(seen.sum(), _LEVEL), (seen.nonzero()[0], places[seen]))
        blocks = [
            sparse.csr_matrix(np.hstack(numbers)),
            sparse.csr_matrix(one_hot, (len(rows), width), np.float32),
        ]
        for name, terms in self.terms_.items():
            text = features.texts[name]
            blocks.append(terms.of_strings(text)[text.codes[rows]])
            if self.embed:
                blocks.append(
                    sparse.csr_matrix(_VECTOR * text.vectors[self.embed][text.codes[rows]].astype("f4"))
                )
        return sparse.hstack(blocks, format="csr")


def _bent(values: np.ndarray, edges: np.ndarray, median: float, spread: float, gappy: bool) -> np.ndarray:
    """Each piece is measured from the median, so most are zero."""
    filled, low, high = np.where(np.isnan(values), median, values)[:, None], edges[:-1], edges[1:]
    line = np.clip((filled - median) / spread, -4, 4)
    pieces = (np.clip(filled, low, high) - np.clip(median, low, high)) / (high - low)
    return np.column_stack([_LINE * line, _PIECE * pieces, *[_LEVEL * np.isnan(values)] * gappy]).astype(
        np.float32
    )
