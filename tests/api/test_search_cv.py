"""SearchCV against GridSearchCV."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import InputError, SearchCV

pytestmark = pytest.mark.usefixtures("inline")


def piped(last):
    return Pipeline([("scale", StandardScaler()), ("pick", SelectKBest(k=3)), ("last", last)])


CLASSIFIERS = [
    (piped(LogisticRegression()), {"last__C": [1, 0.01], "pick__k": [2, 4]}),
    (KNeighborsClassifier(), {"n_neighbors": [7, 1, 2, 4], "weights": ["uniform", "distance"]}),
    (
        piped(KNeighborsClassifier()),
        {"last__n_neighbors": np.arange(1, 6), "scale": ["passthrough", StandardScaler()]},
    ),
    (RandomForestClassifier(random_state=1), {"n_estimators": [5, 2], "max_depth": [2, None]}),
    (HistGradientBoostingClassifier(early_stopping=False, min_samples_leaf=5), {"max_iter": [2, 5]}),
    (piped(SVC()), [{"last__C": [0.1, 1]}, {"last": [LogisticRegression()], "last__C": [3]}]),
]
REGRESSORS = [
    (make_pipeline(FunctionTransformer(lambda X: X**2), Ridge()), {"ridge__alpha": [30, 0.1, 3]}),
    (KNeighborsRegressor(), {"n_neighbors": [2, 3, 9], "p": [1, 2]}),
    (RandomForestRegressor(random_state=0), {"n_estimators": [2, 4]}),
    (PoissonRegressor(), {"alpha": [0.1, 2]}),
]
CLASS_SCORERS = [
    None,
    "balanced_accuracy",
    "f1_weighted",
    make_scorer(fbeta_score, beta=2, average="macro", pos_label=None),
    {"first": "matthews_corrcoef", "second": "accuracy"},
    lambda model, X, y: {"first": np.mean(model.predict(X) == y), "second": len(X)},
]
NUMBER_SCORERS = [
    None,
    "neg_mean_absolute_error",
    "explained_variance",
    {"first": "neg_max_error", "second": "r2"},
]
SPLITTERS = [
    3,
    selection.ShuffleSplit(2, test_size=0.4, random_state=0),
    selection.GroupKFold(3),
    selection.TimeSeriesSplit(2),
    selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=1),
    [(np.arange(50), np.arange(50, 90)), (np.arange(89, 20, -1), np.arange(20))],
]


def table(seed, labels=None):
    """Whole numbers, so that neighbours and scores tie often."""
    generator = np.random.default_rng(seed)
    X = generator.integers(4, size=(90, 4)).astype(float)
    y = X[:, 0] + X[:, 1] + generator.gamma(2, size=90)
    return X, y if labels is None else np.array(labels)[np.argsort(np.argsort(y)) * len(labels) // 90]


def assert_same(arguments, X, y, **params):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs, ours = (kind(**arguments).fit(X, y, **params) for kind in (GridSearchCV, SearchCV))
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=1e-9, atol=1e-12, err_msg=key)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for name in ("best_index_", "best_params_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, None) == getattr(theirs, name, None)
    if arguments.get("refit", True):
        assert type(ours.best_estimator_) is type(theirs.best_estimator_)
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
        assert ours.score(X, y) == theirs.score(X, y)
    return ours


@st.composite
def cases(draw):
    labels = draw(st.sampled_from([None, [0, 1], ["no", "yes"], [7, -1, 3]]))
    estimator, grid = draw(st.sampled_from(CLASSIFIERS if labels else REGRESSORS))
    ranking = ["roc_auc"] if labels and len(labels) == 2 else []
    scoring = draw(st.sampled_from([*CLASS_SCORERS, *ranking] if labels else NUMBER_SCORERS))
    several = isinstance(scoring, dict) or getattr(scoring, "__name__", "") == "<lambda>"
    arguments = {
        "estimator": estimator,
        "param_grid": grid,
        "scoring": scoring,
        "refit": "first" if several else True,
    }
    X, y = table(draw(st.integers(0, 999)), labels)
    if draw(st.booleans()):
        X, y = pd.DataFrame(X, index=range(500, 410, -1)).add_prefix("c"), pd.Series(y)
    return arguments | {"cv": draw(st.sampled_from(SPLITTERS))}, X, y


def check_case(case):
    ours = assert_same(*case, groups=np.arange(90) % 9)
    winner = ours.result_.summary["winner"]["params"]
    assert all(value == winner[name] for name, value in ours.best_params_.items() if np.isscalar(value))


IN_FOLDER = {"suppress_health_check": [HealthCheck.function_scoped_fixture]}


@settings(max_examples=10, **IN_FOLDER)
@given(cases())
def test_it_equals_grid_search(case):
    check_case(case)


@pytest.mark.slow
@settings(max_examples=100, **IN_FOLDER)
@given(cases())
def test_it_equals_grid_search_in_many_more_cases(case):
    check_case(case)


def test_sparse_matrices_weights_and_training_scores():
    X, y = table(0, [True, False])
    arguments = {"estimator": LogisticRegression(), "param_grid": {"C": [0.01, 1]}, "scoring": "neg_log_loss"}
    assert_same(arguments, sparse.coo_matrix(X), y, sample_weight=1 + X[:, 2])
    assert_same(arguments | {"return_train_score": True, "refit": lambda results: 0}, X, y)


def test_lists_of_text_and_a_steps_fit_parameters():
    X, y = table(1, ["ham", "spam"])
    texts = [" ".join(f"w{at}v{value:.0f}" for at, value in enumerate(row)) for row in X]
    grid = {"countvectorizer__ngram_range": [(1, 1), (1, 2)]}
    arguments = {"estimator": make_pipeline(CountVectorizer(), MultinomialNB()), "param_grid": grid}
    assert_same(arguments, texts, list(y), multinomialnb__sample_weight=list(1 + X[:, 0]))


def test_failures_follow_error_score():
    X, y = table(0, [0, 1])
    arguments = {
        "estimator": piped(LogisticRegression()),
        "param_grid": {"last__C": [-1, 1], "pick__k": [2, -3]},
    }
    assert_same(arguments | {"error_score": 0, "refit": False}, X, y)
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        assert SearchCV(**arguments).fit(X, y).best_params_ == {"last__C": 1, "pick__k": 2}
    with pytest.raises(ValueError, match="The 'C' parameter of LogisticRegression"):
        SearchCV(**arguments, error_score="raise").fit(X, y)


def test_another_scorer_fits_nothing_and_one_search_serves_every_k(monkeypatch):
    (X, y), fits, honest = table(0, [0, 1]), [], StandardScaler.fit
    monkeypatch.setattr(
        StandardScaler, "fit", lambda *given, **more: fits.append(1) or honest(*given, **more)
    )
    search = SearchCV(piped(KNeighborsClassifier()), {"last__n_neighbors": range(1, 20)}, cv=3).fit(X, y)
    assert len(fits) == 3 + 1
    assert search.set_params(scoring="average_precision").fit(X, y).result_.cells["computed"] == 0


def test_distributions_draw_as_in_randomized_search_and_a_budget_races_them():
    (X, y), grid = table(0), {"alpha": stats.loguniform(0.01, 1000), "fit_intercept": [True, False]}
    theirs = RandomizedSearchCV(Ridge(), grid, n_iter=4, random_state=5).fit(X, y)
    ours = SearchCV(Ridge(), grid, n_iter=4, random_state=5).fit(X, y)
    assert (ours.cv_results_["params"], ours.best_params_) == (
        theirs.cv_results_["params"],
        theirs.best_params_,
    )
    raced = SearchCV(Ridge(), grid, steps=12, scoring="explained_variance").fit(X, y)
    assert len(raced.cv_results_["params"]) < raced.result_.summary["search"]["tried"] == 12
    again = selection.cross_val_score(Ridge(**raced.best_params_), X, y, scoring="explained_variance")
    assert raced.best_score_ == pytest.approx(again.mean())


def test_under_a_budget_an_array_of_objects_gives_back_an_object():
    pipeline, scalers = Pipeline([("scale", None), ("last", Ridge())]), np.array([StandardScaler()])
    search = SearchCV(pipeline, {"scale": scalers, "last__alpha": [1, 10]}, steps=2).fit(*table(0))
    assert search.best_params_["scale"] is scalers[0]


def test_it_works_inside_cross_val_score():
    (X, y), arguments = table(2, [0, 1]), (piped(SVC()), {"last__C": [0.1, 1]})
    ours, theirs = (
        selection.cross_val_score(kind(*arguments), X, y, cv=2) for kind in (SearchCV, GridSearchCV)
    )
    np.testing.assert_array_equal(ours, theirs)


def test_what_it_does_not_support_is_refused():
    (X, y), search = table(0), SearchCV(Ridge(), {"alpha": [1]})
    for estimator, target, message in [
        (Ridge(), None, "requires y"),
        (Ridge(), np.c_[y, y], "one target for each row"),
        (SVC(kernel="precomputed"), y > 4, "precomputed"),
    ]:
        with pytest.raises(InputError, match=message):
            clone(search).set_params(estimator=estimator).fit(X, target)


@pytest.mark.slow
@parametrize_with_checks(
    [
        SearchCV(LogisticRegression(), {"C": [0.1, 1.0]}, cv=2, error_score="raise"),
        SearchCV(Ridge(), {"alpha": [0.1, 1.0]}, cv=2, error_score="raise"),
    ],
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
