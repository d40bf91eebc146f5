"""Exact nearest neighbours in the order (distance, row), at the cut-off too."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

_BLOCK_ELEMENTS = 2_000_000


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
            query, row = _within(every, k, 0.0)
            distance = every[query, row]
        order = np.lexsort((row, distance, query))
        first = order[np.searchsorted(query, np.arange(block.shape[0]))[:, None] + np.arange(k)]
        distances[start : start + step], rows[start : start + step] = distance[first], row[first]
    return distances, rows


def _within(distances: np.ndarray, k: int, slack: Any) -> tuple[np.ndarray, np.ndarray]:
    """(query, row) of every entry no more than `slack` beyond its query's k-th smallest."""
    kth = np.partition(distances, k - 1, axis=1)[:, k - 1]
    return np.divmod(np.flatnonzero(distances <= (kth + slack)[:, None]), distances.shape[1])


class _EuclideanScreen:
    """A matrix product finds the few rows that can be near; only those are measured directly.

    The product's rounding depends on the shape of the block, so by itself it would break ties by chance.
    """

    def __init__(self, train: np.ndarray) -> None:
        self.train = train
        self.centre = train.mean(axis=0)
        centred = train - self.centre
        squares = np.einsum("ij,ij->i", centred, centred)
        self.largest_square = squares.max()
        # [x, |x|²] . [-2q, 1] is |x - q|² less a constant of the query.
        self.extended = np.column_stack([centred, squares])

    def shortlist(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centred = queries - self.centre
        rough = np.column_stack([-2 * centred, np.ones(len(queries))]) @ self.extended.T
        width = self.train.shape[1]
        magnitude = self.largest_square + np.einsum("ij,ij->i", centred, centred)
        query, row = _within(rough, k, 16 * (width + 4) * np.finfo(float).eps * magnitude)
        squares = np.empty(len(row))
        step = max(1, _BLOCK_ELEMENTS // (8 * width))
        for start in range(0, len(row), step):
            part = slice(start, start + step)
            squares[part] = np.square(self.train[row[part]] - queries[query[part]]).sum(axis=1)
        return query, row, np.sqrt(squares)
