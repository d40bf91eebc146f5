"""Exact nearest neighbours. Ties in distance go to the lower row, even at the k-th neighbour."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

_BLOCK_ELEMENTS = 4_000_000
_PAIR_ELEMENTS = 100_000
_POOLED = 8
# The distance to a row that has none, such as a constant row's correlation: beyond every other.
_UNDEFINED = 1e30


def nearest(train: Any, queries: Any, k: int, metric: str, p: float) -> tuple[np.ndarray, np.ndarray]:
    """Distances and rows of each query's k nearest; the first j of them are its j nearest, for any j."""
    if metric == "minkowski":
        metric = {1: "manhattan", 2: "euclidean"}.get(p, metric)  # type: ignore[call-overload]
    screen = _EuclideanScreen(train) if metric == "euclidean" and not sparse.issparse(train) else None
    options = {"p": p} if metric == "minkowski" else {}
    n_queries = queries.shape[0]
    distances, rows = np.empty((n_queries, k)), np.empty((n_queries, k), dtype=np.intp)
    step = max(16, _BLOCK_ELEMENTS // train.shape[0])
    for start in range(0, n_queries, step):
        block = queries[start : start + step]
        if screen:
            query, row, distance = screen.shortlist(block, k)
        else:
            every = pairwise_distances(block, train, metric=metric, **options)
            every[np.isnan(every)] = _UNDEFINED
            query, row = _within(every, k, 0.0)
            distance = every[query, row]
        order = np.lexsort((row, distance, query))
        first = order[np.searchsorted(query, np.arange(block.shape[0]))[:, None] + np.arange(k)]
        distances[start : start + step], rows[start : start + step] = distance[first], row[first]
    return distances, rows


def _within(distances: np.ndarray, k: int, slack: Any) -> tuple[np.ndarray, np.ndarray]:
    """(query, row) of at least every entry no more than `slack` beyond its query's k-th smallest."""
    n_queries, n_rows = distances.shape
    pooled = distances
    if n_rows >= 10 * _POOLED * k:
        # The k-th smallest of the groups' minima is a close upper bound, and far cheaper to find.
        pooled = distances[:, : n_rows - n_rows % _POOLED].reshape(n_queries, _POOLED, -1).min(axis=1)
    bound = np.partition(pooled, k - 1, axis=1)[:, k - 1] + slack
    return np.divmod(np.flatnonzero(distances <= bound.astype(distances.dtype)[:, None]), n_rows)


class _EuclideanScreen:
    """Shortlists rows with a fast matrix product, then computes exact distances for those only.

    The product's rounding depends on the shape of the block, so alone it would break ties arbitrarily.
    """

    def __init__(self, train: np.ndarray) -> None:
        self.train = train
        self.centre = train.mean(axis=0)
        self._prepare(np.float32)

    def shortlist(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        query, row = self._near(queries, k)
        if len(row) > len(queries) * (4 * k + 50) and self.extended.dtype == np.float32:
            self._prepare(
                np.float64
            )  # columns of very different sizes: single precision rules out too little
            query, row = self._near(queries, k)
        squares = np.empty(len(row))
        step = max(1, _PAIR_ELEMENTS // self.train.shape[1])
        for start in range(0, len(row), step):
            part = slice(start, start + step)
            squares[part] = np.square(self.train[row[part]] - queries[query[part]]).sum(axis=1)
        return query, row, np.sqrt(squares)

    def _prepare(self, precision: type) -> None:
        centred = self.train - self.centre
        self.radius = np.sqrt(np.einsum("ij,ij->i", centred, centred).max()) or 1.0
        centred /= self.radius
        # [x, |x|²] . [-2q, 1] is |x - q|² minus a per-query constant.
        self.extended: np.ndarray = np.column_stack(
            [centred, np.einsum("ij,ij->i", centred, centred)]
        ).astype(precision)

    def _near(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        centred = (queries - self.centre) / self.radius
        # Scaled per query, so that an outlier cannot overflow and every sum is at most 3.
        lengths = np.maximum(1, np.sqrt(np.einsum("ij,ij->i", centred, centred)))
        factors = np.column_stack([-2 * centred, np.ones(len(queries))]) / lengths[:, None]
        rough = factors.astype(self.extended.dtype) @ self.extended.T
        # Allows for rounding error in both the product and the exact distance computed afterwards.
        terms = self.train.shape[1] + 4
        return _within(rough, k, 4 * terms * (np.finfo(rough.dtype).eps + np.finfo(float).eps * lengths))
