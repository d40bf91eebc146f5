"""How a search went: its best score by step, the race, and which settings mattered."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.scales import evenly, without_stragglers
from foldwise.report.html.values import distinct, spelled
from foldwise.search.adaptive.sampler import importances
from foldwise.store.results import Result
from foldwise.store.summary import ExperimentSummary

_MOST_LINES = 150
_FEWEST_FOR_IMPORTANCE, _FEWEST_TO_PLOT = 10, 3
_MOST_SETTING_CHARTS = 3


@dataclass(frozen=True, eq=False)
class _Trial:
    step: int
    family: str
    params: dict[str, Any]
    finalist: bool
    # Its mean score after each fold that it saw.
    means: np.ndarray


@dataclass(frozen=True)
class Setting:
    family: str
    name: str
    share: float
    # The value that the family's best candidate has.
    best: str


@dataclass(frozen=True)
class SearchSection:
    charts: list[Chart]
    settings: list[Setting]
    setting_charts: list[Chart]
    # (family, tried, finalists, best score)
    families: list[tuple[str, int, int, float | None]]


def draw(result: Result) -> SearchSection | None:
    if not (summary := result.experiment).search:
        return None
    lines: list[Any] = list(result.table("search.csv").itertuples())
    trials = [
        _Trial(line.step, line.family, json.loads(line.params), line.fate == "finalist", _means(line.scores))
        for line in lines
        if line.fate != "failed"
    ]
    sign = 1 if summary.higher_is_better else -1
    # Best first: those that went furthest, then by score.
    trials.sort(key=lambda trial: (-len(trial.means), -sign * trial.means[-1]))
    names = list(dict.fromkeys([*(trial.family for trial in trials), *(line.family for line in lines)]))
    by_family = {name: [trial for trial in trials if trial.family == name] for name in names}
    budgeted = bool(result.config["search"]["steps"])
    settings = [one for name in names for one in _settings(by_family[name], sign, _chosen_for(result, name))]
    families = []
    for name, own in by_family.items():
        scores = [trial.means[-1] for trial in own if trial.finalist]
        families.append(
            (name, sum(line.family == name for line in lines), len(scores), next(iter(scores), None))
        )
    plotted = [(one.family, one.name) for one in settings] or _followed(result, by_family)
    plotted.sort(key=lambda one: one[1] not in result.config["model"]["params"])
    return SearchSection(
        charts=[
            *([_progress(by_family, summary, sign)] if budgeted else []),
            *([_race(trials, summary, sign)] if summary.splits > 1 else []),
        ],
        settings=settings,
        setting_charts=[
            _scatter(by_family[family], name, summary) for family, name in plotted[:_MOST_SETTING_CHARTS]
        ],
        families=families,
    )


def _means(scores: str) -> np.ndarray:
    values = json.loads(scores)
    return np.cumsum(values) / np.arange(1, len(values) + 1)


def _chosen_for(result: Result, family: str) -> set[str]:
    """The settings that the search derives from the others, and that so have no importance of their own."""
    grow = next(one["grow"] for one in result.config["model"]["families"] if one["name"] == family)
    return {grow["setting"], grow["rate"]} - result.config["model"]["params"].keys() if grow else set()


def _progress(by_family: dict[str, list[_Trial]], summary: ExperimentSummary, sign: int) -> Chart:
    assert summary.search
    axes, entries, points = canvas.plot("step", summary.metric, canvas.WIDE), [], []
    for series, (name, trials) in enumerate(by_family.items()):
        if own := [(trial.step, trial.means[-1]) for trial in trials if trial.finalist]:
            entries.append(
                (canvas.points(axes, *zip(*own, strict=True), **canvas.look(series, alpha=0.8)), name)
            )
            points += own
    steps, means = np.array(sorted(points)).T
    best = sign * np.maximum.accumulate(sign * means)
    line = [*steps, summary.search.steps], [*best, best[-1]]
    entries.append((axes.step(*line, where="post", color=canvas.INK, linewidth=1.2)[0], "best so far"))
    shown = list(without_stragglers(means, summary.higher_is_better))
    if summary.ensemble:
        entries.append(
            (axes.axhline(summary.ensemble.cv_mean, color=canvas.GREY, linestyle="--"), "ensemble")
        )
        shown.append(summary.ensemble.cv_mean)
    hidden = sum(not min(shown) <= mean <= max(shown) for mean in means)
    if span := max(shown) - min(shown):
        # Leaves room for the legend on the side of the worst scores.
        below, above = (0.45, 0.06)[::sign]
        axes.set_ylim(min(shown) - below * span, max(shown) + above * span)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend(axes, entries, loc="lower right" if sign > 0 else "upper right", ncols=3, columnspacing=0.6)
    caption = "A point for each finalist." + (f" {hidden:,} more are off the scale." if hidden else "")
    return canvas.chart(axes, "Best score by step", caption)


def _race(trials: list[_Trial], summary: ExperimentSummary, sign: int) -> Chart:
    axes, leader = canvas.plot("folds seen", "lead over the best finalist", canvas.WIDE), trials[0].means
    shown, entries = [trials[at] for at in evenly(len(trials), min(len(trials), _MOST_LINES))], []
    leads = {trial: sign * (trial.means - leader[: len(trial.means)]) for trial in shown}
    for finalist, colour, name in ((False, canvas.GREY, "dropped"), (True, canvas.BLUE, "finalist")):
        lines = [
            np.c_[1 : len(lead) + 1, lead] for trial, lead in leads.items() if trial.finalist == finalist
        ]
        if lines:
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.8, alpha=0.45))
            ends = np.array([line[-1] for line in lines]).T
            entries.append((canvas.points(axes, *ends, color=colour, marker="o" if finalist else "X"), name))
    near = list(without_stragglers((lead.min() for lead in leads.values()), True))
    if span := (top := max(lead.max() for lead in leads.values())) - min(near):
        axes.set_ylim(min(near) - 0.25 * span, top + 0.06 * span)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend(axes, entries, loc="lower right", ncols=2)
    caption = f"Each line is a candidate's mean {summary.metric} so far, against the best finalist's."
    if len(shown) < len(trials):
        caption += f" {len(shown)} of {len(trials):,} are drawn."
    return canvas.chart(axes, "The race", caption)


def _first_scores(trials: list[_Trial]) -> list[float]:
    """Scores on the folds that every one of the trials saw, so that dropped ones can be compared too."""
    folds = min(len(trial.means) for trial in trials)
    return [trial.means[folds - 1] for trial in trials]


def _varied(trials: list[_Trial], derived: set[str]) -> dict[str, list[Any]]:
    common = set.intersection(*(set(trial.params) for trial in trials)) - derived
    tried = {name: [trial.params[name] for trial in trials] for name in sorted(common)}
    return {name: values for name, values in tried.items() if len(distinct(values)) > 1}


def _followed(result: Result, by_family: dict[str, list[_Trial]]) -> list[tuple[str, str]]:
    """(family, setting): for the family that was tried most, by their rank correlation with the score."""
    family, trials = max(by_family.items(), key=lambda pair: len(pair[1]))
    if len(trials) < _FEWEST_TO_PLOT:
        return []
    varied, scores = _varied(trials, _chosen_for(result, family)), pd.Series(_first_scores(trials)).rank()
    ranks = pd.DataFrame({name: map(distinct(values).index, values) for name, values in varied.items()})
    if scores.nunique() > 1:
        ranks = ranks[ranks.corrwith(scores).abs().sort_values(ascending=False, kind="stable").index]
    return [(family, name) for name in ranks]


def _settings(trials: list[_Trial], sign: int, derived: set[str]) -> list[Setting]:
    if len(trials) < _FEWEST_FOR_IMPORTANCE:
        return []
    shares = importances(_varied(trials, derived), [sign * score for score in _first_scores(trials)])
    best = trials[0]
    return [Setting(best.family, name, share, spelled(best.params[name])) for name, share in shares.items()]


def _scatter(trials: list[_Trial], setting: str, summary: ExperimentSummary) -> Chart:
    axes, values = canvas.plot(setting, summary.metric), [trial.params[setting] for trial in trials]
    places, scores = ticks.placed(axes, distinct(values)), np.array(_first_scores(trials))
    x = np.array([places[repr(value)] for value in values])
    near = np.isin(scores, list(without_stragglers(scores, summary.higher_is_better)))
    finalist = np.array([trial.finalist for trial in trials])
    canvas.points(axes, x[near & ~finalist], scores[near & ~finalist], color=canvas.GREY, marker="X")
    canvas.points(axes, x[near & finalist], scores[near & finalist])
    folds = min(len(trial.means) for trial in trials)
    caption = f"On the first {'fold' if folds == 1 else f'{folds} folds'}. Crosses were dropped."
    return canvas.chart(axes, f"{trials[0].family}: {setting}", caption)
