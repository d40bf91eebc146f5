"""`foldwise.results` and `foldwise.diff`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from foldwise.report.history import diff as differences
from foldwise.report.history import listing, settings
from foldwise.store import references
from foldwise.store.references import Given


def results(
    out: Given = "results",
    *,
    name: str | None = None,
    tags: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] | None = None,
    sort: str | None = None,
) -> pd.DataFrame:
    """A row for each result, oldest first, as `foldwise list` shows them.

    >>> foldwise.results(tags={"stage": "pilot"}, where={"cv.folds": 5}, sort="holdout")

    Beside its scores, warnings, tags, note and `path`, a row has a column for each setting that differs
    between the rows. `damaged` says why a result cannot be read.
    """
    wanted = {f"tags.{key}": value for key, value in (tags or {}).items()} | dict(where or {})
    conditions = [f"{key}={settings.spelled(value)}" for key, value in wanted.items()]
    rows = listing.rows(references.out_for(out), conditions, sort, name)
    own = pd.DataFrame(
        [
            row.facts | {"tags": row.tags, "path": str(row.result.folder), "damaged": row.damaged}
            for row in rows
        ],
        columns=[*listing.FACTS, "tags", "path", "damaged"],
    )
    own["created"] = pd.to_datetime(own["created"], format="ISO8601", utc=True)
    others = pd.DataFrame([row.settings for row in rows], index=own.index).rename(
        columns={"holdout": "holdout.kind"}
    )
    return own.join(others)


def diff(a: Given, b: Given, *, out: Given | None = None) -> dict[str, Any]:
    """What differs between two results, as in `foldwise diff --json`.

    >>> foldwise.diff("churn/latest", result)["config"]
    {'cv.folds': [5, 3]}

    `config`, `data`, `code`, `versions` and `scores` each map what differs to [in A, in B]. Where both were
    scored on the same rows, `comparison` holds a test of the gap. `verdict` puts that in words.
    """
    return differences.between(references.find(a, out), references.find(b, out))
