"""foldwise as a module of a user's own Snakefile, under the real `snakemake` command."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from commands import BIN, foldwise, run, run_statuses, snakemake
from mlflow import MlflowClient

pytestmark = pytest.mark.slow

SECOND = """

module searched:
    snakefile:
        foldwise.SNAKEFILE
    config:
        {
            "data": "data/tumours.csv",
            "dir": "models/searched",
            "overrides": ["data.target=diagnosis", "model=logistic", "search.steps=4"],
        }


use rule * from searched as searched_*
"""
BOTH = ("predictions.csv", "models/searched/summary.json")


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def would_run(project, *words):
    """The user's rules that a dry run lists, and the instances of foldwise."""
    said = snakemake(project, "-n", *words, *BOTH)
    return {rule.partition("_")[0] for rule in re.findall(r"^(?:local)?rule (\w+):", said, re.MULTILINE)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """What `foldwise init` writes, with a second instance that searches, after one run."""
    project = tmp_path_factory.mktemp("module") / "my project"
    foldwise("init", project)
    with (project / "Snakefile").open("a") as file:
        file.write(SECOND)
    snakemake(project, *BOTH)
    return project


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")


def test_two_instances_give_the_commands_ids_and_winners(finished):
    common = ("data.path=data/tumours.csv", "data.target=diagnosis", "tracking=off")
    for name, words in [
        ("tumours", ["model=mine,logistic"]),
        ("searched", ["model=logistic", "search.steps=4"]),
    ]:
        (alone,) = run(finished / "by command", *common, *words)
        ours = summary_in(finished / "models" / name)
        assert (ours["id"], ours["winner"]) == (alone["id"], alone["winner"])
        assert ours["holdout"]["score"] == alone["holdout"]["score"]


def test_each_instance_is_tracked_once_in_the_one_store(finished):
    client = MlflowClient(f"sqlite:///{finished}/results/mlflow.db")
    experiment = client.get_experiment_by_name("tumours").experiment_id
    parents = client.search_runs([experiment], "tags.`foldwise.kind` = 'experiment'")
    ids = [summary_in(finished / "models" / name)["id"] for name in ("tumours", "searched")]
    assert sorted(parent.data.tags["foldwise.id"] for parent in parents) == sorted(ids)
    assert set(run_statuses(finished / "results")) == {"FINISHED"}


def test_dir_is_a_result(finished, tmp_path):
    foldwise("predict", "models/tumours", "data/new.csv", "-o", tmp_path / "new.csv", cwd=finished)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "new.csv")[["prediction"]],
        pd.read_csv(finished / "predictions.csv")[["prediction"]],
    )
    assert "identical" in foldwise("verify", "models/tumours", cwd=finished).stdout


def test_nothing_reruns_with_other_cores_or_in_another_place(finished, project):
    assert would_run(finished, "--cores", 7) == would_run(project) == set()


def test_an_override_reruns_its_instance_alone(project):
    edit(project / "Snakefile", "search.steps=4", "search.steps=5")
    assert would_run(project) == {"searched"}


def test_new_data_reruns_both(project):
    table = pd.read_csv(project / "data/tumours.csv")
    table[1:].to_csv(project / "data/tumours.csv", index=False)
    assert would_run(project) == {"tumours", "searched", "predict"}


def test_an_edited_estimator_reruns_those_that_use_it(project):
    before = summary_in(project / "models/tumours")["id"]
    edit(project / "my_model.py", "PCA()", "PCA(whiten=True)")
    assert would_run(project) == {"tumours", "predict"}
    snakemake(project, *BOTH)
    assert summary_in(project / "models/tumours")["id"] != before
    assert len(list(project.glob("results/tumours/*/summary.json"))) == 3, "the earlier result is kept"
    assert would_run(project) == set()


def test_an_edited_config_file_counts_as_an_override(project):
    edit(project / "conf/model/mine.yaml", "2,5,10", "2,5")
    assert would_run(project) == {"tumours", "predict"}


def test_a_deleted_dir_comes_back_without_a_fit_or_a_second_run(project):
    before, runs = summary_in(project / "models/tumours"), run_statuses(project / "results")
    shutil.rmtree(project / "models/tumours")
    shutil.rmtree(project / "results/cache/cells")
    snakemake(project, "models/tumours/summary.json")
    assert summary_in(project / "models/tumours") == before
    assert not list(project.glob("results/cache/cells/*/*"))
    assert run_statuses(project / "results") == runs


def test_snakemakes_report_holds_theirs(project):
    snakemake(project, "--report", "all.zip", *BOTH)
    shutil.unpack_archive(project / "all.zip", project / "unzipped")
    pages = {path.read_bytes() for path in project.glob("unzipped/*/data/raw/*/report.html")}
    assert pages == {path.read_bytes() for path in project.glob("models/*/report.html")} and len(pages) == 2


def test_snakemakes_linter_has_nothing_to_say_of_the_rules_files_or_logs(finished):
    done = subprocess.run([BIN / "snakemake", "--lint"], cwd=finished, capture_output=True, text=True)
    said = set(re.findall(r"^ +\* (.*):$", done.stdout + done.stderr, re.MULTILINE))
    assert said == {"Specify a conda environment or container for each rule."}


def write_module(folder, **config):
    (folder / "Snakefile").write_text(
        "import foldwise\n"
        "rule all:\n    input: 'made/summary.json'\n"
        f"module it:\n    snakefile: foldwise.SNAKEFILE\n    config: {config | {'dir': 'made'}!r}\n"
        "use rule * from it as it_*\n"
    )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"overrides": ["data.target=y"]}, "'after' nearly gives the target away"),
        ({"overrides": ["data.target=z"]}, "'z'"),
        ({"overrides": ["data.target=y", "cv.fold=3"]}, "cv.folds"),
        ({"overides": []}, "Did you mean 'overrides'?"),
        ({"overrides": ["data.target=y", "seed=0,1"]}, "Use a module for each value"),
    ],
)
def test_a_question_or_bad_input_shows_its_own_message(tmp_path, config, message):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "after"]).assign(
        y=random.integers(2, size=400)
    )
    rows.assign(after=rows["after"] + 50 * rows["y"]).to_csv(tmp_path / "t.csv", index=False)
    write_module(tmp_path, data="t.csv", **config)
    assert message in snakemake(tmp_path, status=1)


@pytest.mark.long
def test_it_runs_where_each_job_is_a_process_of_its_own(tmp_path):
    words = ["data=iris", "model=tree", "cv.folds=2"]
    write_module(tmp_path, overrides=words)
    snakemake(tmp_path)
    assert summary_in(tmp_path / "made")["id"] == run(tmp_path / "alone", *words, "tracking=off")[0]["id"]


def test_init_refuses_to_overwrite_and_writes_nothing(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "README.md" in foldwise("init", tmp_path, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("README.md", "mine")]
