"""The compiled loops of OkapiKNN: exact top-k inner products, and label rankings for many k.

A block of queries is indexed by term and the training documents stream past one total per query, so the
training set needs no index. That pass is rough and only shortlists. Whatever it cannot rule out, rounding
included, is scored again in float64 in term order, so no result depends on the block.

Unsigned indices skip Numba's negative-index check, and `n += condition` avoids a branch on the data.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy import sparse

_MOST_QUERIES_A_BLOCK = 1024
# Blocks are padded to a multiple of the SIMD width.
_LANES = 128
# A term in over a sixteenth of a block's queries is cheaper as a dense row than as a list.
_DENSE_FROM = 16
# Lists come in chunks of one length, so that no loop's end depends on the term.
_CHUNK = 8
_MOST_CHUNKS = _MOST_QUERIES_A_BLOCK // _DENSE_FROM // _CHUNK
# Approximate weights are floored at this, so that a product is zero only if the exact one is.
_LEAST_WEIGHT = 1e-15

_signed: Any = np.int64
_unsigned: Any = np.uint64
_compiled = njit(cache=True, nogil=True, error_model="numpy")
# These functions are inlined into their caller, and need no Numba cache of their own.
_step = register_jitable(error_model="numpy")
_rough_step = register_jitable(error_model="numpy", fastmath={"contract"})


class _Rows(NamedTuple):
    """A compressed sparse matrix."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class _Exact(NamedTuple):
    """The inputs for computing exact similarities."""

    queries: _Rows
    counts: _Rows
    damping: np.ndarray
    idf: np.ndarray


class _Index(NamedTuple):
    """A block's weights by term, cut to the upper half of a float32 to stay in the processor's cache.

    Slots number the terms, commonest first, and slot 0 is for the terms of no query. A common term has a row
    of `dense`, each word of which holds the weights of two queries, half a block apart. Any other term has a
    run of `chunks`, each word of which holds a weight and its query.
    """

    slot_of: np.ndarray
    dense: np.ndarray
    first_chunk: np.ndarray
    chunks: np.ndarray


class _Shortlists(NamedTuple):
    """Per query, the rows that may be in its top k, ascending, and the score that another must beat."""

    scores: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    bars: np.ndarray


class _Scratch(NamedTuple):
    """Working space, so that the search allocates nothing."""

    totals: np.ndarray
    flags: np.ndarray
    found: np.ndarray
    found_too: np.ndarray
    slots: np.ndarray
    weights: np.ndarray
    chunks: np.ndarray
    chunk_weights: np.ndarray
    partitions: np.ndarray
    weight_of: np.ndarray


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
        block = queries[start : start + size]
        width = math.ceil(block.shape[0] / _LANES) * _LANES
        exact = _Exact(_rows(block), training, _frozen(damping), _frozen(idf))
        lists, scratch = _workspace(block.shape, width, capacity=2 * k + 16)
        _search(exact, _index(block, idf, width), k, lists, scratch)
        order = np.argsort(-lists.scores[:, :k], axis=1, kind="stable")
        similarities[start : start + size] = np.take_along_axis(lists.scores, order, axis=1)
        rows[start : start + size] = np.take_along_axis(lists.rows, order, axis=1)
    return similarities, rows


def ranked_labels(
    similarities: np.ndarray, rows: np.ndarray, labels: sparse.csr_matrix, ks: np.ndarray, top: int
) -> np.ndarray:
    """The `top` labels by (-votes, label) after each number of neighbours, then -1; (len(ks), n, top)."""
    ranked = np.full((len(ks), len(rows), top), -1, dtype=np.int32)
    starts, columns, _ = _rows(labels)
    _vote(similarities, rows, starts, columns, labels.shape[1], ks, np.argsort(ks), ranked)
    return ranked


def _frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, since Numba would compile once more for arrays that happen to be read-only."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _rows(matrix: sparse.csr_matrix) -> _Rows:
    columns = np.ascontiguousarray(matrix.indices, dtype=np.int32).view(np.uint32)
    return _Rows(matrix.indptr.astype(np.uint64), _frozen(columns), _frozen(matrix.data))


