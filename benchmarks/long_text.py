"""Time and memory on 200,000 rows of 100 words each, from a vocabulary of half a million."""

import tempfile

import numpy as np
import pandas as pd
from measure import foldwise

ROWS, WORDS, VOCABULARY = 200_000, 100, 500_000


def table():
    generator = np.random.default_rng(0)
    letters = generator.choice(list("abcdefghijklmnopqrstuvwxyz"), (VOCABULARY, 9))
    spellings = np.array(["".join(word[: 3 + at % 7]) for at, word in enumerate(letters)], dtype=object)
    zipf = 1 / np.arange(1, VOCABULARY + 1)
    words = generator.choice(VOCABULARY, (ROWS, WORDS), p=zipf / zipf.sum())
    x, meaning = generator.normal(size=ROWS), generator.normal(size=VOCABULARY)[words].sum(axis=1) / 8
    y = x + meaning - meaning.mean() + generator.logistic(size=ROWS) > 0
    return pd.DataFrame({"x": x, "text": [" ".join(row) for row in spellings[words]], "y": y})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table().to_parquet(f"{folder}/table.parquet")
        for more in (["search.time=90"], []):
            words = ["data.path=table.parquet", "data.target=y", "metric=roc_auc", *more]
            measured = foldwise("run", words, folder, seconds_between_looks=0.5)
            score = measured.printed[0]["holdout"]["score"]
            cost = f"{measured.seconds:.1f} s, {measured.megabytes:,.0f} MB"
            print(f"{more or 'no budget'}: {cost}, AUC {score:.3f}", flush=True)
