"""Inputs in the form on which scikit-learn's trees grow fastest. The trees that grow are the same."""

from typing import Any

import numpy as np
from scipy import sparse

from foldwise.config.plan import Candidate

# With fewer rows, the matrix stays in the processor's cache in any order.
LEAST_ROWS_TO_ORDER = 5_000
_GUIDE_STRIDE = 4


def as_float32(X: Any) -> Any:
    """The copy that each tree would otherwise make."""
    return X.astype(np.float32) if sparse.issparse(X) else np.asarray(X, dtype=np.float32)


def ignores_row_order(candidate: Candidate) -> bool:
    """Such a tree only counts rows. Sums of weights or targets round differently in another order."""
    is_classifier = candidate.estimator == "sklearn.tree.DecisionTreeClassifier"
    return is_classifier and not candidate.object and candidate.arguments.get("class_weight") is None


def by_leaf(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of a quick tree's leaves, so that a node's rows lie together in memory."""
    from sklearn.tree import DecisionTreeClassifier

    X = as_float32(X)
    guide = DecisionTreeClassifier(max_depth=12, random_state=0).fit(X[::_GUIDE_STRIDE], y[::_GUIDE_STRIDE])
    order = np.argsort(guide.apply(X), kind="stable")
    return X.T.take(order, axis=1).T, y[order]
