"""foldwise's budgeted search against AutoGluon, FLAML and Optuna, on ten public tables.

Each system gets two thirds of a table, 60 seconds and two cores, and is scored on the other third.
Measurements are kept in --record, so a system can be measured again without rerunning the others.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import FOLDWISE, SHARED, foldwise, measure
from sklearn import metrics
from sklearn.model_selection import train_test_split

SECONDS = 60
# Sampling memory use costs CPU time, which would come out of the search's budget.
RARE_LOOKS = {"seconds_between_looks": 3}
RIVALS = ("autogluon", "flaml", "optuna")
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
TASKS = {
    **dict.fromkeys(("adult", "bank", "german_credit", "spambase"), "binary"),
    **dict.fromkeys(("letter", "page_blocks", "yeast"), "multiclass"),
    **dict.fromkeys(("abalone", "california", "wine_quality"), "regression"),
}


def run(system, table, rivals_python):
    task = TASKS[table]
    frame = pd.read_csv(SHARED / "suite" / f"{table}.csv.gz")
    if task != "regression":
        frame["target"] = frame["target"].astype(str)
    classes = None if task == "regression" else frame["target"]
    train, test = train_test_split(frame, test_size=1 / 3, random_state=0, stratify=classes)
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(f"{folder}/train.parquet", index=False)
        test.drop(columns="target").to_parquet(f"{folder}/test.parquet", index=False)
        files = ("train.parquet", "test.parquet", "predicted.parquet")
        if system == "foldwise":
            words = [
                *("data.path=train.parquet", "data.target=target", "holdout=none"),
                f"data.task={'regression' if task == 'regression' else 'classification'}",
                f"metric={METRICS[task]}",
                f"search.time={SECONDS}",
            ]
            measured = foldwise("run", words, folder, **RARE_LOOKS)
            measure([FOLDWISE, "predict", measured.printed[0]["path"], files[1], "-o", files[2]], folder)
        else:
            script = Path(__file__).with_name("rivals.py").resolve()
            measured = measure([rivals_python, script, system, task, *files, SECONDS], folder, **RARE_LOOKS)
        error = test_error(task, test["target"], pd.read_parquet(f"{folder}/{files[2]}"))
    (said,) = measured.printed or [{}]
    tried = said["search"]["steps"] if system == "foldwise" else said.get("tried")
    return {"error": error, "seconds": measured.seconds, "megabytes": measured.megabytes, "tried": tried}


def test_error(task, truth, predicted):
    if task == "regression":
        return metrics.root_mean_squared_error(truth, predicted["prediction"])
    labels = sorted(truth.unique())
    probabilities = predicted[[f"probability_{label}" for label in labels]].to_numpy(dtype=float)
    if task == "binary":
        return 1 - metrics.roc_auc_score(truth == labels[1], probabilities[:, 1])
    return metrics.log_loss(truth, probabilities / probabilities.sum(axis=1, keepdims=True), labels=labels)


def show(record):
    errors, seconds = (
        pd.DataFrame({system: {t: m[field] for t, m in tables.items()} for system, tables in record.items()})
        for field in ("error", "seconds")
    )
    print(errors.to_string(float_format="{:.5g}".format), end="\n\n")
    print(seconds.agg(["median", "max"]).round(1).to_string(), end="\n\n")
    for rival in RIVALS:
        if {"foldwise", rival} <= record.keys():
            ratios = (errors["foldwise"] / errors[rival]).dropna()
            mean = np.exp(np.log(ratios).mean())
            print(f"foldwise / {rival}: {mean:.3f}, better on {(ratios < 1).sum()} of {len(ratios)} tables")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rivals-python", default=sys.executable, help="a Python with the rivals installed")
    parser.add_argument("--record", type=Path, required=True, help="a JSON file, read and then updated")
    parser.add_argument("--systems", nargs="*", default=["foldwise", *RIVALS], choices=["foldwise", *RIVALS])
    parser.add_argument("--tables", nargs="+", default=list(TASKS), choices=TASKS)
    arguments = parser.parse_args()
    record = json.loads(arguments.record.read_text()) if arguments.record.exists() else {}
    for table in arguments.tables:
        for system in arguments.systems:
            record.setdefault(system, {})[table] = run(system, table, arguments.rivals_python)
            arguments.record.write_text(json.dumps(record, indent=1))
    show(record)


if __name__ == "__main__":
    main()
