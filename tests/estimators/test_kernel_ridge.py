import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss

from foldwise.estimators.kernel_ridge import KernelRidgeClassifier, KernelRidgeRegressor


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(900, 12))


def test_without_rounds_it_is_scikit_learns_kernel_ridge(X):
    y, weights = X[:, 0] * X[:, 1], np.random.default_rng(1).uniform(0.5, 2, 900)
    ours = KernelRidgeRegressor(alpha=0.1, rounds=0).fit(X[:300], y[:300], weights[:300])
    kernel = np.exp(-cdist(ours._inputs(X), ours._inputs(X[:300])) / ours.scale_)
    mean = np.average(y[:300], weights=weights[:300])
    theirs = KernelRidge(alpha=0.1, kernel="precomputed").fit(
        kernel[:300], y[:300] - mean, weights[:300] / weights[:300].mean()
    )
    assert ours.predict(X[300:]) == pytest.approx(mean + theirs.predict(kernel[300:]), abs=1e-3)


@pytest.mark.parametrize("rotate", [True, False])
def test_rounds_learn_which_columns_matter(X, rotate):
    y = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1]
    before, after = (
        1
        - KernelRidgeRegressor(rounds=rounds, rotate=rotate, random_state=0)
        .fit(X[:500], y[:500])
        .score(X[500:], y[500:])
        for rounds in (0, 3)
    )
    assert after < before / 3


def test_probabilities_are_not_confident_about_noise(X):
    y = np.random.default_rng(1).choice(["a", "b", "c"], 900)
    fitted = KernelRidgeClassifier(rounds=0, random_state=0).fit(X[:500], y[:500])
    assert log_loss(y[500:], fitted.predict_proba(X[500:])) < np.log(3) + 0.03


def test_constant_and_repeated_rows_fit():
    assert KernelRidgeRegressor().fit(np.ones((20, 2)), np.arange(20.0)).predict(
        np.ones((1, 2))
    ) == pytest.approx(9.5, abs=0.01)
