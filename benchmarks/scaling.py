"""Time and memory at a tenth of full size and at full size: candidates, experiments, rows, leave-one-out."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import foldwise

from foldwise.config.compose.expansion import expand
from foldwise.config.plan import Invocation
from foldwise.stages.planning.planner import plan_all
from foldwise.store.layout import Out

COLUMNS = 50


def table(folder, rows, columns=COLUMNS):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, columns - 1))
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(y=X @ generator.normal(size=columns - 1) + generator.normal(scale=3, size=rows))
    )
    frame.to_parquet(path := Path(folder, "table.parquet"))
    return f"data.path={path}", "data.target=y"


# name: the full size, and the overrides for a size
WORK = {
    "candidates": (
        1_000,
        lambda n, _: ("model=logistic", "model.C=tag(log,interval(0.001,100))", f"search.samples={n}"),
    ),
    "experiments": (
        100,
        lambda n, _: ("data=wine", "model=knn", "model.n_neighbors=1,5,15", f"seed=range(0,{n})"),
    ),
    "rows": (1_000_000, lambda n, folder: (*table(folder, n), "model=linear")),
    "left_out": (3_000, lambda n, folder: (*table(folder, n, 6), "model=ridge", "cv=loo", "holdout=none")),
}


def plan_seconds(overrides):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        plan_all(
            expand("experiment", overrides),
            Out(Path(folder)),
            Invocation(token="t", command="", queued=False),
            Path(folder),
            Path(folder),
        )
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=f"any of {', '.join(WORK)}")
    for name in parser.parse_args().work:
        size, overrides_for = WORK[name]
        runs = []
        for count in (size // 10, size):
            with tempfile.TemporaryDirectory() as folder:
                overrides = overrides_for(count, folder)
                runs.append(foldwise("run", overrides, folder))
                planning = plan_seconds(overrides)
        small, large = runs
        print(
            f"{size:,} {name}: {large.seconds:.0f} s ({large.seconds / small.seconds:.1f}x a tenth), "
            f"{large.megabytes:,.0f} MB ({large.megabytes / small.megabytes:.1f}x); planning {planning:.1f} s"
        )
        if name == "rows":
            print(f"  that is {large.megabytes * 1e6 / (8 * size * COLUMNS):.2f} times the table as float64")


if __name__ == "__main__":
    main()