def _aligned_zeros(size: int, dtype: type) -> np.ndarray:
    spare: np.ndarray = np.zeros(size + _LANES, dtype=dtype)
    start = -spare.ctypes.data % _LANES // spare.itemsize
    return spare[start : start + size]


def _index(queries: sparse.csr_matrix, idf: np.ndarray, width: int) -> _Index:
    rough = np.maximum(queries.data * idf[queries.indices], _LEAST_WEIGHT).astype(np.float32)
    frequency = np.bincount(queries.indices, minlength=len(idf))
    used = np.flatnonzero(frequency)
    slot_of = np.zeros(len(idf), dtype=np.uint32)
    slot_of[used[np.argsort(-frequency[used])]] = np.arange(1, len(used) + 1)
    by_slot = sparse.csc_matrix(
        (rough, slot_of[queries.indices], queries.indptr), shape=(len(used) + 1, queries.shape[0])
    ).tocsr()

    halved = (by_slot.data.view(np.uint32) + 0x8000) & 0xFFFF0000
    lengths = np.diff(by_slot.indptr)
    slots = np.repeat(np.arange(len(lengths)), lengths)
    n_dense = 1 + np.count_nonzero(lengths > width // _DENSE_FROM)
    common, rare = slice(by_slot.indptr[n_dense]), slice(by_slot.indptr[n_dense], None)

    spread = np.zeros((n_dense, width), dtype=np.uint32)
    spread[slots[common], by_slot.indices[common]] = halved[common]
    dense = _aligned_zeros(spread.size // 2, np.uint32).reshape(n_dense, -1)
    dense[:] = spread[:, : width // 2] | spread[:, width // 2 :] >> 16

    lengths[:n_dense] = 0
    first_chunk = np.append(0, np.cumsum(-(-lengths // _CHUNK)))
    # Unused places add zero to spare totals beyond the block.
    chunks = np.tile(np.arange(width, width + _CHUNK, dtype=np.uint32), first_chunk[-1])
    places = np.arange(len(slots)) + (first_chunk * _CHUNK - by_slot.indptr)[slots]
    chunks[places[rare]] = halved[rare] | by_slot.indices[rare]
    return _Index(slot_of, dense, first_chunk.astype(np.uint32), chunks)


def _workspace(shape: tuple[int, int], width: int, capacity: int) -> tuple[_Shortlists, _Scratch]:
    n_queries, n_terms = shape
    lists = _Shortlists(
        scores=np.empty((n_queries, capacity)),
        rows=np.empty((n_queries, capacity), dtype=np.uint32),
        sizes=np.zeros(n_queries, dtype=np.int64),
        bars=_aligned_zeros(width, np.float32),
    )
    scratch = _Scratch(
        totals=_aligned_zeros(width + _CHUNK, np.float32),
        flags=_aligned_zeros(width, np.uint8),
        found=np.empty(max(n_terms, width) + 4, dtype=np.uint64),
        found_too=np.empty(max(n_terms, width) + 4, dtype=np.uint64),
        slots=np.empty((n_terms + 4, 3), dtype=np.uint32),
        weights=np.empty(n_terms + 4, dtype=np.float32),
        chunks=np.empty((n_terms + 1) * _MOST_CHUNKS, dtype=np.uint32),
        chunk_weights=np.empty((n_terms + 1) * _MOST_CHUNKS, dtype=np.float32),
        partitions=np.empty((3, capacity)),
        weight_of=np.zeros(n_terms),
    )
    return lists, scratch


@_compiled
def _count(counts: _Rows, lengths: np.ndarray, idf: np.ndarray) -> None:
    indptr, terms, tf = counts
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


@_compiled
def _search(exact: _Exact, index: _Index, k: int, lists: _Shortlists, scratch: _Scratch) -> None:
    """Leave each query's top k, with exact scores, at the front of its shortlist."""
    scores, rows, sizes, bars = lists
    totals, capacity = scratch.totals, scores.shape[1]
    for row in range(len(exact.damping)):
        _score_roughly(exact.counts, row, exact.damping[row], index, scratch)
        for i in range(_find_above(totals, bars, scratch.flags, scratch.found, scratch.found_too)):
            query = _signed(scratch.found[i])
            scores[query, sizes[query]], rows[query, sizes[query]] = totals[query], row
            sizes[query] += 1
            if sizes[query] == capacity:
                _prune(exact.queries, query, k, lists, scratch.partitions)
                # Many near ties remain, and only exact scores can separate them.
                if 2 * sizes[query] > capacity + k:
                    _settle(exact, query, k, lists, scratch)
        for query in range(len(totals)):
            totals[query] = 0

    for query in range(len(sizes)):
        if sizes[query] > k:
            _prune(exact.queries, query, k, lists, scratch.partitions)
        _settle(exact, query, k, lists, scratch)
        # A list that falls short is filled with the lowest rows of similarity zero.
        row = passed = 0
        for place in range(sizes[query], k):
            while passed < sizes[query] and rows[query, passed] == row:
                row, passed = row + 1, passed + 1
            scores[query, place], rows[query, place] = 0.0, row
            row += 1


@_rough_step
def _score_roughly(counts: _Rows, row: int, damping: float, index: _Index, scratch: _Scratch) -> None:
    """Add one training document's similarity to every query's total."""
    starts, terms, tf = counts
    slot_of, dense, first_chunk, chunks = index
    totals, common, due, due_weights = scratch.totals, scratch.found, scratch.chunks, scratch.chunk_weights
    slots, weights = scratch.slots, scratch.weights
    start, n_terms = starts[row], starts[row + 1] - starts[row]
    for i in range(n_terms):
        slot = slot_of[terms[start + i]]
        slots[i, 0], slots[i, 1], slots[i, 2] = slot, first_chunk[slot], first_chunk[slot + np.uint32(1)]
        weights[i] = max(tf[start + i] / (np.float32(damping) + tf[start + i]), np.float32(_LEAST_WEIGHT))
    # Always write the maximum number of chunks, then keep only this term's: that avoids a branch.
    n_common = n_due = 0
    for i in range(n_terms):
        slot, first, end, weight = slots[i, 0], slots[i, 1], slots[i, 2], weights[i]
        common[_unsigned(n_common)] = i
        for step in range(_MOST_CHUNKS):
            due[_unsigned(n_due) + _unsigned(step)] = first + step
        for step in range(_MOST_CHUNKS):
            due_weights[_unsigned(n_due) + _unsigned(step)] = weight
        n_common += (slot > 0) & (slot < len(dense))
        n_due += _signed(end - first)

    # Four rows at a time, to write the totals less often. Row 0, all zeros, pads the last four.
    slots[n_terms, 0], weights[n_terms] = 0, 0
    for i in range(4):
        common[n_common + i] = n_terms
    half = _unsigned(dense.shape[1])
    for i in range(0, n_common, 4):
        ia, ib, ic, id_ = common[i], common[i + 1], common[i + 2], common[i + 3]
        a, b, c, d = slots[ia, 0], slots[ib, 0], slots[ic, 0], slots[id_, 0]
        wa, wb, wc, wd = weights[ia], weights[ib], weights[ic], weights[id_]
        for q in range(half):
            xa, xb, xc, xd = dense[a, q], dense[b, q], dense[c, q], dense[d, q]
            totals[q] = totals[q] + wa * _upper(xa) + wb * _upper(xb) + wc * _upper(xc) + wd * _upper(xd)
            r = half + q
            totals[r] = totals[r] + wa * _lower(xa) + wb * _lower(xb) + wc * _lower(xc) + wd * _lower(xd)

    for i in range(n_due):
        at, weight = due[i] * _unsigned(_CHUNK), due_weights[i]
        for lane in range(_CHUNK):
            word = chunks[at + _unsigned(lane)]
            totals[np.uint16(word)] += weight * _upper(word)


@_step
def _upper(word: np.uint32) -> np.float32:
    return np.uint32(word & 0xFFFF0000).view(np.float32)


@_step
def _lower(word: np.uint32) -> np.float32:
    return np.uint32(word << 16).view(np.float32)


@_step
def _find_above(
    totals: np.ndarray, bars: np.ndarray, flags: np.ndarray, found: np.ndarray, raised: np.ndarray
) -> int:
    """List in `found` the queries whose total is above their threshold. Returns how many there are."""
    for q in range(len(bars)):
        flags[q] = totals[q] > bars[q]
    eights = flags.view(np.uint64)
    n_raised = n_found = 0
    for eight in range(len(eights)):
        raised[_unsigned(n_raised)] = eight
        n_raised += eights[eight] != 0
    for i in range(n_raised):
        for lane in range(8):
            query = _unsigned(8) * raised[i] + _unsigned(lane)
            found[_unsigned(n_found)] = query
            n_found += flags[query]
    return n_found


@_step
def _prune(queries: _Rows, query: int, k: int, lists: _Shortlists, partitions: np.ndarray) -> None:
    """Raise a query's threshold (`bar`) to an approximate score that is certainly outside the top k.

    Relative to the truth, a rough score over m terms is off by at most 2**-8 for the halved weights and
    about (m + 8) * 2**-24 for float32. The bar allows for that on both sides, and for the second part twice.
    Its last term covers `_LEAST_WEIGHT`.
    """
    scores, size = lists.scores[query], lists.sizes[query]
    m = _signed(queries.starts[query + 1] - queries.starts[query])
    kth = _kth_largest(scores, size, k, partitions)
    bar = max(0.0, kth * (1 - 2.0**-7 - (m + 8) * 2.0**-22) - m * 1e-11)
    lists.bars[query] = bar
    lists.sizes[query] = _keep_above(scores, lists.rows[query], size, bar, _signed(0))


@_step
def _settle(exact: _Exact, query: int, k: int, lists: _Shortlists, scratch: _Scratch) -> None:
    """Score a query's shortlist exactly, and cut it to the top k."""
    queries, (starts, terms, tf), damping, idf = exact
    scores, rows, size = lists.scores[query], lists.rows[query], lists.sizes[query]
    weight_of, shared = scratch.weight_of, scratch.found_too
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        weight_of[queries.columns[entry]] = queries.values[entry]
    for place in range(size):
        row = rows[place]
        n_shared = 0
        for entry in range(starts[row], starts[row + 1]):
            shared[_unsigned(n_shared)] = entry
            n_shared += weight_of[terms[entry]] > 0
        total = 0.0
        for i in range(n_shared):
            term, count = terms[shared[i]], tf[shared[i]]
            total += weight_of[term] * (count / (damping[row] + count) * idf[term])
        scores[place] = total
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        weight_of[queries.columns[entry]] = 0.0

    if size > k:
        kth, ties = _kth_largest(scores, size, k, scratch.partitions), k
        for place in range(size):
            ties -= scores[place] > kth
        lists.sizes[query] = _keep_above(scores, rows, size, kth, ties)


@_step
def _kth_largest(values: np.ndarray, n: int, k: int, scratch: np.ndarray) -> float:
    """Quickselect among the first n values, with no branch on the data inside a pass."""
    for i in range(n):
        scratch[0, i] = values[i]
    source = 0
    while True:
        a, b, c = scratch[source, 0], scratch[source, n // 2], scratch[source, n - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        high, low = (source + 1) % 3, (source + 2) % 3
        above = below = _unsigned(0)
        for i in range(n):
            value = scratch[source, i]
            scratch[high, above] = value
            scratch[low, below] = value
            above += _unsigned(value > pivot)
            below += _unsigned(value < pivot)
        if k <= _signed(above):
            source, n = high, _signed(above)
        elif k <= n - _signed(below):
            return pivot
        else:
            source, k, n = low, k - (n - _signed(below)), _signed(below)


@_step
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


@_compiled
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
                    # Votes only grow, so moving this label up restores the order.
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
