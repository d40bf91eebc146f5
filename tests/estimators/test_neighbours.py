import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise.estimators.neighbour_search import nearest
from foldwise.estimators.neighbours import NeighboursClassifier, NeighboursRegressor


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([1, 2]), st.sampled_from([0, 1e6]))
def test_neighbours_go_by_distance_then_row(seed, k, p, offset):
    generator = np.random.default_rng(seed)
    train, queries = (generator.integers(3, size=(count, 3)) + offset for count in (40, 25))
    _, rows = nearest(train.astype(float), queries.astype(float), k, "minkowski", p)
    for query, found in zip(queries, rows, strict=True):
        assert (
            found.tolist() == sorted(range(40), key=lambda row: (sum(abs(train[row] - query) ** p), row))[:k]
        )


@pytest.mark.parametrize("scales", [(1, 1, 1), (1e9, 1, 1e-3), (1e-30, 1e-30, 1e-30), (1e30, 1e30, 1)])
def test_the_screen_drops_no_neighbour_whatever_the_scale(scales):
    generator = np.random.default_rng(0)
    train, queries = (
        generator.integers(12, size=(count, 3)) * np.array(scales, dtype=float) for count in (3001, 60)
    )
    queries[0] *= 1e12
    expected = np.argsort(np.sqrt(np.square(queries[:, None] - train).sum(axis=2)), axis=1, kind="stable")
    assert np.array_equal(nearest(train, queries, 9, "euclidean", 2)[1], expected[:, :9])


@pytest.mark.parametrize("options", [{}, {"weights": "distance"}, {"p": 1}, {"p": 3}, {"metric": "cosine"}])
def test_without_ties_it_is_scikit_learns(options):
    generator = np.random.default_rng(0)
    X, y, queries = generator.normal(size=(80, 4)), generator.normal(size=80), generator.normal(size=(30, 4))
    queries[0] = X[5]
    labels = np.where(y > 0.4, "high", np.where(y < -0.4, "low", "mid"))
    ours, theirs = (
        kind(7, **options).fit(X, labels) for kind in (NeighboursClassifier, KNeighborsClassifier)
    )
    assert ours.predict_proba(queries) == pytest.approx(theirs.predict_proba(queries), abs=1e-6)
    assert ours.predict(queries).tolist() == theirs.predict(queries).tolist()
    ours, theirs = (kind(7, **options).fit(X, y) for kind in (NeighboursRegressor, KNeighborsRegressor))
    assert ours.predict(queries) == pytest.approx(theirs.predict(queries), abs=1e-6)


def test_sparse_rows_give_the_same_neighbours():
    X = sparse.random(50, 12, 0.5, format="csr", random_state=0)
    assert np.array_equal(
        nearest(X, X[:9], 4, "euclidean", 2)[1], nearest(X.toarray(), X[:9].toarray(), 4, "euclidean", 2)[1]
    )
