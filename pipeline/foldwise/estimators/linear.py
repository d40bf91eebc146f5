"""What a linear model keeps so that its predictions can be explained in closed form."""

from typing import Any

import numpy as np
from scipy import sparse

from foldwise.estimators.sparse_linear import SparseLinear


def linear_part(estimator: Any) -> Any:
    """None unless it is one of scikit-learn's linear models, or a built-in one."""
    linear = estimator.linear_ if isinstance(estimator, SparseLinear) else estimator
    is_linear = type(linear).__module__.startswith(
        ("sklearn.linear_model", "foldwise.estimators.least_squares")
    )
    return linear if is_linear and isinstance(getattr(linear, "coef_", None), np.ndarray) else None


def mean_if_linear(estimator: Any, X: Any) -> np.ndarray | None:
    if linear_part(estimator) is None:
        return None
    X = X.astype(float) if sparse.issparse(X) else np.asarray(X, dtype=float)
    return np.asarray(X.mean(axis=0)).ravel()
