"""Time the top 100 of 100K RCV1 documents for 1,000 queries against three peers, on one thread.

    python benchmarks/kernel.py RCV1_FOLDER [--repeats 5]

Peers get precomputed weights in their preferred layout, untimed. OkapiKNN starts from counts, and its
fit is timed too. scikit-learn has no inner-product metric, so an extra column gives every training vector the
same norm, after which cosine order is inner-product order.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import njit
from scipy import sparse
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

from foldwise.data.corpora import read_rcv1
from foldwise.estimators.okapi import OkapiKNN

DOCUMENTS, QUERIES, K = 100_000, 1_000, 100
SCIPY_BLOCK = 50


def okapi_weights(counts: sparse.csr_matrix, training: sparse.csr_matrix) -> sparse.csr_matrix:
    df = training.getnnz(axis=0)
    idf = np.maximum(0, np.log((training.shape[0] - df + 0.5) / (df + 0.5))) * (df > 0)
    weights = counts.astype(np.float64)
    lengths = np.repeat(np.ravel(weights.sum(axis=1)), np.diff(weights.indptr))
    damping = 0.5 + 1.5 * lengths / (training.sum() / training.shape[0])
    weights.data = weights.data / (damping + weights.data) * idf[weights.indices]
    weights.eliminate_zeros()
    return weights


def peers(queries: sparse.csr_matrix, training: sparse.csr_matrix) -> dict[str, Callable[[], np.ndarray]]:
    """Searches that each give the top similarities, descending."""
    by_term = training.T.tocsr()
    squares = np.ravel(training.multiply(training).sum(axis=1))
    levelled = sparse.hstack([training, np.sqrt(squares.max() - squares)[:, None]], format="csr")
    padded = sparse.hstack([queries, np.zeros((QUERIES, 1))], format="csr")
    norms = np.sqrt(np.asarray(queries.multiply(queries).sum(axis=1)) * squares.max())
    brute = NearestNeighbors(n_neighbors=K, algorithm="brute", metric="cosine").fit(levelled)

    def with_scipy() -> np.ndarray:
        found = []
        for start in range(0, QUERIES, SCIPY_BLOCK):
            products = (queries[start : start + SCIPY_BLOCK] @ by_term).toarray()
            rows = np.argpartition(-products, K, axis=1)[:, :K]
            found.append(-np.sort(-np.take_along_axis(products, rows, axis=1), axis=1))
        return np.vstack(found)

    return {
        "scikit-learn": lambda: (1 - brute.kneighbors(padded)[0]) * norms,
        "sparse_dot_topn": lambda: sp_matmul_topn(queries, by_term, K, sort=True).data.reshape(QUERIES, K),
        "SciPy": with_scipy,
    }


@njit
def scatter(totals: np.ndarray, positions: np.ndarray, weights: np.ndarray, rounds: int) -> None:
    for _ in range(rounds):
        for i in range(len(positions)):
            totals[positions[i]] += np.float32(0.5) * weights[i]


def multiply_add_limits() -> dict[str, float]:
    """Peak float32 multiply-adds per second on this core: scattered within the L1 cache, and dense."""
    positions = np.random.default_rng(0).permutation(QUERIES).astype(np.uint32)
    totals, weights = np.zeros(QUERIES, dtype=np.float32), np.ones(QUERIES, dtype=np.float32)
    square = np.ones((1_000, 1_000), dtype=np.float32)
    scatter(totals, positions, weights, 1)
    scattered = min(timed(lambda: scatter(totals, positions, weights, 100_000))[0] for _ in range(5))
    dense = min(timed(lambda: square @ square)[0] for _ in range(5))
    return {"a bare scatter loop": 100_000 * QUERIES / scattered, "dense BLAS": len(square) ** 3 / dense}


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    answer = work()
    return time.process_time() - start, answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rcv1", type=Path, help="a folder of LYRL2004 token files")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    counts = read_rcv1(arguments.rcv1).documents.counts
    rng = np.random.default_rng(0)
    order = rng.permutation(counts.shape[0])
    asked, training = counts[order[:QUERIES]], counts[rng.choice(order[QUERIES:], DOCUMENTS)]
    asked_weights, training_weights = okapi_weights(asked, training), okapi_weights(training, training)
    classes = np.arange(DOCUMENTS) % 2
    searches = {"foldwise": lambda: OkapiKNN(K).fit(training, classes).kneighbors(asked)[0]}
    expected = searches["foldwise"]()
    searches |= peers(asked_weights, training_weights)

    seconds = {name: [] for name in searches}
    for _ in range(arguments.repeats):
        for name, search in searches.items():
            taken, answer = timed(search)
            np.testing.assert_allclose(answer, expected, rtol=1e-9, err_msg=name)
            seconds[name].append(taken)
    medians = {name: statistics.median(taken) for name, taken in seconds.items()}
    print(f"Median CPU seconds of {arguments.repeats}; all similarities agree within 1e-9.")
    for name, median in medians.items():
        print(f"{name:16} {median:7.3f} s {median / medians['foldwise']:6.1f}x")

    work = int(asked_weights.getnnz(axis=0).astype(np.int64) @ training_weights.getnnz(axis=0))
    rate = work / medians["foldwise"]
    print(f"{work / 1e9:.2f} G useful multiply-adds, at {rate / 1e9:.2f} G a second:")
    for name, limit in multiply_add_limits().items():
        print(f"  {rate / limit:.0%} of {name} ({limit / 1e9:.1f} G a second)")


if __name__ == "__main__":
    # With its default working memory, scikit-learn spends half its time on page faults.
    with threadpool_limits(1), config_context(working_memory=200):
        main()
