"""`foldwise.benchmark` and `foldwise.rank`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.api import calling, functions
from foldwise.api.functions import Folder
from foldwise.data import sources
from foldwise.data.raw import as_pandas
from foldwise.data.writing import unguarded
from foldwise.errors import InputError
from foldwise.store import references, results


class Benchmark:
    """The files of a benchmark.

    Attributes:
        path: Its folder, with report.html, table.tex, table.md and figures/.
        cells: How many cells the call `computed` and `reused`. None for `rank`.
    """

    def __init__(self, path: Folder, cells: dict[str, int] | None = None) -> None:
        self.path, self.cells = Path(path), cells
        self.summary: dict[str, Any] = results.Result(self.path).summary_json
        self.verdict: str = self.summary["verdict"]
        self.friedman: dict[str, float | None] = self.summary["friedman"]

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each data set, method and seed. `rank` writes none."""
        return self._table("scores.csv")

    @property
    def ranks(self) -> pd.DataFrame:
        """A row for each method, best first."""
        return self._table("ranks.csv")

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair of methods."""
        return self._table("pairs.csv")

    def _table(self, name: str) -> pd.DataFrame:
        table = results.Result(self.path).table(name)
        return table.assign(
            **{
                key: table[key].map(unguarded, na_action="ignore")
                for key in ("dataset", "method", "a", "b", "better")
                if key in table
            }
        )

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Benchmark {self.path}>\n{self.verdict}\n{self.ranks.to_string(index=False)}"


def benchmark(
    tables: Any = None,
    /,
    target: Any = None,
    *overrides: str,
    out: Folder = "results",
    cores: int | None = None,
    conf: Folder | None = None,
    profile: str | None = None,
    dask: Any = None,
    **keys: Any,
) -> Benchmark:
    """Tunes each method on each data set, and ranks the methods, as `foldwise benchmark` does.

    >>> foldwise.benchmark({"churn": churn, "fraud": fraud}, "y", model=["knn", "forest"], seed=[0, 1]).ranks

    Args:
        tables: A dict of frames, files or built-in tables by name; or one of them.
        target: The column to predict, or a dict with each table's.
        keys: As for `run`. `metric` may be a dict with each table's, and `by` names the key of the methods.

    A method that fails gives a warning, and ranks last on that data set.
    """
    each = dict(tables) if isinstance(tables, Mapping) else {None: tables}
    if not each:
        raise InputError("Give at least one table.")

    def own(given: Any, name: Any, what: str) -> Any:
        if isinstance(given, Mapping) and what == "target" and name not in given:
            raise InputError(f"The targets have no entry for '{name}'.")
        return given.get(name) if isinstance(given, Mapping) else given

    jobs = []
    for name, table in each.items():
        named = {
            "metric": own(keys.get("metric"), name, "metric"),
            "name": name if name is None else str(name),
        }
        given = {key: value for key, value in keys.items() if key != "metric"} | {
            key: value for key, value in named.items() if value is not None
        }
        jobs.append(
            functions.job_for(
                "benchmark",
                table,
                own(target, name, "target"),
                overrides,
                given,
                out,
                cores,
                conf=conf,
                profile=profile,
                dask=dask,
            )
        )
    found = calling.answer_to(jobs[0].model_copy(update={"other_tables": tuple(jobs[1:])}))
    return Benchmark(found[0]["path"], found[0]["cells"])


def rank(scores: Any, *, lower_is_better: bool = False, out: Folder = "results") -> Benchmark:
    """Ranks methods from scores that were made elsewhere, as `foldwise rank` does.

    Args:
        scores: A frame or a file. It has a row for each data set, named by the first column or the index, and
            a column for each method; or else the columns `dataset`, `method` and `score`.
    """
    from foldwise.evaluation.ranking import given
    from foldwise.report import benchmark as report  # imports Matplotlib

    is_path = isinstance(scores, str | os.PathLike)
    table = (
        given.read(sources.existing("scores", Path(scores).expanduser()), {})
        if is_path
        else as_pandas(scores)
    )
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Give a data frame or a path, not a {type(scores).__name__}.")
    return Benchmark(report.of_table(references.out_for(out), table, lower_is_better, "foldwise.rank()"))
