import json

import numpy as np
import pytest
from commands import table
from hypothesis import given
from hypothesis import strategies as st
from in_process import compute

from foldwise.evaluation.selection import rules
from foldwise.search import ordering
from foldwise.studies.patience import best_before_stop


def test_ties_go_to_the_first_in_canonical_order():
    gains = np.array([0.5, 0.9, np.nan, 0.9 + 1e-13, 0.7])
    assert ordering.first_best(gains) == 1
    assert ordering.ranked(gains) == [1, 3, 4, 0]


@pytest.mark.parametrize(
    ("family", "setting", "simplest"), [("ridge", "alpha", max), ("tree", "max_depth", min)]
)
def test_one_se_takes_the_simplest_within_one_error(tmp_path, family, setting, simplest):
    summary = compute(tmp_path, "data=diabetes", f"model={family}", "selection=one_se")
    board = table(summary, "leaderboard.csv").query("family != 'baseline'")
    best = board.iloc[0]
    error = table(summary, "folds.csv").query("candidate == @best.candidate")["score"].std() / np.sqrt(5)
    near = board.loc[board["cv_mean"] <= best["cv_mean"] + error, "params"].map(
        lambda text: json.loads(text)[setting]
    )
    assert len(near) > 1
    assert summary["winner"]["params"] == {setting: simplest(near)}
    assert summary["selection"]["plain_winner"]["candidate"] == best["candidate"]


@pytest.mark.parametrize(
    "splits", ["cv=kfold", "cv=time", "cv=single cv.size=0.5", "cv=loo metric=rmse sample.size=80"]
)
@pytest.mark.parametrize("rule", ["smoothed", "size_aware"])
def test_rules_along_a_setting_report_the_plain_winner_and_why(tmp_path, rule, splits):
    words = ("data=diabetes", "model=knn", "model.n_neighbors=range(1,41)", *splits.split())
    plain, summary = compute(tmp_path, *words), compute(tmp_path, *words, f"selection={rule}")
    assert summary["selection"]["plain_winner"] == plain["winner"]
    assert summary["winner"]["params"]["n_neighbors"] > 3
    assert summary["selection"]["reason"].startswith("Along n_neighbors")
    assert (summary["cells"]["computed"] > 0) == (rule == "size_aware")


def test_the_baseline_never_wins(tmp_path):
    summary = compute(tmp_path, "data=diabetes", "model=knn", "model.n_neighbors=1", "data.features=[s1]")
    assert summary["baseline"] < summary["winner"]["cv_mean"]
    assert table(summary, "leaderboard.csv")["family"].tolist() == ["knn", "baseline"]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.integers(1, 6))
def test_patience_is_the_papers_rule(scores, patience):
    best = failures = 0
    for position in range(1, len(scores)):
        best, failures = (position, 0) if scores[position] > scores[best] else (best, failures + 1)
        if failures == patience:
            break
    assert best_before_stop(scores, patience) == best


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ([0.9, 0.5, 0.6], [0.5, 0.8, 0.6], 2),
        ([0.67, 0.67, 0.67], [0.5, 0.6, 0.6], 0),
        ([0.7, 0.62, 0.66], [0.5] * 3, 2),
    ],
    ids=["a lucky fold", "a steady lead", "a lead within the noise"],
)
def test_a_single_model_must_also_beat_the_ensemble_when_chosen_on_other_folds(first, second, winner):
    by_split = np.array([first, second, [0.65] * 3])
    gains = rules.Gains(by_split, by_split.mean(axis=1), np.ones(3), np.ones(3))
    selected = rules.on_equal_terms(rules.Selected(0, 0, ""), 2, [0, 1], gains, 1)
    assert (selected.winner, selected.plain) == (winner, 0)
