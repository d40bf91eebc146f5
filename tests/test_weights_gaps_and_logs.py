"""data.weight, cv.gap and preprocess.target, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import compute, model_of, plan
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.svm import SVR

from foldwise.errors import InputError
from foldwise.estimators.gaussian_process import GaussianProcessRegressor
from foldwise.estimators.kernel_ridge import KernelRidgeRegressor
from foldwise.estimators.network import NetworkRegressor

PLAIN = ("preprocess=none", "cv.shuffle=false", "holdout=last", "metric=mae", "explain=false")
FEATURES = ["area", "age"]


def weighed(n_rows=250):
    frame = tables.houses(n_rows)
    frame.insert(0, "w", np.random.default_rng(1).gamma(0.7, 2, n_rows).round(3))
    return frame


def weighted_error(estimator, train, test):
    estimator.fit(train[FEATURES].to_numpy(), train["price"], sample_weight=train["w"])
    return mean_absolute_error(
        test["price"], estimator.predict(test[FEATURES].to_numpy()), sample_weight=test["w"]
    )


@pytest.mark.parametrize(
    ("words", "estimator"),
    [
        (["model=ridge", "model.alpha=10"], Ridge(10)),
        (["model=linear"], LinearRegression()),
        (["model=svm", "model.C=10"], SVR(C=10)),
        (
            ["model=forest", "model.min_samples_leaf=3", "model.n_estimators=8"],
            RandomForestRegressor(8, min_samples_leaf=3, random_state=0),
        ),
        (
            ["model=boosting", "model.max_iter=10", "model.learning_rate=0.1", "model.max_leaf_nodes=31"],
            HistGradientBoostingRegressor(max_iter=10),
        ),
        (
            ["model=lightgbm", "model.n_estimators=10", "model.num_leaves=7"],
            LGBMRegressor(n_estimators=10, num_leaves=7, verbose=-1),
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_weighted_fits_scores_and_baseline_equal_scikit_learns(tmp_path, words, estimator):
    frame = weighed()
    summary = compute(tmp_path, *tables.words(frame, tmp_path), *PLAIN, "data.weight=w", *words)
    folds = [(frame.iloc[train], frame.iloc[test]) for train, test in KFold().split(frame[:200])]
    for found, expected in (
        (summary["winner"]["cv_mean"], estimator),
        (summary["baseline"], DummyRegressor()),
    ):
        assert found == pytest.approx(np.mean([weighted_error(expected, *fold) for fold in folds]))
    assert summary["holdout"]["score"] == pytest.approx(weighted_error(estimator, frame[:200], frame[200:]))
    assert list(model_of(summary).feature_names_in_) == FEATURES


@pytest.mark.parametrize(
    "estimator",
    [
        NetworkRegressor(max_iter=30, random_state=0),
        KernelRidgeRegressor(alpha=1),
        GaussianProcessRegressor(random_state=0),
    ],
)
def test_foldwises_own_estimators_follow_the_heavy_rows(estimator):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = np.arange(400) % 2 * 10.0
    assert estimator.fit(X, y, sample_weight=1 + 8 * (y > 0)).predict(X).mean() == pytest.approx(9, abs=1.2)


def test_a_few_heavy_rows_widen_the_holdouts_interval(tmp_path):
    def width(*words):
        held = compute(
            tmp_path,
            *tables.words(frame, tmp_path),
            "model=logistic",
            "metric=brier",
            "explain=false",
            *words,
        )["holdout"]
        return held["high"] - held["low"]

    frame = tables.calls(4000)
    frame.insert(0, "w", np.where(frame.index % 10, 1, 100))
    assert width("data.weight=w") > 2 * width("data.drop=w")


def test_a_search_and_its_ensemble_follow_the_weights(tmp_path):
    frame = weighed(300).assign(w=lambda frame: np.where(frame.index % 2, 1, 0))
    frame.loc[frame["w"] == 0, "price"] = 5_000
    summary = compute(
        tmp_path, *tables.words(frame, tmp_path), "data.weight=w", "metric=mae", "search.steps=5"
    )
    assert summary["ensemble"]["cv_mean"] < 120
    assert summary["holdout"]["score"] < 120


def test_weights_come_from_a_holdout_file_too(tmp_path):
    frame = weighed()
    frame[200:].to_csv(tmp_path / "later.csv", index=False)
    words = [*tables.words(frame[:200], tmp_path), f"holdout.path={tmp_path / 'later.csv'}", "data.weight=w"]
    summary = compute(tmp_path, *words, "model=linear", "metric=mae")
    assert summary["holdout"]["score"] == pytest.approx(
        weighted_error(LinearRegression(), frame[:200], frame[200:])
    )


def test_a_default_family_that_takes_no_weights_is_left_out_with_a_note(tmp_path):
    made = plan(tmp_path, *tables.words(weighed(), tmp_path), "data.weight=w")
    families = {candidate.family for candidate in made.candidates}
    assert families == {"ridge", "tree", "lightgbm", "gaussian_process", "baseline"}
    assert "knn is left out, since it cannot take row weights." in made.data.notes


def test_the_gap_is_scikit_learns_and_precedes_the_holdout_too(tmp_path):
    frame = tables.houses(250)
    frame.insert(0, "day", frame.index // 2)
    words = ["data.time=day", "cv.gap=4", "model=linear", "metric=mae", "explain=false"]
    summary = compute(tmp_path, *tables.words(frame, tmp_path), *words)
    assert summary["rows"] == {"sample": 250, "development": 192, "holdout": 50, "refit": 192}
    splits = [
        [np.flatnonzero(frame["day"].isin(days)) for days in pair]
        for pair in TimeSeriesSplit(gap=4).split(range(96))
    ]
    scores = cross_val_score(
        LinearRegression(), frame[FEATURES], frame["price"], cv=splits, scoring="neg_mean_absolute_error"
    )
    folds = table(summary, "folds.csv")
    assert list(folds["score"][folds["candidate"] == summary["winner"]["candidate"]]) == pytest.approx(
        -scores
    )


def test_a_log_target_is_scored_and_predicted_in_the_original_units(tmp_path):
    frame = tables.houses(250)
    words = [*PLAIN, "model=ridge", "model.alpha=1", "preprocess.target=none,log"]
    summary = compute(tmp_path, *tables.words(frame, tmp_path), *words)
    theirs = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    X, y = frame[FEATURES], frame["price"]
    assert summary["winner"]["params"] == {"alpha": 1, "preprocess.target": "log"}
    scores = cross_val_score(theirs, X[:200], y[:200], scoring="neg_mean_absolute_error")
    assert summary["winner"]["cv_mean"] == pytest.approx(-scores.mean())
    assert model_of(summary).predict(X) == pytest.approx(theirs.fit(X[:200], y[:200]).predict(X))
    assert model_of(summary).fit(X, y).predict(X) == pytest.approx(theirs.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        ({"w": -1}, ["data.weight=w"], r"'w' is negative in 1 row \(first in data row 4\)"),
        ({"w": np.nan}, ["data.weight=w"], "'w' is missing in 1 row"),
        ({}, ["data.weight=zero"], "data.weight is 0 in every row"),
        ({}, ["data.weight=size"], "'size' does not hold numbers"),
        ({}, ["data.weight=w", "model=knn,ridge"], "model=knn cannot take row weights"),
        ({"price": 0}, ["preprocess.target=log", "holdout=last"], "needs a target above 0.* data row 4"),
        ({"price": 0}, ["metric=mape"], "divides by the target, which is 0 in 1 row"),
        ({}, ["data.target=size", "preprocess.target=log"], "is for regression"),
        ({}, ["cv.gap=2"], "cv.gap needs splits in time order"),
        ({}, ["cv=time", "cv.gap=30"], "cv.gap=30 leaves nothing to train on"),
        ({}, ["data.target=size", "decision.threshold=0.3"], "needs two classes, and the target has 3"),
        ({}, ["decision.gains={tp:1,fp:-1}"], "needs two classes, and the task is regression"),
        ({}, ["decision.gains=fp:-1"], "write it in quotes"),
        ({}, ["decision.threshold=1.5"], "a probability from 0 to 1, or auto"),
        ({}, ["data.target=old", "decision.gains={tp:9,fp:1}"], "Costs are negative"),
        (
            {},
            ["data.target=old", "decision.threshold=auto", "metric=roc_auc"],
            "does not depend on a threshold",
        ),
        ({}, ["decision.calibrate=true"], "is for classification"),
        ({}, ["data.target=old", "decision.coverage=0.9"], "is for regression"),
        ({}, ["decision.coverage=0.999"], "needs 999 validation rows, and there are 48"),
    ],
)
def test_what_cannot_work_is_refused_in_the_plan(tmp_path, change, words, message):
    frame = weighed(60)
    frame = pd.DataFrame({"zero": 0, "size": list("SML") * 20, "old": frame["age"] > 0}).join(frame)
    for column, value in change.items():
        frame.loc[3, column] = value
    with pytest.raises(InputError, match=message):
        plan(tmp_path, *tables.words(frame, tmp_path), *words)
