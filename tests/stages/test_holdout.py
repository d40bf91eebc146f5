import pickle

import numpy as np
import pytest
from commands import table
from in_process import compute
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression


def test_a_holdout_file_is_scored_whole_and_never_sampled(tmp_path):
    frame = load_diabetes(as_frame=True).frame
    frame[:400].to_csv(tmp_path / "train.csv", index=False)
    frame[400:].iloc[:, ::-1].to_parquet(tmp_path / "test.parquet")
    words = (
        f"data.path={tmp_path}/train.csv",
        f"holdout.path={tmp_path}/test.parquet",
        "data.target=target",
        "model=linear",
    )
    summary = compute(tmp_path, *words, "sample.size=0.5", "metric=r2")
    assert summary["rows"] == {"sample": 242, "development": 200, "holdout": 42, "refit": 200}
    assert table(summary, "holdout.csv")["row"].tolist() == list(range(42))
    X, y, drawn = *load_diabetes(return_X_y=True), np.random.default_rng(0).permutation(400)[:200]
    assert summary["holdout"]["score"] == pytest.approx(
        LinearRegression().fit(X[drawn], y[drawn]).score(X[400:], y[400:])
    )


def test_including_the_holdout_changes_the_model_and_not_the_score(tmp_path):
    plain, whole = (
        compute(tmp_path, "data=diabetes", "model=linear", f"refit.include_holdout={word}")
        for word in ("false", "true")
    )
    assert whole["holdout"] == plain["holdout"]
    assert whole["rows"]["refit"] == 442
    assert "no score of its own" in " ".join(whole["notes"])
    X, y = load_diabetes(return_X_y=True)
    assert pickle.loads((whole["path"] / "model.pkl").read_bytes()).predict(X) == pytest.approx(
        LinearRegression().fit(X, y).predict(X)
    )
