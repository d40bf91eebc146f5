"""search.time=120 on a million rows of 20 columns, against an untuned LightGBM on the same rows."""

import tempfile

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from measure import foldwise
from sklearn.metrics import roc_auc_score

ROWS, COLUMNS, SECONDS = 1_000_000, 20, 120


def table():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(ROWS, COLUMNS))
    signal = (
        X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) * (X[:, 4] > 0) + X[:, 5:12].sum(axis=1) / 3
    )
    return pd.DataFrame(X).add_prefix("x").assign(y=(signal + generator.logistic(size=ROWS) > 0).astype(int))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table().to_parquet(f"{folder}/table.parquet")
        words = ["data.path=table.parquet", "data.target=y", "metric=roc_auc", f"search.time={SECONDS}"]
        measured = foldwise("run", words, folder, seconds_between_looks=1)
        (summary,) = measured.printed
        held = pd.read_csv(f"{summary['path']}/holdout.csv")["row"]
    frame = table()
    y = frame.pop("y")
    untuned = LGBMClassifier(verbose=-1).fit(frame.drop(held), y.drop(held))
    print(f"{measured.seconds:.1f} s, {measured.megabytes:,.0f} MB, {summary['search']['steps']} steps")
    print(f"holdout AUC: foldwise {summary['holdout']['score']:.4f} ({summary['winner']['family']})")
    print(f"             LightGBM {roc_auc_score(y[held], untuned.predict_proba(frame.loc[held])[:, 1]):.4f}")
