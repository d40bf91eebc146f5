"""A benchmark's figures."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.evaluation.ranking import tests
from foldwise.evaluation.ranking.ranking import Ranking
from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart

# In inches.
_LINE, _BAR, _LETTER = 0.22, 0.1, 0.075


def charts(ranking: Ranking, figures: Path) -> list[Chart]:
    first = _critical_difference(ranking, figures) if len(ranking.gains) > 1 else _scores(ranking, figures)
    is_timed = "seconds" in ranking.ranks and (ranking.ranks["seconds"] > 0).any()
    return [first, *([_against_time(ranking, figures)] if is_timed else [])]


def matrix(ranking: Ranking) -> dict[tuple[str, str], dict[Any, Any]]:
    """Each pair both ways round."""
    found = {(row["a"], row["b"]): row for row in ranking.pairs.to_dict("records")}
    return found | {
        (b, a): row | {"wins": row["losses"], "losses": row["wins"]} for (a, b), row in found.items()
    }


def _critical_difference(ranking: Ranking, figures: Path) -> Chart:
    names, ranks = (
        [canvas.shortened(name, 30) for name in ranking.methods],
        ranking.ranks["mean_rank"].to_numpy(),
    )
    count, bars = len(names), tests.cliques(ranking.methods, ranking.differing)
    on_left, start = (count + 1) // 2, 0.2 + _BAR * len(bars)
    depth = start + _LINE * (on_left - 0.5)
    left, right = (0.75 + _LETTER * max(map(len, part)) for part in (names[:on_left], names[on_left:]))
    axes = canvas.plot("", "", (left + 3.4 + right, depth + 0.65), (left, 0.1, right, 0.55))
    axes.set(xlim=(1, count), ylim=(depth, 0), yticks=[], xticks=range(1, count + 1, 1 + count // 14))
    axes.grid(False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=canvas.INK)
    axes.tick_params(axis="x", top=True, labeltop=True, bottom=False, labelbottom=False, length=4, pad=2)
    axes.set_title("mean rank", fontsize=9, y=1, pad=22)
    for at, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        is_left, beyond = at < on_left, 0.03 * (count - 1)
        y, end = (
            start + _LINE * (at if is_left else count - 1 - at),
            1 - beyond if is_left else count + beyond,
        )
        axes.plot([rank, rank, end], [0, y, y], color=canvas.GREY, linewidth=0.9, clip_on=False)
        text = f"{name} ({rank:.2f})"
        axes.text(
            end + (-beyond if is_left else beyond) / 2,
            y,
            text,
            ha="right" if is_left else "left",
            va="center",
        )
    for at, bar in enumerate(bars):
        ends = ranks[list(bar)] + np.array([-0.01, 0.01]) * (count - 1)
        axes.plot(
            ends,
            [0.12 + _BAR * at] * 2,
            color=canvas.BLUE,
            linewidth=3.2,
            solid_capstyle="butt",
            clip_on=False,
        )
    caption = "The best is on the left. A bar joins methods that are not shown to differ."
    return canvas.chart(
        axes, "Critical-difference diagram", caption, figures / "critical_difference", pdf=True
    )


def _scores(ranking: Ranking, figures: Path) -> Chart:
    name = ranking.gains.index[0]
    means, sds = ranking.means.loc[name], ranking.sds.loc[name].fillna(0)
    names = [canvas.shortened(method, 30) for method in ranking.methods]
    left = 0.3 + _LETTER * max(map(len, names))
    axes = canvas.plot(
        str(ranking.metrics["metric"][name]),
        "",
        (4 + left, 0.8 + 0.3 * len(names)),
        (left, *canvas.MARGINS[1:]),
    )
    axes.errorbar(means, range(len(names)), xerr=sds, color=canvas.BLUE, marker="o", linestyle="none")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    ticks.linear(axes.xaxis)
    return canvas.chart(
        axes,
        "Score on the holdout",
        "Lines are one SD over seeds." * (ranking.seeds > 1),
        figures / "scores",
        pdf=True,
    )


def _against_time(ranking: Ranking, figures: Path) -> Chart:
    table, several = ranking.ranks.set_index("method"), len(ranking.gains) > 1
    name = ranking.gains.index[0]
    heights: pd.Series = table["mean_rank"] if several else ranking.means.loc[name]
    measure, timed = (
        "mean rank" if several else str(ranking.metrics["metric"][name]),
        table["seconds"][table["seconds"] > 0],
    )
    right = 0.7 + _LETTER * min(30, max(map(len, timed.index)))
    axes = canvas.plot(
        "seconds of fitting for each result",
        measure,
        (4.2 + right, max(2.9, 0.7 + 0.2 * len(timed))),
        (*canvas.MARGINS[:2], right, 0.1),
    )
    entries = [
        (
            axes.plot(seconds, heights[method], **canvas.look(at, linestyle="none", markersize=7))[0],
            canvas.shortened(str(method), 30),
        )
        for at, (method, seconds) in enumerate(timed.items())
    ]
    ticks.logarithmic(axes.xaxis, timed) if timed.max() > 20 * timed.min() else ticks.linear(axes.xaxis)
    ticks.linear(axes.yaxis)
    if several or not ranking.metrics["higher_is_better"][name]:
        axes.invert_yaxis()
    canvas.legend(axes, entries, loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, handlelength=1)
    caption = (
        "The top left is best. The seconds are those of one core, for all the fits that tuned the method."
    )
    return canvas.chart(axes, "Score against time", caption, figures / "score_against_time", pdf=True)
