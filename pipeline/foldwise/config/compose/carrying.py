"""search.after: the candidates that a search takes over from an earlier result."""

import csv
import json
from pathlib import Path

from foldwise.config.plan import BASELINE
from foldwise.config.request import Carried
from foldwise.config.settings import Search
from foldwise.errors import InputError
from foldwise.store.results import Result

_LEADERS = 10


def read(search: Search) -> tuple[Carried, ...]:
    """The earlier result's leading candidates and the members of its ensemble, best first."""
    if search.after is None:
        return ()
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
    with (result.folder / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if row["status"] == "ok"
            and row["family"] != BASELINE
            and not (ensemble and row["candidate"] == ensemble.candidate)
        ]
    return tuple(
        Carried(family=row["family"], params=json.loads(row["params"]))
        for rank, row in enumerate(rows)
        if rank < _LEADERS or row["candidate"] in members
    )
