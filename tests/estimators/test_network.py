import numpy as np
from sklearn.datasets import make_friedman1, make_moons
from sklearn.linear_model import LinearRegression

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
