"""Chooses the default metric, and refuses a metric, weights, a transform or a decision that does not suit."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from foldwise.config.request import Family, Request
from foldwise.config.settings import Task
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.errors import InputError, counted
from foldwise.estimators import weighting
from foldwise.search import building, candidates, own_metric
from foldwise.search.metrics import METRICS, Metric, plain_name
from foldwise.search.own_metric import OwnMetric

_USUAL_METRICS = {"classification": "accuracy", "regression": "mse", "multilabel": "r_precision"}
# From this share of the rows in one class, accuracy hardly tells a good model from a constant.
_DOMINANT = 0.8


def default_metric(request: Request, development: Dataset) -> tuple[str, list[str]]:
    """The metric to use if none is given, with a note if it is not the task's usual one."""
    usual = _USUAL_METRICS[development.task]
    if development.task != "classification" or not request.has_default_metric:
        return usual, []
    share = development.label_counts().max() / len(development)
    if share < _DOMINANT and not request.settings.decision.wanted:
        return usual, []
    why = (
        f"one class has {share:.0%} of the rows"
        if share >= _DOMINANT
        else "a decision rests on probabilities"
    )
    if all(_gives_probabilities(family, request) for family in (*request.families, *request.rivals)):
        return "log_loss", [f"The metric is log_loss, since {why}; metric=accuracy changes that."]
    return "balanced_accuracy", [
        f"The metric is balanced_accuracy, since {why} and a model gives no probabilities."
    ]


def _gives_probabilities(family: Family, request: Request) -> bool:
    axes = candidates.axes_of(family, request, "classification")
    first = {name: axis.values[0] for name, axis in axes.items() if axis.values}
    try:
        estimator = building.build(
            candidates.template(family, request, "classification").with_params(first), 0
        )
    except Exception:  # reported when the candidate is fitted
        return True
    return hasattr(estimator, "predict_proba")


def check_metric(metric: Metric, development: Dataset, held: Dataset) -> None:
    task, n_labels = development.task, len(development.labels)
    if metric.task != task:
        suited = ", ".join(name for name, other in METRICS.items() if other.task == task)
        raise InputError(
            f"metric={metric.name} is for {metric.task}, and the task is {task}. "
            f"Choose from {suited}, or set data.task."
        )
    if metric.two_classes_only and n_labels != 2:
        raise InputError(
            f"metric={metric.name} needs two classes, and the target has {n_labels}. "
            "Try f1_macro or log_loss."
        )
    if plain_name(metric.name) == "mape" and (zeros := int((development.y == 0).sum() + (held.y == 0).sum())):
        raise InputError(
            f"metric={metric.name} divides by the target, which is 0 in {counted(zeros, 'row')}. Try mae."
        )
    weighted = development.weights is not None and not metric.from_cells
    if weighted and isinstance(metric, OwnMetric) and not metric.takes_weights:
        raise InputError(f"With data.weight, {metric.name} needs a parameter named sample_weight.")


def check_log_target(request: Request, development: Dataset, held: Dataset) -> None:
    if all(variant.target != "log" for variant in request.preprocess):
        return
    if development.task != "regression":
        raise InputError(f"preprocess.target=log is for regression, and the task is {development.task}.")
    fitted = (development, held) if request.settings.refit.include_holdout else (development,)
    if len(rows := np.concatenate([part.rows[part.y <= 0] for part in fitted])):
        raise InputError(
            f"preprocess.target=log needs a target above 0, and '{development.reading['target']}' is 0 or "
            f"less in {counted(len(rows), 'row')} (first in data row {rows.min() + 1})."
        )


def for_weights(request: Request, development: Dataset, named: bool) -> tuple[Request, list[str]]:
    """Leaves out the default families that take no weights, with a note. `named` ones are refused."""
    if development.weights is None:
        return request, []
    unable = [family for family in request.families if not _takes_weights(family, request, development)]
    kept = tuple(family for family in request.families if family not in unable)
    names = " and ".join(family.name for family in unable if not kept or (named and not family.auto))
    if names:
        raise InputError(
            f"model={names} cannot take row weights. Choose another model, or unset data.weight."
        )
    notes = [f"{family.name} is left out, since it cannot take row weights." for family in unable]
    return request.model_copy(update={"families": kept}), notes


