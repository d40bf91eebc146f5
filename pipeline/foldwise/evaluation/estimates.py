"""Estimates of the winner's score on new data: corrected for selection bias, nested, and on the holdout."""

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.estimators.outputs import Output
from foldwise.evaluation import bootstrap, comparisons
from foldwise.evaluation.choice import Competition
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.units import FEWEST, Units
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.store.summary import Corrected, Estimate, Nested, OuterFold

_FEW_UNITS = 10


def corrected(plan: Plan, evidence: Evidence | None, winner: int) -> tuple[Corrected | None, str | None]:
    """The corrected score, or else a sentence on why there is none."""
    settings = plan.settings
    if evidence is None and metric_of(plan).from_cells:
        return None, "No corrected score: this scorer is known for whole folds only, and there is one."
    if evidence is None:
        return None, f"No corrected score: it needs two folds, or {FEWEST} validation rows or groups."
    if settings.selection != "best":
        remedy = " The same command with nested.folds=5 estimates this rule's score, and reuses these fits."
        return None, (
            f"No corrected score: it describes selection=best, not {settings.selection}."
            + ("" if settings.nested.folds or plan.search or settings.ensemble else remedy)
        )
    return evidence.corrected(winner, evidence.scored.contenders), None


def nested(competition: Competition) -> tuple[Nested | None, str | None]:
    """Each outer fold scores the candidate that the whole selection picks from its training rows."""
    rounds, folds = competition.split_plan.nested, []
    if not rounds:
        return None, None
    outer = competition.scores([one.outer for one in rounds if one.outer is not None])
    for fold, one in enumerate(rounds):
        selected = competition.select(one)
        if selected is None or np.isnan(score := outer.scores[selected.winner, fold]):
            return None, f"No nested score: on outer fold {fold} no candidate could be chosen and scored."
        winner = outer.candidates[selected.winner]
        folds.append(
            OuterFold(fold=fold, candidate=winner.id, family=winner.family, params=winner.params, score=score)
        )
    scores = np.array([fold.score for fold in folds])
    margin = comparisons.half_width(
        comparisons.corrected_error(scores, outer.validation_per_train), len(scores)
    )
    low, high = outer.metric.clipped(scores.mean() + np.array([-margin, margin]))
    return Nested(score=scores.mean(), low=low, high=high, sd=scores.std(), folds=folds), None


def on_holdout(plan: Plan, holdout: Dataset, truth: Truth, output: Output) -> tuple[Estimate, str | None]:
    """The holdout score, and a note if its interval is rough."""
    units = Units.of(holdout, in_order=plan.settings.cv.in_time_order)
    estimate = bootstrap.holdout_estimate(metric_of(plan), truth, output, units.codes, plan.settings.seed)
    note = f"The holdout's interval is rough: it rests on few {units.name} ({units.count})."
    return estimate, note if 1 < units.count < _FEW_UNITS else None
