"""The coefficients that each fold gave a linear fit, and the curves fitted to all development rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyval

from foldwise.data.writing import unguarded
from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.folds import MOST_COLUMNS
from foldwise.report.html.leaderboard import Leaderboard, Row
from foldwise.store.results import Result

_MOST_TERMS = 16


@dataclass(frozen=True)
class Equations:
    """Table rows, each with a name and one value per fold."""

    row: Row
    terms: list[tuple[str, list[float]]]
    measures: list[tuple[str, list[float]]]


def per_fold(result: Result, board: Leaderboard, folds: pd.DataFrame) -> list[Equations]:
    """Per-fold coefficients of the winner, or of every candidate whose curve is drawn."""
    if not result.has("coefficients.csv"):
        return []
    fitted = result.plot_data.get("fitted")
    wanted = fitted["equations"] if fitted else [board.winner.id]
    coefficients = result.table("coefficients.csv")
    coefficients = coefficients[coefficients["fold"] < MOST_COLUMNS]
    found = []
    for row in [row for row in board.rows if row.id in wanted and row.error is None]:
        own = coefficients[coefficients["candidate"] == row.id]
        # A feature may itself be called "intercept".
        own = own.assign(repeat=own.groupby(["fold", "term"]).cumcount())
        terms = list(dict.fromkeys(zip(own["term"], own["repeat"], strict=True)))
        if 0 < len(terms) <= _MOST_TERMS:
            scored = folds[folds["candidate"] == row.id].head(MOST_COLUMNS)
            values = own.pivot(index=["term", "repeat"], columns="fold", values="value")
            values = values.reindex(columns=scored["fold"])
            lines = [(unguarded(term[0]), values.loc[term].tolist()) for term in terms]
            found.append(Equations(row, lines, _measures(scored)))
    return found


def _measures(scored: pd.DataFrame) -> list[tuple[str, list[float]]]:
    if "validation_rss" not in scored:
        return []
    return [
        ("training R²", scored["train_r2"].tolist()),
        ("validation RSS", scored["validation_rss"].tolist()),
        ("validation MSE", (scored["validation_rss"] / scored["n_validation"]).tolist()),
    ]


def fitted_curves(fitted: dict[str, Any], board: Leaderboard) -> Chart:
    x, y = (np.array(fitted[name], dtype=float) for name in "xy")
    axes = canvas.plot(fitted["feature"], fitted["target"], canvas.TALL)
    canvas.points(axes, x, y, color=canvas.INK)
    along, entries = np.linspace(np.nanmin(x), np.nanmax(x), 100), []
    for at, row in enumerate(row for row in board.rows if row.id in fitted["equations"]):
        curve = polyval(along, np.array(fitted["equations"][row.id], dtype=float))
        (line,) = axes.plot(along, curve, **canvas.look(at, marker=""))
        entries.append((line, f"{row.label}{' (winner)' if row.is_winner else ''}"))
    rising = np.nansum((x - np.nanmean(x)) * (y - y.mean())) > 0
    canvas.legend(axes, entries, loc="upper left" if rising else "upper right")
    ticks.linear(axes.xaxis)
    ticks.linear(axes.yaxis)
    return canvas.chart(axes, "Fitted curves", f"Each is fitted to all {len(x):,} development rows.")
