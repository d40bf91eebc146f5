"""What a campaign's page shows across its experiments or studies."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from foldwise.config.plan import short_name
from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.study_figures import size_axis
from foldwise.report.html.values import distinct, is_finite, spelled
from foldwise.store.results import Result
from foldwise.store.summary import StudySummary

_MOST_CHARTS = 8
_MOST_CURVES = 8
_MOST_WINNERS = 12
# A campaign's folder is <out>/campaigns/<id>.
_TO_OUT = "../.."


@dataclass(frozen=True)
class Member:
    axes: dict[str, Any]
    link: str
    error: str | None
    # Its line of experiments.csv.
    line: dict[str, Any]
    winner: str | None
    # A study's summary, which has no columns in experiments.csv.
    study: StudySummary | None
    warnings: list[str]
    higher_is_better: bool | None


def members(folder: Path, campaign: dict[str, Any]) -> list[Member]:
    found = []
    lines: list[Any] = Result(folder).table("experiments.csv").to_dict("records")
    for member, line in zip(campaign["members"], lines, strict=True):
        finished, is_study = line["status"] == "ok", campaign["kind"] == "study"
        summary = Result(folder / _TO_OUT / member["folder"]).summary if finished else None
        found.append(
            Member(
                axes=member["axes"],
                link=f"{_TO_OUT}/{quote(member['folder'])}/report.html",
                error=None if finished else member["error"] or "It did not finish.",
                line=line,
                winner=short_name(line["family"], json.loads(line["params"]), line["candidate"])
                if finished and not is_study
                else None,
                study=summary if isinstance(summary, StudySummary) else None,
                warnings=list(dict.fromkeys(one.code for one in summary.warnings)) if summary else [],
                higher_is_better=summary.higher_is_better if summary else None,
            )
        )
    return found


def wins(members: list[Member]) -> list[tuple[str, int]]:
    tally = Counter(member.winner for member in members if member.winner).most_common()
    if len(tally) <= _MOST_WINNERS:
        return tally
    rest = tally[_MOST_WINNERS - 1 :]
    return [*tally[: _MOST_WINNERS - 1], (f"{len(rest):,} others", sum(count for _, count in rest))]


def place(axes: dict[str, Any]) -> str:
    return " ".join(f"{key}={spelled(value)}" for key, value in axes.items())


def charts(members: list[Member]) -> list[Chart]:
    """Scores share a plot only where they share a metric."""
    alike: dict[tuple[str, str | None], list[Member]] = {}
    for member in members:
        if member.error is None:
            setting = member.study.setting if member.study else None
            alike.setdefault((member.line["metric"], setting), []).append(member)
    drawn = []
    for (metric, setting), group in alike.items():
        if setting:
            drawn += [_by_size(group, "best_mean", f"best {setting}"), _by_size(group, "score_mean", metric)]
        else:
            varied = [key for key in group[0].axes if len(distinct(one.axes[key] for one in group)) > 1]
            keys = [key for key in varied if key != "seed"] or varied or list(group[0].axes)[:1]
            drawn += [_by_axis(group, key, metric) for key in keys[: _MOST_CHARTS - len(drawn)]]
    return drawn


def learning_curves(folder: Path, campaign: dict[str, Any]) -> list[Chart]:
    """For studies of several families."""
    drawn = []
    for at, group in enumerate(campaign["leads"][:_MOST_CHARTS]):
        studies = {name: Result(folder / _TO_OUT / path).study for name, path in group["studies"].items()}
        metric, top = next(iter(studies.values())).metric, 0.15 + 0.17 * -(-len(studies) // 3)
        axes, entries = canvas.plot("training rows", metric, (5.4, 3.3 + top), (0.76, 0.52, 0.16, top)), []
        for series, (name, study) in enumerate(studies.items()):
            curve = pd.DataFrame(study.sizes).astype({"score_low": float, "score_high": float})
            (line,) = axes.plot(curve["size"], curve["score_mean"], **canvas.look(series))
            axes.fill_between(
                curve["size"],
                curve["score_low"],
                curve["score_high"],
                color=line.get_color(),
                alpha=0.15,
                linewidth=0,
            )
            entries.append((line, canvas.shortened(name, 20)))
        for change in group["changes"]:
            axes.axvline(
                np.sqrt(np.prod(change["between"])),
                color=canvas.GREY,
                linewidth=1,
                linestyle="-" if change["clear"] else ":",
            )
        size_axis(axes, [size["size"] for study in studies.values() for size in study.sizes])
        ticks.scores(axes.yaxis, [size["score_mean"] for study in studies.values() for size in study.sizes])
        canvas.legend(axes, entries, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, ncols=3)
        caption = (
            f"{group['verdict']} Bands are 95% intervals. Each trial takes a family's best setting "
            "on its test rows, which flatters the wider grids."
        )
        stem = folder / "figures" / f"learning_curves{f'_{at + 1}' * bool(at)}"
        drawn.append(canvas.chart(axes, f"Learning curves {group['place']}".strip(), caption, stem, pdf=True))
    return drawn


def _by_axis(group: list[Member], key: str, metric: str) -> Chart:
    axes = canvas.plot(key, metric, (5.4, 3.3), (0.76, 0.52, 0.16, 0.32))
    values = distinct(member.axes[key] for member in group)
    few = len(values) <= 8
    if few and all(map(is_finite, values)):
        # Treat the values as categories, which leaves room to draw the two scores side by side.
        named = ticks.placed(axes, [spelled(value) for value in values])
        places = {repr(value): named[repr(spelled(value))] for value in values}
    else:
        places = ticks.placed(axes, values, letters=62)
    x = np.array([places[repr(member.axes[key])] for member in group])
    entries, dot = [], 6 if len(group) <= 40 else 4
    for at, (column, name) in enumerate((("cv_mean", "validation"), ("holdout_score", "holdout"))):
        scores = np.array([member.line[column] for member in group], dtype=float)
        if not np.isnan(scores).all():
            beside = (0.16 * at - 0.08) * few
            entries.append((canvas.points(axes, x + beside, scores, **canvas.look(at), markersize=dot), name))
    ticks.scores(axes.yaxis, [member.line["cv_mean"] for member in group])
    canvas.legend(
        axes, entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, handlelength=1
    )
    return canvas.chart(axes, f"The winner's {metric} by {key}", "A point for each experiment and score.")


def _by_size(group: list[Member], column: str, name: str) -> Chart:
    told_apart = len(group) <= _MOST_CURVES
    top = 0.15 + 0.17 * len(group) * told_apart
    axes = canvas.plot("training rows", name, (5.4, 3.1 + top), (0.76, 0.52, 0.16, top))
    curves = [
        np.array([(size["size"], size[column]) for size in member.study.sizes])
        for member in group
        if member.study
    ]
    entries = []
    for at, (member, curve) in enumerate(zip(group, curves, strict=True)):
        look = canvas.look(at) if told_apart else canvas.look(0) | {"alpha": 0.35, "markersize": 3}
        entries.append((axes.plot(*curve.T, **look)[0], place(member.axes)))
    sizes, values = np.concatenate(curves).T
    size_axis(axes, sizes.astype(int))
    ticks.scores(axes.yaxis, values)
    if told_apart:
        canvas.legend(axes, entries, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return canvas.chart(axes, f"Mean {name} against size", "A line for each study.")
