"""The columns that the winner relies on, and how its prediction moves with them, drawn in plain HTML."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.writing import unguarded
from foldwise.report.html import ticks
from foldwise.report.html.scales import Scale
from foldwise.store.results import Result

_MOST_COLUMNS = 15


@dataclass(frozen=True)
class Effect:
    column: str
    is_category: bool
    # Each category, or else the labels along the axis.
    names: list[str]
    # From 0 to 1, the values that the column is held at; and for each label, the mean prediction there.
    places: list[float]
    means: dict[str, list[float]]


def draw(result: Result) -> dict[str, Any] | None:
    if not result.experiment.explanation:
        return None
    table = result.table("importances.csv")
    shown = table[:_MOST_COLUMNS].assign(column=table["column"].map(unguarded))
    by_column = result.table("effects.csv").groupby("column", sort=False) if result.has("effects.csv") else ()
    effects = [_effect(unguarded(str(name)), rows) for name, rows in by_column]
    return {
        "importances": shown.to_dict("records"),
        "scale": Scale.over([0, *shown["importance"], *shown["low"], *shown["high"]]),
        "columns": len(table),
        "effects": effects,
        # One scale for all, so that a steeper line is a larger effect.
        "heights": Scale.over(mean for one in effects for means in one.means.values() for mean in means),
    }


def _effect(column: str, rows: pd.DataFrame) -> Effect:
    kind = rows["kind"].iloc[0]
    if kind == "category" and rows["label"].nunique() < 2:
        rows = rows.sort_values("mean", ascending=False, kind="stable")
    by_label = {
        unguarded(str(label)): own for label, own in rows.groupby(rows["label"].fillna(""), sort=False)
    }
    means = {label: own["mean"].tolist() for label, own in by_label.items()}
    values = next(iter(by_label.values()))["value"]
    if kind == "category":
        return Effect(column, True, list(map(unguarded, values)), [], means)
    if kind == "number":
        places = values.astype(float)
        names = [ticks.short(value, 4) for value in np.linspace(places.min(), places.max(), 3)]
    else:
        dates = pd.to_datetime(values, format="ISO8601")
        places = (dates - dates.iloc[0]) / pd.Timedelta(days=1)
        names = dates.iloc[[0, -1]].dt.strftime("%Y-%m-%d" if places.max() > 3 else "%m-%d %H:%M").tolist()
    return Effect(column, False, names, list(map(Scale.over(places).share, places)), means)
