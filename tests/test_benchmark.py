"""`foldwise benchmark`, and a study of several families."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tables
from commands import foldwise, run, snakemake, study, table
from in_process import compute, write_conf
from mlflow import MlflowClient
from sklearn.naive_bayes import GaussianNB

import foldwise as package
from foldwise import InputError
from foldwise.config.compose.methods import requests_for
from foldwise.stages.planning.scoring import implied_task

QUICK = ("cv.folds=2", "explain=false")
WORDS = ("data.path=glob(tables/*.csv)", "data.target=sale", "model.max_depth=1,3", "seed=0,1", *QUICK)


def benchmark(folder, *words, **options):
    return run(folder / "results", *words, command="benchmark", **options)[0]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("benchmark")).joinpath("tables").mkdir()
    for seed, name in enumerate(["a_b & 50%", "plain"]):
        tables.calls(200, seed).to_csv(folder / f"tables/{name}.csv", index=False)
    return folder, benchmark(folder, *WORDS, "model=logistic,tree")


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "copy")


def test_each_score_is_that_of_the_single_run(first, tmp_path):
    folder, made = first
    scores = table(made, "scores.csv")
    assert len(scores) == 8 and "at least 6" in made["verdict"] and (scores["seconds"] > 0).all()
    for row in scores.query("dataset == 'plain' and seed == 1").itertuples():
        words = ["model.max_depth=1,3"] * (row.method == "tree")
        alone = compute(
            tmp_path,
            f"data.path={folder}/tables/plain.csv",
            "data.target=sale",
            f"model={row.method}",
            "seed=1",
            *words,
            *QUICK,
        )
        assert (row.result, row.score) == (f"plain/{alone['id']}", pytest.approx(alone["holdout"]["score"]))
        recorded = json.loads((folder / "results" / row.result / "provenance.json").read_text())["reproduce"]
        assert ("max_depth" in recorded) == (row.method == "tree") and "glob" not in recorded
    again = package.rank(Path(made["path"], "scores.csv"), out=tmp_path)
    pd.testing.assert_frame_equal(again.pairs, table(made, "pairs.csv"))


def test_mlflow_has_a_parent_with_a_child_for_each_score_after_a_rebuild_too(first, folder):
    (folder / "results/mlflow.db").unlink()
    foldwise("sync", cwd=folder)
    for place in (first[0], folder):
        client = MlflowClient(f"sqlite:///{place}/results/mlflow.db")
        runs = client.search_runs([client.get_experiment_by_name("foldwise benchmarks").experiment_id])
        (parent,) = (one for one in runs if "mlflow.parentRunId" not in one.data.tags)
        found = {
            (*(one.data.params[key] for key in ("dataset", "method", "seed")), one.data.metrics["score"])
            for one in runs
            if one is not parent
        }
        scores = table(first[1], "scores.csv").astype({"seed": str})
        assert found == set(scores[["dataset", "method", "seed", "score"]].itertuples(index=False, name=None))
        assert "table.tex" in {one.path for one in client.list_artifacts(parent.info.run_id)}


def test_another_method_fits_nothing_else_and_its_failure_is_shown(first, folder):
    write_conf(
        folder, model__odd="estimator: sklearn.neighbors.KNeighborsClassifier\nparams: {n_neighbors: 999}"
    )
    assert benchmark(folder, *WORDS, "model=logistic,tree")["cells"]["computed"] == 0
    made = benchmark(folder, *WORDS, "model=odd,knn,logistic,tree", "tracking=off", status=1)
    assert made["cells"]["computed"] == 9 * 2 * 4
    assert table(made, "ranks.csv").iloc[-1][["method", "mean_rank", "failures"]].tolist() == ["odd", 4, 2]
    assert (
        "'odd' failed on 2 data sets" in made["verdict"]
        and "failed" in Path(made["path"], "table.tex").read_text()
    )
    foldwise("rm", made["path"], "--yes", status=2, cwd=folder)


def test_an_ablation_on_one_table_is_tested_on_its_rows_with_the_same_splits(tmp_path):
    generator = np.random.default_rng(0)
    # Without `noise`, its rows look like copies.
    rows = pd.DataFrame(generator.normal(size=(300, 2)).repeat(2, axis=0), columns=["signal", "other"])
    rows = rows.assign(
        noise=generator.normal(size=600), y=(rows["signal"] + rows["other"] / 2 > 0).astype(int)
    )
    words = (
        *tables.words(rows, tmp_path),
        "model=logistic",
        "model.C=1",
        "data.trust=all",
        "seed=0,1",
        "tracking=off",
    )
    made = benchmark(tmp_path, *words, *QUICK, "by=data.drop", "data.drop=[],[noise],[signal]")
    differing = table(made, "pairs.csv").query("differs")
    assert sorted(differing["a"]) == ["[]", "[noise]"] and set(differing["b"]) == {"[signal]"}
    results = table(made, "scores.csv").query("seed == 0")["result"]
    assert (
        len(
            {
                package.load_result(tmp_path / "results" / one).summary["holdout"]["rows_key"]
                for one in results
            }
        )
        == 1
    )
    assert "identical" in foldwise("verify", tmp_path / "results" / results.iloc[1]).stdout


def test_data_sets_have_their_own_target_and_metric_and_all_questions_come_first(tmp_path):
    generator = np.random.default_rng(0)
    for name in ("one", "two"):
        rows = pd.DataFrame(generator.normal(size=(400, 3)), columns=["a", "b", f"after_{name}"]).assign(
            y=generator.integers(2, size=400)
        )
        rows.assign(**{f"after_{name}": rows["a"] + 50 * rows["y"]}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    write_conf(
        tmp_path,
        data__one="{path: one.csv, target: y}",
        data__two="{path: two.csv, target: y}",
        data__three="{path: two.csv, target: b, metric: mae}",
    )
    said = foldwise("benchmark", "data=iris,one,two", "model=knn,tree", status=2, cwd=tmp_path).stderr
    assert "after_one" in said and "after_two" in said and not list(tmp_path.glob("results/cache/cells/*"))
    scores = table(
        benchmark(tmp_path, "data=iris,three", "model=knn,tree", "tracking=off", *QUICK), "scores.csv"
    )
    assert list(scores["metric"]) == ["accuracy", "accuracy", "mae", "mae"]


@pytest.mark.parametrize(
    ("command", "words", "message"),
    [
        ("benchmark", "data=iris,wine", "two methods or more"),
        ("benchmark", "model=knn,tree by=seed seed=0,1", "Seeds are repeats"),
        ("benchmark", "model=knn,tree cv.folds=2,3", "by=cv.folds"),
        ("benchmark", "model=knn,tree holdout=none", "holdout=none"),
        ("benchmark", "model=knn,tree data.path=glob(nowhere/*.csv)", "matches no file"),
        ("run", "by=model", "foldwise benchmark"),
    ],
)
def test_what_cannot_be_ranked_is_refused(command, words, message):
    with pytest.raises(InputError, match=message):
        requests_for(command, words.split(), None)


def test_any_key_can_be_the_method_and_all_get_one_budget():
    found = requests_for(
        "benchmark", ["by=model.max_depth", "model=tree,forest", "model.max_depth=1,null"], None
    )
    assert [(one.member.method, one.params["max_depth"].values) for one in found] == [
        ("1", (1,)),
        ("null", (None,)),
    ]
    assert {one.settings.search.steps for one in requests_for("benchmark", ["model=auto,knn"], None)} == {20}


@pytest.mark.parametrize(
    ("models", "task"), [("lasso,forest", None), ("logistic,forest", None), ("lasso,linear", "regression")]
)
def test_one_method_does_not_decide_the_task(models, task):
    assert {implied_task(one) for one in requests_for("benchmark", [f"model={models}"], None)} == {task}


def test_a_parameter_that_no_method_has_is_refused(tmp_path):
    said = foldwise("benchmark", "model=knn,tree", "model.max_dept=2", status=2, cwd=tmp_path).stderr
    assert "Did you mean 'model.max_depth'?" in said


@pytest.mark.slow
def test_python_takes_frames_and_objects(tmp_path):
    frames = {
        "first": tables.calls(200).select_dtypes("number"),
        "second": tables.calls(200, 1).select_dtypes("number"),
    }
    frames = {
        name: frame.assign(**{name: frame["minutes"] > frame["minutes"].median()})
        .drop(columns="minutes")
        .fillna(0)
        for name, frame in frames.items()
    }
    found = package.benchmark(
        frames,
        {name: name for name in frames},
        model=["tree", GaussianNB()],
        metric={"first": "roc_auc"},
        cv=2,
        out=tmp_path,
    )
    assert found.scores[["dataset", "method", "metric"]].to_numpy().tolist() == [
        [name, method, metric]
        for name, metric in (("first", "roc_auc"), ("second", "accuracy"))
        for method in ("tree", "GaussianNB")
    ]


@pytest.mark.slow
def test_a_module_exports_it(first, folder):
    config = {"command": "benchmark", "dir": "made", "overrides": [*WORDS, "model=logistic,tree"]}
    (folder / "Snakefile").write_text(
        f"import foldwise\nmodule it:\n    snakefile: foldwise.SNAKEFILE\n    config: {config!r}\n"
        "use rule * from it as it_*\n"
    )
    snakemake(folder, "made/table.tex", "--force-use-threads")
    assert (folder / "made/table.tex").read_text() == Path(first[1]["path"], "table.tex").read_text()


def test_a_study_of_several_families_finds_where_the_lead_changes(tmp_path):
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.uniform(-1, 1, (2_000, 4))).add_prefix("x")
    rows["y"] = 3 * rows.sum(axis=1) + 2 * np.sign(rows["x0"] * rows["x1"]) + generator.normal(0, 0.1, 2_000)
    words = (
        *tables.words(rows, tmp_path),
        "model=ridge,knn",
        "model.n_neighbors=3,5",
        "study.sizes=[20,1000]",
        "study.trials=5",
    )
    studies = study(tmp_path / "out", *words, "tracking=off")
    assert [one["family"] for one in studies] == ["ridge", "knn"]
    (folder,) = tmp_path.glob("out/campaigns/*")
    (leads,) = json.loads((folder / "campaign.json").read_text())["leads"]
    assert leads["changes"] == [{"from": "ridge", "to": "knn", "between": [20, 1000], "clear": True}]
    assert leads["sizes"][1]["lead"] == pytest.approx(
        studies[0]["sizes"][1]["score_mean"] - studies[1]["sizes"][1]["score_mean"]
    )
    assert (
        "from ridge to knn" in (folder / "report.html").read_text()
        and (folder / "figures/learning_curves.pdf").exists()
    )
