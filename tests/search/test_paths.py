"""A path gives what separate fits give, whichever other values are on it."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier

from foldwise.config.plan import Candidate
from foldwise.config.settings import Preprocess
from foldwise.data.dataset import Dataset, Features
from foldwise.data.splits.split import Split
from foldwise.estimators import outputs
from foldwise.search import building
from foldwise.search.fitting import Fitter
from foldwise.search.preparing import Preparer
from foldwise.store.installation import CONF

SPLIT = Split(np.arange(60), np.arange(60, 90))
KNN = "foldwise.estimators.neighbours.Neighbours"


def dataset(seed, task):
    """Few distinct rows, so that most distances tie."""
    generator = np.random.default_rng(seed)
    columns = {name: generator.integers(3, size=90).astype(float) for name in "abc"}
    y = columns["a"] + generator.normal(size=90)
    if task == "regression":
        return Dataset(task, Features(columns), y, (), np.arange(90))
    return Dataset(task, Features(columns), np.digitize(y, [0.5, 1.5]), ("x", "y", "z"), np.arange(90))


def candidate(estimator, input="features", **arguments):
    settings = {"estimator": estimator, "arguments": arguments, "preprocess": Preprocess(), "input": input}
    return Candidate(id="", family="f", params={}, **settings).keyed()


def cells(data, candidates):
    fits = []
    found = {
        key: cell
        for part in Fitter(Preparer(data, 0), fits.append).cells(SPLIT, candidates)
        for key, cell in part.items()
    }
    return [found[each.key] for each in candidates], fits


def check(estimator, setting, values, seed, same=np.testing.assert_array_equal, **fixed):
    data = dataset(seed, "classification" if "Classifier" in estimator else "regression")
    candidates = [candidate(estimator, **{setting: value}, **fixed) for value in values]
    together, fits = cells(data, candidates)
    assert len(fits) == 1
    prepared, X = building.preprocess(candidates[0], data, SPLIT.train, 0)
    validation = prepared.transform(data.features, SPLIT.validation)
    for each, cell in zip(candidates, together, strict=True):
        separate = building.build(each, 0).fit(X, data.y[SPLIT.train])
        same(cell.output.prediction, separate.predict(validation))
        if data.labels:
            same(cell.output.probability, separate.predict_proba(validation))
        np.testing.assert_array_equal(cell.output.prediction, cells(data, [each])[0][0].output.prediction)


@given(
    st.sampled_from(["Classifier", "Regressor"]),
    st.sets(st.integers(1, 60), min_size=1, max_size=6),
    st.integers(0, 10**6),
    st.sampled_from(["uniform", "distance"]),
)
def test_neighbours(kind, ks, seed, weights):
    check(KNN + kind, "n_neighbors", list(ks), seed, weights=weights)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_boosting_rounds(kind):
    check(
        f"sklearn.ensemble.HistGradientBoosting{kind}",
        "max_iter",
        [12, 1, 5],
        0,
        early_stopping=False,
        min_samples_leaf=3,
        max_features=0.5,
    )


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
@pytest.mark.parametrize("forest", ["RandomForest", "ExtraTrees"])
def test_forest_size(forest, kind):
    check(f"sklearn.ensemble.{forest}{kind}", "n_estimators", [12, 1, 5], 0, min_samples_leaf=2)


def close(ours, theirs):
    np.testing.assert_allclose(ours, np.asarray(theirs).reshape(ours.shape), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
@pytest.mark.parametrize("extra_trees", [False, True])
def test_lightgbm_rounds(kind, extra_trees):
    random = {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.7, "extra_trees": extra_trees}
    fixed = {"input": "native", "min_child_samples": 3, "verbose": -1}
    check(f"lightgbm.LGBM{kind}", "n_estimators", [12, 1, 5], 0, close, **fixed, **random)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_lightgbm_rounds_after_the_trees_stop_splitting(kind):
    check(f"lightgbm.LGBM{kind}", "n_estimators", [1, 9], 0, close, min_child_samples=50, verbose=-1)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_xgboost_rounds(kind):
    pytest.importorskip("xgboost")
    check(f"xgboost.XGB{kind}", "n_estimators", [12, 1, 5], 0, close, input="native", subsample=0.7)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_catboost_rounds(kind):
    pytest.importorskip("catboost")
    fixed = yaml.safe_load((CONF / "model" / "catboost.yaml").read_text())["params"]
    check(f"catboost.CatBoost{kind}", "iterations", [12, 1, 5], 0, close, input="native", **fixed)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_network_epochs(kind):
    network = f"foldwise.estimators.network.Network{kind}"
    check(network, "max_iter", [6, 1, 3], 0, input="encoded", bins=4, hidden_layer_sizes=[8])


@settings(max_examples=15)
@given(st.sets(st.floats(1e-4, 1e4), min_size=1, max_size=4), st.integers(0, 10**6), st.booleans())
def test_ridge(alphas, seed, intercept):
    check("sklearn.linear_model.Ridge", "alpha", list(alphas), seed, close, fit_intercept=intercept)


def test_boosting_on_two_classes_gives_scikit_learns_three_answers():
    X = np.random.default_rng(0).normal(size=(200, 3))
    fitted = HistGradientBoostingClassifier(max_iter=10).fit(X, (X[:, 0] > X[:, 1]).astype(int))
    output = outputs.of(fitted, X, outputs.Shape("classification", 2, 0))
    np.testing.assert_array_equal(output.prediction, fitted.predict(X))
    np.testing.assert_array_equal(output.probability, fitted.predict_proba(X))
    np.testing.assert_array_equal(output.decision[:, 1], fitted.decision_function(X))


def test_a_k_above_the_training_size_fails_alone_with_both_numbers():
    (small, large), _ = cells(
        dataset(0, "regression"), [candidate(f"{KNN}Regressor", n_neighbors=k) for k in (60, 61)]
    )
    assert small.error is None
    assert "n_neighbors=61 is more than the 60 training rows" in large.error


def test_a_list_reaches_an_estimator_as_a_tuple():
    built = building.build(candidate("sklearn.neural_network.MLPClassifier", hidden_layer_sizes=[1, 2]), 4)
    assert (built.hidden_layer_sizes, built.random_state) == ((1, 2), 4)
