import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from foldwise.estimators.least_squares import LeastSquares


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
def test_a_tall_table_gets_scikit_learns_answer(options):
    generator = np.random.default_rng(0)
    X = np.column_stack(
        [generator.normal(5, size=(45_000, 3)), np.eye(3)[generator.integers(3, size=45_000)]]
    )
    y = X @ [1, -2, 3, 0, 1, 2] + generator.normal(size=45_000)
    ours, theirs = (kind(tol=1e-12, **options).fit(X, y) for kind in (LeastSquares, LinearRegression))
    assert ours.predict(X[:99]) == pytest.approx(theirs.predict(X[:99]))
    assert np.abs(ours.coef_).max() < 10, "one-hot columns sum to a constant, which must not blow up the fit"
