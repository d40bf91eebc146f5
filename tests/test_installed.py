"""foldwise installed outside the checkout, run in an empty folder whose path has a space."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT

pytestmark = pytest.mark.install


def uv(*words):
    subprocess.run(["uv", "--quiet", *map(str, words)], check=True, cwd=ROOT)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_where_it_is_installed(tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--out-dir", tmp_path / "dist")
        (requirement,) = tmp_path.glob("dist/*.whl")
    environment, folder = tmp_path / "clean environment", tmp_path / "empty folder"
    # The locked versions, so that this tests the packaging and not today's releases of the dependencies.
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "-o", tmp_path / "locked.txt")
    uv("venv", "--python", sys.executable, environment)
    uv(
        "pip",
        "install",
        "--python",
        environment / "bin/python",
        "--constraints",
        tmp_path / "locked.txt",
        requirement,
    )
    folder.mkdir()
    done = subprocess.run(
        [environment / "bin/foldwise", "run", "--json"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert summary["holdout"]["score"] > 0.9
    assert summary["winner"]["family"] in Path(summary["path"], "report.html").read_text()
    assert [path.name for path in folder.iterdir()] == ["results"]
    assert (folder / "results/mlflow.db").exists()
    if source == "wheel":
        subprocess.run([environment / "bin/foldwise", "init", project := tmp_path / "project"], check=True)
        subprocess.run([environment / "bin/snakemake", "--cores", "2"], cwd=project, check=True)
        assert (project / "predictions.csv").exists() and (project / ".gitignore").exists()
