"""One folder, followed through the commands that a user would give in it."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from commands import BIN, ROOT, foldwise, run, run_statuses, table, words
from sklearn.datasets import load_wine

KNN = ("data.path=données.csv", "data.target=target", "model=knn", "model.n_neighbors=range(1,11)")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a {user's} folder")
    load_wine(as_frame=True).frame.to_csv(folder / "données.csv", index=False)
    return folder, run(folder / "results", *KNN)[0]


@pytest.fixture
def copy(first, tmp_path):
    """The --out of a copy of the first run's folder, and that run's result there."""
    folder = shutil.copytree(first[0], tmp_path / "a copy? 100% {sure}")
    return folder / "results", folder / "results" / "données" / first[1]["id"]


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_the_folder_and_the_json_line(first):
    summary = first[1]
    assert {path.name for path in Path(summary["path"]).iterdir()} == {
        "slices.csv",
        "background.parquet",
        *(
            "summary.json",
            "leaderboard.csv",
            "folds.csv",
            "comparisons.csv",
            "predictions.parquet",
            "holdout.csv",
            "importances.csv",
            "effects.csv",
        ),
        *("model", "config.yaml", "provenance.json", "report.html", "exhibits.json"),
        *("training.npy", "training.json", "training_values.npy"),
    }
    assert summary == json.loads(Path(summary["path"], "summary.json").read_text()) | {
        "path": summary["path"],
        "cells": {"computed": 55, "reused": 0},
    }
    predictions = table(summary, "predictions.parquet").query(
        f"candidate == '{summary['winner']['candidate']}'"
    )
    right = predictions["prediction"] == load_wine().target[predictions["row"]]
    assert right.groupby(predictions["fold"]).mean().mean() == pytest.approx(summary["winner"]["cv_mean"])
    assert sorted([*predictions["row"], *table(summary, "holdout.csv")["row"]]) == list(range(178))


def test_a_second_run_computes_no_cell_and_adds_no_mlflow_run(first):
    folder, summary = first
    before = contents(Path(summary["path"]))
    (folder / "données.csv").touch()
    assert run(folder / "results", *KNN) == [summary | {"cells": {"computed": 0, "reused": 55}}]
    assert run_statuses(folder / "results") == ["FINISHED"] * 12
    assert contents(Path(summary["path"])) == before


@pytest.mark.slow
def test_widening_k_computes_25_cells(copy):
    out, _ = copy
    wider = (*KNN, "model.n_neighbors=range(1,16)")
    assert run(out, *wider, "--dry-run")[0]["cells"] == {"needed": 80, "cached": 55, "to_compute": 25}
    assert run(out, *wider, "--cores", "1")[0]["cells"] == {"computed": 25, "reused": 55}
    listed = foldwise("list", "--out", out, "--json").stdout.splitlines()
    assert [json.loads(line)["candidates"] for line in listed] == [10, 15]


def test_prune_frees_the_cache_and_touches_no_result(copy):
    out, result = copy
    before = contents(result)
    assert list(out.glob("cache/cells/*/*"))
    foldwise("prune", "--out", out)
    assert not list(out.glob("cache/*"))
    assert contents(result) == before


@pytest.mark.slow
def test_verify_tells_identical_from_changed(copy):
    out, result = copy
    assert foldwise("verify", result, "--cores", "1").stdout.strip() == "identical"
    frame = pd.read_csv(out.parent / "données.csv")
    frame.assign(alcohol=frame["alcohol"].to_numpy()[::-1]).to_csv(out.parent / "changed.csv", index=False)
    provenance = json.loads((result / "provenance.json").read_text())
    provenance["versions"]["numpy"] = "1.0"
    (result / "provenance.json").write_text(json.dumps(provenance))
    said = foldwise("verify", result, f"data.path={out.parent}/changed.csv", status=1).stdout
    for line in (
        "data: the content has changed",
        "versions: numpy was 1.0",
        "figures: leaderboard.csv differs",
    ):
        assert line in said


@pytest.mark.slow
def test_plain_snakemake_gives_the_same_result(first, tmp_path):
    folder, summary = first
    overrides = f'"data.path={folder}/données.csv" {" ".join(KNN[1:])}'
    command = [BIN / "snakemake", "--cores", "2", "--config", f"out={tmp_path}", f"overrides={overrides}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert summary["verdict"] in done.stdout
    assert done.stderr.count("localrule train:") == 5
    assert (tmp_path / "données" / summary["id"] / "folds.csv").read_bytes() == Path(
        summary["path"], "folds.csv"
    ).read_bytes()
    assert run_statuses(tmp_path) == ["FINISHED"] * 12


@pytest.mark.slow
def test_looks_are_counted_in_plan_order_and_metrics_share_cells(copy):
    out, _ = copy
    results = run(
        out,
        *KNN[:2],
        "model=tree",
        "model.max_depth=2,20",
        "selection=best,one_se",
        "metric=accuracy,log_loss",
    )
    winners = [result["winner"]["candidate"] for result in results]
    assert len(set(winners)) == 2
    assert [result["holdout"]["looks"] for result in results] == [
        1 + len(set(winners[: at + 1])) for at in range(4)
    ]
    assert all("holdout_reused" in str(result["warnings"]) for result in results)
    assert sum(result["cells"]["computed"] for result in results) == 10


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar_and_no_snakemake_chatter(tmp_path):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen(words("study"), stdout=theirs, stderr=theirs, cwd=tmp_path, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert "━" in shown.decode()
    assert "best n_neighbors" in shown.decode()
    assert b"localrule" not in shown
    assert "localrule train_trials" in (tmp_path / "results/logs/snakemake.log").read_text()


def test_help_has_examples_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "foldwise", "run", "--help"],
        capture_output=True,
        text=True,
    )
    assert "foldwise run data.path=" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "hydra", "pydantic", "snakemake", "mlflow"}
