"""A command gives at least the files, columns and MLflow keys that the docs of e17fdad showed."""

import re

import pytest
from commands import table
from release import cases
from release.observing import lost

# Defaults that had no part in the result, and are no longer logged.
UNUSED = re.compile(
    r"experiment params: (study\.|cv\.gap)|study params: (cv\.|selection|nested|refit|search)"
)


@pytest.mark.parametrize("case", cases.MAIN)
def test_files_keep_their_columns_and_keys(then, now, case):
    assert not lost(then[f"names {case}"], now.names(case))


@pytest.mark.slow
def test_a_campaign_keeps_its_files_and_columns(then, now):
    assert not lost(then["campaign_names"], now.campaign_names())


@pytest.mark.parametrize("case", cases.MAIN)
def test_mlflow_runs_keep_their_tags_parameters_and_metrics(then, now, case):
    gone = lost(then[f"tracked {case}"], now.tracked(case))
    assert not [name for name in gone if not UNUSED.match(name)]


def test_mlflow_runs_are_found_by_their_tags(now):
    (summary,) = now.results("default")
    runs = {run.data.tags["foldwise.unit"]: run.data for run in now.runs("default")}
    assert runs.pop("parent").metrics["holdout_score"] == summary["holdout"]["score"]
    winners = [unit for unit, run in runs.items() if run.tags.get("foldwise.winner") == "true"]
    assert winners == [summary["winner"]["candidate"]]
    means = table(summary, "leaderboard.csv").set_index("candidate")["cv_mean"].to_dict()
    assert {unit: run.metrics["cv_mean"] for unit, run in runs.items()} == pytest.approx(means, abs=1e-9)
