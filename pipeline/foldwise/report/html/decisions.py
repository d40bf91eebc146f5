"""Plots for acting on predictions: precision and recall, calibration, the threshold, and coverage."""

from typing import Any

import numpy as np

from foldwise.report.html import canvas, ticks
from foldwise.report.html.canvas import Chart
from foldwise.store.results import Result
from foldwise.store.summary import DecisionSummary, ExperimentSummary

_SQUARE = (4.3, 3.8)
_GUIDE: dict[str, Any] = {"color": canvas.GREY, "linestyle": ":", "linewidth": 1}


def of_probabilities(result: Result) -> list[Chart]:
    """On the holdout."""
    data, positive = result.plot_data, result.experiment.positive
    charts = [_precision_recall(data["precision_recall"])] if data.get("precision_recall") else []
    return charts + ([_calibration(data["calibration"], positive)] if data.get("calibration") else [])


def draw(result: Result) -> list[Chart]:
    summary = result.experiment
    if not (decision := summary.decision):
        return []
    charts = [_thresholds(curves, summary, decision)] if (curves := result.plot_data["thresholds"]) else []
    return charts + ([_coverage(decision)] if decision.covered_by_fifth else [])


def _finished(axes: Any, title: str, caption: str) -> Chart:
    ticks.linear(axes.xaxis)
    ticks.linear(axes.yaxis)
    return canvas.chart(axes, title, caption)


def _precision_recall(curve: dict[str, Any]) -> Chart:
    axes = canvas.plot("recall", "precision", _SQUARE)
    axes.axhline(curve["share"], **_GUIDE)
    (line,) = axes.plot(curve["recall"], curve["precision"], color=canvas.BLUE, drawstyle="steps-post")
    (point,) = axes.plot(*curve["reached"], "D", color=canvas.ORANGE, markersize=6)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    entries = [(line, f"average precision {curve['average_precision']:.3f}"), (point, "its predictions")]
    canvas.legend(axes, entries, loc="lower left" if np.median(curve["precision"]) > 0.6 else "upper right")
    return _finished(axes, "Precision and recall", "At every threshold. The dotted line is chance.")


def _calibration(bins: dict[str, Any], positive: str | None) -> Chart:
    about = "the likeliest class" if positive is None else f"'{canvas.shortened(positive, 20)}'"
    axes = canvas.plot(f"probability of {about}", "share that it really is", _SQUARE)
    top = min(1, 1.1 * max(*bins["predicted"], *bins["observed"])) or 1
    axes.plot([0, top], [0, top], **_GUIDE)
    axes.plot(bins["predicted"], bins["observed"], color=canvas.BLUE, marker="o")
    caption = "Rows in bins of about equal size. Probabilities that can be trusted lie near the dotted line."
    return _finished(axes, "Calibration", caption)


def _thresholds(curves: dict[str, Any], summary: ExperimentSummary, decision: DecisionSummary) -> Chart:
    name = "gain per row" if decision.gains else summary.metric
    axes = canvas.plot("threshold", name, canvas.TALL)
    entries = [
        (axes.plot(curve["thresholds"], curve["scores"], **canvas.look(at, marker=""))[0], f"{rows} rows")
        for at, (rows, curve) in enumerate(curves.items())
    ]
    entries.append(
        (
            axes.axvline(decision.threshold or 0, **_GUIDE),
            f"threshold {decision.threshold:.3g}",
        )
    )
    canvas.legend(axes, entries, loc="upper right" if (decision.threshold or 0) < 0.5 else "lower center")
    chosen = (
        "You set the threshold."
        if decision.threshold_by == "user"
        else "The validation rows alone chose the threshold."
    )
    return _finished(
        axes,
        f"{'Gain' if decision.gains else name} against the threshold",
        f"At 0 it acts on everyone. {chosen}",
    )


def _coverage(decision: DecisionSummary) -> Chart:
    axes = canvas.plot("fifth of the predictions", "share covered", canvas.WIDE)
    shares = [share or 0 for share in decision.covered_by_fifth or ()]
    bars = axes.bar(
        ["lowest", "second", "middle", "fourth", "highest"], shares, color=canvas.BLUE, alpha=0.35, width=0.6
    )
    axes.bar_label(bars, [f"{share:.0%}" for share in shares], label_type="center")
    axes.axhline(decision.coverage or 0, color=canvas.ORANGE, linestyle="--", linewidth=1.2)
    axes.set_ylim(0, 1.02)
    axes.grid(False, axis="x")
    ticks.linear(axes.yaxis)
    return canvas.chart(axes, "Coverage", f"On the {decision.measured_on} rows. The dashed line is the aim.")
