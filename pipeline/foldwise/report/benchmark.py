"""A benchmark's folder: its tables, figures, report and summary."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from foldwise.config.request import Request
from foldwise.data.writing import write_table
from foldwise.errors import InputError, quoted
from foldwise.evaluation.campaign import Member
from foldwise.evaluation.comparing import on_splits
from foldwise.evaluation.ranking import given
from foldwise.evaluation.ranking.ranking import Ranking
from foldwise.evaluation.ranking.tests import Test
from foldwise.report import paper
from foldwise.report.html import benchmark, canvas, pages
from foldwise.store import files
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import FORMAT

# Every method is scored on the same holdout by design.
_EXPECTED = {"holdout_reused"}


def of_campaign(
    out: Out, folder: Path, members: list[Member], requests: Sequence[Request], command: str
) -> str:
    """Returns the verdict."""
    scores = pd.DataFrame(
        _line(out, member, request) for member, request in zip(members, requests, strict=True)
    )
    write_table(scores, folder / "scores.csv")

    def on_rows(a: str, b: str) -> Test:
        own = scores[scores["dataset"] == scores.dropna(subset="score")["dataset"].iloc[0]]
        results = [
            [Result(out.root / path) for path in own.loc[own["method"] == one, "result"].dropna()]
            for one in (a, b)
        ]
        try:
            found = on_splits.on_holdouts(*results)
        except InputError:
            return Test(math.nan, math.nan, True)
        return Test(found.p or 0.0, found.p or 0.0, found.better != "b")

    warned: dict[str, dict[str, None]] = {}
    for member, name in zip(members, scores["dataset"], strict=True):
        for code in {one.code for one in member.summary.warnings} - _EXPECTED if member.summary else ():
            warned.setdefault(code, {})[name] = None
    facts: dict[str, Any] = {
        "by": requests[0].member and requests[0].member.by,
        "warnings": {code: list(warned[code]) for code in sorted(warned)},
    }
    ranking = Ranking.of(scores, on_rows)
    holdouts = scores.assign(key=[member.entry.holdout_key for member in members]).groupby(
        ["dataset", "seed"]
    )
    if unshared := list(holdouts["key"].nunique().loc[lambda counts: counts > 1].index.unique("dataset")):
        facts["verdict"] = (
            f"{ranking.summary()['verdict']} The methods have different holdouts on {quoted(unshared)}."
        )
    return _write(folder, ranking, scores, command, facts)


def of_table(out: Out, table: pd.DataFrame, lower_is_better: bool, command: str) -> Path:
    """For `rank`."""
    scores = given.as_scores(table, lower_is_better).drop(columns="result", errors="ignore")
    folder = out.campaign(digest(scores.to_csv(), length=12))
    _write(folder, Ranking.of(scores), scores, command, {"by": None, "warnings": {}})
    return folder


def _line(out: Out, member: Member, request: Request) -> dict[str, Any]:
    assert request.member
    line = {"dataset": request.member.dataset, "method": request.member.method, "seed": request.settings.seed}
    line |= dict.fromkeys(("metric", "score", "seconds", "result", "higher_is_better")) | {
        "score": math.nan,
        "seconds": math.nan,
    }
    if member.summary is None:
        return line | {"error": member.error}
    summary = (result := Result(out.root / member.entry.folder)).experiment
    score = summary.holdout.score if summary.holdout else None
    return line | {
        "metric": summary.metric,
        "score": math.nan if score is None else score,
        "seconds": round(sum(result.provenance["fit_seconds"].values()), 3),
        "result": member.entry.folder,
        "higher_is_better": summary.higher_is_better,
        "error": f"{summary.metric} is not defined on its holdout." if score is None else None,
    }


def _write(folder: Path, ranking: Ranking, scores: pd.DataFrame, command: str, facts: dict[str, Any]) -> str:
    created = datetime.now(UTC).isoformat(timespec="milliseconds")
    summary = {
        "format": FORMAT,
        "kind": "benchmark",
        "id": folder.name,
        "created": created,
        "command": command,
    }
    summary |= ranking.summary() | facts
    table = paper.Table.of(ranking)
    write_table(ranking.ranks, folder / "ranks.csv")
    write_table(ranking.pairs, folder / "pairs.csv")
    files.write_text(folder / "table.tex", table.latex())
    files.write_text(folder / "table.md", table.markdown())
    files.write_json(folder / "summary.json", summary)
    with canvas.style():
        charts = benchmark.charts(ranking, folder / "figures")
    cells = scores.reindex(columns=["dataset", "method", "result", "error"]).replace("", None)
    linked, failures = (
        cells.dropna(subset=key).drop_duplicates(["dataset", "method"]) for key in ("result", "error")
    )
    links = {
        (name, method): f"../../{quote(path)}/report.html" for name, method, path, _ in linked.to_numpy()
    }
    parts = {
        "charts": charts,
        "table": table,
        "matrix": benchmark.matrix(ranking),
        "failures": failures.to_dict("records"),
    }
    pages.write_benchmark(folder, summary=files.plain(summary), links=links, **parts)
    return str(summary["verdict"])
