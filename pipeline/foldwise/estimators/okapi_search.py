"""OkapiKNN's search for neighbours: lays out the arrays that the compiled loops work on."""

import math

import numpy as np
from scipy import sparse

from foldwise.estimators import okapi_kernel
from foldwise.estimators.okapi_kernel import (
    LEAST_WEIGHT,
    TILE,
    Exact,
    Index,
    Rough,
    Rows,
    Scratch,
    Shortlists,
    as_rows,
    frozen,
)

# Documents a block: their index fits the cache of one core.
_BLOCK = 2048
# A term in over a twentieth of the documents is cheaper as a dense row than as a list.
_DENSE_FROM = 20
# Leaves most of 2**16 for a query's weights, after each is rounded up.
_MOST_DENSE = 4096
# With this few documents for each neighbour, scoring them all exactly costs less than shortlisting.
_DIRECT_UP_TO = 30
# To bound memory, one pass over the training set finds at most about this many neighbours.
_MOST_NEIGHBOURS = 2**20


def lengths_and_idf(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each document's number of tokens, and each term's idf."""
    lengths, idf = np.zeros(counts.shape[0]), np.zeros(counts.shape[1])
    okapi_kernel.count_terms(as_rows(counts), lengths, idf)
    return lengths, idf


def nearest(
    queries: sparse.csr_matrix, counts: sparse.csr_matrix, damping: np.ndarray, idf: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per row of positive query weights, the k largest inner products and their rows, by (-product, row).

    Training document d weighs term t as `tf / (damping[d] + tf) * idf[t]`.
    """
    n = queries.shape[0]
    similarities, rows = np.empty((n, k)), np.empty((n, k), dtype=np.int64)
    if counts.shape[0] <= _DIRECT_UP_TO * k:
        by_term = counts.tocsc()
        tf = by_term.data
        by_term.data = tf / (damping[by_term.indices] + tf) * np.repeat(idf, np.diff(by_term.indptr))
        okapi_kernel.search_directly(as_rows(queries), as_rows(by_term), counts.shape[0], similarities, rows)
    else:
        size = math.ceil(n / math.ceil(n * k / _MOST_NEIGHBOURS))
        for start in range(0, n, size):
            group = slice(start, start + size)
            similarities[group], rows[group] = _shortlisted(queries[group], counts, damping, idf, k)
    order = np.argsort(-similarities, axis=1, kind="stable")
    return np.take_along_axis(similarities, order, axis=1), np.take_along_axis(rows, order, axis=1)


def _shortlisted(
    queries: sparse.csr_matrix, counts: sparse.csr_matrix, damping: np.ndarray, idf: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    width = min(_BLOCK, math.ceil(counts.shape[0] / TILE) * TILE)
    index = _empty_index(queries, counts, width)
    lists, scratch = _workspace(queries.shape, width, capacity=2 * k + 32)
    exact = Exact(as_rows(queries), as_rows(counts), frozen(damping), frozen(idf))
    okapi_kernel.search(exact, _rough(queries, idf, index), index, k, lists, scratch)
    return lists.scores[:, :k], lists.rows[:, :k]


def _aligned_zeros(size: int, dtype: type) -> np.ndarray:
    spare: np.ndarray = np.zeros(size + TILE, dtype=dtype)
    start = -spare.ctypes.data % TILE // spare.itemsize
    return spare[start : start + size]


def _empty_index(queries: sparse.csr_matrix, counts: sparse.csr_matrix, width: int) -> Index:
    n, n_terms = counts.shape
    bounds = counts.indptr[np.append(np.arange(0, n, width), n)]
    used = np.flatnonzero(np.bincount(queries.indices, minlength=n_terms))
    # The first block stands for all of them: a wrong guess costs only time.
    frequency = np.bincount(counts.indices[: bounds[1]], minlength=n_terms)[used]
    slot_of = np.zeros(n_terms, dtype=np.uint32)
    slot_of[used[np.argsort(-frequency)]] = np.arange(1, len(used) + 1)
    n_dense = 1 + min(int(np.sum(frequency > width // _DENSE_FROM)), _MOST_DENSE)
    dense = _aligned_zeros(n_dense * width // 2, np.uint16).reshape(-1, n_dense, TILE // 2)
    most = np.diff(bounds).max() + 1
    starts = np.empty(len(used) + 3, dtype=np.uint32)
    return Index(slot_of, dense, starts, np.empty(most, np.uint32), np.empty((most, 2), np.uint32))


def _rough(queries: sparse.csr_matrix, idf: np.ndarray, index: Index) -> Rough:
    weights = np.maximum(queries.data * idf[queries.indices], LEAST_WEIGHT)
    slots = index.slot_of[queries.indices]
    owner = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))

    def rows_of(chosen: np.ndarray, values: np.ndarray) -> Rows:
        starts = np.append(0, np.cumsum(chosen))[queries.indptr]
        return Rows(starts.astype(np.uint64), slots[chosen], values)

    common = slots < index.dense.shape[1]
    n_common = np.bincount(owner[common], minlength=queries.shape[0])
    mass = np.bincount(owner[common], weights[common], minlength=queries.shape[0])
    unit = mass / (2**16 - 2 - n_common)
    units = np.ceil(weights[common] / unit[owner[common]]).astype(np.uint16)
    # A byte stands for x/255 and is multiplied as x/256. Rounding it up adds at most 2**16/255 units in all,
    # and each weight and each product about one more.
    return Rough(
        common=rows_of(common, units),
        rare=rows_of(~common, weights[~common].astype(np.float32)),
        unit=unit * 256 / 255,
        spread=unit * (260 + 2.1 * n_common),
    )


def _workspace(shape: tuple[int, int], width: int, capacity: int) -> tuple[Shortlists, Scratch]:
    n_queries, n_terms = shape
    lists = Shortlists(
        scores=np.empty((n_queries, capacity)),
        rows=np.empty((n_queries, capacity), dtype=np.uint32),
        sizes=np.zeros(n_queries, dtype=np.int64),
        bars=np.zeros(n_queries, dtype=np.float32),
    )
    scratch = Scratch(
        totals=_aligned_zeros(width, np.float32),
        asked=np.zeros(n_terms, dtype=np.uint8),
        weight_of=np.zeros(n_terms),
    )
    return lists, scratch
