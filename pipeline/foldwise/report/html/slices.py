"""Where the winner fails: its weak slices, and the rows that it predicts worst."""

from typing import Any

import pandas as pd

from foldwise.data.writing import unguarded
from foldwise.evaluation.slices.cutting import FEWEST_ROWS
from foldwise.report.html.scales import Scale
from foldwise.store.results import Result

_MOST_OPEN, _MOST_COLUMNS, _MOST_VALUES = 4, 24, 21


def draw(result: Result) -> dict[str, Any] | None:
    """Small slices are left out, since their values could tell of single rows."""
    if not (found := result.experiment.slices):
        return None
    whole = _read(result, "slices.csv")
    table = whole[whole["rows"] >= FEWEST_ROWS]
    if table.empty:
        return None
    drivers = result.experiment.explanation.drivers if result.experiment.explanation else []
    by_column = dict(iter(table.groupby("column", sort=False)))
    first = [*(weak.column for weak in found.clearest), *table.loc[table["worse"], "column"]]
    first += [] if result.config.get("slices") else drivers
    names = [name for name in dict.fromkeys([*first, *by_column]) if name in by_column][:_MOST_COLUMNS]
    kept = {
        name: by_column[name].sort_values("worse", ascending=False, kind="stable")[:_MOST_VALUES]
        for name in names
    }
    panels = [(name, rows.sort_index().to_dict("records")) for name, rows in kept.items()]
    ends = pd.concat(kept.values())
    return {
        "open": panels[:_MOST_OPEN],
        "folded": panels[_MOST_OPEN:],
        "left_out": len(whole) - len(ends),
        # Wide intervals run off the scale, or they would hide the gaps between scores.
        "scale": Scale.over(
            [found.overall, *ends["score"], ends["low"].quantile(0.1), ends["high"].quantile(0.9)]
        ),
    }


def worst_rows(result: Result) -> list[list[dict[Any, Any]]]:
    """Each row's lines: one for each of its reasons."""
    if not result.has("worst_rows.csv"):
        return []
    return [
        lines.to_dict("records") for _, lines in _read(result, "worst_rows.csv").groupby("row", sort=False)
    ]


def _read(result: Result, name: str) -> pd.DataFrame:
    return result.table(name).map(lambda cell: unguarded(cell) if isinstance(cell, str) else cell)
