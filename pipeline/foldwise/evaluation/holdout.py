"""Scores the refitted winner on the holdout."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.estimators.model import Model
from foldwise.estimators.outputs import Output
from foldwise.evaluation import estimates, plot_data
from foldwise.evaluation.checks import leaks, results
from foldwise.evaluation.wording import with_interval
from foldwise.search import refitting
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.search.preparing import shape_of
from foldwise.store.summary import ExperimentSummary, HoldoutScore


def scored(
    plan: Plan,
    summary: ExperimentSummary,
    development: Dataset,
    held: Dataset,
    plain: Output,
    output: Output,
    winners: list[str],
) -> ExperimentSummary:
    """`output` is `plain` after any decision. `winners` are those scored on these rows, this one first."""
    truth = Truth.of(held, plan.positive)
    estimate, note = estimates.on_holdout(plan, held, truth, output)
    comparable, notes = estimate, [note]
    # Validation scores are from before the decision, so only the like of them can be a surprise.
    changed = output.prediction is not plain.prediction  # an interval leaves the predictions alone
    if changed and (plain.probability is not None or not metric_of(plan).uses_scores):
        comparable = estimates.on_holdout(plan, held, truth, plain)[0]
        if not np.isclose(comparable.score or 0, estimate.score or 0, rtol=1e-3):
            notes.append(
                "The holdout score is that of the saved model, with its threshold or calibration. Without "
                f"them, as in the validation scores, it is {with_interval(comparable)}."
            )
    twins, looks = (
        int(np.isin(leaks.row_hashes(held), leaks.row_hashes(development)).sum()),
        len(set(winners)),
    )
    found = [
        *leaks.duplicates(twins, len(held), "holdout"),
        *results.holdout_surprise(
            comparable, summary.nested or summary.corrected, plan.sign, plan.settings.cv.in_time_order
        ),
        *results.holdout_reused(looks),
    ]
    score = HoldoutScore(
        **dict(estimate),
        looks=looks,
        rows_key=str(plan.entry.holdout_key),
        winner_key=winners[0],
        baseline=_of_constant(plan, development, held, truth),
    )
    return summary.extended(found, notes, holdout=score)


def output_on(model: Model, held: Dataset) -> Output:
    """Before any decision."""
    return model._before_decision(
        held.features, np.arange(len(held)), replace(shape_of(held), n_labels=len(model.labels))
    )


def _of_constant(plan: Plan, development: Dataset, held: Dataset, truth: Truth) -> float | None:
    baseline = next(candidate for candidate in plan.candidates if candidate.is_baseline)
    try:
        return metric_of(plan).score(truth, output_on(refitting.refit(plan, baseline, development), held))
    except ValueError:  # a user's metric may be undefined for a constant
        return None


def pictures(truth: Truth, output: Output, labels: tuple[str, ...]) -> dict[str, Any]:
    """For a classification's plots."""
    return {
        "confusion": plot_data.confusion(truth, output, labels),
        "roc": plot_data.roc_curves(truth, output, labels),
        "precision_recall": plot_data.precision_recall(truth, output),
        "calibration": plot_data.reliability(truth, output),
    }
