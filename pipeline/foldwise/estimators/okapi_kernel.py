"""The compiled loops of OkapiKNN: exact top-k inner products, and label rankings for many k.

A block of queries is indexed by term and the training documents stream past one accumulator per query, so
the training set needs no index. That pass runs in float32 and only shortlists. Whatever it cannot rule out,
rounding included, is scored again in float64 in term order, so no result depends on the block.

Every loop has one declared signature. Unsigned indices spare Numba's test for negative ones.
"""

import math

import numpy as np
from numba import njit, types
from scipy import sparse

_MOST_QUERIES_A_BLOCK = 1024
# Accumulators are padded to whole 64-byte vectors of flags.
_LANES = 64
# A term in more than this share of a block's queries is cheaper as a dense row than as a list.
_DENSE_SHARE = 0.04
# Float32 weights are raised to this, so that a product is zero only if the exact one is.
_LEAST_WEIGHT = 1e-15


def _read(dtype: types.Type, dimensions: int = 1) -> types.Array:
    return types.Array(dtype, dimensions, "C", readonly=True)


_Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
_COUNT_ROWS = types.Tuple((_read(types.uint64), _read(types.uint32), _read(types.float32)))
_WEIGHT_ROWS = types.Tuple((_read(types.uint64), _read(types.uint32), _read(types.float64)))
_FLOATS = _read(types.float64)


def lengths_and_idf(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each document's number of tokens, and each term's idf."""
    lengths, idf = np.zeros(counts.shape[0]), np.zeros(counts.shape[1])
    _count(_rows(counts), lengths, idf)
    return lengths, idf


def nearest(
    queries: sparse.csr_matrix, counts: sparse.csr_matrix, damping: np.ndarray, idf: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per row of positive query weights, the k largest inner products and their rows, by (-product, row).

    Training document d weighs term t as `tf / (damping[d] + tf) * idf[t]`.
    """
    n = queries.shape[0]
    similarities, rows = np.empty((n, k)), np.empty((n, k), dtype=np.int64)
    size = math.ceil(n / math.ceil(n / _MOST_QUERIES_A_BLOCK))
    training = _rows(counts)
    for start in range(0, n, size):
        block = slice(start, start + size)
        found, found_rows = _search_block(queries[block], training, damping, idf, k)
        order = np.argsort(-found, axis=1, kind="stable")
        similarities[block] = np.take_along_axis(found, order, axis=1)
        rows[block] = np.take_along_axis(found_rows, order, axis=1)
    return similarities, rows


def ranked_labels(
    similarities: np.ndarray, rows: np.ndarray, labels: sparse.csr_matrix, ks: np.ndarray, top: int
) -> np.ndarray:
    """The `top` labels by (-votes, label) after each number of neighbours, then -1; (len(ks), n, top)."""
    n, n_labels = len(rows), labels.shape[1]
    ranked = np.full((len(ks), n, top), -1, dtype=np.int32)
    indptr, indices, _ = _rows(labels)
    _vote(similarities, rows, indptr, indices, n_labels, ks, np.argsort(ks), ranked)
    return ranked


def _rows(matrix: sparse.csr_matrix | sparse.csc_matrix) -> _Rows:
    indices = np.ascontiguousarray(matrix.indices, dtype=np.int32).view(np.uint32)
    return matrix.indptr.astype(np.uint64), indices, np.ascontiguousarray(matrix.data)


def _aligned_zeros(rows: int, width: int) -> np.ndarray:
    spare = np.zeros(rows * width + 16, dtype=np.float32)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + rows * width].reshape(rows, width)


