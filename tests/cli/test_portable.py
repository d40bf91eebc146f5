"""A result goes by the project that it lies in, and no command harms its inputs."""

import shutil
import subprocess
import sys

import pytest
import tables
from commands import foldwise, run
from in_process import write_conf

MINE = """
from sklearn.linear_model import Ridge
class Mine(Ridge): pass
def loss(a, b): return abs(a - b).mean()
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = tmp_path_factory.mktemp("original")
    (project / "data").mkdir()
    tables.houses(80).to_csv(project / "data" / "houses.csv", index=False)
    (project / "mine.py").write_text(MINE)
    write_conf(project, model__mine="estimator: mine.Mine")
    words = (
        "data.path=data/houses.csv",
        "data.target=price",
        "model=mine",
        "metric=mine.loss",
        "tracking=off",
    )
    (summary,) = run(project / "results", *words, "cv=single", "explain=false")
    return project, f"results/houses/{summary['id']}"


@pytest.fixture
def clone(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "clone"), original[1]


def test_no_stored_path_leads_to_the_original(original):
    project, result = original
    for name in ("config.yaml", "summary.json"):
        assert str(project) not in (project / result / name).read_text()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("data/houses.csv", tables.houses(80, seed=1).to_csv(index=False)),
        pytest.param("data/houses.csv", None, marks=pytest.mark.slow),
        pytest.param("mine.py", MINE.replace("mean()", "max()"), marks=pytest.mark.slow),
    ],
    ids=["other data", "no data", "other code"],
)
def test_a_broken_clone_does_not_verify(clone, file, text):
    project, result = clone
    (project / file).write_text(text) if text else (project / file).unlink()
    assert foldwise("verify", project / result, status=1, cwd=project.parent).stdout.startswith("differs")


@pytest.mark.slow
def test_a_moved_project_verifies_and_compares(original, clone, tmp_path):
    (project, result), hidden = clone, original[0].rename(tmp_path / "hidden")
    try:
        assert foldwise("verify", project / result, cwd=tmp_path).stdout.startswith("identical")
        tables.houses(50, seed=2).to_csv(tmp_path / "new.csv", index=False)
        assert "mine.loss" in foldwise("compare", project / result, "new.csv", cwd=tmp_path).stdout
    finally:
        hidden.rename(original[0])


def test_predict_overwrites_no_training_data(clone):
    project, result = clone
    tables.houses(5).to_csv(project / "new.csv", index=False)
    shutil.copy(project / "data/houses.csv", project / "moved.csv")
    (project / "data/houses.csv").write_text(grown := tables.houses(90).to_csv(index=False))
    for output in ("data/houses.csv", "moved.csv"):
        assert (
            "would overwrite the data of"
            in foldwise("predict", result, "new.csv", "-o", output, status=2, cwd=project).stderr
        )
    assert (project / "data/houses.csv").read_text() == grown


@pytest.mark.slow
def test_loading_a_model_through_mlflow_leaves_foldwise_whole(clone):
    project, result = clone
    script = f"import mlflow; m = mlflow.pyfunc.load_model('{result}/model')"
    script += "; import foldwise; foldwise.run; m.predict(m.input_example)"
    subprocess.run([sys.executable, "-c", script], cwd=project, check=True)
