"""Fits on a real Dask cluster."""

import json
import socket
from pathlib import Path

import pandas as pd
import pytest
import tables
from commands import foldwise, run, study, table, words
from distributed import Client, LocalCluster
from in_process import write_conf
from processes import free_port, started, wait_until
from servers import Dask
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise as package

pytestmark = pytest.mark.slow
PLAIN = ("tracking=off", "explain=false")
MINE = """
import json, os, pathlib, time
from sklearn.naive_bayes import GaussianNB

SETTINGS = json.loads(pathlib.Path(__file__).with_name("settings.json").read_text())

class Mine(GaussianNB):
    def __init__(self, var_smoothing=1e-9, fault=None):
        super().__init__(var_smoothing=var_smoothing)
        self.fault = fault

    def fit(self, X, y):
        with open(SETTINGS["fits"], "a") as fits:
            print(__file__, file=fits)
        if self.fault == "crash":
            os.abort()
        time.sleep(1000 if self.fault == "hang" else SETTINGS["wait"])
        return super().fit(X, y)
"""


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.add(2)
        yield cluster


def project(folder, wait=0):
    """Gives the file in which each fit notes where its code was."""
    (folder / "mine.py").write_text(MINE)
    (folder / "settings.json").write_text(json.dumps({"fits": str(folder / "fits"), "wait": wait}))
    write_conf(
        folder, model__mine="estimator: mine.Mine\nspace:\n  var_smoothing: tag(log,interval(1e-9,1))\n"
    )
    (folder / "fits").touch()
    return folder / "fits"


def same(one, other, *names):
    assert one["id"] == other["id"]
    for name in names:
        assert Path(one["path"], name).read_text() == Path(other["path"], name).read_text()


def test_a_grid_is_fitted_there_from_code_that_was_sent_and_only_once(tmp_path, dask):
    fits, given = project(tmp_path), ("data=wine", "model=mine,knn", "model.var_smoothing=0.1,0.5", *PLAIN)
    (there,) = run(tmp_path / "there", *given, "--dask", dask.address)
    remote = [line for line in fits.read_text().split() if not line.startswith(str(tmp_path))]
    assert len(remote) == 10 and all(line.startswith(str(dask.folder)) for line in remote)
    (here,) = run(tmp_path / "here", *given)
    same(there, here, "leaderboard.csv", "folds.csv", "holdout.csv")
    assert there["cells"] == here["cells"]
    (wider,) = run(tmp_path / "there", *given, "model.var_smoothing=0.1,0.5,0.9", "--dask", dask.address)
    assert wider["cells"]["computed"] == 5
    assert not list(dask.folder.rglob("foldwise-*")), "the table and the code do not stay there"


def test_a_crash_and_a_timeout_fail_only_their_candidates(tmp_path, dask):
    project(tmp_path)
    given = (
        "data=iris",
        "model=mine",
        "model.fault=none,crash,hang",
        "cv.folds=2",
        "train.timeout=2",
        *PLAIN,
    )
    (summary,) = run(tmp_path / "out", *given, "--dask", dask.address)
    errors = table(summary, "leaderboard.csv").set_index("params")["error"].fillna("")
    assert "crashed" in errors['{"fault": "crash"}'] and "train.timeout" in errors['{"fault": "hang"}']
    assert summary["winner"]["params"] == {"fault": "none"} and len(dask.client.nthreads()) == 2


def test_a_study_a_benchmark_and_a_search_with_text_equal_the_local_ones(tmp_path, dask):
    def both(command, *given):
        places = (("here", ()), ("there", ("--dask", dask.address)))
        return [run(tmp_path / name, *given, *PLAIN, *more, command=command)[0] for name, more in places]

    same(
        *both("study", "data=diabetes", "model=ridge", "study.sizes=[40,80]", "study.trials=3"), "trials.csv"
    )
    same(*both("benchmark", "data=wine,iris", "model=knn,tree"), "table.md")
    same(
        *both("run", *tables.words(tables.reviews(), tmp_path), "search.steps=5", "cv.folds=2"), "search.csv"
    )
    given = ("data=diabetes", "model=ridge", "study.sizes=[40,80]", "study.trials=4", "--dask", dask.address)
    assert study(tmp_path / "there", *given, *PLAIN)[0]["cells"]["computed"] == 2 * 7


