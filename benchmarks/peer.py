"""The plain GridSearchCV script that side_by_side.py compares foldwise with.

Prints each candidate's mean score.
"""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def with_autolog(work):
    import mlflow

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.sklearn.autolog(max_tuning_runs=None, silent=True)
    work()
    assert len(mlflow.search_runs(search_all_experiments=True)) == 25


def breast_cancer():
    from sklearn.datasets import load_breast_cancer
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier

    grid = [
        {"model": [KNeighborsClassifier()], "model__n_neighbors": list(range(1, 19))},
        {"model": [LogisticRegression(max_iter=1000)], "model__C": [0.001, 0.01, 0.1, 1, 10, 100]},
    ]
    # One job: on so small a table, starting a second process makes the search slower.
    search(*load_breast_cancer(return_X_y=True, as_frame=True), StandardScaler(), grid, jobs=1)


def adult(path, family):
    if family == "knn":
        from sklearn.neighbors import KNeighborsClassifier

        grid = {"model": [KNeighborsClassifier()], "model__n_neighbors": list(range(1, 51))}
    elif family == "tree":
        from sklearn.tree import DecisionTreeClassifier

        grid = {"model": [DecisionTreeClassifier(random_state=0)], "model__max_depth": list(range(1, 25))}
    else:
        from sklearn.ensemble import HistGradientBoostingClassifier

        grid = {
            "model": [HistGradientBoostingClassifier(early_stopping=False, random_state=0)],
            "model__learning_rate": [0.03, 0.1, 0.3],
            "model__max_iter": list(range(10, 101, 10)),
        }
    X = pd.read_csv(path, header=None, skipinitialspace=True, na_values="?").add_prefix("c")
    y = (X.pop("c14") == ">50K").astype(int)
    numbers = X.select_dtypes("number").columns
    steps = make_column_transformer(
        (StandardScaler(), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), X.columns.drop(numbers)),
    )
    search(X, y, steps, grid, jobs=2)


def search(X, y, preprocessing, grid, jobs):
    development, holdout = map(
        np.sort, next(StratifiedShuffleSplit(1, test_size=0.2, random_state=0).split(X, y))
    )
    pipeline = Pipeline(
        [
            ("preprocess", preprocessing),
            ("model", grid[0]["model"][0] if isinstance(grid, list) else grid["model"][0]),
        ]
    )
    found = GridSearchCV(pipeline, grid, cv=StratifiedKFold(5, shuffle=True, random_state=0), n_jobs=jobs)
    found.fit(X.iloc[development], y.iloc[development])
    settings = (
        {k.removeprefix("model__"): v for k, v in params.items() if k != "model"}
        for params in found.cv_results_["params"]
    )
    means = dict(zip(map(json.dumps, settings), found.cv_results_["mean_test_score"], strict=True))
    print(json.dumps({"means": means, "holdout": found.score(X.iloc[holdout], y.iloc[holdout])}))


if __name__ == "__main__":
    if sys.argv[1] == "breast_cancer":
        with_autolog(breast_cancer)
    elif sys.argv[1] == "untracked":
        breast_cancer()
    else:
        adult(sys.argv[2], sys.argv[1])
