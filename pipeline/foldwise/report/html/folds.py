"""The leading candidates' scores, fold by fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.leaderboard import Leaderboard, Row
from foldwise.report.html.scales import Scale, without_stragglers

MOST_COLUMNS = 12
_LEADERS = 6
_MOST_IN_ORDER = 200
_PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True)
class Folds:
    # Each candidate's score on every fold or, where there is a `chart`, its percentiles.
    lines: list[tuple[Row, list[float]]]
    scale: Scale
    n_train: list[int]
    n_validation: list[int]
    chart: Chart | None


def draw(table: pd.DataFrame, board: Leaderboard, metric: str, higher_is_better: bool) -> Folds | None:
    """The per-fold section of the report, or None if there are no per-fold scores to show."""
    own = table[table["candidate"] == board.winner.id]
    if len(own) < 2 or own["score"].isna().all():
        return None
    leaders = _leaders(board)
    table = table[table["candidate"].isin([row.id for row in leaders])]
    scores = table.pivot(index="candidate", columns="fold", values="score")
    lines, chart = [(row, scores.loc[row.id].tolist()) for row in leaders], None
    if len(own) > MOST_COLUMNS:
        lines = [(row, np.nanpercentile(values, _PERCENTILES).tolist()) for row, values in lines]
        chart = _winner_chart(own["score"].to_numpy(), board.winner, metric)
    near = {board.winner.mean, *without_stragglers((row.mean for row in leaders), higher_is_better)}
    scale = Scale.over(value for row, values in lines if row.mean in near for value in values)
    return Folds(lines, scale, own["n_train"].tolist(), own["n_validation"].tolist(), chart)


def _leaders(board: Leaderboard) -> list[Row]:
    rivals = [row for row in board.shown if not row.is_baseline]
    wanted = {board.winner, *rivals[:_LEADERS], *{row.family: row for row in reversed(rivals)}.values()}
    return [row for row in rivals if row in wanted]


def _winner_chart(scores: np.ndarray, winner: Row, metric: str) -> Chart:
    if len(scores) <= _MOST_IN_ORDER:
        axes = canvas.plot("fold", metric, canvas.WIDE)
        canvas.points(axes, np.arange(len(scores)), scores)
        axes.axhline(winner.mean, color=canvas.ORANGE, linestyle="--")
        ticks.linear(axes.xaxis, whole=True)
        ticks.linear(axes.yaxis)
    else:
        axes = canvas.plot(metric, "folds", canvas.WIDE)
        counts, edges = np.histogram(scores[np.isfinite(scores)], bins=30)
        axes.stairs(counts, edges, fill=True, color=canvas.BLUE, alpha=0.7)
        axes.axvline(winner.mean, color=canvas.ORANGE, linestyle="--")
        ticks.linear(axes.xaxis)
        ticks.linear(axes.yaxis, whole=True)
    return canvas.chart(axes, f"The winner on {len(scores):,} folds", "The dashed line is the mean.")
