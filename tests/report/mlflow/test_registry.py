"""`foldwise register`, in the embedded store and behind a real MLflow server."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import tables
from commands import foldwise, run
from in_process import published
from mlflow import MlflowClient
from processes import mlflow_server

from foldwise import InputError, compare

pytestmark = pytest.mark.slow
LOADS = """
import mlflow, pandas
print(mlflow.pyfunc.load_model("models:/calls@live").predict(pandas.read_csv("new.csv")).tolist())
"""


@pytest.fixture
def results(tmp_path):
    words = [*tables.words(tables.calls(600), tmp_path), "model=logistic", "metric=log_loss"]
    tables.calls(400, seed=1).to_csv(tmp_path / "new.csv", index=False)
    changes = {
        "weak": ["model.C=1", "data.drop=[minutes]"],
        "strong": ["model.C=1"],
        "alike": ["model.C=1.01"],
    }
    return {name: published(tmp_path / "out", *words, *more) for name, more in changes.items()}


def register(result, *words, **options):
    words = ("--name", "calls", "--alias", "live", "--json", *words)
    return json.loads(foldwise("register", result.path, *words, cwd=result.path.parents[2], **options).stdout)


def test_the_alias_moves_only_to_a_model_that_is_shown_to_be_better(tmp_path, results, monkeypatch):
    with mlflow_server(tmp_path, f"sqlite:///{tmp_path}/server.db") as port:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
        assert register(results["weak"], "--if-better", "new.csv")["moved"]
        shutil.rmtree(results["weak"].path)  # the holder now has to come from the server
        order = ("strong", "strong", "alike")
        said = [register(results[name], "--if-better", "new.csv") for name in order]
        assert [(one["version"], one["moved"], one["holder"]) for one in said] == [
            (2, True, 2),
            (2, False, 2),
            (3, False, 2),
        ]
        client = MlflowClient(uri, uri)
        assert len(client.search_model_versions()) == 3
        holder = client.get_model_version_by_alias("calls", "live")
        assert [holder.tags[f"foldwise.comparison.{key}"] for key in ("better", "against", "rows")] == [
            "b",
            "1",
            "400",
        ]
        assert "Neither is shown to be better" in client.get_model_version("calls", "3").description
        assert (
            compare("models:/calls/1", "models:/calls@live", tmp_path / "new.csv").p
            == said[0]["comparison"]["p"]
        )
        check_loads(tmp_path, results["strong"], uri)


def check_loads(folder, result, uri):
    settings = os.environ | {"MLFLOW_TRACKING_URI": uri}
    printed = subprocess.check_output([sys.executable, "-c", LOADS], cwd=folder, env=settings, text=True)
    assert printed.splitlines()[-1] == str(result.model.predict(tables.calls(400, seed=1)).tolist())


def test_the_embedded_registry_survives_a_move_and_a_bad_file_changes_nothing(tmp_path, results):
    register(results["strong"])
    tables.calls(50).drop(columns="sale").to_csv(tmp_path / "bad.csv", index=False)
    words = ("--name", "calls", "--alias", "live", "--if-better", "bad.csv")
    assert (
        "target column" in foldwise("register", results["alike"].path, *words, status=2, cwd=tmp_path).stderr
    )
    assert results["strong"].model  # loaded before its folder moves
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    done = foldwise("compare", "models:/calls@live", "new.csv", "--out", moved, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["rows"] == 400
    # From Python too, the store is that of the other result, wherever the caller is.
    same = compare("models:/calls@live", moved / results["strong"].path.relative_to(tmp_path / "out"))
    assert (same.a, same.difference) == (pytest.approx(results["strong"].summary["winner"]["cv_mean"]), 0)
    with pytest.raises(InputError, match="The registry has no models:/calls@gone"):
        compare("models:/calls@gone", tmp_path / "new.csv", out=moved)
    uri = f"sqlite:///{moved}/mlflow.db"
    assert len(MlflowClient(uri, uri).search_model_versions()) == 1
    check_loads(tmp_path, results["strong"], uri)


def test_a_metric_from_the_working_folder_decides_in_its_own_direction(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def hits(a, b): return (a == b).mean()\ndef misses(a, b): return (a != b).mean()"
    )
    tables.calls(900, seed=1).to_csv(tmp_path / "new.csv", index=False)
    words = [*tables.words(tables.calls(600), tmp_path), "model=logistic", "model.C=1", "metric=mine.misses"]
    words += ["scoring.higher_is_better=false", "tracking=off"]
    weak, strong = (
        run(tmp_path / "out", *words, more)[0]["path"] for more in ("data.drop=minutes", "seed=0")
    )
    named = ("--name", "calls", "--alias", "live", "--json")
    foldwise("register", weak, *named, cwd=tmp_path)
    done = foldwise("register", strong, "metric=mine.hits", *named, "--if-better", "new.csv", cwd=tmp_path)
    found = json.loads(done.stdout)["comparison"]
    assert found["b"] > found["a"] > 0.5 and found["difference"] == pytest.approx(found["b"] - found["a"])
