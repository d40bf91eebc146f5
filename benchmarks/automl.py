"""foldwise against AutoGluon, FLAML and Optuna, on public tables.

Each system gets two thirds of a table, the same seconds and two cores, and is scored on the other third.
Measurements are kept in --record, so a system can be measured again without rerunning the others.
"""

import argparse
import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import FOLDWISE, SHARED, foldwise, measure
from sklearn import metrics
from sklearn.model_selection import train_test_split

# Sampling memory use costs CPU time, which would come out of the search's budget.
RARE_LOOKS = {"seconds_between_looks": 3}
RIVALS = ("autogluon", "autogluon_best", "flaml", "optuna")
OURS = {
    "foldwise": ["search.time={seconds}"],
    "embedded": ["search.time={seconds}", "preprocess.embed=Xenova/all-MiniLM-L6-v2"],
    "no_budget": [],
}
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
SUITE = {
    **dict.fromkeys(("adult", "bank", "german_credit", "spambase"), "binary"),
    **dict.fromkeys(("letter", "page_blocks", "yeast"), "multiclass"),
    **dict.fromkeys(("abalone", "california", "wine_quality"), "regression"),
}
TEXT = {"clothing": "binary", "netflix": "multiclass", "salaries": "regression", "incomes": "regression"}
TASKS = SUITE | TEXT
SETS = {"suite": list(SUITE), "suite without letter": sorted(SUITE.keys() - {"letter"}), "text": list(TEXT)}


def run(system, table, split, seconds, rivals_python):
    task = TASKS[table]
    frame = pd.read_csv(SHARED / ("text_tables" if table in TEXT else "suite") / f"{table}.csv.gz")
    if task != "regression":
        frame["target"] = frame["target"].astype(str)
    classes = None if task == "regression" else frame["target"]
    train, test = train_test_split(frame, test_size=1 / 3, random_state=split, stratify=classes)
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(f"{folder}/train.parquet", index=False)
        test.drop(columns="target").to_parquet(f"{folder}/test.parquet", index=False)
        files = ("train.parquet", "test.parquet", "predicted.parquet")
        if system in OURS:
            words = [
                *("data.path=train.parquet", "data.target=target", "holdout=none"),
                f"data.task={'regression' if task == 'regression' else 'classification'}",
                f"metric={METRICS[task]}",
                *(word.format(seconds=seconds) for word in OURS[system]),
            ]
            measured = foldwise("run", words, folder, **(RARE_LOOKS if OURS[system] else {}))
            measure([FOLDWISE, "predict", measured.printed[0]["path"], files[1], "-o", files[2]], folder)
        else:
            script = Path(__file__).with_name("rivals.py").resolve()
            measured = measure([rivals_python, script, system, task, *files, seconds], folder, **RARE_LOOKS)
        error = test_error(task, test["target"], pd.read_parquet(f"{folder}/{files[2]}"))
    (said,) = measured.printed or [{}]
    tried = (said.get("search") or {}).get("steps") if system in OURS else said.get("tried")
    return {"error": error, "seconds": measured.seconds, "megabytes": measured.megabytes, "tried": tried}


def test_error(task, truth, predicted):
    if task == "regression":
        return metrics.root_mean_squared_error(truth, predicted["prediction"])
    labels = sorted(truth.unique())
    probabilities = predicted[[f"probability_{label}" for label in labels]].to_numpy(dtype=float)
    if task == "binary":
        return 1 - metrics.roc_auc_score(truth == labels[1], probabilities[:, 1])
    return metrics.log_loss(truth, probabilities / probabilities.sum(axis=1, keepdims=True), labels=labels)


def by_system(record, field):
    """A row for each table and split."""
    return pd.DataFrame(record).pivot(index=["table", "split"], columns="system", values=field)


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def show(record):
    errors = by_system(record, "error")
    print(errors.to_string(float_format="{:.5g}".format), end="\n\n")
    print(by_system(record, "seconds").agg(["median", "max"]).round(1).to_string(), end="\n\n")
    for one, other in [*itertools.product(OURS, RIVALS), ("embedded", "foldwise")]:
        if {one, other} <= set(errors):
            ratios = (errors[one] / errors[other]).dropna().groupby("table").agg(geometric_mean)
            print(f"{one} / {other}:", ", ".join(f"{table} {ratio:.3f}" for table, ratio in ratios.items()))
            for name, tables in SETS.items():
                if len(own := ratios[ratios.index.isin(tables)]):
                    print(f"  {name}: {geometric_mean(own):.3f}, better on {(own < 1).sum()} of {len(own)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rivals-python", default=sys.executable, help="a Python with the rivals installed")
    parser.add_argument("--record", type=Path, required=True, help="a JSON file, read and then updated")
    parser.add_argument("--systems", nargs="*", default=["foldwise", "autogluon"], choices=[*OURS, *RIVALS])
    parser.add_argument("--tables", nargs="+", default=list(TASKS), choices=TASKS)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1], help="their seeds")
    parser.add_argument("--seconds", type=int, default=60, help="use one record for each budget")
    given = parser.parse_args()
    record = json.loads(given.record.read_text()) if given.record.exists() else []
    for split, table, system in itertools.product(given.splits, given.tables, given.systems):
        place = {"system": system, "table": table, "split": split}
        record = [one for one in record if not place.items() <= one.items()]
        record.append(place | run(system, table, split, given.seconds, given.rivals_python))
        given.record.write_text(json.dumps(record, indent=1))
    show(record)


if __name__ == "__main__":
    main()
