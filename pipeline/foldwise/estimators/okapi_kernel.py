"""The compiled loops of OkapiKNN's search for the exact top-k inner products.

The training documents are indexed by term, a block at a time, and every query is scored against the block.
That pass is rough and only shortlists. Whatever it cannot rule out, rounding included, is scored again in
float64 in term order, so no result depends on the block.

Numba's cache notices changes to this file alone, so everything that the search calls is here. Unsigned
indices skip Numba's negative-index check, and `n += condition` avoids a branch on the data.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from scipy import sparse

# Documents a tile: their sums fit the processor's vector registers.
TILE = 128
# Approximate weights are floored at this, so that a product is zero only if the exact one is.
LEAST_WEIGHT = 1e-15

_signed: Any = np.int64
_unsigned: Any = np.uint64
compiled = njit(cache=True, nogil=True, error_model="numpy")
# These functions are inlined into their caller, and need no Numba cache of their own.
_step = register_jitable(error_model="numpy")
# These functions write LLVM code for their caller. Numba supplies their first argument.
_vector_code: Any = intrinsic


class Rows(NamedTuple):
    """A compressed sparse matrix."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Exact(NamedTuple):
    """The inputs for computing exact similarities."""

    queries: Rows
    counts: Rows
    damping: np.ndarray
    idf: np.ndarray


class Rough(NamedTuple):
    """The queries' weights by slot, times idf. A rough score is never below the exact one.

    A query's `common` weights are whole numbers that sum to less than 2**16, and `unit` turns a sum of their
    products into a score. Rounding them, the bytes and the products adds at most `spread` to a score.
    """

    common: Rows
    rare: Rows
    unit: np.ndarray
    spread: np.ndarray


class Index(NamedTuple):
    """A block's `tf / (damping + tf)` by term, rounded up to few bits to stay in the processor's cache.

    Slots number the terms, commonest first, and slot 0 is for the terms of no query. A common term has a row
    in each tile of `dense`, each word of which holds a byte for two documents, half a tile apart. Any other
    term has a run of `postings`, each of which holds the upper half of a float32 and its document.
    """

    slot_of: np.ndarray
    dense: np.ndarray
    starts: np.ndarray
    postings: np.ndarray
    unsorted: np.ndarray


class Shortlists(NamedTuple):
    """Per query, the rows that may be in its top k, ascending, and the score that another must beat."""

    scores: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    bars: np.ndarray


class Scratch(NamedTuple):
    """Working space, so that the search allocates nothing."""

    totals: np.ndarray
    asked: np.ndarray
    weight_of: np.ndarray


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, since Numba would compile once more for arrays that happen to be read-only."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def as_rows(matrix: sparse.csr_matrix) -> Rows:
    columns = np.ascontiguousarray(matrix.indices, dtype=np.int32).view(np.uint32)
    return Rows(matrix.indptr.astype(np.uint64), frozen(columns), frozen(matrix.data))


@compiled
def count_terms(counts: Rows, lengths: np.ndarray, idf: np.ndarray) -> None:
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


@compiled
def search_directly(queries: Rows, by_term: Rows, n: int, scores: np.ndarray, rows: np.ndarray) -> None:
    """Score all n documents exactly, and write each query's top k in the order of their rows."""
    starts, documents, weights = by_term
    totals, kept = np.empty(n), np.empty(n, dtype=np.uint32)
    k = scores.shape[1]
    for query in range(len(scores)):
        for row in range(n):
            totals[row], kept[row] = 0.0, row
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            term, weight = queries.columns[entry], queries.values[entry]
            for at in range(starts[term], starts[term + np.uint32(1)]):
                totals[documents[at]] += weight * weights[at]
        _keep_best(totals, kept, n, k)
        for place in range(k):
            scores[query, place], rows[query, place] = totals[place], kept[place]


@compiled
def search(exact: Exact, rough: Rough, index: Index, k: int, lists: Shortlists, scratch: Scratch) -> None:
    """Leave each query's top k, with exact scores, at the front of its shortlist."""
    scores, rows, sizes, bars = lists
    totals = scratch.totals
    starts, slots, units = rough.common
    capacity = scores.shape[1]
    for first in range(0, len(exact.damping), len(totals)):
        n = min(len(totals), len(exact.damping) - first)
        _fill_index(exact.counts, exact.damping, first, n, index)
        for query in range(len(sizes)):
            for tile in range(len(index.dense)):
                _score_common(
                    index.dense,
                    tile,
                    slots,
                    units,
                    starts[query],
                    starts[query + 1],
                    rough.unit[query],
                    totals,
                )
            _score_rare(rough.rare, query, index.starts, index.postings, totals)
            for padding in range(n, len(totals)):
                totals[padding] = 0
            for run in range(0, n, 64):
                above = _above(totals, run, bars[query])
                while above:
                    document = _unsigned(run) + _lowest_bit(above)
                    above &= above - _unsigned(1)
                    size = _unsigned(sizes[query])
                    scores[query, size], rows[query, size] = totals[document], first + _signed(document)
                    sizes[query] += 1
                    if sizes[query] == capacity:
                        _prune(exact.queries, query, rough.spread[query], k, lists)
                        # Many near ties remain, and only exact scores can separate them.
                        if 2 * sizes[query] > capacity + k:
                            _settle(exact, query, k, lists, scratch)

    for query in range(len(sizes)):
        if sizes[query] > k:
            _prune(exact.queries, query, rough.spread[query], k, lists)
        _settle(exact, query, k, lists, scratch)
        # A list that falls short is filled with the lowest rows of similarity zero.
        row = passed = 0
        for place in range(sizes[query], k):
            while passed < sizes[query] and rows[query, passed] == row:
                row, passed = row + 1, passed + 1
            scores[query, place], rows[query, place] = 0.0, row
            row += 1


