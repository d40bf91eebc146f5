"""The real MLflow: embedded, behind a server, and on PostgreSQL."""

import getpass
import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path

import pytest
from alembic.command import upgrade
from commands import BIN, foldwise, run, run_statuses, study, table, words
from mlflow import MlflowClient
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as InitialBase
from processes import free_port, mlflow_server, started, wait_for_port
from servers import postgresql
from sqlalchemy import create_engine, text

from foldwise.config.settings import Tracking
from foldwise.report.mlflow import embedded

WORDS = ("data=iris", "model=knn", "model.n_neighbors=1,15,60,500")
SECRET = "s3cr3t-pw"


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    out = tmp_path_factory.mktemp("tracked") / "out"
    return out, run(out, *WORDS)[0]


def check_runs(uri, summary, downloads):
    client = MlflowClient(uri)
    runs = {
        run.info.run_name: run
        for run in client.search_runs([client.get_experiment_by_name("iris").experiment_id])
    }
    (parent,) = (run for run in runs.values() if "mlflow.parentRunId" not in run.data.tags)
    assert [run.data.tags.get("mlflow.parentRunId") for run in runs.values()].count(parent.info.run_id) == 5
    assert {name for name, run in runs.items() if run.info.status != "FINISHED"} == {"knn n_neighbors=500"}
    assert parent.data.metrics["holdout_score"] == summary["holdout"]["score"]
    first, second, *_ = parent.data.tags["mlflow.note.content"].splitlines()
    assert "failed_candidates" in first and "Open the leaderboard" in first and second == summary["verdict"]
    assert parent.inputs.dataset_inputs[0].dataset.name == "iris"
    child = runs["knn n_neighbors=15"]
    scores = table(summary, "folds.csv").query(f"candidate == '{child.data.tags['foldwise.candidate']}'")[
        "score"
    ]
    assert child.data.params == {"family": "knn", "n_neighbors": "15"}
    assert child.inputs.dataset_inputs[0].dataset.name == "iris"
    assert child.data.tags["mlflow.user"] == child.info.user_id == getpass.getuser()
    assert child.data.tags["foldwise.version"] == metadata.version("foldwise")
    assert not [
        key for key in parent.data.params if key.startswith(("study.", "scoring.", "decision.", "cv.gap"))
    ]
    assert child.data.metrics["cv_mean"] == pytest.approx(scores.mean())
    assert sorted(
        (m.step, m.value) for m in client.get_metric_history(child.info.run_id, "fold_score")
    ) == list(enumerate(scores))
    report = client.download_artifacts(parent.info.run_id, "report.html", downloads)
    assert Path(report).read_bytes() == Path(summary["path"], "report.html").read_bytes()
    return parent


