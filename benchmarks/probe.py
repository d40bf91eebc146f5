"""What the search for copies, ids and questions adds to planning, on a small table and on a million rows."""

from foldwise.workflow.environment import one_thread_per_process

if __name__ == "__main__":
    one_thread_per_process()

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from million_rows import ROWS, table

from foldwise.config.compose.expansion import expand
from foldwise.data import copies, identifiers, loading
from foldwise.evaluation.questions import asking


def suspicious():
    """Every kind of suspect is probed: an entity, a date and a leak, beside a counter and copies."""
    frame, generator = table(), np.random.default_rng(0)
    patient = generator.integers(ROWS // 10, size=ROWS)
    y = (generator.random(ROWS // 10) < 0.3)[patient]
    days = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(generator.integers(900, size=ROWS), "D")
    frame = frame.assign(patient=patient, day=days, fee=np.where(y, generator.random(ROWS), np.nan), y=y)
    return pd.concat([frame[: -ROWS // 20], frame[: ROWS // 20]]).assign(id=np.arange(ROWS))


def report(name, *words):
    (request,) = expand("experiment", words)
    data, start = request.settings.data, time.perf_counter()
    dataset, _ = loading.load(data, request.settings.holdout)
    read = time.perf_counter()
    copies.find(dataset)
    left_out = identifiers.unusable(dataset, data)
    tidied = time.perf_counter()
    found = asking.doubts(request, dataset, tuple(c for c in dataset.features.columns if c not in left_out))
    print(
        f"{name}: reading {read - start:.2f} s, copies and ids {tidied - read:.2f} s, "
        f"the probe {time.perf_counter() - tidied:.2f} s, with {len(found.questions)} questions"
    )


if __name__ == "__main__":
    report("breast_cancer", "data=breast_cancer")
    with tempfile.TemporaryDirectory() as folder:
        for make in (table, suspicious):
            make().to_parquet(path := Path(folder) / "table.parquet")
            report(f"{ROWS:,} rows ({make.__name__})", f"data.path={path}", "data.target=y")
