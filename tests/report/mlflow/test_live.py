"""A run in MLflow while it goes on, and after it has failed or been killed."""

import json
import socket
import subprocess
import time
from pathlib import Path

import pytest
from commands import foldwise, run, table, words
from in_process import write_conf
from mlflow import MlflowClient
from processes import started, wait_until

GATED = """
import time
from pathlib import Path
from sklearn.linear_model import Ridge

class Gated(Ridge):
    def fit(self, X, y):
        here = Path(__file__).parent
        while len(list(here.glob("out/cache/searches/*/*.step"))) >= int((here / "gate").read_text() or 0):
            time.sleep(0.05)
        return super().fit(X, y)

class Broken(Ridge):
    def fit(self, X, y):
        print("a row of theirs")
        if len(y) > 300:
            raise RuntimeError("no refit")
        return super().fit(X, y)
"""
GRID = "\nspace: {alpha: 'tag(log,interval(0.01,100))'}"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "gated.py").write_text(GATED)
    write_conf(
        tmp_path, model__gated=f"estimator: gated.Gated{GRID}", model__broken="estimator: gated.Broken"
    )
    return tmp_path


def parents(client, name):
    found = client.get_experiment_by_name(name)
    return client.search_runs([found.experiment_id], "tags.`foldwise.unit` = 'parent'") if found else []


def curve(client, one):
    return sorted(
        (point.step, point.value) for point in client.get_metric_history(one.info.run_id, "best_so_far")
    )


@pytest.mark.slow
def test_a_search_is_followed_killed_resumed_and_extended_in_one_run(project, server):
    client, gate, out = MlflowClient(server), project / "gate", project / "out"
    search = (
        "data=diabetes",
        "name=followed",
        "model=gated",
        "explain=false",
        f"tracking.uri={server}",
        "--cores",
        1,
    )
    gate.write_text("0")
    command = words("run", *search, "search.steps=8", "tags.team=a", "--out", out)
    with started(command, cwd=project, stdout=subprocess.DEVNULL) as process:
        (live,) = wait_until(lambda: parents(client, "followed"), pause=0.2)
        assert (live.info.status, live.data.tags["team"], curve(client, live)) == ("RUNNING", "a", [])
        gate.write_text("3")
        wait_until(lambda: curve(client, live), pause=0.2)
        process.kill()
    foldwise("sync", "--out", out, f"tracking.uri={server}")
    assert client.get_run(live.info.run_id).info.status == "KILLED"

    gate.write_text("99")
    (short,) = run(out, *search, "search.steps=8")
    (resumed,) = parents(client, "followed")
    assert (resumed.info.run_id, resumed.info.status) == (live.info.run_id, "FINISHED")
    (long,) = run(out, *search, "search.steps=12")
    by_id = {one.data.tags["foldwise.id"]: one for one in parents(client, "followed")}
    assert len(parents(client, "followed")) == 2 and by_id[long["id"]].info.run_id == live.info.run_id
    for summary, one in ((short, by_id[short["id"]]), (long, by_id[long["id"]])):
        steps = table(summary, "search.csv")
        expected = steps["mean"].where(steps["folds"] == 5).cummin().ffill()
        assert [step for step, _ in curve(client, one)] == list(steps["step"])
        assert [value for _, value in curve(client, one)] == pytest.approx(list(expected))
        assert (one.info.status, one.data.tags.get("team")) == ("FINISHED", "a" if summary is short else None)
        assert one.data.metrics["winner_cv_mean"] == summary["winner"]["cv_mean"]
        children = client.search_runs(
            [one.info.experiment_id], f"tags.mlflow.parentRunId = '{one.info.run_id}'"
        )
        assert {child.data.tags["foldwise.id"] for child in children} == {summary["id"]}
        stored = Path(client.download_artifacts(one.info.run_id, "summary.json", project)).read_text()
        assert json.loads(stored)["id"] == summary["id"]


def test_a_registered_search_keeps_its_run(tmp_path):
    search = ("data=diabetes", "model=ridge", "explain=false")
    (short,) = run(out := tmp_path / "out", *search, "search.steps=2")
    foldwise("register", short["path"], "--name", "kept")
    run(out, *search, "search.steps=4")
    client = MlflowClient(uri := f"sqlite:///{out}/mlflow.db", uri)
    assert (
        client.get_run(client.get_model_version("kept", "1").run_id).data.tags["foldwise.id"] == short["id"]
    )
    assert len(parents(client, "diabetes")) == 2


@pytest.mark.parametrize("served", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_failed_run_has_its_log_and_is_not_doubled(project, served, request):
    uri = request.getfixturevalue("server") if served else f"sqlite:///{project}/results/mlflow.db"
    for _ in range(2):
        given = [f"tracking.uri={uri}"] * served
        foldwise("run", "data=diabetes", "name=failing", "model=broken", *given, status=1, cwd=project)
    client = MlflowClient(uri)
    (failed,) = parents(client, "failing")
    log = Path(client.download_artifacts(failed.info.run_id, "failure.log", project)).read_text()
    assert (
        failed.info.status == "FAILED"
        and "no refit" in log
        and "no refit" in failed.data.tags["mlflow.note.content"]
    )
    assert ("a row of theirs" in log) != served


@pytest.mark.slow
def test_a_server_that_never_answers_delays_no_fit(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"tracking.uri=http://127.0.0.1:{silent.getsockname()[1]}"
        command = words("run", "data=diabetes", "model=ridge", "search.steps=6", uri)
        with started(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
            assert any(line.startswith("Report") for line in process.stdout)
            time.sleep(1)
            assert process.poll() is None, "it is still waiting for the server, with the result out"


def test_a_campaign_can_be_found_by_its_tag_even_if_a_member_came_earlier(tmp_path):
    small = ("data=iris", "model=tree", "model.max_depth=1,2", "explain=false")
    run(out := tmp_path / "out", *small)
    members = run(out, *small, "seed=0,1")
    run(out, *small, "seed=2")
    client, (folder,) = MlflowClient(f"sqlite:///{out}/mlflow.db"), out.glob("campaigns/*")
    experiment = client.get_experiment_by_name("iris")
    found = client.search_runs([experiment.experiment_id], f"tags.`foldwise.campaign` = '{folder.name}'")
    tags = {(one.data.tags["foldwise.id"], one.data.tags["foldwise.seed"]) for one in found}
    assert tags == {(members[0]["id"], "0"), (members[1]["id"], "1")} and len(found) == 8
    assert "params.`seed`" in experiment.tags[f"mlflow.sharedViewState.campaign-{folder.name}"]
    (parent,) = (one for one in parents(client, "iris") if one.data.tags["foldwise.id"] == members[1]["id"])
    assert 'id="campaign"' in Path(members[1]["path"], "report.html").read_text()
    assert (
        'id="campaign"'
        not in Path(client.download_artifacts(parent.info.run_id, "report.html", tmp_path)).read_text()
    )
