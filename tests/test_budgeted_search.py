"""A budgeted search through the real command."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from commands import foldwise, run, table, words
from in_process import codes, compute, write_conf
from processes import started, wait_until
from sklearn.datasets import load_diabetes

import foldwise as api
from foldwise.store import lock
from foldwise.workflow import searching

SEARCH = ("data=diabetes", "search.steps=12")
QUICK_SEARCH = ("data=iris", "model=knn", "search.time=60")
MOODY = """
import os, time
from sklearn.linear_model import Ridge

class Moody(Ridge):
    def fit(self, X, y):
        if self.alpha == 2:
            os._exit(3)
        time.sleep(600 if self.alpha == 3 else 0)
        return super().fit(X, y)
"""


def figures(summary):
    files = {path.name: path.read_bytes() for path in Path(summary["path"]).glob("*.csv")}
    search = summary["search"] | {"stopped_by": None}
    return summary | {"path": None, "cells": None, "search": search}, files


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run(tmp_path_factory.mktemp("searched") / "out", *SEARCH, "--cores", 2)[0]


def test_verify_replays_it_on_another_core_count(searched):
    assert (searched["search"]["steps"], searched["search"]["stopped_by"]) == (12, "steps")
    assert foldwise("verify", searched["path"], "--cores", 3).stdout.strip() == "identical"


def test_mlflow_has_every_candidate_with_its_fate(searched):
    query = """SELECT a.value, b.value FROM tags a JOIN tags b USING (run_uuid)
               WHERE a.key = 'foldwise.candidate' AND b.key = 'foldwise.fate'"""
    with closing(sqlite3.connect(Path(searched["path"]).parents[1] / "mlflow.db")) as store:
        fates = dict(store.execute(query))
    assert fates == table(searched, "search.csv").set_index("candidate")["fate"].to_dict()
    assert "dropped" in fates.values()


def test_the_saved_model_gives_the_holdouts_predictions(searched):
    holdout, frame = table(searched, "holdout.csv"), load_diabetes(as_frame=True).data
    predicted = api.load_model(searched["path"]).predict(frame.loc[holdout["row"]])
    np.testing.assert_allclose(predicted, holdout["prediction"])


def test_search_after_starts_from_the_earlier_leaders_in_the_changed_space(searched):
    out = Path(searched["path"]).parents[1]
    words = (
        "data=diabetes",
        "model=lightgbm,ridge",
        "model.num_leaves=int(interval(2,30))",
        "search.steps=9",
    )
    after = compute(out, *words, f"search.after={searched['path']}")
    leaders = table(searched, "leaderboard.csv").query("family in ('lightgbm', 'ridge')")
    tried = table(after, "search.csv")[: len(leaders)]
    for old, new in zip(map(json.loads, leaders["params"]), map(json.loads, tried["params"]), strict=True):
        assert new == old | ({"num_leaves": min(old["num_leaves"], 30)} if "num_leaves" in old else {})
    assert set(tried["fate"]) == {"finalist"}
    assert after["cells"]["reused"] >= 10
    assert any("left out, of" in note for note in after["data"]["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("step", [3, 9])
def test_a_search_killed_midway_resumes_to_the_same_result(searched, tmp_path, step):
    out = tmp_path / "out"
    with started(words("run", *SEARCH, "--out", out), cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: any(out.glob(f"cache/searches/*/{step}.step")))
        process.kill()
    assert not any(out.glob("diabetes/*"))
    (resumed,) = run(out, *SEARCH, "--cores", 1)
    assert figures(resumed) == figures(searched)
    assert resumed["cells"]["reused"] >= 2 * step


@pytest.mark.slow
def test_a_timed_search_is_remembered_replayed_and_extended(tmp_path):
    failed = foldwise("run", "data=diabetes", "search.time=0.2", "--out", tmp_path / "out", status=1)
    assert "search.time=0.2 is too short" in failed.stderr
    (timed,) = run(tmp_path / "out", "data=diabetes", "search.time=10")
    steps = timed["search"]["steps"]
    assert timed["search"]["stopped_by"] == "time"
    reproduce = json.loads((Path(timed["path"]) / "provenance.json").read_text())["reproduce"]
    assert reproduce == f"foldwise run data=diabetes search.steps={steps}"
    (again,) = run(tmp_path / "out", "data=diabetes", "search.time=10")
    assert (again["id"], again["cells"]["computed"]) == (timed["id"], 0)
    assert figures(run(tmp_path / "other", *reproduce.split()[2:], "--cores", 3)[0]) == figures(timed)
    (longer,) = run(tmp_path / "out", "data=diabetes", "search.time=30")
    assert longer["search"]["steps"] > steps
    assert longer["cells"]["reused"] >= table(timed, "search.csv")["folds"].sum()
    before, after = (table(one, "search.csv")[["candidate", "folds", "mean"]] for one in (timed, longer))
    pd.testing.assert_frame_equal(after[:steps], before)


@pytest.mark.slow
def test_a_campaign_of_searches_has_its_report_and_is_not_run_twice(tmp_path):
    words = ("data=iris", "model=knn", "search.time=10m", "seed=0,1")
    first, again = run(tmp_path / "out", *words), run(tmp_path / "out", *words)
    assert [one["search"]["stopped_by"] for one in first] == ["exhausted"] * 2
    assert [(one["id"], 0) for one in first] == [(one["id"], one["cells"]["computed"]) for one in again]
    (table_of_campaign,) = (tmp_path / "out").glob("campaigns/*/experiments.csv")
    assert pd.read_csv(table_of_campaign, dtype=str)["id"].tolist() == [one["id"] for one in first]


def test_no_search_of_a_campaign_pays_for_what_ran_before_it(tmp_path):
    summary = compute(tmp_path, *QUICK_SEARCH, "seed=0,1", began=time.time() - 100)
    assert summary["search"]["stopped_by"] == "exhausted"


def test_waiting_for_a_shared_journal_costs_no_budget(tmp_path, monkeypatch):
    now, waits = time.time, []

    def hold_after_a_wait(path):
        waits.append(100)
        return lock.hold(path)

    monkeypatch.setattr(searching, "lock", SimpleNamespace(hold=hold_after_a_wait))
    monkeypatch.setattr(time, "time", lambda: now() + sum(waits))
    assert compute(tmp_path, *QUICK_SEARCH)["search"]["stopped_by"] == "exhausted"
    assert waits


@pytest.mark.slow
def test_a_failed_search_does_not_hold_up_a_later_one_on_its_holdout(tmp_path):
    words = ("data=iris", "model=knn", "search.time=0.01,600", "--json")
    done = foldwise("run", *words, cwd=tmp_path, status=1)
    (finished,) = (summary for summary in map(json.loads, done.stdout.splitlines()) if "winner" in summary)
    assert finished["holdout"]["score"] > 0.9 and "is too short" in done.stderr


@pytest.mark.slow
def test_a_crash_or_a_timeout_fails_only_its_own_trial(tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    write_conf(tmp_path, model__moody="estimator: moody.Moody\ngrid:\n  alpha: 1,2,3,4")
    (summary,) = run(tmp_path / "out", "data=diabetes", "model=moody", "search.steps=4", "train.timeout=2")
    errors = table(summary, "search.csv").set_index("params")["error"].dropna()
    assert len(errors) == 2
    assert "crashed" in errors['{"alpha": 2}'] and "train.timeout" in errors['{"alpha": 3}']


def noise(folder, **more):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(1000, 5))).add_prefix("x").assign(**more)
    frame["street"] = [f"s{code}" for code in generator.integers(300, size=1000)]
    return frame.assign(y=generator.integers(2, size=1000)), folder / "noise.csv"


def test_a_noise_target_scores_at_chance(tmp_path):
    frame, path = noise(tmp_path)
    frame.to_csv(path, index=False)
    summary = compute(tmp_path, f"data.path={path}", "data.target=y", "metric=roc_auc", "search.steps=16")
    assert "street" in summary["plan"].features
    assert summary["winner"]["cv_mean"] < 0.57
    for estimate in (summary["corrected"], summary["holdout"]):
        assert estimate["low"] < 0.5 < estimate["high"]
    assert "no_better_than_baseline" in codes(summary)


def test_groups_govern_every_split_of_a_search(tmp_path):
    """Each patient has one label and a telltale value, so any split through a patient would score well."""
    frame, path = noise(tmp_path, patient=np.arange(1000) // 10)
    frame[["x0", "y"]] = frame.groupby("patient")[["x0", "y"]].transform("first")
    frame.assign(street=[f"s{code}" for code in frame["patient"]]).to_csv(path, index=False)
    words = (f"data.path={path}", "data.target=y", "data.drop=[patient]", "metric=roc_auc", "search.steps=4")
    assert compute(tmp_path, *words, "cv=kfold")["winner"]["cv_mean"] > 0.95
    assert table(compute(tmp_path, *words, "data.group=patient"), "search.csv")["mean"].max() < 0.7


def test_the_holdouts_labels_change_nothing_in_the_search(tmp_path):
    frame, path = noise(tmp_path, part=np.where(np.arange(1000) < 700, "train", "test"))
    words = (
        f"data.path={path}",
        "data.target=y",
        "holdout.column=part",
        "holdout.value=test",
        "search.steps=4",
    )
    found = []
    for y in (frame["y"], frame["y"].where(frame["part"] == "train", 1 - frame["y"])):
        frame.assign(y=y).to_csv(path, index=False)
        found.append(compute(tmp_path / str(len(found)), *words))
    pd.testing.assert_frame_equal(*(table(one, "search.csv") for one in found))
    pd.testing.assert_frame_equal(*(table(one, "holdout.csv").drop(columns="truth") for one in found))
