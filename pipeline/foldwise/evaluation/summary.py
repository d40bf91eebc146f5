"""Builds the part of summary.json that is known before the holdout is scored."""

from typing import Any

import pandas as pd

from foldwise.config.plan import ENSEMBLE, Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.selection.rules import Selected
from foldwise.search.ordering import first_best
from foldwise.store.summary import (
    Corrected,
    EnsembleSummary,
    ExperimentSummary,
    Member,
    Nested,
    Scored,
    Selection,
    TestedOn,
)

_FEW_FOLDS = 10


def refit_rows(plan: Plan) -> int:
    return plan.rows["sample" if plan.settings.refit.include_holdout else "development"]


def common_fields(plan: Plan) -> dict[str, Any]:
    """The fields that experiments and studies both take from their plan."""
    return {
        "id": plan.entry.id,
        "name": plan.entry.name,
        "task": plan.task,
        "metric": plan.metric,
        "higher_is_better": plan.sign > 0,
        "data": plan.data,
    }


def of_selection(
    plan: Plan,
    development: Dataset,
    scored: ScoreTable,
    selected: Selected,
    comparisons: pd.DataFrame,
    corrected: Corrected | None,
    nested: Nested | None,
) -> ExperimentSummary:
    cv, baseline = plan.settings.cv, scored.baseline
    level = comparisons.loc[~comparisons["differs"].astype(bool), "candidate"]
    pooling = f"Under leave-one-out, {plan.metric} is computed on the pooled predictions."
    return ExperimentSummary(
        **common_fields(plan),
        rows=plan.rows | {"refit": refit_rows(plan)},
        warnings=list(plan.findings),
        notes=[pooling] if scored.pooled else [],
        positive=None if plan.positive is None else development.labels[plan.positive],
        candidates=len(scored.contenders) + len(scored.failures),
        failed=len(scored.failures),
        splits=len(scored.cells),
        pooled=scored.pooled,
        winner=_described(scored, selected.winner),
        alternative=_alternative(scored, selected.winner),
        selection=Selection(
            rule=plan.settings.selection,
            plain_winner=_described(scored, selected.plain),
            reason=selected.reason,
        ),
        baseline=None if scored.errors[baseline] else scored.means[baseline],
        not_shown_to_differ=[name for name in level if name != scored.candidates[baseline].id]
        if len(comparisons)
        else None,
        repeats_would_help=cv.kind in ("kfold", "shuffle") and cv.shuffle and len(scored.cells) <= _FEW_FOLDS,
        corrected=corrected,
        nested=nested,
        search=plan.search.summary if plan.search else None,
    )


def tested_on(evidence: Evidence | None) -> TestedOn | None:
    if evidence is None:
        return None
    units = evidence.units
    return (
        TestedOn(unit=units.name, count=units.count)
        if units
        else TestedOn(unit="folds", count=len(evidence.scored.cells))
    )


def of_ensemble(
    scored: ScoreTable, members: list[Candidate], weights: list[float], temperature: float | None
) -> dict[str, Any]:
    """The summary's fields for the ensemble, which is the last candidate."""
    *singles, last = scored.contenders
    position = {candidate.id: at for at, candidate in enumerate(scored.candidates)}
    ensemble = EnsembleSummary(
        candidate=scored.candidates[last].id,
        cv_mean=scored.means[last],
        members=[
            Member(**dict(_described(scored, position[member.id])), weight=weight)
            for member, weight in zip(members, weights, strict=True)
        ],
        temperature=temperature,
    )
    best = singles[first_best(scored.gains.overall[singles])]
    return {"ensemble": ensemble, "best_single": _described(scored, best)}


def _alternative(scored: ScoreTable, winner: int) -> Scored | None:
    """The best that is one equation, or else the best of another family, or else the runner-up."""
    own = scored.candidates[winner].family
    others = {at: scored.candidates[at].family for at in scored.contenders if at != winner}
    different = [at for at, family in others.items() if family not in (own, ENSEMBLE)]
    cells = scored.cells[0]
    simple = [] if cells[winner].equation else [at for at in different if cells[at].equation]
    if not (among := simple or different or list(others)):
        return None
    return _described(scored, among[first_best(scored.gains.overall[among])])


def _described(scored: ScoreTable, position: int) -> Scored:
    candidate = scored.candidates[position]
    return Scored(
        candidate=candidate.id,
        family=candidate.family,
        params=candidate.params,
        cv_mean=scored.means[position],
        cv_sd=scored.scores[position].std(),
    )
