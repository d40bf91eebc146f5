"""summary.json, as far as it is known before the holdout is opened."""

from typing import Any

import pandas as pd

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.selection.rules import Selected
from foldwise.search.metrics import METRICS
from foldwise.store.results import FORMAT

_FEW_FOLDS = 10


def refit_rows(plan: Plan) -> int:
    return plan.rows["sample" if plan.settings.refit.include_holdout else "development"]


def common(plan: Plan) -> dict[str, Any]:
    """What experiments and studies both report."""
    return {
        "format": FORMAT,
        "kind": plan.entry.kind,
        "id": plan.entry.id,
        "name": plan.entry.name,
        "task": plan.task,
        "metric": plan.metric,
        "higher_is_better": METRICS[plan.metric].sign > 0,
        "rows": plan.rows,
        "verdict": None,
        "warnings": [finding.model_dump() for finding in plan.findings],
        "notes": [],
        "data": plan.understood,
    }


def of_selection(
    plan: Plan, development: Dataset, scored: ScoreTable, selected: Selected, comparisons: pd.DataFrame
) -> dict[str, Any]:
    def described(position: int) -> dict[str, Any]:
        candidate = plan.candidates[position]
        scores = {"cv_mean": scored.means[position], "cv_sd": scored.scores[position].std()}
        return {"candidate": candidate.id, "family": candidate.family, "params": candidate.params, **scores}

    cv = plan.settings.cv
    level = comparisons.loc[~comparisons["differs"].astype(bool), "candidate"]
    notes = (
        [f"Under leave-one-out, {plan.metric} is computed on the pooled predictions."]
        if scored.pooled
        else []
    )
    return common(plan) | {
        "rows": plan.rows | {"refit": refit_rows(plan)},
        "positive": None if plan.positive is None else development.labels[plan.positive],
        "candidates": len(plan.candidates) - 1,
        "failed": sum(map(bool, scored.errors[:-1])),
        "splits": len(scored.cells),
        "pooled": scored.pooled,
        "winner": described(selected.winner),
        "selection": {
            "rule": plan.settings.selection,
            "plain_winner": described(selected.plain),
            "reason": selected.reason,
        },
        "baseline": None if scored.errors[-1] else scored.means[-1],
        "not_shown_to_differ": [name for name in level if name != plan.candidates[-1].id]
        if scored.has_spread
        else None,
        "repeats_would_help": cv.kind in ("kfold", "shuffle")
        and cv.shuffle
        and len(scored.cells) <= _FEW_FOLDS,
        "corrected": None,
        "nested": None,
        "holdout": None,
        "notes": notes,
    }