def check_no_secret(*outputs, out):
    assert not any(SECRET in output for output in outputs)
    assert not [path for path in out.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_a_parent_with_a_child_per_candidate(tracked, tmp_path):
    check_runs(f"sqlite:///{tracked[0]}/mlflow.db", tracked[1], tmp_path)


def test_sync_follows_a_moved_folder_and_adds_nothing(tracked, tmp_path):
    moved = shutil.copytree(tracked[0], tmp_path / "moved here")
    assert "0 runs added" in foldwise("sync", "--out", moved).stdout
    parent = check_runs(f"sqlite:///{moved}/mlflow.db", tracked[1], tmp_path)
    assert parent.info.artifact_uri.startswith(moved.as_uri())


@pytest.mark.slow
def test_sync_rebuilds_a_deleted_store(tracked, tmp_path):
    out = shutil.copytree(
        tracked[0], tmp_path / "out", ignore=shutil.ignore_patterns("mlflow.db", "mlartifacts")
    )
    assert "6 runs added" in foldwise("sync", "--out", out).stdout
    check_runs(f"sqlite:///{out}/mlflow.db", tracked[1], tmp_path)


@pytest.mark.slow
def test_a_store_of_an_older_mlflow_is_upgraded_with_its_content(tracked, tmp_path):
    out = shutil.copytree(tracked[0], tmp_path / "out", ignore=shutil.ignore_patterns("mlflow.db"))
    engine = create_engine(uri := f"sqlite:///{out}/mlflow.db")
    InitialBase.metadata.create_all(engine)
    with engine.begin() as connection:
        config = _get_alembic_config(uri)
        config.attributes["connection"] = connection
        upgrade(config, "bd07f7e963c5")
        connection.execute(text("INSERT INTO experiments VALUES (7, 'kept', 'elsewhere', 'active')"))
    foldwise("sync", "--out", out)
    check_runs(uri, tracked[1], tmp_path)
    assert MlflowClient(uri).get_experiment("7").name == "kept"
    assert (out / "mlflow.db.bd07f7e963c5.backup").exists()


@pytest.mark.slow
def test_a_study_has_a_child_per_size(tracked, tmp_path):
    out = shutil.copytree(tracked[0], tmp_path / "out")
    (summary,) = study(out, "data=wine", "study.sizes=[20,60]", "study.trials=3", "study.strategies=[kfold]")
    client = MlflowClient(f"sqlite:///{out}/mlflow.db")
    (child,) = client.search_runs([client.get_experiment_by_name("wine").experiment_id], "params.size = '60'")
    assert child.data.metrics["best_mean"] == summary["sizes"][1]["best_mean"]
    assert len(run_statuses(out)) == 6 + 3


@pytest.mark.slow
def test_a_server_that_is_down_loses_nothing_and_shows_no_credential(tmp_path):
    out = tmp_path / "out"
    down = foldwise(
        "run",
        *WORDS,
        f"tracking.uri=http://me:{SECRET}@127.0.0.1:{free_port()}",
        "--out",
        out,
        "--json",
        cwd=tmp_path,
    )
    assert "foldwise sync" in down.stderr
    with mlflow_server(tmp_path, "sqlite:///served.db") as port:
        environment = os.environ | {"MLFLOW_TRACKING_URI": f"http://me:{SECRET}@127.0.0.1:{port}"}
        synced = foldwise("sync", "--out", out, "tracking.rows=true", env=environment)
        again = foldwise("run", *WORDS, "--out", out, env=environment, cwd=tmp_path)
        assert "foldwise sync" not in again.stderr
        check_runs(f"http://127.0.0.1:{port}", json.loads(down.stdout), tmp_path)
    check_no_secret(
        down.stdout, down.stderr, synced.stdout, synced.stderr, again.stdout, again.stderr, out=out
    )


@pytest.mark.postgres
def test_postgresql_behind_a_server_and_directly(tmp_path):
    with postgresql(SECRET) as port:
        backend = f"postgresql+psycopg2://me:{SECRET}@127.0.0.1:{port}/postgres"
        with mlflow_server(tmp_path, backend) as served:
            (summary,) = run(tmp_path / "out", *WORDS, f"tracking.uri=http://127.0.0.1:{served}")
            direct = foldwise(
                "run", "data=wine", f"tracking.uri={backend}", "--out", tmp_path / "out", cwd=tmp_path
            )
            check_runs(f"http://127.0.0.1:{served}", summary, tmp_path)
            assert MlflowClient(f"http://127.0.0.1:{served}").get_experiment_by_name("wine")
        assert "foldwise sync" not in direct.stderr
        check_no_secret(direct.stdout, direct.stderr, out=tmp_path / "out")


@pytest.mark.slow
def test_mlflow_serves_the_model(tracked):
    port = free_port()
    command = [
        BIN / "mlflow",
        "models",
        "serve",
        "-m",
        f"{tracked[1]['path']}/model",
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
    ]
    columns = [f"{part} {measure} (cm)" for part in ("petal", "sepal") for measure in ("length", "width")]
    body = json.dumps(
        {"dataframe_split": {"columns": columns, "data": [[1, 0.2, 5, 3.5], [6, 2.2, 7, None]]}}
    )
    with started(command, cwd=tracked[0].parent, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}):
        wait_for_port(port)
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body.encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as answer:
            assert json.load(answer) == {"predictions": [0, 2]}


