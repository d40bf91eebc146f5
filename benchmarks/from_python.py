"""SearchCV against GridSearchCV on adult's kNN grid, and a repeated call against the first one."""

import tempfile
import time

import numpy as np
import pandas as pd
from measure import CORES, SHARED
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import foldwise


def timed(call):
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def knn_grid(out):
    X = pd.read_csv(
        SHARED / "tables/adult.data", header=None, skipinitialspace=True, na_values="?"
    ).add_prefix("c")
    y, numbers = X.pop("c14"), X.select_dtypes("number").columns
    steps = make_column_transformer(
        (StandardScaler(), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), X.columns.drop(numbers)),
    )
    given = (
        Pipeline([("prepare", steps), ("knn", KNeighborsClassifier())]),
        {"knn__n_neighbors": range(1, 51)},
    )
    (ours, first), (_, again) = (
        timed(lambda: foldwise.SearchCV(*given, n_jobs=CORES, out=out).fit(X, y)) for _ in range(2)
    )
    theirs, peer = timed(lambda: GridSearchCV(*given, n_jobs=CORES).fit(X, y))
    gap = np.abs(ours.cv_results_["mean_test_score"] - theirs.cv_results_["mean_test_score"]).max()
    print(f"adult kNN: GridSearchCV {peer:.1f} s, SearchCV {first:.1f} s: {peer / first:.1f}x")
    print(f"  repeated: {again:.2f} s, {again / first:.2f} of the first; scores within {gap:.1g}")
    assert ours.best_params_ == theirs.best_params_


def repeated_run(out):
    frame = load_breast_cancer(as_frame=True).frame
    first, again = (timed(lambda: foldwise.run(frame, "target", out=out, cores=CORES))[1] for _ in range(2))
    print(f"run on breast_cancer: {first:.1f} s, repeated {again:.2f} s: {again / first:.2f} of the first")


if __name__ == "__main__":
    for benchmark in (repeated_run, knn_grid):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(folder)
