"""`foldwise benchmark` against a loop of GridSearchCV: ten tables, four families, three seeds, two cores."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import SHARED, foldwise, measure

ROWS, SEEDS = 2_000, (0, 1, 2)
REGRESSIONS = ("abalone", "california", "wine_quality")
FAMILIES = "knn,tree,forest,lightgbm"


def searches(is_regression, seed, X):
    """foldwise's default grids and preprocessing."""
    import lightgbm
    from sklearn import compose, ensemble, impute, neighbors, pipeline, preprocessing, tree

    kind, numbers = "Regressor" if is_regression else "Classifier", X.select_dtypes("number").columns
    steps = compose.make_column_transformer(
        (
            pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()),
            numbers,
        ),
        (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), X.columns.drop(numbers)),
    )
    boosted = getattr(lightgbm, f"LGBM{kind}")(
        deterministic=True, force_col_wise=True, verbose=-1, random_state=seed, n_jobs=1
    )
    for name, prepare, model, grid in [
        (
            "knn",
            steps,
            getattr(neighbors, f"KNeighbors{kind}")(),
            {"n_neighbors": [1, 3, 5, 7, 9, 11, 15, 21, 31]},
        ),
        (
            "tree",
            steps,
            getattr(tree, f"DecisionTree{kind}")(random_state=seed),
            {"max_depth": [1, 2, 3, 5, 8, 12, 20]},
        ),
        (
            "forest",
            steps,
            getattr(ensemble, f"RandomForest{kind}")(random_state=seed),
            {"min_samples_leaf": [1, 3, 10]},
        ),
        (
            "lightgbm",
            "passthrough",
            boosted,
            {"n_estimators": [25, 50, 100, 200, 400], "num_leaves": [7, 31]},
        ),
    ]:
        whole = pipeline.Pipeline([("prepare", prepare), ("model", model)])
        yield name, whole, {f"model__{key}": values for key, values in grid.items()}


def peer():
    from sklearn import model_selection as selection

    for path in sorted(Path("tables").glob("*.csv")):
        X, is_regression = pd.read_csv(path, keep_default_na=False, na_values=""), path.stem in REGRESSIONS
        y = X.pop("target")
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        X.columns = [f"x{at}" for at in range(X.shape[1])]
        outer, inner = (
            (selection.ShuffleSplit, selection.KFold)
            if is_regression
            else (selection.StratifiedShuffleSplit, selection.StratifiedKFold)
        )
        for seed in SEEDS:
            train, test = map(np.sort, next(outer(1, test_size=0.2, random_state=seed).split(X, y)))
            for name, model, grid in searches(is_regression, seed, X):
                scoring = "neg_mean_squared_error" if is_regression else "accuracy"
                found = selection.GridSearchCV(
                    model, grid, scoring=scoring, cv=inner(5, shuffle=True, random_state=seed), n_jobs=2
                )
                score = abs(found.fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test]))
                print(json.dumps({"dataset": path.stem, "method": name, "seed": seed, "theirs": score}))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("tables", "conf/data"):
            Path(folder, name).mkdir(parents=True)
        names = [path.name.partition(".")[0] for path in sorted((SHARED / "suite").glob("*.csv.gz"))]
        for name in names:
            table = pd.read_csv(SHARED / f"suite/{name}.csv.gz", keep_default_na=False, nrows=ROWS, dtype=str)
            table.to_csv(f"{folder}/tables/{name}.csv", index=False)
            task, metric = ("regression", "mse") if name in REGRESSIONS else ("classification", "accuracy")
            own = {"path": f"tables/{name}.csv", "target": "target", "task": task, "metric": metric}
            Path(folder, f"conf/data/{name}.yaml").write_text(json.dumps(own))
        words = (f"data={','.join(names)}", f"seed={','.join(map(str, SEEDS))}")
        ours = foldwise("benchmark", (*words, f"model={FAMILIES}"), folder, seconds_between_looks=5)
        print(f"foldwise: {ours.seconds:.0f} s", flush=True)
        more = foldwise("benchmark", (*words, f"model={FAMILIES},ridge"), folder, seconds_between_looks=5)
        before, after = ours.printed[0]["cells"], more.printed[0]["cells"]
        print(
            f"a fifth family: {more.seconds:.0f} s, {after}; the first four had {sum(before.values())} cells",
            flush=True,
        )
        bare = foldwise(
            "benchmark",
            (*words, f"model={FAMILIES}", "explain=false", "tracking=off", "--out", "bare"),
            folder,
            seconds_between_looks=5,
        )
        theirs = measure([sys.executable, __file__, "--peer"], folder, 5)
        both = pd.read_csv(f"{ours.printed[0]['path']}/scores.csv").merge(pd.DataFrame(theirs.printed))
    print(f"GridSearchCV: {theirs.seconds:.0f} s: {theirs.seconds / ours.seconds:.2f}x")
    print(f"with no importances or MLflow: {bare.seconds:.0f} s: {theirs.seconds / bare.seconds:.2f}x")
    both["equal"] = np.isclose(both["score"], both["theirs"], rtol=1e-9)
    print(
        "Equal holdout scores, of three:",
        both.pivot_table("equal", "dataset", "method", aggfunc="sum"),
        sep="\n",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="store_true", help="run only the loop, in the working folder")
    (peer if parser.parse_args().peer else main)()
