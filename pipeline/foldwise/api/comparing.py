"""`foldwise.compare`."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.api.calling import child_environment
from foldwise.data import sources
from foldwise.data.raw import as_pandas
from foldwise.errors import InputError, RunError
from foldwise.evaluation.comparing import on_rows, on_splits
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.references import names_a_result, open_all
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
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Scores one model on labelled rows, or tests whether one of two is better, as `foldwise compare` does.

    >>> foldwise.compare("models:/churn@champion", result, june).better

    Args:
        a: A `Result`, a result's folder, the start of its id, "latest", or "models:/NAME@ALIAS".
        b: Another, if there are two.
        table: A frame or a file with the target column. Without it, A and B must share their splits.
        metric: The default is A's.
        keep_seen: Also score the rows that equal training rows.
        out: The folder of results, and of the MLflow store unless MLFLOW_TRACKING_URI is set. The default
            is that of the other result, or else results.
    """
    if table is None and not (isinstance(b, str | os.PathLike) and names_a_result(os.fspath(b))):
        b, table = None, b
    if b is None and table is None:
        raise InputError("Give a second result, or labelled rows to score this one on.")
    is_path = isinstance(table, str | os.PathLike)
    given = sources.existing("table", Path(table).expanduser()) if is_path else as_pandas(table)
    if not isinstance(given, Path | pd.DataFrame | None):
        raise InputError(f"Give a data frame or a path, not a {type(table).__name__}.")
    names = [os.fspath(one) for one in (a, b) if one is not None]
    with tempfile.TemporaryDirectory(prefix="foldwise-compare-") as scratch:
        results = open_all(names, out, partial(_registered, scratch=scratch))
        if given is None:
            found = on_splits.compare(results, metric)
        else:
            found = on_rows.compare(results, given, metric, {}, keep_seen)
    return Comparison(files.plain(found), verdict=found.verdict, text="\n".join(found.lines()))


def _registered(reference: str, out: Out, scratch: str) -> Result:
    # In a process of its own, since opening the store changes the working folder and MLflow's settings.
    words = [sys.executable, "-P", "-m", "foldwise.api.fetching", reference, str(out.root), scratch]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", env=child_environment(), check=False)
    if done.returncode:
        raise (InputError if done.returncode == 2 else RunError)(done.stderr.strip())
    return Result.at(Path(done.stdout.splitlines()[-1]))
