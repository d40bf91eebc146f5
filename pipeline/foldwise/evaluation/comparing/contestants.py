"""Checks that results can be compared, and settles the metric."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foldwise.config.recorded import request_of
from foldwise.config.settings import Scoring
from foldwise.errors import InputError
from foldwise.search import own_metric
from foldwise.search.metrics import Metric, Truth
from foldwise.store.results import Result


def check(results: Sequence[Result]) -> None:
    for result in results:
        if result.summary.kind == "study":
            raise InputError(f"{result.folder} is a study, which has no model to compare.")
    for what, (first, *others) in {
        "tasks": [result.summary.task for result in results],
        "targets": [target_of(result) for result in results],
    }.items():
        if others and others[0] != first:
            raise InputError(f"A and B have different {what}: '{first}' and '{others[0]}'.")


def target_of(result: Result) -> str:
    return next(column.name for column in result.summary.data.columns if column.role == "target")


def metric_for(first: Result, name: str | None, classes: tuple[Any, ...], truth: Truth) -> Metric:
    """The metric that was asked for, or else A's."""
    request, task = request_of(first), first.summary.task
    if name:
        scoring = request.settings.scoring if name == request.settings.metric else Scoring()
        settings = request.settings.model_copy(update={"metric": name, "scoring": scoring})
        request = request.model_copy(
            update={"settings": settings, "scorers": None, "code_folder": str(Path.cwd())}
        )
    metric = own_metric.chosen(request, task, classes, first.summary.metric)
    if metric.task != task or (metric.two_classes_only and first.experiment.positive is None):
        raise InputError(f"metric={metric.name} does not suit this target.")
    return (
        own_metric.chosen(own_metric.directed(request, metric, truth), task, classes, metric.name)
        if name
        else metric
    )


def truth_for(first: Result, y: Any, labels: Sequence[str], weights: Any) -> Truth:
    positive = first.experiment.positive
    if positive is not None and positive not in labels:
        raise InputError(f"B does not know '{positive}', the positive label of A.")
    return Truth(y, len(labels), None if positive is None else labels.index(positive), weights)


def metric_note(results: Sequence[Result], name: str | None) -> list[str]:
    first, last = results[0].summary.metric, results[-1].summary.metric
    return (
        []
        if name or first == last
        else [f"The metric is A's. B was chosen by {last}: metric={last} uses that."]
    )
