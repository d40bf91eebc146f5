"""Whatever stops a run, the same command finishes it with the same results."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
import tables
from commands import foldwise, run, run_statuses, table, words
from in_process import write_conf
from processes import members, started, wait_until

pytestmark = pytest.mark.slow

WORDS = ("data=wine", "model=knn,forest", "model.n_neighbors=range(1,9)", "model.min_samples_leaf=1,4")


def exists(pattern):
    return lambda out: any(out.glob(pattern))


def has_runs(count):
    def reached(out):
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{out}/mlflow.db?mode=ro", uri=True)) as store,
        ):
            return store.execute("SELECT count(*) FROM runs").fetchone()[0] >= count

    return reached


# What shows that a run has come to each point. A new store is migrated from `sample` on.
POINTS = {
    "plan": exists(".lock"),
    "sample": exists(".work/*/plans/entries.json"),
    "holdout": exists(".work/*/*/sample.pkl"),
    "folds": exists(".work/*/*/holdout.pkl"),
    "train": exists(".work/*/*/cells/*.pkl"),
    "store written": lambda out: exists(".*.db")(out) or exists("mlflow.db")(out),
    "aggregate": exists(".work/*/*/result/leaderboard.csv"),
    "refit": exists(".work/*/*/winner.json"),
    "report": exists(".work/*/*/result/summary.json"),
    "publish": exists(".work/*/*/result/report.html"),
    "track": has_runs(3),
    "artifacts": exists("mlartifacts/*/*/artifacts/*"),
}


def outcome(out):
    (summary,) = run(out, *WORDS)
    tables = {path.name: path.read_bytes() for path in Path(summary["path"]).glob("*.csv")}
    with closing(sqlite3.connect(out / "mlflow.db")) as store:
        counts = [
            store.execute(f"SELECT count(*) FROM {name}").fetchone()
            for name in ("metrics", "logged_models", "inputs")
        ]
    return summary | {"path": None, "cells": None}, tables, run_statuses(out), counts


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    found = outcome(tmp_path_factory.mktemp("undisturbed") / "out")
    assert found[2] == ["FINISHED"] * 12
    return found


def kill_driver(process):
    process.kill()


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def kill_workers(process):
    for server in psutil.Process(process.pid).children():
        for worker in server.children():
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def check_resumes(out, point, fault, delay, undisturbed):
    with started(
        words("run", *WORDS, "--out", out), cwd=out.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        wait_until(lambda: POINTS[point](out) or process.poll() is not None, pause=0.002)
        time.sleep(delay)
        assert process.poll() is None, "the run ended before the fault"
        fault(process)
        wait_until(lambda: process.poll() is not None and not members(process), 60, 0.1)
        if fault is not kill_driver:
            assert "Traceback" not in process.stderr.read()
        if fault is kill_workers:
            assert process.returncode == 0
    assert outcome(out) == undisturbed


@pytest.mark.parametrize(
    ("point", "fault"),
    [
        ("store written", kill_driver),
        ("track", kill_driver),
        ("train", press_ctrl_c),
        ("train", kill_workers),
    ],
)
def test_a_run_resumes(tmp_path, point, fault, undisturbed):
    check_resumes(tmp_path / "out", point, fault, 0, undisturbed)


@pytest.mark.long
@pytest.mark.parametrize("fault", [kill_driver, press_ctrl_c, kill_workers])
@pytest.mark.parametrize("point", POINTS)
def test_a_run_resumes_from_every_point(tmp_path, point, fault, undisturbed):
    check_resumes(
        tmp_path / "out",
        point,
        fault,
        random.Random(f"{point}{fault.__name__}").uniform(0, 0.03),
        undisturbed,
    )


@pytest.mark.parametrize(
    "kilobytes",
    [150, *(pytest.param(k, marks=pytest.mark.long) for k in (16, 60, 400, 900, 1400, 1900, 2400))],
)
def test_a_full_disk(tmp_path, kilobytes, undisturbed):
    out = tmp_path / "out"
    out.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", out], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small tmpfs")
    try:
        done = subprocess.run(
            words("run", *WORDS, "--out", out), capture_output=True, text=True, cwd=tmp_path, timeout=300
        )
        assert "disk is full" in done.stderr
        assert "Traceback" not in done.stderr
        subprocess.run(["mount", "-o", "remount,size=200m", out], check=True)
        assert outcome(out) == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", out], check=True)


def test_two_commands_at_once_share_their_work_and_their_runs(tmp_path, undisturbed):
    out = tmp_path / "out"
    command = words("run", *WORDS, "--out", out, "--json")
    with (
        started(command, cwd=tmp_path, stdout=subprocess.PIPE) as first,
        started(command, cwd=tmp_path, stdout=subprocess.PIPE) as second,
    ):
        cells = [json.loads(process.stdout.read())["cells"] for process in (first, second)]
        assert (first.wait(), second.wait()) == (0, 0)
    assert sum(one["computed"] for one in cells) == sum(cells[0].values())
    assert outcome(out) == undisturbed


UNRULY = """
import os, signal, subprocess, time
from pathlib import Path
from sklearn.naive_bayes import GaussianNB

