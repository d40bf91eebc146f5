"""How the refitted winner did on the holdout rows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.writing import unguarded
from foldwise.report.html import canvas, decisions, ticks
from foldwise.report.html.canvas import Chart
from foldwise.report.html.scales import evenly
from foldwise.store.results import Result

_MOST_CLASSES = 15
_MOST_LINES = 15
_MOST_POINTS, _BAND_POINTS = 5_000, 100


@dataclass(frozen=True)
class Label:
    name: str
    true: int
    predicted: int
    right: int


@dataclass
class Holdout:
    charts: list[Chart] = field(default_factory=list)
    # For each true class, how many rows were predicted as each class.
    matrix: list[tuple[str, list[int]]] = field(default_factory=list)
    # With too many classes for a matrix, or several labels a row: the commonest labels.
    labels: list[Label] = field(default_factory=list)
    n_labels: int = 0
    # (true class, predicted class, rows)
    mistakes: list[tuple[str, str, int]] = field(default_factory=list)


def draw(result: Result) -> Holdout | None:
    if result.experiment.holdout is None:
        return None
    if result.experiment.task == "classification":
        confusion, curves = result.plot_data["confusion"], result.plot_data["roc"]
        found = _confusion(confusion)
        found.charts = [_roc(curves, len(confusion["labels"]))] if curves else []
        found.charts += decisions.of_probabilities(result)
        return found
    table = pd.read_csv(result.folder / "holdout.csv", dtype=str, keep_default_na=False)
    if result.experiment.task == "multilabel":
        return _rankings(table)
    return Holdout(charts=_residuals(table))


def _confusion(confusion: dict[str, Any]) -> Holdout:
    names, cells = confusion["labels"], confusion["cells"]
    if len(names) <= _MOST_CLASSES:
        counts = {(true, predicted): rows for true, predicted, rows in cells}
        codes = range(len(names))
        return Holdout(matrix=[(names[true], [counts.get((true, at), 0) for at in codes]) for true in codes])
    true, predicted, right = Counter[str](), Counter[str](), Counter[str]()
    for actual, guess, rows in cells:
        true[names[actual]] += rows
        predicted[names[guess]] += rows
        right[names[actual]] += rows * (actual == guess)
    found = _by_label(true, predicted, right)
    wrong = [(names[actual], names[guess], rows) for actual, guess, rows in cells if actual != guess]
    found.mistakes = sorted(wrong, key=lambda mistake: -mistake[2])[:_MOST_LINES]
    return found


def _rankings(table: pd.DataFrame) -> Holdout:
    """As in R-precision, a row with R true labels is given its R top-ranked ones."""
    true, predicted, right = Counter[str](), Counter[str](), Counter[str]()
    for cells in zip(table["truth"], table["prediction"], strict=True):
        actual, ranked = (unguarded(cell).split(";") if cell else [] for cell in cells)
        true.update(actual)
        predicted.update(ranked[: len(actual)])
        right.update(set(actual) & set(ranked[: len(actual)]))
    return _by_label(true, predicted, right)


def _by_label(true: Counter[str], predicted: Counter[str], right: Counter[str]) -> Holdout:
    labels = [Label(name, rows, predicted[name], right[name]) for name, rows in true.most_common(_MOST_LINES)]
    return Holdout(labels=labels, n_labels=len(true))


def _roc(curves: list[dict[str, Any]], n_classes: int) -> Chart:
    axes = canvas.plot("false positive rate", "true positive rate", (4.3, 3.8))
    axes.plot([0, 1], [0, 1], color=canvas.GREY, linestyle=":", linewidth=1)
    entries = []
    for at, curve in enumerate(curves):
        look = canvas.look(at) | ({"markevery": 0.25 + at / 50} if len(curves) > 1 else {"marker": ""})
        (line,) = axes.plot(curve["false_positive_rate"], curve["true_positive_rate"], **look)
        entries.append((line, f"{canvas.shortened(str(curve['label']), 22)} (AUC {curve['auc']:.3f})"))
    canvas.legend(axes, entries, loc="lower right")
    ticks.linear(axes.xaxis)
    ticks.linear(axes.yaxis)
    which = "Each class" if len(curves) == n_classes else f"Each of the {len(curves)} commonest classes"
    which = "The positive label" if n_classes == 2 else which
    return canvas.chart(axes, "ROC", f"{which} against the rest. The dotted line is chance.")


def _residuals(table: pd.DataFrame) -> list[Chart]:
    shown = table.iloc[evenly(len(table), _MOST_POINTS)]
    truth, predicted = (shown[name].to_numpy(dtype=float) for name in ("truth", "prediction"))
    thinned = f" {len(shown):,} evenly spaced rows are shown." if len(shown) < len(table) else ""
    band = " The band holds the prediction intervals." if "low" in shown else ""
    ends = np.array([min(truth.min(), predicted.min()), max(truth.max(), predicted.max())])
    charts = []
    for title, name, y, perfect in (
        ("Truth against prediction", "truth", truth, ends),
        ("Residuals", "truth minus prediction", truth - predicted, [0, 0]),
    ):
        axes = canvas.plot("prediction", name, canvas.WIDE)
        axes.plot(ends, perfect, color=canvas.GREY, linestyle="--", linewidth=1)
        if "low" in shown:
            order, shift = np.argsort(predicted), truth - y
            low, high = ((shown[end].to_numpy(dtype=float) - shift)[order] for end in ("low", "high"))
            kept = evenly(len(order), _BAND_POINTS)
            axes.fill_between(
                predicted[order][kept], low[kept], high[kept], color=canvas.ORANGE, alpha=0.15, linewidth=0
            )
        canvas.points(axes, predicted, y)
        ticks.linear(axes.xaxis)
        ticks.linear(axes.yaxis)
        charts.append(
            canvas.chart(axes, title, f"A perfect prediction lies on the dashed line.{band}{thinned}")
        )
    return charts
