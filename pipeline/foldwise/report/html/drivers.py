"""Plots of the columns that the winner relies on, and of how its prediction moves with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.values import unguarded
from foldwise.store.results import Result

_MOST_COLUMNS = 15
_SMALL = (3.0, 2.6)


@dataclass(frozen=True)
class Drivers:
    importances: Chart
    effects: list[Chart]


def draw(result: Result) -> Drivers | None:
    if not result.experiment.explanation:
        return None
    effects = result.table("effects.csv").groupby("column", sort=False) if result.has("effects.csv") else ()
    return Drivers(
        _importances(result.table("importances.csv"), result.summary.metric),
        [_effect(unguarded(str(name)), rows) for name, rows in effects],
    )


def _importances(table: pd.DataFrame, metric: str) -> Chart:
    shown = table[:_MOST_COLUMNS]
    names = [canvas.shortened(unguarded(name), 28) for name in shown["column"]]
    left = 0.3 + 0.072 * max(map(len, names))
    size = (4.4 + left, 0.75 + 0.24 * max(len(shown), 3))
    axes = canvas.plot(f"how much worse {metric} gets", "", size, (left, *canvas.MARGINS[1:]))
    places = np.arange(len(shown))
    axes.barh(
        places, shown["importance"], height=0.65, color=np.where(shown["low"] > 0, "#7fb8d8", "#d5dae1")
    )
    axes.hlines(places, shown["low"], shown["high"], color=canvas.INK, linewidth=1)
    axes.axvline(0, color=canvas.GREY, linewidth=0.8)
    axes.set_yticks(places, names)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.grid(False, axis="y")
    ticks.linear(axes.xaxis)
    more = f" importances.csv has all {len(table):,} columns." if len(table) > len(shown) else ""
    return canvas.chart(
        axes, "When a column is shuffled", f"Lines are 95% intervals. Grey bars may be chance.{more}"
    )


def _effect(name: str, rows: pd.DataFrame) -> Chart:
    kind = rows["kind"].iloc[0]
    if kind == "category" and rows["label"].nunique() < 2:
        rows = rows.sort_values("mean", ascending=False, kind="stable")
    by_label = list(rows.groupby("label", sort=False, dropna=False))
    label = by_label[0][0]
    measure = "mean prediction" if pd.isna(label) else "probability"
    if measure == "probability" and len(by_label) == 1:
        measure += f" of '{canvas.shortened(unguarded(str(label)), 14)}'"
    if kind == "category":
        axes = canvas.plot(measure, "", _SMALL, (1.15, *canvas.MARGINS[1:]))
    else:
        axes = canvas.plot(name, measure, _SMALL)
    entries = [(_series(axes, kind, own, at), unguarded(str(one))) for at, (one, own) in enumerate(by_label)]
    if len(entries) > 1:
        canvas.legend(axes, entries, loc="best")
    ticks.linear(axes.xaxis if kind == "category" else axes.yaxis)
    return canvas.chart(axes, canvas.shortened(name, 60))


def _series(axes: Any, kind: str, rows: pd.DataFrame, series: int) -> Any:
    if kind == "category":
        places = np.arange(len(rows))
        axes.set_yticks(places, [canvas.shortened(unguarded(value), 14) for value in rows["value"]])
        axes.set_ylim(len(rows) - 0.5, -0.5)
        return axes.plot(rows["mean"], places, **canvas.look(series, linestyle="none", markersize=6))[0]
    if kind == "number":
        (line,) = axes.plot(rows["value"].astype(float), rows["mean"], **canvas.look(series))
        ticks.linear(axes.xaxis, most=4)
        return line
    dates = pd.to_datetime(rows["value"], format="ISO8601")
    days = (dates - dates.iloc[0]) / pd.Timedelta(days=1)
    marked = np.unique([1 if len(rows) > 4 else 0, max(0, len(rows) - (2 if len(rows) > 4 else 1))])
    form = "%Y-%m-%d" if days.max() > 3 else "%m-%d %H:%M"
    axes.set_xticks(days.iloc[marked], dates.iloc[marked].dt.strftime(form))
    return axes.plot(days, rows["mean"], **canvas.look(series))[0]