class Unruly(GaussianNB):
    def __init__(self, act="behave"):
        super().__init__()
        self.act = act

    def fit(self, X, y):
        print("chatter on stdout")
        if self.act == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.act == "hang" or (self.act == "z_wait" and not Path(__file__).with_name("go").exists()):
            Path(__file__).with_name("waiting").touch()
            subprocess.run(["sleep", "1000"])
        if self.act == "spin":
            Path(__file__).with_name("waiting").touch()
            sum(range(10**12))
        if self.act == "hang_in_refit" and len(y) > 100:
            time.sleep(1000)
        if self.act == "shout":
            print("x" * 20_000_000)
        if self.act == "raise":
            raise RuntimeError("no good")
        if self.act == "dawdle":
            time.sleep(2)
        if self.act == "a_scribble":
            X[:] = 0
        return super().fit(X, y)
"""


@pytest.fixture
def unruly(tmp_path):
    (tmp_path / "pipeline.py").write_text(UNRULY)
    write_conf(tmp_path, model__unruly="estimator: pipeline.Unruly")
    return ("data=iris", "model=unruly", "cv.folds=2")


def test_a_crash_a_hang_and_an_error_fail_those_candidates_alone(tmp_path, unruly):
    (summary,) = run(
        tmp_path / "out", *unruly, "model.act=a_scribble,behave,crash,hang,raise", "train.timeout=3"
    )
    board = table(summary, "leaderboard.csv").set_index("params")
    errors = {json.loads(params)["act"]: error for params, error in board["error"].dropna().items()}
    assert "Segmentation fault" in errors["crash"]
    assert "train.timeout=3" in errors["hang"]
    assert "RuntimeError: no good" in errors["raise"]
    assert summary["winner"]["params"] == {"act": "behave"}
    assert summary["winner"]["cv_mean"] > 0.9
    assert summary["cells"] == {"computed": 12, "reused": 0}
    assert "RUNNING" not in run_statuses(tmp_path / "out")


def test_cells_finished_in_a_killed_job_are_kept(tmp_path, unruly):
    arguments = (*unruly, "model.act=behave,dawdle,z_wait", "cv=single", "--cores", 1)
    with started(words("run", *arguments, "--out", tmp_path / "out"), cwd=tmp_path) as process:
        wait_until((tmp_path / "waiting").exists)
        process.kill()
        wait_until(lambda: not members(process), 30, 0.1)
    (tmp_path / "go").touch()
    assert run(tmp_path / "out", *arguments)[0]["cells"] == {"computed": 2, "reused": 2}


def test_an_experiment_whose_candidates_all_fail_does_not_stop_the_others(tmp_path):
    arguments = ("model=knn", "model.n_neighbors=90", "data=iris", "cv.folds=2,5", "--json")
    done = foldwise("run", *arguments, status=1, cwd=tmp_path)
    assert "Every candidate failed" in done.stderr
    assert "n_neighbors=90 is more than the 60 training rows" in done.stderr
    assert json.loads(done.stdout)["splits"] == 5
    (listed,) = tmp_path.glob("results/campaigns/*/experiments.csv")
    assert table({"path": listed.parent}, listed.name)["status"].tolist() == ["failed", "ok"]


def test_a_fit_that_holds_the_interpreter_dies_with_its_command(tmp_path, unruly):
    with started(words("run", *unruly, "model.act=spin"), cwd=tmp_path) as process:
        wait_until((tmp_path / "waiting").exists)
        time.sleep(0.2)
        process.kill()
        wait_until(lambda: not members(process), 20, 0.1)


def test_the_timeout_covers_the_refit(tmp_path, unruly):
    done = foldwise("run", *unruly, "model.act=hang_in_refit", "train.timeout=1", status=1, cwd=tmp_path)
    assert "The refit ran past 2 times train.timeout=1" in done.stderr


def test_no_socket_is_left_in_the_temporary_folder(tmp_path):
    # A short path, or the socket would go elsewhere.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        run(tmp_path / "out", "data=iris", "model=tree", env=os.environ | {"TMPDIR": folder})
        wait_until(lambda: not list(Path(folder).glob("pymp-*")), 20, 0.1)


def test_a_long_temporary_path_works_and_logs_are_capped(tmp_path, unruly):
    (deep := tmp_path / ("d" * 120)).mkdir()
    run(tmp_path / "out", *unruly, "model.act=shout", env=os.environ | {"TMPDIR": str(deep)})
    assert 0 < max(log.stat().st_size for log in tmp_path.glob("out/logs/*/*.log")) <= 2_000_000


def test_a_member_that_cannot_be_planned_does_not_stop_the_others(tmp_path):
    done = foldwise(
        "run", "data=iris", "model=tree", "sample.size=100,9000", "--json", status=1, cwd=tmp_path
    )
    assert "with sample.size=9000: sample.size=9000 is more than the 150 rows" in done.stderr
    member = Path(json.loads(done.stdout)["path"], "report.html")
    (page,) = tmp_path.glob("results/campaigns/*/report.html")
    assert "is more than the 150 rows" in page.read_text() and "higher is better" in page.read_text()
    assert f"campaigns/{page.parent.name}/report.html" in member.read_text()
    assert "<title>iris, sample.size=100" in member.read_text()


def test_a_teammate_can_verify_a_copy_of_the_project(tmp_path, unruly):
    (project := tmp_path / "mine" / "data").mkdir(parents=True)
    for name in ("conf", "pipeline.py"):
        (tmp_path / name).rename(project.parent / name)
    (summary,) = run(project.parent / "results", *tables.words(tables.calls(90), project), "model=unruly")
    clone = project.parent.rename(tmp_path / "theirs")
    done = foldwise("verify", clone / "results" / summary["name"] / summary["id"], cwd=tmp_path)
    assert done.stdout.strip() == "identical"
