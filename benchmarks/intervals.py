"""How often 90% prediction intervals hold the truth, on a third of each of three public tables."""

import tempfile

import pandas as pd
from measure import SHARED, foldwise

TABLES = ("abalone", "california", "wine_quality")
MODELS = {"default": (), "search": ("search.steps=8",)}
WORDS = (
    "data.target=target",
    "data.task=regression",
    "holdout.size=0.3333",
    "decision.coverage=0.9",
    "explain=false",
)


def rows(table, model, folder):
    words = [f"data.path={SHARED / 'suite' / table}.csv.gz", *WORDS, *MODELS[model], "seed=0,1"]
    for seed, summary in enumerate(foldwise("run", words, folder, seconds_between_looks=5).printed):
        held = pd.read_csv(f"{summary['path']}/holdout.csv")
        covered = held["truth"].between(held["low"], held["high"])
        fifths = covered.groupby(pd.qcut(held["prediction"].rank(method="first"), 5)).mean()
        named = {"table": table, "model": model, "seed": seed, "winner": summary["winner"]["family"]}
        yield named | {"covered": covered.mean(), "worst fifth": fifths.min()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = pd.DataFrame(
            row for table in TABLES for model in MODELS for row in rows(table, model, folder)
        )
    print(found.round(3).to_string(index=False))
