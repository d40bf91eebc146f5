"""What to expect from the winner: its score corrected for selection, and nested cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import Round
from foldwise.evaluation import bootstrap, comparisons
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.selection.rules import Selected


def corrected(
    plan: Plan, scored: ScoreTable, development: Dataset, winner: int
) -> tuple[dict[str, Any] | None, str | None]:
    """The corrected score, or else a sentence on why there is none."""
    settings = plan.settings
    remedy = "" if settings.nested.folds else " nested.folds=5 estimates it by refitting."
    if settings.cv.kind == "time" or development.times is not None:
        return None, f"No corrected score: resampling rows is not valid for data in time order.{remedy}"
    if settings.selection != "best":
        return None, f"No corrected score: it describes selection=best, not {settings.selection}.{remedy}"
    outputs = {
        at: scored.pooled_output(at) for at in range(len(plan.candidates) - 1) if not scored.errors[at]
    }
    units = scored.rows if development.groups is None else development.groups[scored.rows]
    estimate = bootstrap.selection_corrected(
        scored.metric, scored.pooled_truth, list(outputs.values()), units, settings.seed
    )
    if estimate is None:
        return (
            None,
            f"No corrected score: it needs at least {bootstrap.FEWEST_UNITS} validation rows or groups.",
        )
    plain = scored.metric.score(scored.pooled_truth, outputs[winner])
    return asdict(estimate) | {
        "optimism": scored.metric.sign * (plain - estimate.score),
        "pooled": plain,
    }, None


def nested(
    plan: Plan, rounds: Sequence[Round], outer: ScoreTable, select: Callable[[Round], Selected | None]
) -> tuple[dict[str, Any] | None, str | None]:
    """Each outer fold scores the candidate that the whole selection picks from its training rows."""
    folds = []
    for fold, one in enumerate(rounds):
        selected = select(one)
        if selected is None or np.isnan(score := outer.scores[selected.winner, fold]):
            return None, f"No nested score: on outer fold {fold} no candidate could be chosen and scored."
        winner = plan.candidates[selected.winner]
        folds.append(
            {
                "fold": fold,
                "candidate": winner.id,
                "family": winner.family,
                "params": winner.params,
                "score": score,
            }
        )
    scores = np.array([fold["score"] for fold in folds])
    margin = comparisons.half_width(
        comparisons.corrected_error(scores, outer.validation_per_train), len(scores)
    )
    low, high = outer.metric.clipped(scores.mean() + np.array([-margin, margin]))
    return {"score": scores.mean(), "low": low, "high": high, "sd": scores.std(), "folds": folds}, None
