"""How the validation score moves with each setting: curves, scatters and heat maps."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.leaderboard import Leaderboard, Row
from foldwise.report.html.scales import Scale, evenly, without_stragglers
from foldwise.report.html.values import distinct, is_finite, spelled
from foldwise.store.results import Result

_STAR: dict[str, Any] = {"marker": "*", "markersize": 14, "markeredgecolor": "white", "markeredgewidth": 0.6}
_MOST_CHARTS = 12
_MOST_MARKERS = 40
_MOST_COLUMNS, _MOST_LINES = 12, 20


@dataclass(frozen=True)
class HeatMap:
    family: str
    across: str
    down: str
    columns: list[str]
    lines: list[tuple[str, list[Row | None]]]
    scale: Scale
    caption: str


@dataclass
class Validation:
    charts: list[Chart] = field(default_factory=list)
    heat_maps: list[HeatMap] = field(default_factory=list)
    left_out: int = 0
    # Whether there are so few charts that each is drawn larger.
    roomy: bool = False


@dataclass(frozen=True)
class _Family:
    rows: list[Row]
    # The winner, or else the family's best. Settings that a plot does not vary are fixed at its values.
    anchor: Row
    swept: dict[str, list[Any]]
    drawn: set[str]

    def held(self, *free: str) -> list[str]:
        return [name for name in self.swept if name not in free and name in self.anchor.params]

    def through_anchor(self, *free: str) -> list[Row]:
        held = {name: self.anchor.params[name] for name in self.held(*free)}
        return [
            row
            for row in self.rows
            if all(name in row.params for name in free)
            and all(row.params.get(name) == value for name, value in held.items())
        ]

    def holding(self, *free: str) -> str:
        held = [f"{name}={spelled(self.anchor.params[name])}" for name in self.held(*free)]
        return f"With {', '.join(held)}." if held else ""


def draw(result: Result, board: Leaderboard) -> Validation:
    if result.config["search"].get("steps"):
        return Validation()  # the search's own section shows every trial, not just the finalists
    families, summary = _families(result, board), result.experiment
    found = Validation(roomy=sum(len(family.swept) for family in families) in (1, 2, 4))
    size = canvas.WIDE if found.roomy else canvas.PANEL
    for family in families:
        gridded = [name for name in family.swept if name not in family.drawn]
        if len(gridded) > 1:
            found.heat_maps.append(_heat_map(family, gridded, summary.higher_is_better))
        for setting in family.swept:
            if len(found.charts) < _MOST_CHARTS:
                found.charts.append(_chart(family, setting, summary.metric, board.winner, size))
            else:
                found.left_out += 1
    return found


def _families(result: Result, board: Leaderboard) -> list[_Family]:
    anchors: dict[str, Row] = {}
    for row in [board.winner, *board.rows]:
        if row.error is None:
            anchors.setdefault(row.family, row)
    families = []
    for name, anchor in anchors.items():
        rows = [row for row in board.rows if row.family == name]
        values = {
            setting: distinct(row.params[setting] for row in rows if setting in row.params)
            for setting in sorted({setting for row in rows for setting in row.params})
        }
        swept = {setting: tried for setting, tried in values.items() if len(tried) > 1}
        families.append(_Family(rows, anchor, swept, _drawn(result, name)))
    return families


def _drawn(result: Result, family: str) -> set[str]:
    model = result.config["model"]
    grid: dict[str, Any] = next((one["grid"] for one in model["families"] if one["name"] == family), {})
    return {name for name, axis in (grid | model["params"]).items() if axis["drawn"]}


def _chart(family: _Family, setting: str, metric: str, winner: Row, size: tuple[float, float]) -> Chart:
    line = family.through_anchor(setting)
    scattered = setting in family.drawn or len(line) < 2
    tried = [row for row in family.rows if setting in row.params] if scattered else line
    axes = canvas.plot(setting, metric, size)
    values = distinct(row.params[setting] for row in tried if row.error is None)
    places = ticks.placed(axes, values)

    def place(row: Row) -> float:
        return places[repr(row.params[setting])]

    rows = sorted((row for row in tried if row.error is None), key=place)
    x, means = np.array([place(row) for row in rows]), np.array([row.mean for row in rows])
    logarithmic = ticks.scores(axes.yaxis, means)
    if scattered:
        canvas.points(axes, x, means)
        caption = "A point for each candidate." if len(family.swept) > 1 else "A point for each draw."
    else:
        _curve(axes, x, rows, setting, logarithmic)
        caption = family.holding(setting)
    low, high = axes.get_ylim()
    # A winner that is far ahead of this family would flatten its curve.
    if (low / 3 if logarithmic else 2 * low - high) <= winner.mean <= 2 * high - low:
        axes.axhline(winner.mean, color=canvas.GREY, linestyle=":", linewidth=1.1)
    if winner in rows:
        axes.plot(place(winner), winner.mean, color=canvas.ORANGE, zorder=4, clip_on=False, **_STAR)
    if failed := len(tried) - len(rows):
        caption += f" {failed:,} failed."
    return canvas.chart(axes, f"{family.anchor.family}: {setting}", caption.strip())


def _curve(axes: Axes, x: np.ndarray, rows: list[Row], setting: str, logarithmic: bool) -> None:
    means, low, high = np.array([(row.mean, row.low, row.high) for row in rows]).T
    if logarithmic:
        low = np.maximum(low, means.min() / 3)
    # Only numbers have an order for a line to follow.
    joined = np.array([is_finite(row.params[setting]) for row in rows])
    joined &= joined.sum() > 1
    if joined.any():
        band = x[joined], low[joined], high[joined]
        axes.fill_between(*band, color=canvas.BLUE, alpha=0.14, linewidth=0, rasterized=len(x) > 500)
        marker = "o" if len(rows) <= _MOST_MARKERS else ""
        axes.plot(x[joined], means[joined], color=canvas.BLUE, marker=marker, rasterized=len(x) > 500)
    if (apart := ~joined).any():
        axes.vlines(x[apart], low[apart], high[apart], color=canvas.BLUE, alpha=0.25, linewidth=4)
        canvas.points(axes, x[apart], means[apart], alpha=1, markersize=5.5)


def _heat_map(family: _Family, gridded: list[str], higher_is_better: bool) -> HeatMap:
    def effect(setting: str) -> float:
        scores = Scale.over(row.mean for row in family.through_anchor(setting))
        return scores.high - scores.low

    pair = sorted(gridded, key=effect, reverse=True)[:2]
    # The setting with more values goes on the horizontal axis, if it fits.
    down, across = sorted(pair, key=lambda name: len(family.swept[name]))
    if len(family.swept[across]) > _MOST_COLUMNS >= len(family.swept[down]) > 4:
        down, across = across, down
    cells = {
        (repr(row.params[down]), repr(row.params[across])): row for row in family.through_anchor(down, across)
    }
    columns, lines = _thinned(family, across, _MOST_COLUMNS), _thinned(family, down, _MOST_LINES)
    grid = [(spelled(line), [cells.get((repr(line), repr(column))) for column in columns]) for line in lines]
    caption = [family.holding(down, across)] + [
        f"{len(kept)} of the {len(family.swept[name]):,} values of {name} are shown."
        for name, kept in ((across, columns), (down, lines))
        if len(kept) < len(family.swept[name])
    ]
    scores = (row.mean for _, rows in grid for row in rows if row)
    return HeatMap(
        family=family.anchor.family,
        across=across,
        down=down,
        columns=[spelled(value) for value in columns],
        lines=grid,
        scale=Scale.over(without_stragglers(scores, higher_is_better)),
        caption=" ".join(filter(None, caption)),
    )


def _thinned(family: _Family, setting: str, most: int) -> list[Any]:
    values = family.swept[setting]
    if len(values) <= most:
        return values
    spread = [values[at] for at in evenly(len(values), most - 1)]
    return distinct([*spread, family.anchor.params.get(setting, values[0])])
