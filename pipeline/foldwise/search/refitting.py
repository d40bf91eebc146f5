"""Refits the winner, or a member of the winning ensemble, on all the rows that it may use."""

import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.errors import RunError
from foldwise.estimators.model import Model
from foldwise.search import building, fitting


def refit(plan: Plan, candidate: Candidate, dataset: Dataset) -> Model:
    seed, features = plan.settings.seed, dataset.features
    longer = plan.search.longer_for(candidate, len(dataset)) if plan.search else {}
    try:
        preprocessor, X = building.preprocess(candidate, dataset, np.arange(len(dataset)), seed)
        scaled = candidate.model_copy(update={"arguments": candidate.arguments | longer})
        estimator = building.build(scaled, seed, dataset.labels)
        building.fit(estimator, X, np.array(dataset.y), seed)
    except Exception as error:
        raise RunError(f"{candidate.label} failed when refitted: {fitting.reason(error)}") from error
    needed = [*dataset.reading["text"], *([] if candidate.input == "counts" else features.columns)]
    reading = dataset.reading | {"columns": [c for c in dataset.reading["columns"] if c["name"] in needed]}
    vocabulary = features.documents.vocabulary if features.documents else None
    return Model(dataset.task, dataset.labels, reading, vocabulary, preprocessor, estimator)


def whole_sample(plan: Plan, dataset: Dataset, sample: np.ndarray) -> Dataset:
    """The development rows and the holdout together, for refit.include_holdout."""
    rows = dataset.with_features(plan.features).take(sample)
    return rows.with_labels(np.flatnonzero(rows.label_counts())) if rows.labels else rows
