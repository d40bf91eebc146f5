"""Results that earlier versions wrote still list, predict, sync and verify."""

import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import ROOT, foldwise, run_statuses
from mlflow import MlflowClient

from foldwise import compare, load_model, load_result

ARCHIVES = {
    int(path.name.removeprefix("format-").removesuffix(".tar.xz")): path
    for path in (ROOT / "tests" / "fixtures").glob("format-*.tar.xz")
}
MODELS = ["curve", "line", "nearby", "neighbours", "topics"]

# In a process of its own, because MLflow puts a model's copy of foldwise on the import path.
THROUGH_MLFLOW = """
import json, sys
import mlflow.pyfunc, pandas as pd
rows = pd.read_csv("rows.csv")
print(json.dumps([mlflow.pyfunc.load_model(path).predict(rows).tolist() for path in sys.argv[1:]]))
"""


def slow_except(quick, names):
    return [name if name == quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.fixture(params=sorted(ARCHIVES))
def number(request):
    return request.param


@pytest.fixture
def folder(number, tmp_path):
    with tarfile.open(ARCHIVES[number]) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def result(folder, name):
    (path,) = (folder / "results" / name).iterdir()
    return path


def assert_predicted_as_before(folder, name, predicted):
    before = pd.read_csv(folder / f"{name}.csv")
    now = pd.DataFrame(predicted)
    pd.testing.assert_frame_equal(now, before[now.columns], check_dtype=False, rtol=1e-9, atol=1e-9)


def test_every_format_has_a_fixture(now):
    (summary,) = now.results("default")
    assert sorted(ARCHIVES) == list(range(1, summary["format"] + 1))


def test_it_lists(folder, number):
    listed = [json.loads(line) for line in foldwise("list", "--json", cwd=folder).stdout.splitlines()]
    assert sorted((line["name"], line["format"]) for line in listed) == [
        (name, number) for name in sorted([*MODELS, "sizes"])
    ]
    for line in listed:
        stored = json.loads((Path(line["path"]) / "summary.json").read_text())
        assert stored.keys() <= line.keys()
    assert "knn n_neighbors=3" in foldwise("list", cwd=folder).stdout


@pytest.mark.parametrize("name", slow_except("neighbours", MODELS))
def test_it_predicts_as_it_did(folder, name):
    printed = foldwise("predict", result(folder, name), "rows.csv", cwd=folder).stdout
    assert_predicted_as_before(
        folder, name, pd.read_csv(io.StringIO(printed))[pd.read_csv(folder / f"{name}.csv").columns]
    )


@pytest.mark.slow
def test_predict_takes_its_flags(folder):
    rows = pd.read_csv(folder / "rows.csv")
    rows.to_csv(folder / "other.csv", sep="|", index=False)
    flags = ["data.separator=|", "-o", "now.parquet", "--keep", "colour", "story", "--top", 2]
    foldwise("predict", result(folder, "neighbours"), "other.csv", *flags, cwd=folder)
    now = pd.read_parquet(folder / "now.parquet")
    assert now[["colour", "story"]].to_dict() == rows[["colour", "story"]].to_dict()
    assert_predicted_as_before(folder, "neighbours", now[["prediction", "probability_yes"]])


@pytest.mark.parametrize("name", MODELS)
def test_load_model_predicts_as_it_did(folder, name):
    model, rows = load_model(result(folder, name)), pd.read_csv(folder / "rows.csv")
    predicted = {"prediction": model.predict(rows)}
    if name in ("neighbours", "topics"):
        columns = [f"probability_{label}" for label in model.classes_]
        predicted |= dict(zip(columns, np.transpose(model.predict_proba(rows)), strict=True))
    assert_predicted_as_before(folder, name, predicted)


@pytest.mark.parametrize("name", [*MODELS, "sizes"])
def test_load_result_opens_it(folder, name):
    opened = load_result(result(folder, name))
    assert opened.summary["name"] == name and opened.summary["metric"] in opened._repr_html_()
    assert len(opened.table("trials") if name == "sizes" else opened.predictions)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["", "import foldwise"], ids=["saved code", "installed code"])
def test_mlflow_predicts_as_it_did(folder, first):
    models = [result(folder, name) / "model" for name in MODELS]
    done = subprocess.run(
        [sys.executable, "-c", first + THROUGH_MLFLOW, *models], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for name, predictions in zip(MODELS, json.loads(done.stdout.splitlines()[-1]), strict=True):
        assert_predicted_as_before(folder, name, {"prediction": predictions})


@pytest.mark.slow
def test_its_store_opens_and_can_be_rebuilt(folder):
    out = folder / "results"
    before = run_statuses(out)
    foldwise("sync", "--out", out)
    assert run_statuses(out) == before
    client = MlflowClient(f"sqlite:///{out}/mlflow.db")
    (parent,) = client.search_runs(
        [client.get_experiment_by_name("line").experiment_id], "tags.`foldwise.unit` = 'parent'"
    )
    assert "report.html" in [artifact.path for artifact in client.list_artifacts(parent.info.run_id)]
    (out / "mlflow.db").unlink()
    foldwise("sync", "--out", out)
    assert run_statuses(out) == before


@pytest.mark.parametrize("name", slow_except("neighbours", [*MODELS, "sizes"]))
def test_it_verifies_as_identical(folder, name):
    done = foldwise("verify", result(folder, name), "data.path=rows.csv", cwd=folder)
    assert done.stdout.splitlines()[0] == "identical"
    assert name != "neighbours" or "newer method: summary.json corrected score" in done.stdout


def test_it_can_be_compared_and_says_that_its_training_rows_are_unknown(folder):
    assert compare(result(folder, "line"), result(folder, "nearby"), folder / "rows.csv").rows_seen == 48
    renamed = (folder / "rows.csv").rename(folder / "renamed.csv")
    found = compare(result(folder, "line"), result(folder, "nearby"), renamed)
    assert found.rows_seen == 0 and "A's training rows cannot be known" in " ".join(found.notes)
    paired = compare(result(folder, "line"), result(folder, "line"))
    assert (paired.a, paired.p) == (
        pytest.approx(load_result(result(folder, "line")).summary["winner"]["cv_mean"]),
        1,
    )


@pytest.mark.slow
def test_it_differs_on_other_data(folder):
    rows = pd.read_csv(folder / "rows.csv")
    rows.assign(amount=rows["amount"] * 2).to_csv(folder / "other.csv", index=False)
    done = foldwise(
        "verify", result(folder, "curve"), "data.path=other.csv", "--cores", 1, status=1, cwd=folder
    )
    assert done.stdout.splitlines()[0] == "differs"
