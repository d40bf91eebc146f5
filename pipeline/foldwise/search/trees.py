"""Inputs in the form on which scikit-learn's trees grow fastest. The trees that grow are the same."""

from typing import Any

import numpy as np
from scipy import sparse

from foldwise.config.plan import Candidate

# With fewer rows, the matrix stays in the processor's cache in any order.
LEAST_ROWS_TO_ORDER = 5_000
_GUIDE_STRIDE = 8
# Sparse columns make the first levels of a tree faster to grow, and the later ones slower.
_DEEPEST_FROM_SPARSE = 8
_MOST_FILLED_FOR_SPARSE = 0.25


def as_float32(X: Any) -> Any:
    """The copy that each tree would otherwise make."""
    return X.astype(np.float32) if sparse.issparse(X) else np.asarray(X, dtype=np.float32)


def ignores_row_order(candidate: Candidate) -> bool:
    """Such a tree only counts rows. Sums of weights or targets round differently in another order."""
    is_classifier = candidate.estimator == "sklearn.tree.DecisionTreeClassifier"
    return is_classifier and not candidate.object and candidate.arguments.get("class_weight") is None


def is_shallow(candidate: Candidate) -> bool:
    depth = candidate.arguments.get("max_depth")
    return type(depth) is int and depth <= _DEEPEST_FROM_SPARSE


def sparse_if_mostly_zeros(X: np.ndarray) -> Any:
    """Trees take missing values only from a dense matrix."""
    suits = np.count_nonzero(X) <= _MOST_FILLED_FOR_SPARSE * X.size and not np.isnan(X.min())
    return sparse.csr_matrix(X.T).T if suits else X


def splittable(booster: Any, X: Any, validation: Any) -> tuple[Any, Any]:
    """Both without the columns, such as rare categories, that are set in too few rows to fill a leaf.

    Histogram boosting never splits on these, but would sum over them at every node.
    """
    least = booster.min_samples_leaf
    # These settings name columns by position, and `max_features` draws among all of them.
    by_position = (booster.monotonic_cst, booster.interaction_cst, booster.categorical_features)
    plain = booster.max_features == 1 and all(one is None or str(one) == "from_dtype" for one in by_position)
    if not (plain and type(least) is int and isinstance(X, np.ndarray) and X.dtype.kind == "f"):
        return X, validation
    kept = np.count_nonzero(X, axis=0) >= least
    # The root's gradients are summed from the first column's histogram.
    kept[0] = True
    return (X, validation) if kept.all() else (X[:, kept], validation[:, kept])


def by_leaf(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of a quick tree's leaves, so that a node's rows lie together in memory."""
    from sklearn.tree import DecisionTreeClassifier

    X = as_float32(X)
    guide = DecisionTreeClassifier(max_depth=12, max_features=0.3, random_state=0)
    guide.fit(X[::_GUIDE_STRIDE], y[::_GUIDE_STRIDE])
    order = np.argsort(guide.apply(X), kind="stable")
    return X.T.take(order, axis=1).T, y[order]
