"""scikit-learn's LinearRegression, without the two extra copies that it makes of a tall matrix."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LinearRegression

_TALL_FROM, _ROWS_AT_ONCE = 20_000, 4_000


class LeastSquares(LinearRegression):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        tall = isinstance(X, np.ndarray) and len(X) > max(_TALL_FROM, 10 * X.shape[1])
        if not tall or sample_weight is not None or np.ndim(y) != 1:
            return super().fit(X, y, sample_weight)
        x_mean, y_mean = (X.mean(axis=0), y.mean()) if self.fit_intercept else (np.zeros(X.shape[1]), 0.0)
        # The R factor of a QR factorisation of [X y] has the same solution, and can be built block by block.
        triangle = np.empty((0, X.shape[1] + 1))
        step = max(_ROWS_AT_ONCE, 10 * X.shape[1])
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            block = np.column_stack([X[rows] - x_mean, y[rows] - y_mean])
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
        reduced = LinearRegression(**self.get_params() | {"fit_intercept": False})
        self.coef_ = reduced.fit(triangle[:, :-1], triangle[:, -1]).coef_
        self.intercept_ = y_mean - x_mean @ self.coef_
        self.n_features_in_ = X.shape[1]
        return self
