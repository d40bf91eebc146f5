"""Refits the winner, or a member of the winning ensemble, on all the rows that it may use."""

import time

import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data import levels
from foldwise.data.dataset import Dataset
from foldwise.errors import RunError
from foldwise.estimators.linear import mean_if_linear
from foldwise.estimators.model import Model
from foldwise.search import building, fitting, incidents, objects


def refit(plan: Plan, candidate: Candidate, dataset: Dataset, steps: int | None = None) -> Model:
    """With `steps`, as if a search had taken that many."""
    building.check_code_unchanged(plan)
    dataset = dataset.with_log_target() if candidate.logs_target else dataset
    seed, features = plan.settings.seed, dataset.features
    changed = plan.search.for_refit(candidate, len(dataset), steps) if plan.search else {}
    candidate, started = objects.unsplit(candidate), time.perf_counter()
    try:
        preprocessor, X = building.preprocess(candidate, dataset, np.arange(len(dataset)), seed)
        scaled = candidate.model_copy(update={"arguments": candidate.arguments | changed})
        estimator = building.ready_for(scaled, dataset, preprocessor, X, dataset.y, seed)
        raw = features.raw.take(np.arange(len(dataset))) if candidate.object and features.raw else None
        with incidents.refit_limited(plan.settings.train.timeout, candidate.work_with(changed)):
            building.fit(estimator, candidate, X, np.array(dataset.y), raw, dataset.weights, seed)
    except Exception as error:
        raise RunError(f"{candidate.label} failed when refitted: {fitting.reason(error)}") from error
    used = {"features": list(features.columns), "texts": list(features.texts)}
    used = {kind: [] for kind in used} if candidate.input == "counts" else used
    needed = [*dataset.reading["text"], *used["features"], *used["texts"]]
    reading = dataset.reading | {"columns": [c for c in dataset.reading["columns"] if c["name"] in needed]}
    reading = dataset.reading if candidate.object else {k: v for k, v in reading.items() if k != "raw"}
    reading = (
        reading
        | used
        | {"levels": {name: known for name, known in levels.of(features).items() if name in needed}}
    )
    vocabulary = features.documents.vocabulary if features.documents else None
    model = Model(dataset.task, dataset.labels, reading, vocabulary, preprocessor, estimator)
    model.fit_seconds, model.log_target = time.perf_counter() - started, candidate.logs_target
    model.mean_input = mean_if_linear(estimator, X)
    return model


def planned_columns(plan: Plan, dataset: Dataset) -> Dataset:
    return dataset.with_texts(plan.texts, plan.request.counts_words).with_features(plan.features)


def whole_sample(plan: Plan, dataset: Dataset, sample: np.ndarray) -> Dataset:
    """The development rows and the holdout together, for refit.include_holdout."""
    rows = planned_columns(plan, dataset).take(sample)
    return rows.with_labels(np.flatnonzero(rows.label_counts())) if rows.labels else rows
