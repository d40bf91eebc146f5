"""A study's figures, numbered as in Olsson (SIGIR 2006)."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import __version_info__, cbook, colormaps
from matplotlib.axes import Axes

from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.scales import evenly
from foldwise.store.results import Result
from foldwise.store.summary import StudySummary

# Plot only values that this share of trials reached: the rest would be biased to trials that stopped late.
_NEARLY_ALL = 0.9
_MOST_SIZES = 10
_SIZE = "training rows"
_LYING: dict[str, Any] = {"orientation": "horizontal"} if __version_info__ >= (3, 10) else {"vert": False}
_WITH_LEGEND = (0.76, 0.52, 1.5, 0.1)


@dataclass(frozen=True, eq=False)
class Study:
    summary: StudySummary
    trials: pd.DataFrame
    curves: pd.DataFrame
    risk: pd.DataFrame | None

    @classmethod
    def of(cls, result: Result) -> "Study":
        risk = result.table("risk.csv") if result.has("risk.csv") else None
        return cls(result.study, result.table("trials.csv"), result.table("curves.parquet"), risk)

    @property
    def best_name(self) -> str:
        return f"best {self.summary.setting}"

    @property
    def score_name(self) -> str:
        return f"{self.summary.metric} at the best value"

    @cached_property
    def values(self) -> np.ndarray:
        return np.unique(self.curves["value"])

    def interval(self, size: dict[str, Any], column: str) -> tuple[float, float]:
        """The confidence interval for the mean of a size's trials; NaN for a single trial."""
        low, high = np.array([size[f"{column}_low"], size[f"{column}_high"]], dtype=float)
        if column == "best" and ticks.log_spaced(self.values):  # it may pass zero, which a log axis lacks
            low = np.maximum(low, self.values[0])
        return low, high

    @property
    def series(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The sizes to plot, each with its line style: larger sizes are darker."""
        sizes = [self.summary.sizes[at] for at in evenly(len(self.summary.sizes), _MOST_SIZES)]
        # The map's ends vanish on white or black.
        shades = colormaps["viridis"](np.linspace(0.85, 0.33, len(sizes)))
        return [(size, canvas.look(at, color=tuple(shades[at]))) for at, size in enumerate(sizes)]


def draw(study: Study, folder: Path) -> list[Chart]:
    summary = study.summary
    setting, metric = summary.setting, summary.metric
    trials = "A point for each trial; the line joins the means, with their 95% intervals."
    stopped = " Values that under 90% of them scored are left out." if summary.patience else ""
    some = f" {_MOST_SIZES} of the sizes are shown." if len(summary.sizes) > _MOST_SIZES else ""
    figures = [
        ("figure_1a", score_curves, f"Figure 1a. {metric} against {setting}",
         f"The mean over each size's trials; the large marker is its best point.{stopped}{some}"),
        ("figure_1b", peak_scores, f"Figure 1b. Best {metric} against size", trials),
        ("figure_1c", best_values, f"Figure 1c. Best {setting} against size", trials),
        ("figure_2", best_against_score, f"Figure 2. Best {setting} and its score",
         "A point for each trial. A box spans the quartiles, with a dot at the median; "
         f"its waist is the mean, and its notch the 95% interval for the mean, "
         f"which folds back where it is wider than the box.{some}"),
    ]  # fmt: skip
    if study.risk is not None:
        figures.append(("risk", regrets, "Regret of each way of tuning", "Means, with one standard error."))
    return [
        canvas.chart(figure(study), title, caption, folder / name) for name, figure, title, caption in figures
    ]


def size_name(size: dict[str, Any]) -> str:
    smallest, largest = size["smallest"], size["largest"]
    return f"{smallest:,}" if smallest == largest else f"{smallest:,}\N{EN DASH}{largest:,}"


def score_curves(study: Study) -> Axes:
    axes = canvas.plot(study.summary.setting, study.summary.metric, canvas.TALL, _WITH_LEGEND)
    entries, drawn = [], []
    for size, look in study.series:
        scores = _within(study.curves, size).groupby("value")["score"].agg(["mean", "count"])
        means = scores.loc[scores["count"] >= _NEARLY_ALL * scores["count"].max(), "mean"]
        peak = means.argmax() if study.summary.higher_is_better else means.argmin()
        (line,) = axes.plot(means.index, means.to_numpy(), markevery=[int(peak)], markersize=7, **look)
        entries.append((line, size_name(size)))
        drawn.append(means)
    together = pd.concat(drawn)
    ticks.numeric(axes.xaxis, together.index.to_numpy())
    ticks.scores(axes.yaxis, together)
    _legend_beside(axes, entries[::-1], _SIZE)
    return axes


def peak_scores(study: Study) -> Axes:
    axes = _against_size(study, "score", study.score_name)
    ticks.scores(axes.yaxis, study.trials["score"])
    return axes


def best_values(study: Study) -> Axes:
    axes = _against_size(study, "best", study.best_name)
    ticks.numeric(axes.yaxis, study.values)
    return axes


def best_against_score(study: Study) -> Axes:
    width, height, strip, gap = 5.4, 5.0, 1.25, 0.08
    left, bottom = canvas.MARGINS[:2]
    axes = canvas.plot(study.best_name, study.score_name, (width, height), (left, bottom, 1.4, 1.45))
    box = axes.get_position()
    above = axes.figure.add_axes((box.x0, box.y1 + gap / height, box.width, strip / height), sharex=axes)
    beside = axes.figure.add_axes((box.x1 + gap / width, box.y0, strip / width, box.height), sharey=axes)
    entries, many = [], len(study.trials) > 300
    for at, (size, look) in enumerate(study.series):
        trials = _within(study.trials, size)
        canvas.points(axes, trials["best"], trials["score"], **look, markersize=4.5, rasterized=many)
        entries.append((canvas.points(axes, [], [], **look, alpha=1, markersize=5), size_name(size)))
        _box(above, at, study, size, "best", look)
        _box(beside, at, study, size, "score", look)
    ticks.numeric(axes.xaxis, study.values)
    ticks.scores(axes.yaxis, study.trials["score"])
    above.set_ylim(-0.6, len(entries) - 0.4)
    beside.set_xlim(-0.6, len(entries) - 0.4)
    above.set_axis_off()
    beside.set_axis_off()
    corner = {"loc": "lower left", "bbox_to_anchor": (1, 1), "handlelength": 1, "borderpad": 0}
    crowded = {"fontsize": 7.5, "labelspacing": 0.1} if len(entries) > 6 else {}
    canvas.legend(axes, entries[::-1], title=_SIZE, alignment="left", **corner, **crowded)
    return axes


def regrets(study: Study) -> Axes:
    assert study.risk is not None
    axes = canvas.plot(_SIZE, f"regret in {study.summary.metric}", canvas.TALL, (0.76, 0.52, 1.65, 0.1))
    entries = []
    for at, (strategy, own) in enumerate(study.risk.groupby("strategy", sort=False)):
        size, mean, error = (own[name].to_numpy() for name in ("size", "regret_mean", "regret_se"))
        look = canvas.look(at)
        axes.vlines(size, mean - error, mean + error, color=look["color"], linewidth=1, alpha=0.7)
        entries.append((axes.plot(size, mean, **look)[0], str(strategy)))
    size_axis(axes, study.risk["size"])
    ticks.linear(axes.yaxis)
    axes.set_ylim(bottom=0)
    _legend_beside(axes, entries, "strategy")
    return axes


def size_axis(axes: Axes, sizes: Any) -> None:
    listed = np.unique(sizes)
    ticks.logarithmic(axes.xaxis, listed)
    apart = np.diff(np.log(listed)) > 0.11 * np.log(listed[-1] / listed[0])
    if apart.all():
        axes.set_xticks(listed, [f"{size:,}" for size in listed])
    elif listed[-1] < 5 * listed[0]:
        ticks.linear(axes.xaxis, whole=True)


def _within(table: pd.DataFrame, size: dict[str, Any]) -> pd.DataFrame:
    return table[table["size"].between(size["smallest"], size["largest"])]


def _against_size(study: Study, column: str, name: str) -> Axes:
    axes = canvas.plot(_SIZE, name, canvas.TALL)
    canvas.points(axes, study.trials["size"], study.trials[column])
    size, mean, low, high = np.array(
        [(one["size"], one[f"{column}_mean"], *study.interval(one, column)) for one in study.summary.sizes]
    ).T
    axes.vlines(size, low, high, color=canvas.ORANGE, zorder=3)
    axes.plot(size, mean, color=canvas.ORANGE, marker="D", markeredgecolor="white", markersize=6, zorder=3)
    size_axis(axes, study.trials["size"])
    return axes


def _box(
    axes: Axes, place: int, study: Study, size: dict[str, Any], column: str, look: dict[str, Any]
) -> None:
    (box,) = cbook.boxplot_stats(_within(study.trials, size)[column].to_numpy())
    mean, (low, high) = size[f"{column}_mean"], study.interval(size, column)
    # Matplotlib centres the notch on "med", so swap mean and median to notch the mean.
    box |= {"med": mean, "mean": box["med"], "cilo": low, "cihi": high}
    stroke = {"color": look["color"], "linewidth": 1}
    axes.bxp(
        [box],
        positions=[place],
        widths=0.72,
        shownotches=not np.isnan(low),
        showmeans=True,
        showfliers=False,
        showcaps=False,
        manage_ticks=False,
        boxprops=stroke | {"gid": f"{column}_box_{place}"},
        whiskerprops=stroke,
        medianprops=stroke,
        meanprops={"marker": "o", "markersize": 3, "markerfacecolor": canvas.INK, "markeredgewidth": 0},
        **(_LYING if column == "best" else {}),
    )


def _legend_beside(axes: Axes, entries: list[tuple[Any, str]], title: str) -> None:
    beside = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0, "alignment": "left"}
    canvas.legend(axes, entries, title=title, fontsize=8, handletextpad=0.5, **beside)
