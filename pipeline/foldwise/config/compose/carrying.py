"""search.after: the candidates that a search takes over from an earlier result."""

import csv
import json
import os
from pathlib import Path

from foldwise.config.plan import BASELINE
from foldwise.config.request import Carried
from foldwise.config.settings import Search
from foldwise.errors import InputError
from foldwise.store import references
from foldwise.store.results import Result

_LEADERS = 10


def folder_for(typed: str | list[str] | None, out: Path | None) -> str | None:
    """For the start of an id, or `latest`, which will soon mean another result."""
    given = typed[0] if isinstance(typed, list) and len(typed) == 1 else typed
    if not isinstance(given, str) or (folder := references.folder_of(given, out)) == Path(given).expanduser():
        return None
    return os.path.relpath(folder)


def read(search: Search) -> dict[str, tuple[Carried, ...]]:
    """`carried`: the earlier result's leaders and its ensemble's members, best first. `tried`: all."""
    if search.after is None:
        return {}
    if not search.budgeted:
        raise InputError("search.after needs a budget for the new search: add search.time or search.steps.")
    try:
        result = Result.at(Path(search.after).expanduser())
    except InputError as error:
        raise InputError(f"search.after: {error}") from None
    if result.summary.kind == "study":
        raise InputError(f"search.after: {search.after} is a study. Name a result of `foldwise run`.")
    ensemble = result.experiment.ensemble
    members = {member.candidate for member in ensemble.members} if ensemble else set()
    rows = [
        row
        for row in _rows(result, "leaderboard.csv")
        if row["status"] == "ok"
        and row["family"] != BASELINE
        and not (ensemble and row["candidate"] == ensemble.candidate)
    ]
    leading = [row for rank, row in enumerate(rows) if rank < _LEADERS or row["candidate"] in members]
    tried = _rows(result, "search.csv") if result.has("search.csv") else rows
    return {
        name: tuple(Carried(family=row["family"], params=json.loads(row["params"])) for row in part)
        for name, part in (("carried", leading), ("tried", [row for row in tried if not row["error"]]))
    }


def _rows(result: Result, name: str) -> list[dict[str, str]]:
    with (result.folder / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