def test_a_search_survives_a_lost_worker_and_a_killed_driver(tmp_path):
    fits = project(tmp_path, wait=0.1)
    given = ("data=wine", "model=mine", "search.steps=40", "search.width=8", "cv.folds=3", *PLAIN)
    (here,) = run(tmp_path / "here", *given)
    needed = len(fits.read_text().split())
    with Dask(tmp_path) as dask:
        dask.add(4)
        same(
            run(tmp_path / "whole", *given, "--dask", dask.address)[0], here, "search.csv", "leaderboard.csv"
        )
        fits.write_text("")
        with started(words("run", *given, "--out", "cut", "--dask", dask.address), cwd=tmp_path) as driver:
            wait_until(lambda: len(fits.read_text().split()) > 12)
            dask.kill(dask.workers[0])
            wait_until(lambda: len(fits.read_text().split()) > 40)
            driver.kill()
        assert not list(tmp_path.glob("cut/wine/*"))
        same(run(tmp_path / "cut", *given, "--dask", dask.address)[0], here, "search.csv", "leaderboard.csv")
    assert len(fits.read_text().split()) <= needed + 5


def test_workers_may_join_late_but_not_with_other_versions(tmp_path):
    (other := tmp_path / "other" / "scikit_learn-0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: scikit-learn\nVersion: 0.1\n")
    fits, given = project(tmp_path), ("run", "data=iris", "model=mine", *PLAIN)
    with Dask(tmp_path) as dask:
        with started(words(*given, "--dask", dask.address), cwd=tmp_path) as driver:
            wait_until(lambda: list(tmp_path.glob("results/.work/*/*/folds.pkl")))
            dask.add(PYTHONPATH=str(other.parent))
            dask.add()
            assert driver.wait(120) == 0
        assert "worker-1" in fits.read_text() and "worker-0" not in fits.read_text()
        fits.write_text("")
        said = " ".join(
            foldwise(*given, "seed=1", "--dask", dask.address, status=2, cwd=tmp_path).stderr.split()
        )
    assert "worker-0" in said and "scikit-learn 0.1, not" in said and not fits.read_text()


def test_a_lost_scheduler_ends_the_command_with_its_work_kept(tmp_path):
    fits, given = project(tmp_path, wait=0.3), ("data=iris", "model=mine", "cv.repeats=4", *PLAIN)
    with Dask(tmp_path) as dask:
        dask.add()
        with started(words("run", *given, "--dask", dask.address), cwd=tmp_path) as driver:
            wait_until(lambda: len(fits.read_text().split()) > 5)
            dask.kill(dask.scheduler)
            assert driver.wait(120) == 1
    assert run(tmp_path / "results", *given, "-n")[0]["cells"]["cached"] >= 4


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_that_does_not_answer_is_an_error(tmp_path, listens):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1] if listens else free_port()}"
        said = foldwise("run", "--dask", address, *PLAIN, status=2, cwd=tmp_path).stderr
    assert f"No Dask scheduler answers at {address}" in said


def test_python_objects_go_to_a_clients_cluster_over_tls(tmp_path):
    frame, model = (
        tables.calls(200).drop(columns="job"),
        (make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 1]}),
    )
    keys = {
        "model": model,
        "cv": StratifiedKFold(3),
        "metric": lambda y, said: (y == said).mean(),
        "tracking": False,
    }
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, security=True, **quiet) as cluster,
        Client(cluster) as client,
    ):
        there = package.run(frame, "sale", out=tmp_path / "there", dask=client, **keys)
    here = package.run(frame, "sale", out=tmp_path / "here", **keys)
    pd.testing.assert_frame_equal(there.leaderboard, here.leaderboard)
