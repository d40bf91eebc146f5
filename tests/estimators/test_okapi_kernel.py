import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from foldwise.estimators import okapi_kernel, okapi_search, okapi_votes
from foldwise.estimators.okapi import OkapiKNN

N_TERMS = 200


def zipf_counts(rng, n):
    return rng.poisson(3 / np.arange(1, N_TERMS + 1), (n, N_TERMS)).astype(np.float32)


def assert_exact(queries, counts, damping, idf, k):
    queries = queries.astype(float)
    weights = counts / (damping[:, None] + counts) * idf
    products = np.zeros((len(queries), len(counts)))
    for term in range(len(idf)):
        asking = np.flatnonzero(queries[:, term])
        products[asking] += np.outer(queries[asking, term], weights[:, term])
    best = np.argsort(-products, axis=1, kind="stable")[:, :k]
    found, rows = okapi_search.nearest(sparse.csr_matrix(queries), sparse.csr_matrix(counts), damping, idf, k)
    assert np.array_equal(rows, best)
    assert np.array_equal(found, np.take_along_axis(products, best, axis=1))


@pytest.mark.parametrize(
    ("n", "k"), [(1, 1), (31, 1), (129, 4), (600, 40), (600, 600), (2048, 3), (4097, 100), (9000, 10)]
)
def test_every_training_size_gives_the_exact_answer(n, k):
    rng = np.random.default_rng(n)
    queries = zipf_counts(rng, 70) * rng.random((70, N_TERMS))
    queries[1::7, :100] = queries[2::7, :198] = queries[3] = 0
    idf = rng.random(N_TERMS) * (rng.random(N_TERMS) < 0.9)
    assert_exact(queries, zipf_counts(rng, n), 0.5 + rng.random(n), idf, k)


def test_queries_that_need_several_passes_give_the_exact_answer(monkeypatch):
    monkeypatch.setattr(okapi_search, "_MOST_NEIGHBOURS", 100)
    rng = np.random.default_rng(0)
    assert_exact(zipf_counts(rng, 47) / 3.0, zipf_counts(rng, 600), np.ones(600), rng.random(N_TERMS), 5)


def test_neighbours_of_similarity_zero_are_the_lowest_rows():
    counts = np.zeros((5000, N_TERMS), dtype=np.float32)
    counts[:, 0] = 1
    # Common enough in the first block to be stored densely, but in fewer than k documents.
    counts[1000:1140, 1] = 1
    assert_exact(np.eye(N_TERMS)[:3], counts, np.ones(5000), np.ones(N_TERMS), 150)


def test_documents_of_thousands_of_common_terms_are_ordered_exactly():
    rng = np.random.default_rng(0)
    counts = rng.poisson(2, (100, 5000)).astype(np.float32)
    assert_exact(rng.random((5, 5000)), counts, np.full(100, 1e-3), np.ones(5000), 3)


@pytest.mark.parametrize("spread", [0, 1e-13, 1e-7, 1e-3])
def test_crowds_that_rough_scores_cannot_tell_apart_are_ordered_exactly(spread):
    rng = np.random.default_rng(0)
    counts = zipf_counts(rng, 4)[rng.integers(4, size=900)]
    assert_exact(zipf_counts(rng, 50) / 3, counts, 1 + spread * rng.random(900), np.ones(N_TERMS), 10)


@pytest.mark.parametrize(
    ("n_rivals", "exact"), [(60, 20 / 255), (3, 0.5)], ids=["a common term's bytes", "a rare term's bits"]
)
def test_rounding_that_reverses_two_documents_does_not_decide(n_rivals, exact):
    # The rivals' weight is rounded up by almost a whole step, and the winner's hardly at all.
    rival, winner = exact + 1e-6, 0.5 - 1e-6
    weights = np.zeros((200, N_TERMS))
    weights[:n_rivals, 0], weights[-1, 1] = rival, winner
    queries = np.zeros((1, N_TERMS))
    queries[0, :2] = 1, rival / winner * 1.00001
    assert_exact(queries, (weights / (1 - weights)).astype(np.float32), np.ones(200), np.ones(N_TERMS), 1)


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
    counts = sparse.csr_matrix(zipf_counts(np.random.default_rng(0), 60))
    wide, frozen = counts.copy(), counts.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    frozen.data.flags.writeable = frozen.indices.flags.writeable = False
    for X in (counts.astype(np.uint16), counts.toarray().astype(float), wide, frozen):
        for y in (np.arange(60) % 3, np.eye(60)):
            model = OkapiKNN(np.int32(1)).fit(X, y)
            model.rank_labels(X[:1], np.int8(1))
            model.rank_labels_path(X, np.arange(1, 4, dtype=np.int16))
    loops = (okapi_kernel.count_terms, okapi_kernel.search, okapi_kernel.search_directly, okapi_votes._vote)
    assert [len(loop.signatures) for loop in loops] == [1, 1, 1, 1]