def own_copy(tracked, tmp_path):
    out = shutil.copytree(tracked[0], tmp_path / "out")
    client = MlflowClient(f"sqlite:///{out}/mlflow.db")
    return out, client, client.get_experiment_by_name("iris").experiment_id


@pytest.mark.slow
def test_a_rerun_notices_a_cut_store_and_a_rebuild_leaves_no_orphans(tmp_path):
    run(out := tmp_path / "out", *WORDS)
    before = len(list(out.glob("mlartifacts/**/*")))
    os.truncate(out / "mlflow.db", 50_000)
    assert "is damaged" in foldwise("run", *WORDS, "--out", out, cwd=tmp_path).stderr
    os.truncate(out / "mlflow.db", 0)
    run(out, *WORDS)
    assert len(run_statuses(out)) == 6 and len(list(out.glob("mlartifacts/**/*"))) == before


def test_a_relative_uri_is_from_the_folder_of_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Tracking(uri="sqlite:///mine.db").store == f"sqlite:///{tmp_path}/mine.db"
    for uri in (
        "sqlite:////a/b.db",
        "file:///a",
        "/a",
        "http://127.0.0.1:1",
        "databricks",
        "postgresql+psycopg2://a/b",
    ):
        assert Tracking(uri=uri).store == uri


def test_durations_are_fitting_times_and_the_model_has_a_name_and_scores(tracked, tmp_path):
    _, client, experiment = own_copy(tracked, tmp_path)
    seconds = json.loads(Path(tracked[1]["path"], "provenance.json").read_text())["fit_seconds"]
    for one in client.search_runs([experiment], "tags.`foldwise.kind` = 'candidate'"):
        assert one.info.end_time - one.info.start_time == round(
            1000 * seconds[one.data.tags["foldwise.unit"]]
        )
    (model,) = client.search_logged_models([experiment])
    assert model.name == f"iris knn {tracked[1]['id']}" and model.tags["mlflow.note.content"]
    assert {metric.key: metric.value for metric in model.metrics}["holdout_score"] == tracked[1]["holdout"][
        "score"
    ]


def contents(out):
    """Every row about a candidate's run, with names in place of random ids."""
    with closing(sqlite3.connect(out / "mlflow.db")) as store:
        names = dict(store.execute("SELECT run_uuid, name FROM runs"))
        dump = [str(row) for name in embedded._COLUMNS for row in store.execute(f"SELECT * FROM {name}")]
    dump = [row for row in dump if "'mlflow.foldwise." not in row]  # a run has these if it was live
    text = re.sub("[0-9a-f]{32}", lambda found: names.get(found[0], ""), "\n".join(dump))
    return sorted(text.replace(out.as_uri(), "").splitlines())


@pytest.mark.slow
def test_runs_written_at_once_equal_those_of_mlflows_own_client(tracked, tmp_path):
    out = shutil.copytree(tracked[0], tmp_path / "out", ignore=shutil.ignore_patterns("ml*"))
    script = "from foldwise import cli; from foldwise.report.mlflow import embedded\n"
    script += "embedded._COLUMNS['tags'] += ' of_a_later_version'; cli.main()"
    subprocess.run([sys.executable, "-c", script, "sync", "--out", out], check=True)
    assert contents(out) == contents(tracked[0]) and len(contents(out)) > 100


@pytest.mark.slow
def test_with_tracking_off_the_result_is_the_same_and_sync_catches_up(tracked, tmp_path):
    (summary,) = run(out := tmp_path / "out", *WORDS, "tracking=off")
    assert summary["id"] == tracked[1]["id"] and not list(out.glob("ml*"))
    assert "6 runs added" in foldwise("sync", "--out", out).stdout


