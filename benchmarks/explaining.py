"""What slices and effects add to a small run, and how long --explain takes for an ensemble."""

import tempfile
from statistics import median

import pandas as pd
from measure import FOLDWISE, SHARED, foldwise, measure
from side_by_side import SMALL

TURNS, ROWS = 9, 100
PARTS = {"neither": ("slices=[]", "explain=false"), "slices": ("explain=false",), "both": ()}


def seconds(overrides):
    with tempfile.TemporaryDirectory() as folder:
        return foldwise("run", (*SMALL, *overrides), folder, seconds_between_looks=3).seconds


def overhead():
    turns = pd.DataFrame([{name: seconds(more) for name, more in PARTS.items()} for _ in range(TURNS)])
    for name in PARTS:
        ratio = median(turns[name] / turns["neither"])
        print(f"breast_cancer with {name}: {median(turns[name]):.2f} s, {ratio:.3f} of that with neither")


def ensemble():
    table = SHARED / "suite/adult.csv.gz"
    with tempfile.TemporaryDirectory() as folder:
        words = (f"data.path={table}", "data.target=target", "search.time=60", "metric=log_loss")
        (summary,) = foldwise("run", words, folder, seconds_between_looks=3).printed
        pd.read_csv(table, nrows=ROWS).to_csv(f"{folder}/new.csv", index=False)
        command = [FOLDWISE, "predict", summary["path"], "new.csv", "-o", "out.csv"]
        plain, explained = (measure([*command, *more], folder).seconds for more in ([], ["--explain"]))
        found = pd.read_csv(f"{folder}/out.csv")
    total = found["base"] + found.filter(like="contribution_").sum(axis=1)
    gap = (total - found[f"probability_{summary['positive']}"]).abs().max()
    print(summary["verdict"].partition(". ")[0])
    print(f"{ROWS} rows: {plain:.1f} s to predict, {explained:.1f} s with --explain; sums within {gap:.0e}")


if __name__ == "__main__":
    overhead()
    ensemble()
