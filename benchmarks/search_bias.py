"""What the corrected score is worth after an adaptive search.

Each replication searches 200 rows. The other 5,000 are its holdout, and their score serves as the truth.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd
from measure import foldwise

ROWS, FRESH_ROWS, FEATURES = 200, 5_000, 10
WORDS = (
    "data.target=y",
    "holdout.column=part",
    "holdout.value=fresh",
    "metric=roc_auc",
    "search.steps=30",
    "explain=false",
)


def write_table(path, signal, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(ROWS + FRESH_ROWS, FEATURES))
    y = signal * (X[:, 0] + X[:, 1] * X[:, 2]) + generator.logistic(size=len(X)) > 0
    parts = np.repeat(["searched", "fresh"], [ROWS, FRESH_ROWS])
    pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int), part=parts).to_parquet(path)


def simulate(signal, replications):
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{seed}.parquet" for seed in range(replications)]
        for seed, name in enumerate(names):
            write_table(f"{folder}/{name}", signal, seed)
        results = foldwise(
            "run", [f"data.path=choice({','.join(names)})", *WORDS], folder, seconds_between_looks=5
        )
    found = pd.json_normalize(results.printed)
    truth, corrected = found["holdout.score"], found["corrected.score"]
    return {
        "true AUC": truth.mean(),
        "bias, uncorrected": (found["winner.cv_mean"] - truth).mean(),
        "bias, corrected": (corrected - truth).mean(),
        "its SE": (corrected - truth).sem(),
        "coverage": truth.between(found["corrected.low"], found["corrected.high"]).mean(),
        "width": (found["corrected.high"] - found["corrected.low"]).mean(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=20)
    count = parser.parse_args().replications
    print(pd.DataFrame({"noise": simulate(0, count), "signal": simulate(1, count)}).T.round(3).to_string())
