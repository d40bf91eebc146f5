"""The same splits and candidates through scikit-learn alone."""

import json

import numpy as np
import pytest
from commands import run, table
from in_process import compute
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

SEED = 3


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def check(summary, X, y, holdout, folds, families, scoring, sign):
    development, held = (np.sort(rows) for rows in next(holdout.split(X, y)))
    grid = [{"model": [model], f"model__{name}": values} for model, name, values in families.values()]
    search = GridSearchCV(scaled(None), grid, cv=folds, scoring=scoring).fit(X[development], y[development])
    listed = [(family, {name: value}) for family, (_, name, values) in families.items() for value in values]
    board, scores = table(summary, "leaderboard.csv"), table(summary, "folds.csv")
    ids = {(row.family, row.params): row.candidate for row in board.itertuples()}
    for at, (family, params) in enumerate(listed):
        ours = scores.loc[scores["candidate"] == ids[family, json.dumps(params)], "score"]
        theirs = [sign * search.cv_results_[f"split{fold}_test_score"][at] for fold in range(5)]
        assert ours.tolist() == pytest.approx(theirs, rel=1e-9)
    assert (summary["winner"]["family"], summary["winner"]["params"]) == listed[search.best_index_]
    assert summary["holdout"]["score"] == pytest.approx(sign * search.score(X[held], y[held]), rel=1e-9)
    assert table(summary, "holdout.csv")["row"].tolist() == held.tolist()


def test_a_classifier_agrees(tmp_path):
    words = ("model=tree,logistic,knn", "model.n_neighbors=9,1,5", "model.C=0.1,1", "model.max_depth=2,4")
    (summary,) = run(tmp_path / "out", *words, f"seed={SEED}", "metric=f1_macro")
    families = {
        "knn": (KNeighborsClassifier(), "n_neighbors", [1, 5, 9]),
        "logistic": (LogisticRegression(max_iter=1000), "C", [0.1, 1]),
        "tree": (DecisionTreeClassifier(random_state=SEED), "max_depth", [2, 4]),
    }
    holdout = StratifiedShuffleSplit(1, test_size=0.2, random_state=SEED)
    folds = StratifiedKFold(5, shuffle=True, random_state=SEED)
    check(summary, *load_breast_cancer(return_X_y=True), holdout, folds, families, "f1_macro", 1)


@pytest.mark.slow
def test_a_regressor_agrees(tmp_path):
    words = (
        "model=ridge,knn,forest",
        "model.n_neighbors=5,20",
        "model.alpha=0.1,10,1000",
        "model.min_samples_leaf=3,10",
    )
    (summary,) = run(tmp_path / "out", "data=diabetes", *words, f"seed={SEED}", "metric=rmse")
    families = {
        "forest": (RandomForestRegressor(random_state=SEED), "min_samples_leaf", [3, 10]),
        "knn": (KNeighborsRegressor(), "n_neighbors", [5, 20]),
        "ridge": (Ridge(), "alpha", [0.1, 10, 1000]),
    }
    holdout, folds = (
        ShuffleSplit(1, test_size=0.2, random_state=SEED),
        KFold(5, shuffle=True, random_state=SEED),
    )
    check(
        summary, *load_diabetes(return_X_y=True), holdout, folds, families, "neg_root_mean_squared_error", -1
    )


def test_nested_cross_validation_agrees(tmp_path):
    summary = compute(
        tmp_path, "data=diabetes", "holdout=none", "model=ridge", "model.alpha=0.1,30,100", "nested.folds=4"
    )
    inner, outer = (KFold(folds, shuffle=True, random_state=0) for folds in (5, 4))
    scoring = "neg_mean_squared_error"
    search = GridSearchCV(scaled(Ridge()), {"model__alpha": [0.1, 30, 100]}, cv=inner, scoring=scoring)
    expected = -cross_val_score(search, *load_diabetes(return_X_y=True), cv=outer, scoring=scoring)
    assert [fold["score"] for fold in summary["nested"]["folds"]] == pytest.approx(expected)


def test_training_scores_and_coefficients_agree(tmp_path):
    words = (
        "data=diabetes",
        "holdout=none",
        "model=ridge",
        "model.alpha=2",
        "cv.train_scores=true",
        "metric=r2",
    )
    summary, (X, y), model = compute(tmp_path, *words), load_diabetes(return_X_y=True), scaled(Ridge(2))
    folds = KFold(5, shuffle=True, random_state=0)
    expected = cross_validate(model, X, y, cv=folds, return_train_score=True, return_estimator=True)
    mine = f"candidate == '{summary['winner']['candidate']}'"
    ours = table(summary, "folds.csv").query(mine)
    assert ours["score"].tolist() == pytest.approx(expected["test_score"])
    assert ours["train_score"].tolist() == pytest.approx(expected["train_score"])
    assert ours["train_r2"].tolist() == pytest.approx(expected["train_score"])
    assert table(summary, "leaderboard.csv")["development_score"][0] == pytest.approx(
        clone(model).fit(X, y).score(X, y)
    )
    intercept, *slopes = table(summary, "coefficients.csv").query(f"{mine} and fold == 2")["value"]
    assert intercept + X @ slopes == pytest.approx(expected["estimator"][2].predict(X))
