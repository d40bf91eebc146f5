import io
import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest
import tables
from commands import BIN, foldwise, run
from in_process import compute, model_of
from mlflow.exceptions import MlflowException
from sklearn.linear_model import Ridge

from foldwise import load_model
from foldwise.report.mlflow import packaging
from foldwise.store.fingerprints import UserCode


def test_a_loaded_model_has_a_signature_and_an_example_and_takes_integers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # so that what MLflow adds to the path is undone
    frame = tables.houses(100)
    summary = compute(tmp_path, *tables.words(frame, tmp_path), "model=linear", "decision.coverage=0.8")
    packaging.save(
        model := model_of(summary), summary["path"] / "model", UserCode(), {}, summary["plan"].provenance
    )
    loaded = mlflow.pyfunc.load_model(str(summary["path"] / "model"))
    assert [(one.name, one.type.name) for one in loaded.metadata.signature.inputs] == [
        ("area", "double"),
        ("age", "double"),
    ]
    assert loaded.predict(loaded.input_example) == pytest.approx(
        model.predict(frame[:80].median().to_frame().T), rel=0.2
    )
    whole = frame.round().astype(int)
    assert loaded.predict(whole) == pytest.approx(model.predict(whole))
    details = loaded.predict(whole, params={"details": True})
    assert details[["low", "high"]].to_numpy() == pytest.approx(model.predict_interval(whole))

    # Another model's signature is still enforced.
    X = frame[["area", "age"]]
    mlflow.sklearn.save_model(
        Ridge().fit(X, frame["price"]), tmp_path / "other", input_example=X, pip_requirements=[]
    )
    with pytest.raises(MlflowException, match="Failed to enforce schema"):
        mlflow.pyfunc.load_model(str(tmp_path / "other")).predict(whole)


@contextmanager
def served(folder, **variables):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [BIN / "mlflow", "models", "serve", "-m", folder, "--env-manager", "local", "-h", "127.0.0.1"]
    environment = os.environ | variables | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    server = psutil.Popen(
        [*command, "-p", address.split(":")[1]],
        env=environment,
        cwd=Path(folder).parents[2],
        stdout=subprocess.DEVNULL,
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(body):
        kind, text = ("text/csv", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        request = urllib.request.Request(
            f"http://{address}/invocations", text.encode(), {"Content-Type": kind}
        )
        return json.load(opener.open(request))["predictions"]

    try:
        for _ in range(600):
            with suppress(OSError), opener.open(f"http://{address}/ping"):
                break
            assert server.poll() is None
            time.sleep(0.2)
        yield ask
    finally:
        for process in (*server.children(recursive=True), server):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def awkward(frame):
    """Adds columns that pandas' defaults misread, and makes the target depend on them."""
    generator = np.random.default_rng(2)
    more = pd.DataFrame(
        {
            "branch": generator.choice(["007", "7", "070"], len(frame)),
            "garage": generator.choice(["None", "NA", "double", None], len(frame)),
            "rooms": generator.integers(1, 6, len(frame)),
            "seen": pd.date_range("2021-03-01", periods=len(frame)).strftime("%d/%m/%Y"),
        }
    )
    return more.join(frame), (more["branch"] == "007") | (more["garage"] == "None")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_predict_load_model_and_a_real_server_agree_on_csv_and_json(tmp_path, task):
    frame, marked = awkward(tables.calls(400) if task == "classification" else tables.houses(400))
    frame.iloc[marked[::2].index[marked[::2]], -1] = "yes" if task == "classification" else 2_000
    frame.iloc[3::20, 4] = np.nan
    decision = "decision.gains={tp:90,fp:-10}" if task == "classification" else "decision.coverage=0.9"
    words = [*tables.words(frame, tmp_path), "data.not_missing=NA", "search.steps=5", decision]
    (summary,) = run(tmp_path / "out", *words)
    assert summary["winner"]["family"] == "ensemble"
    new = frame.iloc[:40, :-1]
    new.to_csv(tmp_path / "new.csv", index=False)
    expected = pd.read_csv(io.StringIO(foldwise("predict", summary["path"], tmp_path / "new.csv").stdout))
    assert len(expected.columns) == 3
    pd.testing.assert_frame_equal(load_model(summary["path"]).predict_table(new), expected)

    records, split = (json.loads(new.to_json(orient=orient)) for orient in ("records", "split"))
    bodies = [{"dataframe_records": records}, {"dataframe_split": split}]
    example = json.loads((Path(summary["path"]) / "model" / "serving_input_example.json").read_text())
    with served(Path(summary["path"]) / "model") as ask:
        assert len(ask(example)) == 1
        for body in ((tmp_path / "new.csv").read_text(), *bodies):
            pd.testing.assert_series_equal(pd.Series(ask(body), name="prediction"), expected["prediction"])
        for body in bodies:
            pd.testing.assert_frame_equal(pd.DataFrame(ask(body | {"params": {"details": True}})), expected)
    with served(Path(summary["path"]) / "model", FOLDWISE_DETAILS="true") as ask:
        pd.testing.assert_frame_equal(pd.DataFrame(ask((tmp_path / "new.csv").read_text())), expected)
