"""`foldwise.compare`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.data import sources
from foldwise.data.raw import as_pandas
from foldwise.errors import InputError
from foldwise.evaluation.comparing import on_rows, on_splits
from foldwise.store import files
from foldwise.store.results import Result


class Comparison(dict[str, Any]):
    """The keys of `foldwise compare --json`, which are also attributes. It prints as sentences."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __repr__(self) -> str:
        return self["text"]


def compare(
    a: str | os.PathLike[str],
    b: Any = None,
    table: Any = None,
    *,
    metric: str | None = None,
    keep_seen: bool = False,
    out: str | os.PathLike[str] = "results",
) -> Comparison:
    """Scores one model on labelled rows, or tests whether one of two is better, as `foldwise compare` does.

    >>> foldwise.compare("models:/churn@champion", result, june).better

    Args:
        a: A `Result`, a result's folder, or "models:/NAME@ALIAS".
        b: Another, if there are two.
        table: A frame or a file with the target column. Without it, A and B must share their splits.
        metric: The default is A's.
        keep_seen: Also score the rows that equal training rows.
        out: The folder of the MLflow store, unless MLFLOW_TRACKING_URI is set.
    """
    if table is None and b is not None and (not isinstance(b, str | os.PathLike) or Path(b).is_file()):
        b, table = None, b
    if b is None and table is None:
        raise InputError("Give a second result, or labelled rows to score this one on.")
    given = (
        sources.existing("table", Path(table)) if isinstance(table, str | os.PathLike) else as_pandas(table)
    )
    if not isinstance(given, Path | pd.DataFrame | None):
        raise InputError(f"Give a data frame or a path, not a {type(table).__name__}.")
    with tempfile.TemporaryDirectory(prefix="foldwise-compare-") as scratch:
        results = [_opened(os.fspath(one), Path(out), scratch) for one in (a, b) if one is not None]
        if given is None:
            found = on_splits.compare(results, metric)
        else:
            found = on_rows.compare(results, given, metric, {}, keep_seen)
    return Comparison(files.plain(found), verdict=found.verdict, text="\n".join(found.lines()))


def _opened(name: str, out: Path, scratch: str) -> Result:
    if name.startswith("models:/"):
        # In a process of its own, since opening the store changes the working folder and MLflow's settings.
        words = [
            sys.executable,
            "-P",
            "-m",
            "foldwise.api.fetching",
            name,
            str(out.expanduser().resolve()),
            scratch,
        ]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(done.stderr.strip())
        name = done.stdout.splitlines()[-1]
    return Result.at(Path(name).expanduser())
