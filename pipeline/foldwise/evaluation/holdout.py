"""Scores the refitted winner on the holdout."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.estimators.model import Model
from foldwise.estimators.outputs import Output
from foldwise.evaluation import estimates, plot_data
from foldwise.evaluation.checks import results
from foldwise.search import refitting
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.search.preparing import shape_of
from foldwise.search.thresholds import OwnThreshold
from foldwise.store.looks import Look
from foldwise.store.summary import ExperimentSummary, HoldoutScore


def scored(
    plan: Plan,
    summary: ExperimentSummary,
    development: Dataset,
    held: Dataset,
    plain: Output,
    output: Output,
    look: Look,
    looks: int,
) -> ExperimentSummary:
    """`output` is `plain` after any decision. `looks` counts the winners that these rows have scored."""
    truth = Truth.of(held, plan.positive)
    estimate, note = estimates.on_holdout(plan, held, truth, output)
    # Validation scores are from before any calibration, so only their like can be held against them.
    like, metric, own_threshold = None, metric_of(plan), OwnThreshold.of(plan)
    changed = output.prediction is not plain.prediction  # an interval leaves the predictions alone
    if changed and not own_threshold and (plain.probability is not None or not metric.uses_scores):
        like = estimates.on_holdout(plan, held, truth, plain)[0]
        like = None if np.isclose(like.score or 0, estimate.score or 0, rtol=1e-3) else like
    found = [
        *results.holdout_surprise(
            like or estimate, summary.nested or summary.corrected, plan.sign, plan.settings
        ),
        *results.holdout_reused(looks),
    ]
    score = HoldoutScore(
        **dict(estimate),
        looks=looks,
        **dict(look),
        baseline=_of_constant(plan, development, held, truth),
        before_decision=like,
    )
    return summary.extended(found, [note], holdout=score)


def output_on(model: Model, held: Dataset) -> Output:
    """Before any decision."""
    return model._before_decision(
        held.features, np.arange(len(held)), replace(shape_of(held), n_labels=len(model.labels))
    )


def _of_constant(plan: Plan, development: Dataset, held: Dataset, truth: Truth) -> float | None:
    baseline = next(candidate for candidate in plan.candidates if candidate.is_baseline)
    try:
        output = output_on(refitting.refit(plan, baseline, development), held)
        if own_threshold := OwnThreshold.of(plan):
            output = own_threshold.applied(truth, output, held.rows)
        return metric_of(plan).score(truth, output)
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
