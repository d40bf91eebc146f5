import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import foldwise, run, table
from in_process import write_conf

import foldwise as package

MINE = """
from sklearn.linear_model import LogisticRegression
from my_helpers import STRENGTH

class Mine(LogisticRegression):
    def fit(self, X, y):
        self.C = STRENGTH
        return super().fit(X, y)
"""
WORDS = (
    "data.path=train.csv",
    "data.target=${x}",
    "data.drop=[id]",
    "data.categories=2020",
    "model=mine",
    "name=../up",
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("predict"), np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"{n:04}" for n in range(120)], "no": generator.normal(size=120)})
    frame["2020"] = generator.choice(["1", "2", "b"], 120)
    frame["${x}"] = np.where(frame["no"] + (frame["2020"] == "1") > 0.3, "=SUM(A1)", "-1")
    frame.to_csv(folder / "train.csv", index=False)
    (folder / "mine.py").write_text(MINE)
    (folder / "my_helpers.py").write_text("STRENGTH = 5.0\n")
    write_conf(folder, model__mine="estimator: {classification: mine.Mine}")
    return folder, frame, run(folder / "out", *WORDS)[0]


def test_columns_go_by_name_and_are_read_as_in_training(trained, tmp_path):
    folder, frame, summary = trained
    assert Path(summary["path"]).parents[1] == folder / "out"
    held = table(summary, "holdout.csv").set_index("row")
    # Only digits are left in the column of categories.
    new = frame.loc[held.index].query("`2020` != 'b'")
    new[["2020", "id", "no"]].assign(extra="x").to_csv(tmp_path / "new.csv", index=False, sep=";")
    foldwise("predict", summary["path"], "new.csv", "-o", "p.parquet", "--keep", "id", cwd=tmp_path)
    found = pd.read_parquet(tmp_path / "p.parquet")
    assert list(found) == ["id", "prediction", "probability_-1", "probability_=SUM(A1)"]
    assert found["id"].tolist() == new["id"].tolist()
    assert set(found["prediction"]) == {"-1", "=SUM(A1)"}
    assert found["probability_-1"].tolist() == pytest.approx(held.loc[new.index, "probability_-1"].tolist())
    assert set(held["prediction"]) == {"-1", "'=SUM(A1)"}


def test_a_missing_column_is_named(trained, tmp_path):
    trained[1].drop(columns="no").to_csv(tmp_path / "new.csv", index=False)
    assert "'no'" in foldwise("predict", trained[2]["path"], tmp_path / "new.csv", status=2).stderr


def test_the_input_is_never_overwritten(trained):
    file = trained[0] / "train.csv"
    assert "overwrite" in foldwise("predict", trained[2]["path"], file, "-o", file, status=2).stderr


@pytest.mark.slow
def test_an_edited_helper_of_the_users_estimator_recomputes(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "copy")
    (folder / "my_helpers.py").write_text("STRENGTH = .01\n")
    (edited,) = run(folder / "out", *WORDS)
    assert edited["cells"] == {"computed": 5, "reused": 5}
    assert edited["winner"]["cv_mean"] != trained[2]["winner"]["cv_mean"]


def test_the_model_loads_in_mlflow_from_its_own_code_alone(trained, tmp_path):
    folder, frame, summary = trained
    script = (
        "import sys; sys.path[:] = [p for p in sys.path if not p.endswith('pipeline')]\n"
        "import mlflow, pandas\n"
        "model = mlflow.pyfunc.load_model(sys.argv[1])\n"
        "print(*model.predict(pandas.read_csv(sys.argv[2])), sys.modules['foldwise.errors'].__file__)"
    )
    arguments = [sys.executable, "-c", script, f"{summary['path']}/model", folder / "train.csv"]
    *labels, source = subprocess.run(
        arguments, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout.split()
    assert source.startswith(summary["path"])
    assert labels == package.load_model(summary["path"]).predict(frame).tolist()
    assert np.mean(labels == frame["${x}"]) > 0.9


def test_a_model_that_no_longer_loads_names_its_versions_and_the_way_to_refit(trained, tmp_path):
    folder, _, summary = trained
    model = shutil.copytree(summary["path"], tmp_path / "old") / "model"
    record = json.loads((model / "foldwise.json").read_text())
    record["versions"]["scikit-learn"] = "0.20.0"
    (model / "foldwise.json").write_text(json.dumps(record))
    (model / "model.pkl").write_bytes(pickle.GLOBAL + b"sklearn.cross_validation\nKFold\n.")
    said = foldwise("predict", model.parent, folder / "train.csv", status=1).stderr
    assert "scikit-learn 0.20.0" in said
    assert "foldwise run data.path=train.csv 'data.target=${x}'" in said


@pytest.mark.slow
def test_text_gets_ranked_labels(tmp_path):
    words = {"farm": "wheat corn harvest", "oil": "crude barrel opec", "bank": "rate loan interest"}
    generator = np.random.default_rng(0)
    topics = [generator.choice(list(words), generator.integers(1, 3), replace=False) for _ in range(60)]
    texts = [
        " ".join(generator.choice(" ".join(map(words.get, each)).split(), 8)) + f" w{n}"
        for n, each in enumerate(topics)
    ]
    pd.DataFrame({"story": [*texts, "no topic"], "tags": [*map("|".join, topics), None]}).to_csv(
        tmp_path / "news.csv", index=False
    )
    (summary,) = run(
        tmp_path / "out",
        "data.path=news.csv",
        "data.target=tags",
        "data.text=story",
        "model.n_neighbors=1,5,9",
    )
    assert (summary["task"], summary["metric"], summary["data"]["rows_dropped"]) == (
        "multilabel",
        "r_precision",
        1,
    )
    assert summary["holdout"]["score"] > summary["baseline"] + 0.2
    ranked = table(summary, "predictions.parquet").query(f"candidate == {summary['winner']['candidate']!r}")
    shares = [
        len({*labels[: len(topics[row])]} & {*topics[row]}) / len(topics[row])
        for row, labels in zip(ranked["row"], ranked["prediction"], strict=True)
    ]
    assert ranked.assign(share=shares).groupby("fold")["share"].mean().mean() == pytest.approx(
        summary["winner"]["cv_mean"]
    )
    (tmp_path / "new.csv").write_text("story\nOPEC cuts crude by the barrel\nThe wheat and corn harvest\n")
    found = pd.read_csv(io.StringIO(foldwise("predict", summary["path"], tmp_path / "new.csv").stdout))
    assert [labels.split(";")[0] for labels in found["prediction"]] == ["oil", "farm"]
