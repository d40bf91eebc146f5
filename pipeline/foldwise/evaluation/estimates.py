"""Estimates of the winner's score on new data: corrected for selection bias, nested, and on the holdout."""

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.estimators.outputs import Output
from foldwise.evaluation import bootstrap, comparisons
from foldwise.evaluation.choice import Competition
from foldwise.evaluation.score_table import ScoreTable
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.store.summary import Corrected, Estimate, Nested, OuterFold

_FEW_UNITS = 20
# A metric from outside the table is called for every draw: the most candidates, and predictions in all.
_MOST_SLOW_CANDIDATES, _MOST_SLOW_PREDICTIONS = 30, 300_000


def corrected(
    plan: Plan, scored: ScoreTable, development: Dataset, winner: int
) -> tuple[Corrected | None, str | None]:
    """The corrected score, or else a sentence on why there is none."""
    settings = plan.settings
    remedy = "" if settings.nested.folds else " nested.folds=5 estimates it by refitting."
    if settings.cv.in_time_order or development.times is not None:
        return None, f"No corrected score: resampling rows is not valid for data in time order.{remedy}"
    if settings.selection != "best":
        return None, f"No corrected score: it describes selection=best, not {settings.selection}.{remedy}"
    if scored.metric.from_cells:
        return None, "No corrected score: this scorer is known only for whole folds."
    count = len(scored.contenders)
    many = count > _MOST_SLOW_CANDIDATES or count * len(scored.rows) > _MOST_SLOW_PREDICTIONS
    if scored.metric.is_slow and (many or settings.search.budgeted):
        return (
            None,
            f"No corrected score: {plan.metric} is too slow to resample for these candidates.{remedy}",
        )
    outputs = {at: scored.pooled_output(at) for at in scored.contenders}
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
    assert estimate.score is not None
    optimism = scored.metric.sign * (plain - estimate.score)
    return Corrected(**dict(estimate), optimism=optimism, pooled=plain), None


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
    units, unit = bootstrap.units_of(holdout)
    count = len(np.unique(units))
    note = (
        f"The holdout's interval is rough: it rests on few {unit} ({count})."
        if 1 < count < _FEW_UNITS
        else None
    )
    return bootstrap.holdout_estimate(metric_of(plan), truth, output, units, plan.settings.seed), note
