"""Nothing is learned from rows that should be unseen. Each check is shown to fail on a planted leak."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import table
from in_process import compute, write_conf
from sklearn.feature_selection import SelectKBest

from foldwise.data.dataset import Features
from foldwise.stages import holdout as holdout_stage


def plant(monkeypatch, leak):
    """Lets `leak(whole data set, development rows)` rewrite the development rows."""
    honest = holdout_stage.set_aside

    def leaky(dataset, *rest):
        development, holdout = honest(dataset, *rest)
        return leak(dataset, development), holdout

    monkeypatch.setattr(holdout_stage, "set_aside", leaky)


def check_holdout_is_unseen(folder, change):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(150, 3)), columns=["a", "b", "c"])
    frame["kind"] = generator.choice(["x", "y", "z"], 150)
    frame["label"] = np.where(frame["a"] + generator.normal(size=150) > 0, "up", "down")
    frame.loc[::3, "a"] = np.nan
    frame["part"] = np.where(np.arange(150) % 5 == 0, "test", "train")
    changed, held = frame.copy(), frame["part"] == "test"
    if change == "features":
        changed.loc[held, ["a", "b"]] = changed.loc[held, ["a", "b"]] * 50 + 200
        changed.loc[held, "kind"] = "new"
    else:
        changed.loc[held, "label"] = generator.choice(["up", "a third"], held.sum())
    results = []
    for name, data in (("before", frame), ("after", changed)):
        data.to_csv(folder / f"{name}.csv", index=False)
        words = (
            "data.target=label",
            "holdout.column=part",
            "holdout.value=test",
            "metric=log_loss",
            "model=knn,logistic",
        )
        results.append(compute(folder / name, f"data.path={folder / name}.csv", *words))
    pd.testing.assert_frame_equal(*(table(result, "leaderboard.csv") for result in results), check_exact=True)
    assert results[0]["corrected"] == results[1]["corrected"]
    assert results[0]["holdout"]["score"] != results[1]["holdout"]["score"]


def impute_from_every_row(dataset, development):
    columns = development.features.columns
    filled = np.nan_to_num(columns["a"], nan=np.nanmean(dataset.features.columns["a"]))
    return replace(development, features=Features(columns | {"a": filled}))


def encode_kinds_by_every_label(dataset, development):
    share_up = (
        pd.Series(np.array(dataset.labels)[dataset.y] == "up")
        .groupby(dataset.features.columns["kind"])
        .mean()
    )
    columns = development.features.columns
    return replace(
        development, features=Features(columns | {"b": share_up[np.asarray(columns["kind"])].to_numpy()})
    )


@pytest.mark.parametrize("change", ["features", "labels"])
def test_changing_the_holdout_changes_no_leaderboard_figure(tmp_path, change):
    check_holdout_is_unseen(tmp_path, change)


@pytest.mark.parametrize(
    ("change", "leak"), [("features", impute_from_every_row), ("labels", encode_kinds_by_every_label)]
)
def test_the_holdout_check_fails_on_a_planted_leak(tmp_path, monkeypatch, change, leak):
    plant(monkeypatch, leak)
    with pytest.raises(AssertionError, match="DataFrame"):
        check_holdout_is_unseen(tmp_path, change)


def check_noise_scores_at_chance(folder):
    generator = np.random.default_rng(1)
    frame = pd.DataFrame(generator.normal(size=(100, 1000))).add_prefix("x").assign(y=np.arange(100) % 2)
    frame.to_parquet(folder / "noise.parquet")
    (folder / "selecting.py").write_text(
        "from sklearn.feature_selection import SelectKBest\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "from sklearn.pipeline import make_pipeline\n"
        "def build():\n"
        "    return make_pipeline(SelectKBest(), LogisticRegression())\n"
    )
    conf = write_conf(folder, model__selecting="estimator: selecting.build\nparams: {selectkbest__k: 20}")
    words = ("data.target=y", "holdout=none", "model=selecting")
    summary = compute(folder / "out", f"data.path={folder}/noise.parquet", *words, conf=conf)
    assert abs(summary["winner"]["cv_mean"] - 0.5) < 0.13, "not at chance"


def select_before_the_folds(dataset, development):
    columns = development.features.columns
    chosen = SelectKBest(k=20).fit(pd.DataFrame(columns), development.y).get_feature_names_out()
    return development.with_features(tuple(chosen))


def test_feature_selection_on_noise_scores_at_chance(tmp_path):
    check_noise_scores_at_chance(tmp_path)


def test_the_noise_check_fails_on_a_planted_leak(tmp_path, monkeypatch):
    plant(monkeypatch, select_before_the_folds)
    with pytest.raises(AssertionError, match="not at chance"):
        check_noise_scores_at_chance(tmp_path)
