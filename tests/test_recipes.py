"""Runs the commands of the README, the tutorial and its recipes, and checks what their text says of them."""

import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
from commands import BIN, ROOT, snakemake
from shared_data import shared
from sklearn.datasets import load_iris, load_wine

pytestmark = pytest.mark.slow


def section(page, title):
    return (ROOT / page).read_text().split(f"\n## {title}\n")[1].partition("\n## ")[0]


def shell_blocks(text):
    return re.findall(r"```sh\n(.*?)```", text, re.S)


def run_blocks(blocks, folder):
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    return subprocess.check_output(
        ["bash", "-e", "-c", "".join(blocks)], cwd=folder, env=environment, text=True
    )


def follow(title, table, folder):
    """The summaries by name, after running the recipe's commands."""
    shutil.copy(shared(f"tables/{table}"), folder)
    run_blocks(shell_blocks(section("docs/tutorial.md", title)), folder)
    return {path.parts[-3]: json.loads(path.read_text()) for path in folder.glob("results/*/*/summary.json")}


def test_an_imbalanced_campaign(tmp_path):
    decision = follow("An imbalanced campaign", "bank.csv", tmp_path)["bank"]["decision"]
    assert decision["threshold"] == pytest.approx(0.1, abs=0.04)
    assert decision["gain"]["score"] > 2 * max(decision["gain_at_half"], decision["gain_on_everyone"])
    calls = pd.read_csv(tmp_path / "calls.csv")
    assert ((calls["prediction"] == "yes") == (calls["probability_yes"] >= decision["threshold"])).all()


def test_a_forecast(tmp_path):
    summary = follow("A forecast", "bike-day.csv", tmp_path)["bike-day"]
    assert summary["rows"]["sample"] - summary["rows"]["development"] - summary["rows"]["holdout"] == 7
    assert summary["winner"]["cv_mean"] < summary["baseline"]
    forecast, truth = pd.read_csv(tmp_path / "forecast.csv"), pd.read_csv(tmp_path / "bike-day.csv")["cnt"]
    covered = truth.between(forecast["low"], forecast["high"])[-summary["rows"]["holdout"] :]
    assert summary["decision"]["covered"]["score"] == pytest.approx(covered.mean())


def test_grouped_patients(tmp_path):
    found = follow("Grouped patients", "parkinsons_updrs.data", tmp_path)
    by_row, by_patient = found["by-row"], found["by-patient"]
    assert by_row["explanation"]["drivers"][0] == "age"
    assert by_patient["holdout"]["score"] > 3 * by_row["holdout"]["score"]
    assert "no_better_than_baseline" in {warning["code"] for warning in by_patient["warnings"]}
    assert by_patient["decision"]["mean_width"] > 10 * by_row["holdout"]["score"]


def test_the_readme(tmp_path):
    readme = (ROOT / "README.md").read_text()
    install, *commands = shell_blocks(readme)
    assert all(line.startswith("uv ") for line in install.splitlines())
    printed = run_blocks(commands, tmp_path)
    assert "winner" in printed and "cv.folds" in printed
    assert list(tmp_path.glob("results/wine/*/report.html"))
    assert list(tmp_path.glob("results/campaigns/*/table.tex"))
    project = tmp_path / "tumours"
    assert (project / "predictions.csv").exists()

    (module,) = re.findall(r"```python\n(.*?)```", section("README.md", "In your own Snakefile"), re.S)
    (project / "Snakefile").write_text(module)
    assert "tumours_refit" in snakemake(project, "--dry-run", "models/tumours/report.html")


def test_the_tutorial(tmp_path):
    commands = shell_blocks(section("docs/tutorial.md", "From a table to a registered model"))
    printed = run_blocks(commands, tmp_path)
    assert "identical" in printed.splitlines()
    assert "models:/digits@champion is now version 2." in printed
    predicted = pd.read_csv(tmp_path / "predicted.csv")
    assert len(predicted) == 500 and (predicted["prediction"] == predicted["target"]).mean() > 0.9


def test_from_a_folder_of_tables_to_the_diagram(tmp_path):
    (tmp_path / "tables").mkdir()
    for name, load in (("wine", load_wine), ("iris", load_iris)):
        load(as_frame=True).frame.to_csv(tmp_path / f"tables/{name}.csv", index=False)
    first, ablation, ranking = shell_blocks(section("docs/campaigns.md", "Compare methods over data sets"))
    run_blocks([first, "cp results/campaigns/*/scores.csv .\n", ranking, ablation], tmp_path)
    assert len(list(tmp_path.glob("results/campaigns/*/figures/critical_difference.pdf"))) == 2
    assert len(list(tmp_path.glob("results/campaigns/*/table.tex"))) == 3
