import numpy as np
import pytest
from scipy import optimize, special
from sklearn.base import clone
from sklearn.datasets import make_friedman1, make_moons
from sklearn.linear_model import LinearRegression

from foldwise.estimators.descent import Descent, Pace
from foldwise.estimators.network import NetworkClassifier, NetworkRegressor


def test_it_learns_a_curved_boundary():
    X, y = make_moons(900, noise=0.1, random_state=0)
    assert NetworkClassifier(max_iter=30, random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


def test_it_beats_a_line_whatever_the_scale_of_the_target():
    X, y = make_friedman1(1200, n_features=5, random_state=0)
    X, y = (X - 0.5) * 3.5, 1e6 * y + 1e9
    network = NetworkRegressor(max_iter=30, bins=8, random_state=0).fit(X[:900], y[:900])
    assert network.score(X[900:], y[900:]) > 0.95 > LinearRegression().fit(X, y).score(X, y)


def test_a_wild_input_gives_a_prediction_within_the_range_seen():
    X, y = make_friedman1(200, n_features=5, random_state=0)
    predicted = NetworkRegressor(max_iter=3, random_state=0).fit(X, y).predict(np.full((1, 5), 1e20))
    assert y.min() <= predicted[0] <= y.max()


@pytest.mark.parametrize("kind", [NetworkRegressor, NetworkClassifier])
def test_several_networks_predict_the_mean_of_single_ones(kind):
    X, y = make_moons(200, noise=0.3, random_state=0)

    def predicted(seed, **more):
        network = kind(max_iter=3, bins=4, dropout=0.1, random_state=seed, **more).fit(X, y)
        return getattr(network, "predict_proba", network.predict)(X)

    singles = np.array([predicted(seed) for seed in (5, *np.random.default_rng(5).integers(2**32, size=2))])
    # A single regressor's prediction may have been clipped.
    inside = ((singles > 0) & (singles < 1)).all(axis=0)
    assert inside.mean() > 0.5 and singles.std(axis=0).mean() > 0.005
    np.testing.assert_allclose(predicted(5, n_networks=3)[inside], singles.mean(axis=0)[inside])


def test_a_model_that_was_saved_with_one_unstacked_network_predicts_and_refits():
    X, y = make_moons(100, random_state=0)
    network = NetworkClassifier(max_iter=2, random_state=0).fit(X, y)
    expected = network.predict_proba(X)
    del network.n_networks
    network.layers_ = [(matrix[0], bias[0, 0]) for matrix, bias in network.layers_]
    np.testing.assert_allclose(network.predict_proba(X), expected)
    np.testing.assert_allclose(clone(network).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_gradient_is_that_of_the_loss(outputs):
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(20, 4)).astype(np.float32), generator.integers(3, size=20)
    descent = Descent([4, 5, 6, outputs], np.array([0, 1, 0, 1]), Pace(0.01, 0, 0, 20), generator)
    descent.weights[-2:] = 0.5, 2

    def loss(weights):
        *hidden, (matrix, bias) = descent.layers(weights)
        values = X
        for own, offset in hidden:
            values = (values @ own + offset) * special.expit(1.7 * (values @ own + offset))
        values = values @ matrix + bias
        if outputs == 1:
            return np.mean(np.square(values[:, 0] - y)) / 2
        return -np.mean(
            np.sum((0.99 * np.eye(3)[y] + 0.01 / 3) * special.log_softmax(values, axis=1), axis=1)
        )

    found = descent.find_gradient(X, y.astype(np.float32) if outputs == 1 else y, np.ones(20, np.float32))
    np.testing.assert_allclose(found, optimize.approx_fprime(descent.weights.astype(float), loss), atol=1e-5)
