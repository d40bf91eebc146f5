"""Calls through the real driver process: from a script, and from a Jupyter kernel."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from commands import ROOT, foldwise, run_statuses
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from processes import wait_until
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from foldwise import run

SCRIPT = """
import os, signal, sys, foldwise, threadpoolctl
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from helpers import doubled

class Mine(LogisticRegression):
    pass

def state():
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return signal.getsignal(signal.SIGINT), sys.argv[:], os.fstat(1)[:3], dict(os.environ), threads

frame, before = load_iris(as_frame=True).frame, state()
frame.to_csv("iris.csv", index=False)
result = foldwise.run(frame, "target", model=make_pipeline(FunctionTransformer(doubled), Mine(max_iter=500)))
assert state() == before
try:
    foldwise.run(frame, "target", cv={"folds": 1})
except foldwise.InputError as error:
    print(error)
print(result.path, result.summary["winner"]["cv_mean"], sep="\\n")
"""
SLOW_CELL = """
import os, time, foldwise
from pathlib import Path
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
FOLDER = os.getcwd()

class Slow(Ridge):
    def fit(self, X, y):
        while self.alpha == 3 and not Path(FOLDER, "go").exists():
            Path(FOLDER, "stuck").touch()
            time.sleep(0.05)
        time.sleep(0.0 if Path(FOLDER, "go").exists() else 0.9)
        return super().fit(X, y)

search = foldwise.SearchCV(Slow(), {"alpha": [1, 2, 3]}, cv=2, n_jobs=2).fit(*load_diabetes(return_X_y=True))
assert type(search.best_estimator_) is Slow
print(search.result_.cells["reused"])
search.result_
"""


def test_a_script_needs_no_main_guard_and_keeps_its_own_settings(tmp_path):
    (tmp_path / "helpers.py").write_text("def doubled(X):\n    return 2 * X\n")
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    message, path, score = done.stdout.splitlines()
    assert f"error: {message}" == foldwise("run", "cv.folds=1", status=2).stderr.strip()
    assert float(score) > 0.9
    assert run_statuses(tmp_path / "results") == ["FINISHED"] * 3
    (tmp_path / "helpers.py").unlink()
    assert len(foldwise("predict", path, "iris.csv").stdout.splitlines()) == 151


@pytest.mark.slow
def test_a_result_from_python_is_verified_and_survives_pruning(tmp_path):
    script = "import foldwise, sklearn.svm as s; print(foldwise.run('iris', model=s.SVC()).path)"
    path = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    (tmp_path / "results/.inputs/unused.pkl").touch()
    foldwise("prune")
    assert not (tmp_path / "results/.inputs/unused.pkl").exists()
    assert foldwise("verify", path.strip()).stdout.strip() == "identical"


def outputs_of(client, request):
    messages = []
    while True:
        message = client.get_iopub_msg(timeout=300)
        if message["parent_header"].get("msg_id") == request:
            if message["content"].get("execution_state") == "idle":
                return messages
            messages.append(message["content"])


@pytest.mark.slow
def test_a_kernel_runs_interrupts_and_resumes_a_search(tmp_path):
    manager, client = start_new_kernel(cwd=str(tmp_path))
    try:
        request = client.execute(SLOW_CELL)
        wait_until((tmp_path / "stuck").exists)
        time.sleep(0.5)
        started = psutil.Process(manager.provisioner.pid).children(recursive=True)
        manager.interrupt_kernel()
        first = outputs_of(client, request)
        assert first[-1]["ename"] == "KeyboardInterrupt"
        assert any("<progress" in output.get("data", {}).get("text/html", "") for output in first)
        assert len(started) >= 4
        wait_until(
            lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in started), 20
        )
        (tmp_path / "go").touch()
        second = outputs_of(client, client.execute(SLOW_CELL))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert int(next(output["text"] for output in second if "text" in output)) >= 2, second
    assert "wins among 3 candidates" in second[-1]["data"]["text/html"]


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert "wins among" in json.dumps(notebook)
    assert len(list(Path("results").glob("*/*/summary.json"))) == 3


@pytest.mark.slow
def test_a_pipelines_earlier_step_that_crashes_or_hangs_fails_only_its_candidates():
    def moody(X, mood):
        if mood == "crash":
            os._exit(3)
        time.sleep(600 * (mood == "hang"))
        return X

    moods = [{"mood": mood} for mood in ("fine", "crash", "hang")]
    grid = {"functiontransformer__kw_args": moods, "ridge__alpha": [1, 2]}
    model = (make_pipeline(FunctionTransformer(moody), Ridge()), grid)
    result = run("diabetes", None, "train.timeout=2", "tracking=off", model=model, cv=2, explain=False)
    failed = result.leaderboard.query("status == 'failed'")["params"]
    assert len(failed) == 4 and not failed.str.contains("fine").any()