def _search_block(
    queries: sparse.csr_matrix, training: _Rows, damping: np.ndarray, idf: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The top k of each query; among equal similarities, rows ascend."""
    n = queries.shape[0]
    width = math.ceil(n / _LANES) * _LANES
    by_term = queries.tocsc()
    frequency = np.diff(by_term.indptr)
    by_term.data = np.maximum(by_term.data * np.repeat(idf, frequency), _LEAST_WEIGHT).astype(np.float32)

    frequent = np.flatnonzero(frequency > _DENSE_SHARE * width)
    # Row 0 stays zero: it stands for every other term.
    dense = _aligned_zeros(len(frequent) + 1, width)
    dense[1:, :n] = by_term[:, frequent].T.toarray()
    dense_row = np.zeros(len(frequency), dtype=np.uint32)
    dense_row[frequent] = np.arange(1, len(frequent) + 1)
    by_term.data[np.repeat(dense_row > 0, frequency)] = 0
    by_term.eliminate_zeros()

    similarities, rows = np.zeros((n, k)), np.empty((n, k), dtype=np.int64)
    totals = _aligned_zeros(2, width)
    _search(
        training,
        damping,
        idf,
        _rows(queries),
        _rows(by_term),
        dense_row,
        dense,
        totals[0],
        totals[1],
        similarities,
        rows,
    )
    return similarities, rows


@njit(types.void(_COUNT_ROWS, types.float64[::1], types.float64[::1]), cache=True, nogil=True)
def _count(training: _Rows, lengths: np.ndarray, idf: np.ndarray) -> None:
    indptr, terms, tf = training
    for row in range(len(lengths)):
        length = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            length += tf[entry]
            idf[terms[entry]] += 1
        lengths[row] = length
    for term in range(len(idf)):
        df = idf[term]
        if df > 0:
            idf[term] = max(0.0, math.log((len(lengths) - df + 0.5) / (df + 0.5)))


@njit(
    types.float64(types.float64[::1], types.int64, types.int64, types.float64[:, ::1]), cache=True, nogil=True
)
def _kth_largest(values: np.ndarray, n: int, k: int, scratch: np.ndarray) -> float:
    """Quickselect among the first n values, with no branch on the data inside a pass."""
    for i in range(n):
        scratch[0, i] = values[i]
    source = 0
    while True:
        a, b, c = scratch[source, 0], scratch[source, n // 2], scratch[source, n - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        high, low = (source + 1) % 3, (source + 2) % 3
        above = below = np.uint64(0)
        for i in range(n):
            value = scratch[source, i]
            scratch[high, above] = value
            scratch[low, below] = value
            above += np.uint64(value > pivot)
            below += np.uint64(value < pivot)
        if k <= np.int64(above):
            source, n = high, np.int64(above)
        elif k <= n - np.int64(below):
            return pivot
        else:
            source, k, n = low, k - (n - np.int64(below)), np.int64(below)


@njit(
    types.int64(types.float64[::1], types.uint32[::1], types.int64, types.float64, types.int64),
    cache=True,
    nogil=True,
)
def _keep_above(values: np.ndarray, rows: np.ndarray, n: int, bar: float, ties: int) -> int:
    """Keep, in order, the entries above the bar and the first `ties` on it. Returns how many are left."""
    kept = 0
    for i in range(n):
        value = values[i]
        values[kept], rows[kept] = value, rows[i]
        tied = (value == bar) & (ties > 0)
        ties -= tied
        kept += (value > bar) | tied
    return kept


@njit(
    types.int64(
        _COUNT_ROWS,
        _FLOATS,
        _FLOATS,
        _WEIGHT_ROWS,
        types.int64,
        types.float64[::1],
        types.uint32[::1],
        types.int64,
        types.int64,
        types.float64[::1],
        types.float64[:, ::1],
    ),
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _settle(
    training: _Rows,
    damping: np.ndarray,
    idf: np.ndarray,
    queries: _Rows,
    query: int,
    values: np.ndarray,
    rows: np.ndarray,
    n: int,
    k: int,
    weight_of: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """Score a query's shortlist exactly, and cut it to the top k. Returns how many are left."""
    indptr, terms, tf = training
    query_indptr, query_terms, query_weights = queries
    for entry in range(query_indptr[query], query_indptr[query + 1]):
        weight_of[query_terms[entry]] = query_weights[entry]
    for i in range(n):
        row = rows[i]
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            term = terms[entry]
            total += weight_of[term] * (tf[entry] / (damping[row] + tf[entry]) * idf[term])
        values[i] = total
    for entry in range(query_indptr[query], query_indptr[query + 1]):
        weight_of[query_terms[entry]] = 0.0
    if n <= k:
        return n
    bar = _kth_largest(values, n, k, scratch)
    ties = k
    for i in range(n):
        ties -= values[i] > bar
    return _keep_above(values, rows, n, bar, ties)


@njit(
    types.float64(types.float64[::1], types.int64, types.int64, types.int64, types.float64[:, ::1]),
    cache=True,
    nogil=True,
)
def _safe_bar(values: np.ndarray, n: int, k: int, n_terms: int, scratch: np.ndarray) -> float:
    """A float32 score at or below which a document is certainly not among the top k.

    A float32 sum of m positive products is within (m + 3) / 2**24 of the truth, relatively and to first
    order. That is allowed for on both sides, and doubled. The last term covers `_LEAST_WEIGHT`.
    """
    return max(0.0, _kth_largest(values, n, k, scratch) * (1 - (n_terms + 8) * 2.0**-22) - n_terms * 1e-11)


@njit(
    types.void(
        _COUNT_ROWS,
        _FLOATS,
        _FLOATS,
        _WEIGHT_ROWS,
        _COUNT_ROWS,
        _read(types.uint32),
        _read(types.float32, 2),
        types.float32[::1],
        types.float32[::1],
        types.float64[:, ::1],
        types.int64[:, ::1],
    ),
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _search(
    training, damping, idf, queries, postings, dense_row, dense, totals, bars, similarities, neighbours
) -> None:
    indptr, terms, tf = training
    starts, posted_query, posted_weight = postings
    n_queries, k = similarities.shape
    width = len(totals)
    capacity = 2 * k + 16
    values = np.empty((n_queries, capacity))
    rows = np.empty((n_queries, capacity), dtype=np.uint32)
    listed = np.zeros(n_queries, dtype=np.int64)
    scratch = np.empty((3, capacity))
    weight_of = np.zeros(len(idf))
    picked = np.zeros(len(dense) + 4, dtype=np.uint32)
    picked_weight = np.zeros(len(dense) + 4, dtype=np.float32)
    rare = np.zeros(len(idf) + 1, dtype=np.uint32)
    rare_weight = np.zeros(len(idf) + 1, dtype=np.float32)
    flags = np.zeros(width, dtype=np.uint8)
    words = flags.view(np.uint64)
    raised = np.zeros(width + 1, dtype=np.uint32)
    hits = np.zeros(width + 1, dtype=np.uint32)

    for row in range(len(damping)):
        n_picked = n_rare = 0
        for entry in range(indptr[row], indptr[row + 1]):
            term = terms[entry]
            weight = np.float32(max(tf[entry] / (damping[row] + tf[entry]), _LEAST_WEIGHT))
            picked[np.uint64(n_picked)] = dense_row[term]
            picked_weight[np.uint64(n_picked)] = weight
            n_picked += dense_row[term] > 0
            rare[np.uint64(n_rare)] = term
            rare_weight[np.uint64(n_rare)] = weight
            n_rare += starts[term + 1] > starts[term]
        for i in range(4):
            picked[n_picked + i] = 0
        for i in range(0, n_picked, 4):
            a, b, c, d = picked[i], picked[i + 1], picked[i + 2], picked[i + 3]
            wa, wb, wc, wd = (
                picked_weight[i],
                picked_weight[i + 1],
                picked_weight[i + 2],
                picked_weight[i + 3],
            )
            for q in range(width):
                totals[q] += (wa * dense[a, q] + wb * dense[b, q]) + (wc * dense[c, q] + wd * dense[d, q])
        for i in range(n_rare):
            term, weight = rare[i], rare_weight[i]
            for posting in range(starts[term], starts[term + 1]):
                totals[posted_query[posting]] += weight * posted_weight[posting]

        for q in range(width):
            flags[q] = totals[q] > bars[q]
        n_raised = n_hits = 0
        for word in range(len(words)):
            raised[np.uint64(n_raised)] = word
            n_raised += words[word] != 0
        for i in range(n_raised):
            for lane in range(8):
                hit = np.uint32(8 * raised[i] + lane)
                hits[np.uint64(n_hits)] = hit
                n_hits += flags[hit]
        for i in range(n_hits):
            query = hits[i]
            n = listed[query]
            values[query, n], rows[query, n] = totals[query], row
            n += 1
            if n == capacity:
                n_terms = np.int64(queries[0][query + 1] - queries[0][query])
                bar = _safe_bar(values[query], n, k, n_terms, scratch)
                bars[query] = bar
                n = _keep_above(values[query], rows[query], n, bar, 0)
                if 2 * n > capacity + k:
                    n = _settle(
                        training,
                        damping,
                        idf,
                        queries,
                        query,
                        values[query],
                        rows[query],
                        n,
                        k,
                        weight_of,
                        scratch,
                    )
            listed[query] = n
        for q in range(width):
            totals[q] = 0

    for q in range(n_queries):
        n = listed[q]
        if n > k:
            n_terms = np.int64(queries[0][q + 1] - queries[0][q])
            n = _keep_above(values[q], rows[q], n, _safe_bar(values[q], n, k, n_terms, scratch), 0)
        n = _settle(training, damping, idf, queries, q, values[q], rows[q], n, k, weight_of, scratch)
        for i in range(n):
            similarities[q, i], neighbours[q, i] = values[q, i], rows[q, i]
        row = passed = 0
        for i in range(n, k):
            while passed < n and rows[q, passed] == row:
                row, passed = row + 1, passed + 1
            neighbours[q, i] = row
            row += 1


@njit(
    types.void(
        _read(types.float64, 2),
        _read(types.int64, 2),
        _read(types.uint64),
        _read(types.uint32),
        types.int64,
        _read(types.int64),
        _read(types.int64),
        types.int32[:, :, ::1],
    ),
    cache=True,
    nogil=True,
)
def _vote(
    similarities: np.ndarray,
    rows: np.ndarray,
    indptr: np.ndarray,
    labels: np.ndarray,
    n_labels: int,
    ks: np.ndarray,
    ascending: np.ndarray,
    ranked: np.ndarray,
) -> None:
    votes = np.zeros(n_labels)
    order = np.zeros(n_labels, dtype=np.uint32)
    place_of = np.zeros(n_labels, dtype=np.int64)
    for query in range(len(rows)):
        n_voted = counted = 0
        for slot in ascending:
            while counted < ks[slot] and similarities[query, counted] > 0:
                row = rows[query, counted]
                for entry in range(indptr[row], indptr[row + 1]):
                    label = labels[entry]
                    if votes[label] == 0:
                        place_of[label] = n_voted
                        n_voted += 1
                    votes[label] += similarities[query, counted]
                    # Votes only grow, so the order is mended by moving this label up.
                    place = place_of[label]
                    while place > 0:
                        ahead = order[place - 1]
                        if votes[ahead] > votes[label] or (votes[ahead] == votes[label] and ahead < label):
                            break
                        order[place], place_of[ahead] = ahead, place
                        place -= 1
                    order[place], place_of[label] = label, place
                counted += 1
            for place in range(min(n_voted, ranked.shape[2])):
                ranked[slot, query, place] = order[place]
        for place in range(n_voted):
            votes[order[place]] = 0