@pytest.mark.slow
def test_the_result_is_printed_while_the_store_is_still_busy(tracked, tmp_path):
    out = shutil.copytree(tracked[0], tmp_path / "out")
    with closing(sqlite3.connect(out / "mlflow.db")) as store:
        store.execute("BEGIN IMMEDIATE")
        with started(
            words("run", *WORDS, "seed=1", "--out", out), stdout=subprocess.PIPE, cwd=tmp_path
        ) as process:
            assert any(line.startswith("Report") for line in process.stdout)
            assert process.poll() is None and len(run_statuses(out)) == 6
            store.rollback()
            assert "foldwise ui" in process.stdout.read() and process.wait() == 0
    assert len(run_statuses(out)) == 12


def sent(folder):
    return {path.name for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_rows_stay_here_until_they_are_asked_for(tmp_path):
    with_rows = {
        "holdout.csv",
        "model.pkl",
        "training.npy",
        "exhibits.json",
        "worst_rows.csv",
        "background.parquet",
    }
    (server := tmp_path / "server").mkdir()
    with mlflow_server(server, "sqlite:///served.db") as port:
        uri = f"tracking.uri=http://127.0.0.1:{port}"
        (summary,) = run(tmp_path / "out", "data=breast_cancer", "model=tree", "model.max_depth=1", uri)
        assert {"report.html", "leaderboard.csv"} <= sent(server) and not with_rows & sent(server)
        (page,) = server.rglob("report.html")
        assert 'id="slices"' in page.read_text() and 'id="worst-rows"' not in page.read_text()
        foldwise("register", summary["path"], "--name", "iris", uri)
        assert with_rows & sent(server) == {"model.pkl", "training.npy"}
        foldwise("sync", "--out", tmp_path / "out", uri, "tracking.rows=true")
        assert with_rows <= sent(server) and 'id="worst-rows"' in page.read_text()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, True),
        ({"rows": False}, False),
        ({"uri": "sqlite:////out/other.db"}, True),
        ({"uri": "sqlite:////shared/mlflow.db"}, False),
        ({"uri": "http://127.0.0.1:9/out/"}, False),
        ({"uri": "http://127.0.0.1:9", "rows": True}, True),
    ],
)
def test_rows_go_only_to_a_store_inside_out(keys, expected):
    assert Tracking(**keys).sends_rows(Path("/out")) is expected


@pytest.mark.slow
def test_a_store_of_a_newer_mlflow_is_left_alone(tracked, tmp_path):
    out = shutil.copytree(tracked[0], tmp_path / "out")
    with closing(sqlite3.connect(out / "mlflow.db")) as store, store:
        store.execute("UPDATE alembic_version SET version_num = 'from_the_future'")
    before = (out / "mlflow.db").read_bytes()
    said = " ".join(foldwise("sync", "--out", out, status=1).stderr.split())
    assert "written by a newer MLflow" in said and "delete" not in said
    assert (out / "mlflow.db").read_bytes() == before


@contextmanager
def busy_proxy(port, refusals):
    """Answers the first requests for MLflow's API with 429, and passes on the others."""
    counter, opener = itertools.count(), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body, status, text = self.rfile.read(int(self.headers["Content-Length"] or 0)), 429, b"{}"
            if "/api/" not in self.path or next(counter) >= refusals:
                headers = {"Content-Type": self.headers["Content-Type"] or "application/json"}
                request = urllib.request.Request(
                    f"http://127.0.0.1:{port}{self.path}", body or None, headers, method=self.command
                )
                try:
                    reply = opener.open(request)
                except urllib.error.HTTPError as error:
                    reply = error
                status, text = reply.status, reply.read()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_POST = do_PUT = do_PATCH = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"tracking.uri=http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize(("refusals", "logged"), [(3, True), (10**6, False)])
def test_a_busy_server_is_tried_again_but_does_not_hold_the_command(tmp_path, refusals, logged):
    with mlflow_server(tmp_path, "sqlite:///served.db") as port, busy_proxy(port, refusals) as uri:
        done = foldwise("run", *WORDS, uri, cwd=tmp_path)
    assert "wins among" in done.stdout and ("foldwise sync" not in done.stderr) == logged
