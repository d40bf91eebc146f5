"""Results that earlier versions wrote still list, predict and sync."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from commands import foldwise, run_statuses
from mlflow import MlflowClient

from foldwise.cli import predict
from foldwise.cli.arguments import parse
from foldwise.store.summary import FORMAT

MODELS = ["curve", "line", "nearby", "neighbours", "topics"]


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("fixtures") / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path, request.param


def test_it_lists(stored):
    folder, number = stored
    listed = [json.loads(line) for line in foldwise("list", "--json", cwd=folder).stdout.splitlines()]
    assert sorted((result["name"], result["format"]) for result in listed) == [
        (name, number) for name in sorted([*MODELS, "sizes"])
    ]
    assert "knn n_neighbors=3" in foldwise("list", cwd=folder).stdout


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did(stored, name):
    folder, _ = stored
    (result,) = (folder / "results" / name).iterdir()
    predict.main(parse(["predict", str(result), str(folder / "rows.csv"), "-o", str(folder / "now.csv")]))
    pd.testing.assert_frame_equal(pd.read_csv(folder / "now.csv"), pd.read_csv(folder / f"{name}.csv"))


def test_its_store_opens_and_can_be_rebuilt(stored):
    out = stored[0] / "results"
    before = run_statuses(out)
    assert "6 results in MLflow; 0 runs added" in foldwise("sync", "--out", out).stdout
    client = MlflowClient(f"sqlite:///{out}/mlflow.db")
    (parent,) = client.search_runs(
        [client.get_experiment_by_name("line").experiment_id], "tags.`foldwise.unit` = 'parent'"
    )
    assert "report.html" in [artifact.path for artifact in client.list_artifacts(parent.info.run_id)]
    (out / "mlflow.db").unlink()
    foldwise("sync", "--out", out)
    assert run_statuses(out) == before
