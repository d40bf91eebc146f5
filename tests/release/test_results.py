"""A command gives the files, figures and MLflow runs that it gave in e17fdad. More of each is no break."""

import pytest
from release import cases
from release.observing import changes, lost


@pytest.mark.parametrize("case", cases.MAIN)
def test_files_keep_their_columns_and_keys(then, now, case):
    assert not lost(then[f"names {case}"], now.names(case))


@pytest.mark.parametrize("case", cases.MAIN)
def test_candidates_and_figures_are_the_same(then, now, case):
    assert not changes(then[f"figures {case}"], now.figures(case))


@pytest.mark.parametrize("case", ["default", "regression"])
def test_revised_statistics_keep_their_names_and_stay_near(then, now, case):
    before, after = then[f"statistics {case}"], now.statistics(case)
    assert len(after["comparisons.csv"]["p_adjusted"]) == len(before["comparisons.csv"]["p_adjusted"])
    old, new = before["summary"]["corrected"], after["summary"]["corrected"]
    assert old["low"] < new["score"] < old["high"] and new["pooled"] == pytest.approx(old["pooled"])


@pytest.mark.slow
@pytest.mark.parametrize("case", cases.GRIDS | cases.KEYS)
def test_other_commands_give_the_same_candidates_and_scores(then, now, case):
    assert not changes(then[f"outline {case}"], now.outline(case))


@pytest.mark.slow
def test_a_campaign_keeps_its_files_and_columns(then, now):
    assert not lost(then["campaign_names"], now.campaign_names())


@pytest.mark.parametrize("case", cases.MAIN)
def test_mlflow_runs_keep_their_tags_parameters_and_metrics(then, now, case):
    assert not lost(then[f"tracked {case}"], now.tracked(case))


def test_mlflow_runs_are_found_by_their_tags(then, now):
    figures = then["figures default"]
    runs = {run.data.tags["foldwise.unit"]: run.data for run in now.runs("default")}
    parent, winner = runs.pop("parent"), figures["summary"]["winner"]["candidate"]
    assert parent.metrics["holdout_score"] == pytest.approx(figures["holdout"]["score"], abs=1e-9)
    assert [unit for unit, run in runs.items() if run.tags.get("foldwise.winner") == "true"] == [winner]
    means = dict(
        zip(figures["leaderboard.csv"]["candidate"], figures["leaderboard.csv"]["cv_mean"], strict=True)
    )
    assert {unit: run.metrics["cv_mean"] for unit, run in runs.items()} == pytest.approx(means, abs=1e-9)


@pytest.mark.parametrize(
    "now", [{"a": [1.00000001, "x"]}, {"a": [1.0, "y"]}, {"a": [1.0]}, {"a": [1.0, "x", 2]}, {"a": None}, {}]
)
def test_the_comparison_sees_a_change_and_allows_a_new_key(now):
    then = {"a": [1.0, "x"]}
    assert changes(then, now)
    assert not changes(then, {"a": [1 + 1e-12, "x"], "b": now})