@_step
def _fill_index(counts: Rows, damping: np.ndarray, first: int, n: int, index: Index) -> None:
    """Index the n documents from row `first` on."""
    indptr, terms, tf = counts
    slot_of, dense, starts, postings, unsorted = index
    dense[:] = 0
    starts[:] = 0
    n_rare = _unsigned(0)
    for document in range(n):
        row = first + document
        tile, place = _unsigned(document // TILE), document % TILE
        word, shift = _unsigned(place % (TILE // 2)), np.uint32(8 * (place // (TILE // 2)))
        own_damping = np.float32(damping[row])
        # Each entry is written both ways, and counts in one of them: that avoids a branch.
        for entry in range(indptr[row], indptr[row + 1]):
            slot = slot_of[terms[entry]]
            weight = max(tf[entry] / (own_damping + tf[entry]), np.float32(LEAST_WEIGHT))
            rare = _unsigned(slot >= dense.shape[1])
            byte = np.uint32(np.ceil(weight * np.float32(255)))
            dense[tile, slot & (rare - _unsigned(1)), word] |= byte << shift
            unsorted[n_rare, 0] = slot
            unsorted[n_rare, 1] = (np.float32(weight).view(np.uint32) + 0xFFFF) & 0xFFFF0000 | document
            n_rare += rare
    # A counting sort. Placing a run's postings moves the next run's start to where it belongs.
    for i in range(n_rare):
        starts[unsorted[i, 0] + np.uint32(2)] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    for i in range(n_rare):
        run = unsorted[i, 0] + np.uint32(1)
        postings[starts[run]] = unsorted[i, 1]
        starts[run] += 1


@_step
def _score_rare(rare: Rows, query: int, starts: np.ndarray, postings: np.ndarray, totals: np.ndarray) -> None:
    for entry in range(rare.starts[query], rare.starts[query + 1]):
        slot, weight = rare.columns[entry], rare.values[entry]
        for at in range(_unsigned(starts[slot]), _unsigned(starts[slot + np.uint32(1)])):
            word = postings[at]
            totals[np.uint16(word)] += weight * np.uint32(word & 0xFFFF0000).view(np.float32)


@_step
def _prune(queries: Rows, query: int, spread: float, k: int, lists: Shortlists) -> None:
    """Raise a query's threshold (`bar`) to an approximate score that is certainly outside the top k.

    A rough score over m terms exceeds the truth by at most `spread` for the common terms and a share of
    2**-7 for the others. Float32 moves it by about (m + 8) * 2**-24 either way, which the bar allows for
    twice on each side. Its last term covers `LEAST_WEIGHT`.
    """
    scores, size = lists.scores[query], lists.sizes[query]
    m = _signed(queries.starts[query + 1] - queries.starts[query])
    kth = _kth_largest(scores, size, k)
    bar = max(0.0, kth * (1 - 2.0**-7 - (m + 8) * 2.0**-22) - spread - m * 1e-11)
    lists.bars[query] = bar
    lists.sizes[query] = _keep_above(scores, lists.rows[query], size, bar, _signed(0))


@_step
def _settle(exact: Exact, query: int, k: int, lists: Shortlists, scratch: Scratch) -> None:
    """Score a query's shortlist exactly, and cut it to the top k."""
    queries, (starts, terms, tf), damping, idf = exact
    scores, rows, size = lists.scores[query], lists.rows[query], lists.sizes[query]
    weight_of, asked = scratch.weight_of, scratch.asked
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        weight_of[queries.columns[entry]], asked[queries.columns[entry]] = queries.values[entry], 1
    for place in range(size):
        # Shortlisted documents lie far apart in memory.
        row, later = rows[place], rows[min(place + 3, size - 1)]
        _prefetch(starts, _unsigned(rows[min(place + 6, size - 1)]))
        _prefetch(damping, _unsigned(later))
        for line in range(6):
            _prefetch(terms, starts[later] + _unsigned(16 * line))
            _prefetch(tf, starts[later] + _unsigned(16 * line))
        total = 0.0
        for run in range(starts[row], starts[row + 1], _unsigned(64)):
            shared = _unsigned(0)
            for i in range(min(_unsigned(64), starts[row + 1] - run)):
                shared |= _unsigned(asked[terms[run + i]]) << i
            while shared:
                entry = run + _lowest_bit(shared)
                shared &= shared - _unsigned(1)
                term, count = terms[entry], tf[entry]
                total += weight_of[term] * (count / (damping[row] + count) * idf[term])
        scores[place] = total
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        asked[queries.columns[entry]] = 0

    # Rounding up can shortlist a document that shares no term with the query.
    size = _keep_above(scores, rows, size, 0.0, _signed(0))
    if size > k:
        _keep_best(scores, rows, size, k)
    lists.sizes[query] = min(size, k)


@_step
def _keep_best(values: np.ndarray, rows: np.ndarray, n: int, k: int) -> None:
    """Keep, in order, the k largest of the first n entries, and the earliest among equals."""
    kth, ties = _kth_largest(values, n, k), k
    for i in range(n):
        ties -= values[i] > kth
    _keep_above(values, rows, n, kth, ties)


@_step
def _kth_largest(values: np.ndarray, n: int, k: int) -> float:
    """Among the first n values, by bisection of their bits, which order as non-negative floats do."""
    bits = values.view(np.int64)
    low = high = bits[0]
    for i in range(n):
        low, high = min(low, bits[i]), max(high, bits[i])
    while low < high:
        middle = high - (high - low) // 2
        reaching, least_above, most_below = 0, high, low
        for i in range(n):
            reaches = bits[i] >= middle
            reaching += reaches
            least_above = min(least_above, bits[i] if reaches else high)
            most_below = max(most_below, low if reaches else bits[i])
        low, high = (least_above, high) if reaching >= k else (low, most_below)
    return _signed(low).view(np.float64)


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


def _vector(kind: ir.Type, lanes: int, value: int) -> ir.Constant:
    return ir.Constant(ir.VectorType(kind, lanes), [value] * lanes)


def _repeated(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    alone = builder.insert_element(_vector(value.type, lanes, 0), value, ir.IntType(32)(0))
    return builder.shuffle_vector(alone, alone, _vector(ir.IntType(32), lanes, 0))


def _address(
    context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, at: ir.Value, lanes: int
) -> Any:
    """A pointer to `lanes` items of an array, from its item `at` on."""
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


@_vector_code
def _score_common(
    _: Any, dense: Any, tile: Any, slots: Any, units: Any, start: Any, end: Any, unit: Any, totals: Any
) -> Any:
    """Set a tile's totals from the common terms in `slots[start:end]`.

    This is written as vector code because Numba's own loops widen to 64 bits, and take several times as long.
    """
    half, short, long = TILE // 2, ir.IntType(16), ir.VectorType(ir.IntType(32), TILE // 2)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        def at(argument: int, item: ir.Value, lanes: int) -> Any:
            return _address(context, builder, signature.args[argument], arguments[argument], item, lanes)

        _, tile, _, _, start, end, unit, _ = arguments
        whole = tile.type
        n_dense = builder.extract_value(context.make_array(dense)(context, builder, arguments[0]).shape, 1)
        sums = [cgutils.alloca_once_value(builder, _vector(short, half, 0)) for _ in range(2)]
        with cgutils.for_range(builder, end, start=start) as loop:
            slot, weight = (
                builder.extract_element(builder.load(at(i, loop.index, 1)), whole(0)) for i in (2, 3)
            )
            row = builder.add(builder.mul(tile, n_dense), builder.zext(slot, whole))
            words = builder.load(at(0, builder.mul(row, whole(half)), half), align=2)
            weights = builder.zext(_repeated(builder, weight, half), long)
            lower = builder.shl(words, _vector(short, half, 8))
            upper = builder.and_(words, _vector(short, half, 0xFF00))
            for total, byte in zip(sums, (lower, upper), strict=True):
                product = builder.lshr(builder.mul(builder.zext(byte, long), weights), long([16] * half))
                builder.store(builder.add(builder.load(total), builder.trunc(product, words.type)), total)
        # Each product was rounded down, by less than one.
        lost = _repeated(builder, builder.uitofp(builder.sub(end, start), ir.FloatType()), half)
        scale = _repeated(builder, builder.fptrunc(unit, ir.FloatType()), half)
        for part, total in enumerate(sums):
            scores = builder.fmul(builder.fadd(builder.uitofp(builder.load(total), lost.type), lost), scale)
            first = builder.add(builder.mul(tile, whole(TILE)), whole(part * half))
            builder.store(scores, at(7, first, half), align=4)

    return types.void(dense, tile, slots, units, start, end, unit, totals), emit


@_vector_code
def _above(_: Any, totals: Any, first: Any, bar: Any) -> Any:
    """A bit for each of 64 totals: whether it is above the bar."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, totals, arguments[0], arguments[1], 64), align=4)
        return builder.bitcast(
            builder.fcmp_ordered(">", values, _repeated(builder, arguments[2], 64)), ir.IntType(64)
        )

    return types.uint64(totals, first, bar), emit


@_vector_code
def _lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.uint64), emit


@_vector_code
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for an item to be brought into the cache. One past the array's end does no harm."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, array, arguments[0], arguments[1], 1), cgutils.voidptr_t
        )
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, number(0), number(3), number(1)])  # to read, to keep, as data

    return types.void(array, at), emit
