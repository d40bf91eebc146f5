"""A raced grid against the same grid in full: 24 candidates on 10 folds, on several tables and seeds."""

import tempfile

import pandas as pd
from measure import SHARED, foldwise

SVM = ("model=svm", "model.C=0.1,1,10,100", "model.gamma=0.0003,0.001,0.003,0.01,0.03,0.1")
TREE = ("model=tree", "model.max_depth=2,3,5,8,12,20", "model.min_samples_leaf=1,5,20,50")
KNN = ("model=knn", "model.n_neighbors=range(1,25)")


def suite(name):
    return f"data.path={SHARED / 'suite' / name}.csv.gz", "data.target=target"


GRIDS = {
    "breast_cancer, SVM": ("data=breast_cancer", *SVM),
    "diabetes, kNN": ("data=diabetes", *KNN),
    "german_credit, SVM": (*suite("german_credit"), "metric=roc_auc", *SVM),
    "abalone, tree": (*suite("abalone"), "data.task=regression", *TREE),
    "yeast, kNN": (*suite("yeast"), *KNN),
}


def compare(words):
    words = [*words, "cv.folds=10", "seed=0,1,2"]
    with tempfile.TemporaryDirectory() as folder:
        races = foldwise("run", [*words, "search.race=true"], folder).printed
        for raced, full in zip(races, foldwise("run", words, folder).printed, strict=True):
            behind = abs(raced["winner"]["cv_mean"] - full["winner"]["cv_mean"])
            yield {
                "share of cells": raced["cells"]["computed"] / sum(full["cells"].values()),
                "same score": behind < 1e-12,
                "behind, in SE": behind / (full["winner"]["cv_sd"] / 3),
            }


if __name__ == "__main__":
    found = pd.DataFrame({"grid": name} | row for name, words in GRIDS.items() for row in compare(words))
    print(found.round(3).to_string(index=False))
    print(f"The same score in {found['same score'].sum()} of {len(found)} races.")
