import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss

from foldwise.estimators import gaussian_process
from foldwise.estimators.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from foldwise.estimators.kernel_tuning import Kernel, gradient


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(900, 8))


def covariance(kernel, rows, others):
    squares = cdist(rows, others, "sqeuclidean", w=kernel.stretches)
    return kernel.height * np.exp(-np.sqrt(squares + 0.01)) + (rows * kernel.slopes) @ others.T


def noise(kernel, weights):
    return kernel.noise / weights + 2e-4 * (1 + kernel.height)


def test_the_gradient_is_that_of_leaving_out_each_row_in_turn(X):
    generator = np.random.default_rng(1)
    rows, Y, weights = X[:25, :3], X[:25, 2:4], generator.uniform(0.5, 2, 25)

    def kernel_of(logs):
        return Kernel(*np.split(np.exp(logs[:6]), 2), *np.exp(logs[6:]))

    def loss(logs):
        whole = covariance(kernel_of(logs), rows, rows) + np.diag(noise(kernel_of(logs), weights))
        predicted = [
            whole[at, rest] @ np.linalg.solve(whole[rest][:, rest], Y[rest])
            for at, rest in enumerate(~np.eye(25, dtype=bool))
        ]
        return ((Y - predicted) ** 4).sum()

    logs = generator.normal(-1, 0.5, 8)
    expected = [(loss(logs + step) - loss(logs - step)) / 2e-5 for step in 1e-5 * np.eye(8)]
    found = gradient(kernel_of(logs), rows, Y, weights, lambda residuals: 4 * residuals**3)
    assert found == pytest.approx(expected, rel=1e-5)


def test_the_classifiers_pull_is_the_gradient_of_its_log_loss(X):
    Y, weights = np.eye(3)[np.digitize(X[:40, 0], [-0.5, 0.5])], np.linspace(0.5, 2, 40)
    fitted, residuals = GaussianProcessClassifier(max_iter=0).fit(X[:40], Y.argmax(axis=1)), X[:40, 1:4]
    found = fitted._loss_gradient(Y, weights, residuals)

    def loss(residuals):
        probabilities = fitted._linked(Y - fitted.spread_ * residuals)
        return log_loss(Y, probabilities, sample_weight=weights, normalize=False)

    step = 1e-6 * X[40:80, :3]
    assert (found * step).sum() == pytest.approx((loss(residuals + step) - loss(residuals - step)) / 2, 1e-4)


def test_given_its_kernel_it_is_scikit_learns_kernel_ridge(X):
    y, weights = X[:, 0] * X[:, 1] + X[:, 7], np.random.default_rng(1).uniform(0.5, 2, 300)
    ours = GaussianProcessRegressor(max_iter=5, random_state=0).fit(X[:300], y[:300], weights)
    kernel = covariance(ours.kernel_, ours._inputs(X), ours._inputs(X[:300]))
    mean, trust = np.average(y[:300], weights=weights), 1 / noise(ours.kernel_, weights / weights.mean())
    theirs = KernelRidge(alpha=1, kernel="precomputed").fit(kernel[:300], y[:300] - mean, trust)
    assert ours.predict(X[300:]) == pytest.approx(mean + theirs.predict(kernel[300:]), abs=1e-3)


def error_of(X, y, **settings):
    return 1 - GaussianProcessRegressor(random_state=0, **settings).fit(X[:600], y[:600]).score(
        X[600:], y[600:]
    )


def test_tuning_learns_which_columns_matter(X):
    y = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1]
    assert error_of(X, y, max_iter=20) < error_of(X, y, max_iter=0) / 3


def test_regions_predict_nearly_as_well_as_the_whole(X, monkeypatch):
    X, y = X[:, :2], np.sin(3 * X[:, 0]) * X[:, 1] + 0.3 * X[:, 7]
    whole = error_of(X, y, max_iter=10)
    for name, rows in {"FOR_ONE_REGION": 200, "PER_REGION": 100, "TO_LEARN_FROM": 225}.items():
        monkeypatch.setattr(gaussian_process, f"_ROWS_{name}", rows)
    assert whole != error_of(X, y, max_iter=10) < 1.05 * whole
    fitted = GaussianProcessClassifier(max_iter=2, random_state=0).fit(X, y > 0)
    assert len(fitted.regions_) == 9
    alone = np.vstack([fitted.predict_proba(row[None]) for row in X[:20]])
    np.testing.assert_allclose(alone, fitted.predict_proba(X)[:20], atol=1e-9)


@pytest.mark.parametrize("shares", [[1 / 3] * 3, [0.95, 0.05]])
def test_probabilities_are_not_confident_about_noise(X, shares):
    y = np.random.default_rng(1).choice(len(shares), 900, p=shares)
    fitted = GaussianProcessClassifier(max_iter=20, random_state=0).fit(X[:500], y[:500])
    assert log_loss(y[500:], fitted.predict_proba(X[500:])) < log_loss(y[500:], [shares] * 400) + 0.03


@pytest.mark.parametrize("rows", [1, 2, 20, 3_300])
def test_constant_and_repeated_rows_fit(rows):
    fitted = GaussianProcessRegressor(max_iter=3).fit(
        np.ones((rows, 2)), np.arange(rows) % 2 * (rows > 1) + 4
    )
    assert fitted.predict(np.ones((1, 2))) == pytest.approx(4.5 if rows > 1 else 4, abs=0.01)


def test_a_target_without_noise_fits_on_few_distinct_rows():
    X = np.random.default_rng(0).integers(3, size=(2_000, 3)) * 1.0
    y = X[:, 0] * X[:, 1]
    assert GaussianProcessRegressor(alpha=0, batch_size=150, max_iter=90).fit(X, y).score(X, y) > 0.999


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match="up to 100,000 rows"):
        GaussianProcessRegressor().fit(np.zeros((100_001, 1)), np.zeros(100_001))
