"""Quick, seeded versions of benchmarks/verdicts.py, and the same figures through the chain."""

import numpy as np
import pytest
import tables
from commands import table
from in_process import codes, compute
from shared_data import shared
from verdicts import simulate
from worlds import World


@pytest.mark.parametrize(
    "world",
    [World("noise", 100, "plain", "neighbours"), World("strong", 300, "plain", "least squares")],
    ids=["noise", "signal"],
)
def test_verdicts_are_safe_and_the_interval_is_honest_but_narrower(world):
    found = simulate(world, 61)
    assert found["false new"].max() <= 0.07
    assert found["coverage"].mean() >= 0.9
    assert (found["width"] / found["width old"]).mean() < 0.85
    if world.signal == "noise":
        assert abs(found.at[22, "bias"]) < found.at[22, "bias plain"] / 2
    else:
        assert found.at[22, "power new 1"] >= max(0.5, 2 * found.at[22, "power old 1"])


@pytest.mark.parametrize("word", ["cv=time", "cv=single", "cv=loo"])
def test_time_order_one_split_and_pooled_scores_are_tested_and_corrected(tmp_path, word):
    words = ("data=diabetes", "sample.size=150", "model=ridge", "model.alpha=10,1e6", "metric=rmse", word)
    summary = compute(tmp_path, *words, "explain=false", "holdout=none")
    assert summary["corrected"]["low"] < summary["winner"]["cv_mean"] < summary["corrected"]["high"]
    assert summary["tested_on"]["unit"] == ("blocks of time" if word == "cv=time" else "rows")
    assert table(summary, "comparisons.csv")["lead_high"].gt(0).tolist() == [True, True]


def test_another_selection_rule_names_the_command_for_its_estimate(tmp_path):
    summary = compute(tmp_path, "data=diabetes", "model=ridge", "selection=one_se", "explain=false")
    assert summary["corrected"] is None and "nested.folds=5" in " ".join(summary["notes"])


def test_one_candidate_is_not_said_to_be_corrected_and_the_baseline_is_scored_on_the_holdout(tmp_path):
    frame = tables.houses(200)
    summary = compute(tmp_path, *tables.words(frame, tmp_path), "model=linear", "metric=mae")
    assert summary["corrected"]["optimism"] == 0 and "luck" not in summary["verdict"]
    held, price = table(summary, "holdout.csv")["row"], frame["price"]
    assert summary["holdout"]["baseline"] == pytest.approx(
        (price[held] - price.drop(held).mean()).abs().mean()
    )
    assert "a constant guess" in summary["verdict"]


@pytest.mark.parametrize(
    ("rows", "said", "unsaid"), [(30, "More rows", "features"), (3000, "features", "More rows")]
)
def test_low_power_is_not_blamed_on_the_features(tmp_path, rows, said, unsaid):
    frame = tables.houses(rows).assign(price=np.random.default_rng(3).normal(size=rows).round(3))
    summary = compute(
        tmp_path, *tables.words(frame, tmp_path), "model=ridge,knn", "model.n_neighbors=9", "explain=false"
    )
    (remedy,) = (one["remedy"] for one in summary["warnings"] if one["code"] == "no_better_than_baseline")
    assert said in remedy and unsaid not in remedy and "classes" not in remedy


@pytest.mark.parametrize(("alphas", "warned"), [("0.0001,0.001,0.01", False), ("1000,3000,9000", True)])
def test_a_flat_edge_is_no_reason_to_widen_the_grid(tmp_path, alphas, warned):
    summary = compute(tmp_path, "data=diabetes", "model=ridge", f"model.alpha={alphas}", "explain=false")
    assert ("grid_edge" in codes(summary)) == warned


@pytest.mark.parametrize("dropped", ["[instant]", "[instant,casual,registered]"])
def test_bike_days_large_gaps_are_shown(tmp_path, dropped):
    path = shared("tables/bike-day.csv")
    summary = compute(
        tmp_path,
        f"data.path={path}",
        "data.target=cnt",
        "data.time=dteday",
        "metric=mae",
        "data.trust=[casual,registered]",
        f"data.drop={dropped}",
    )
    compared = table(summary, "comparisons.csv").merge(table(summary, "leaderboard.csv"), on="candidate")
    far = compared[compared["cv_mean"] > 1.9 * summary["winner"]["cv_mean"]].query("cv_mean > 300")
    assert "baseline" in set(far["family"]) and far["differs"].all()
    assert "no_better_than_baseline" not in codes(summary)
