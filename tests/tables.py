"""Small made-up tables with a known signal."""

import numpy as np
import pandas as pd


def calls(n_rows=900, seed=0):
    """About one in six is a sale. `minutes` matters most, then `job`, and `noise` not at all."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "minutes": generator.normal(size=n_rows).round(3),
            "job": generator.choice(["clerk", "farmer", "nurse"], n_rows),
            "noise": generator.normal(size=n_rows).round(3),
        }
    )
    odds = 1.6 * frame["minutes"] + 1.5 * (frame["job"] == "nurse") - 3
    return frame.assign(sale=np.where(odds + generator.logistic(size=n_rows) > 0, "yes", "no"))


def houses(n_rows=900, seed=0):
    """Errors grow with the price."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame({"area": generator.uniform(0, 3, n_rows), "age": generator.normal(size=n_rows)})
    logs = 4 + frame["area"] - 0.1 * frame["age"] + generator.normal(0, 0.25, n_rows)
    return frame.assign(price=np.exp(logs)).round(3)


def words(frame, folder, name="table.csv"):
    """Writes the table, and gives the overrides that read it. Its last column is the target."""
    frame.to_csv(folder / name, index=False)
    return [f"data.path={folder / name}", f"data.target={frame.columns[-1]}"]


def with_part(frame):
    """Marks the last third of the rows, for `HELD`."""
    return pd.DataFrame({"part": np.where(frame.index < len(frame) * 2 // 3, "train", "test")}).join(frame)


HELD = ("holdout.column=part", "holdout.value=test")


PRAISE = ["splendid", "lovely", "sturdy", "comfortable", "elegant", "bargain"]
BLAME = ["awful", "flimsy", "broken", "itchy", "shabby", "refund"]
FILLER = [
    "the",
    "a",
    "this",
    "it",
    "was",
    "is",
    "and",
    "but",
    "very",
    "quite",
    "dress",
    "coat",
    "fabric",
    "colour",
    "size",
    "parcel",
    "came",
    "today",
    "my",
]


def reviews(n_rows=400, seed=0):
    """Only the `review` says whether it was liked, and is right nine times in ten."""
    generator = np.random.default_rng(seed)
    liked = generator.random(n_rows) < 0.5
    said = [
        " ".join(
            generator.permutation(
                [*generator.choice(FILLER, 9), *generator.choice(PRAISE if good else BLAME, 2)]
            )
        )
        for good in liked ^ (generator.random(n_rows) < 0.1)
    ]
    numbers = {name: generator.gamma(5, 8, n_rows).round(2) for name in ("age", "price")}
    return pd.DataFrame(numbers | {"review": said, "liked": np.where(liked, "yes", "no")})
