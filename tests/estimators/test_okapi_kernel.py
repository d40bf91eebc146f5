import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from foldwise.estimators import okapi_kernel
from foldwise.estimators.okapi import OkapiKNN

N_TERMS = 200


def zipf_counts(rng, n):
    return rng.poisson(5 / np.arange(1, N_TERMS + 1), (n, N_TERMS)).astype(np.float32)


def assert_exact(queries, counts, damping, idf, k):
    weights = counts / (damping[:, None] + counts) * idf
    products = np.zeros((len(queries), len(counts)))
    for term in range(N_TERMS):
        asking = np.flatnonzero(queries[:, term])
        products[asking] += np.outer(queries[asking, term], weights[:, term])
    best = np.argsort(-products, axis=1, kind="stable")[:, :k]
    found, rows = okapi_kernel.nearest(sparse.csr_matrix(queries), sparse.csr_matrix(counts), damping, idf, k)
    assert np.array_equal(rows, best)
    assert np.array_equal(found, np.take_along_axis(products, best, axis=1))


@pytest.mark.parametrize(("n_queries", "k"), [(1, 5), (129, 1), (300, 40), (1024, 3), (1100, 10), (70, 600)])
def test_every_block_size_gives_the_exact_answer(n_queries, k):
    rng = np.random.default_rng(n_queries)
    queries = zipf_counts(rng, n_queries) * rng.random((n_queries, N_TERMS))
    queries[1::7, :100] = 0
    assert_exact(queries, zipf_counts(rng, 600), 0.5 + rng.random(600), rng.random(N_TERMS), k)


@pytest.mark.parametrize("spread", [0, 1e-13, 1e-7, 1e-3])
def test_crowds_that_rough_scores_cannot_tell_apart_are_ordered_exactly(spread):
    rng = np.random.default_rng(0)
    counts = zipf_counts(rng, 4)[rng.integers(4, size=900)]
    assert_exact(
        zipf_counts(rng, 50).astype(float) / 3, counts, 1 + spread * rng.random(900), np.ones(N_TERMS), 10
    )


def test_rounding_that_reverses_two_documents_does_not_decide():
    # Halving rounds the first weight up and the second down, each by almost the most that it can.
    queries = np.zeros((1, N_TERMS))
    queries[0, :2] = 1 + 1.01 / 256, 1 + 0.99 / 256
    counts = np.zeros((60, N_TERMS), dtype=np.float32)
    counts[:-1, 0], counts[-1, 1] = 1, 1.0004
    damping = 1 + 0.1 * np.arange(60)
    damping[-1] = 1
    assert_exact(queries, counts, damping, np.ones(N_TERMS), 1)


def test_weights_too_small_for_float32_still_count():
    rng = np.random.default_rng(0)
    queries = zipf_counts(rng, 20) * 10.0 ** rng.integers(-60, -10, (20, N_TERMS))
    assert_exact(queries, zipf_counts(rng, 300) * np.float32(1e-30), np.ones(300), np.ones(N_TERMS), 5)


def test_memory_does_not_grow_with_training_size_times_queries():
    counts = sparse.csr_matrix(zipf_counts(np.random.default_rng(0), 1_000))
    model = OkapiKNN(5).fit(counts[np.arange(50_000) % 1_000], np.arange(50_000) % 2)
    tracemalloc.start()
    model.kneighbors(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 1_000 / 8


def test_each_loop_is_compiled_once_whatever_the_input():
    counts = sparse.csr_matrix(zipf_counts(np.random.default_rng(0), 30))
    wide, frozen = counts.copy(), counts.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    frozen.data.flags.writeable = frozen.indices.flags.writeable = False
    for X in (counts.astype(np.uint16), counts.toarray().astype(float), wide, frozen):
        for y in (np.arange(30) % 3, np.eye(30)):
            model = OkapiKNN(np.int32(1)).fit(X, y)
            model.rank_labels(X[:1], np.int8(1))
            model.rank_labels_path(X, np.arange(1, 4, dtype=np.int16))
    loops = (okapi_kernel._count, okapi_kernel._search, okapi_kernel._vote)
    assert [len(loop.signatures) for loop in loops] == [1, 1, 1]
