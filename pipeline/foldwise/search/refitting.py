"""Refits the winner to produce the saved model."""

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.dataset import Dataset
from foldwise.estimators.model import Model
from foldwise.search import building, fitting


def refit(candidate: Candidate, dataset: Dataset, seed: int) -> Model:
    features, rows = dataset.features, np.arange(len(dataset))
    preprocessor = building.preprocessor(candidate).fit(features, rows)
    estimator = building.build(candidate, seed, dataset.labels)
    fitting.fit(estimator, preprocessor.transform(features, rows), np.array(dataset.y), seed)
    needed = [*dataset.reading["text"], *([] if candidate.input == "counts" else features.columns)]
    reading = dataset.reading | {"columns": [c for c in dataset.reading["columns"] if c["name"] in needed]}
    vocabulary = features.documents.vocabulary if features.documents else None
    return Model(dataset.task, dataset.labels, reading, vocabulary, preprocessor, estimator)