def _takes_weights(family: Family, request: Request, development: Dataset) -> bool:
    try:
        estimator = building.build(candidates.template(family, request, development.task), 0)
        return weighting.keyword(estimator) is not None
    except (TypeError, AttributeError):  # it cannot be built without a setting from its grid
        return True


def check_weights(development: Dataset, held: Dataset, split_plan: SplitPlan, pooled: bool) -> None:
    if (weights := development.weights) is None:
        return
    parts = {"the holdout": held.weights} if len(held) else {}
    for index in split_plan.main.folds[:1] if pooled else split_plan.main.folds:
        split = split_plan.split(index)
        parts[f"fold {index}'s training part"] = weights[split.train].sum(keepdims=True)
        parts |= {} if pooled else {f"fold {index}": weights[split.validation].sum(keepdims=True)}
    for name, part in parts.items():
        if not np.any(part):
            raise InputError(f"data.weight is 0 in every row of {name}. Remove the rows that weigh nothing.")


def check_decision(
    request: Request, metric: Metric, development: Dataset, held: Dataset, split_plan: SplitPlan
) -> None:
    settings = request.settings
    decision, task, n_labels = settings.decision, development.task, len(development.labels)
    if decision.wanted and settings.refit.include_holdout and len(held.labels) > n_labels:
        raise InputError(
            f"Only the holdout has the class '{held.labels[-1]}', so no decision can be made for it. "
            "Unset refit.include_holdout."
        )
    if decision.has_threshold and (task != "classification" or n_labels != 2):
        found = f"the target has {n_labels}" if task == "classification" else f"the task is {task}"
        raise InputError(
            f"decision.{'gains' if decision.gains else 'threshold'} needs two classes, and {found}. "
            "To act on one class, make the target say whether a row is in it."
        )
    if (gains := decision.gains) and (gains.tp <= gains.fn or gains.tn <= gains.fp):
        raise InputError(
            "decision.gains leaves nothing to decide unless tp is above fn, and fp is below tn. "
            "Costs are negative, as in 'decision.gains={tp:90,fp:-10}'."
        )
    by_metric = decision.threshold == "auto" and not decision.gains and not request.has_default_metric
    if by_metric and (metric.uses_scores or metric.from_cells):
        raise InputError(
            f"decision.threshold=auto goes by the metric, and {metric.name} does not depend on a threshold. "
            "Give decision.gains, or a metric such as f1, mcc or balanced_accuracy."
        )
    if decision.calibrate and task != "classification":
        raise InputError(f"decision.calibrate is for classification, and the task is {task}.")
    if decision.coverage:
        if task != "regression":
            raise InputError(f"decision.coverage is for regression, and the task is {task}.")
        rows = len(np.unique(np.concatenate([split_plan.validation(at) for at in split_plan.main.folds])))
        if rows < (needed := math.ceil(round(decision.coverage / (1 - decision.coverage), 6))):
            raise InputError(
                f"decision.coverage={decision.coverage} needs {needed:,} validation rows, "
                f"and there are {rows:,}."
            )


def implied_task(request: Request) -> Task | None:
    """The one task that the metric, the families and the other settings all suit, if there is one."""
    settings, tasks = request.settings, set[Any](("classification", "regression"))
    if settings.metric and not settings.metric_modules:
        with suppress(InputError):  # reported later
            tasks &= {own_metric.chosen(request, "", (), "").task}
    families = (*request.families, *request.rivals) if request.families_chosen else ()
    each = [tasks if family.auto else set(family.estimator) for family in families]
    # One classifier among a benchmark's methods does not make classes of every table's prices.
    tasks = tasks.intersection(*([set().union(*each)] if request.rivals else each))
    if settings.decision.coverage or any(variant.target == "log" for variant in request.preprocess):
        tasks &= {"regression"}
    return tasks.pop() if len(tasks) == 1 else None
