"""A preprocessor that first adds columns: those that stand for free text, and generated ones."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.data.dataset import Dataset, Features
from foldwise.estimators.encoder import Encoder
from foldwise.estimators.generated import Generated
from foldwise.estimators.key_terms import KeyTerms
from foldwise.estimators.text_features import TextFeatures


class Enriched:
    """`views` says how text is read: None stands for its terms, and a name for that model's embeddings.

    `documents` says whether the inner preprocessor also gets the counted words.
    """

    def __init__(
        self, inner: Any, views: tuple[str | None, ...], generate: str | None, documents: bool
    ) -> None:
        self.inner, self.views, self.generate, self.documents = inner, views, generate, documents

    def fit_transform(self, dataset: Dataset, rows: np.ndarray, seed: int) -> Any:
        fits: list[tuple[Any, np.ndarray]] = [
            TextFeatures.fitted(dataset, rows, seed, one) for one in self.views
        ]
        if self.generate in ("terms", "all") and None in self.views:
            fits.append(KeyTerms.fitted(dataset, rows, seed))
        if self.generate and self.generate != "terms":
            fits.append(Generated.fitted(dataset, rows, seed, self.generate))
        self.adders_, self.inner = [adder for adder, _ in fits], copy.copy(self.inner)
        features = self._with(dataset.features, rows, [columns for _, columns in fits])
        own = replace(replace(dataset, features=Features({})).take(rows), features=features)
        return fit_transform(self.inner, own, np.arange(len(rows)), seed)

    def transform(self, features: Features, rows: np.ndarray) -> Any:
        added = [adder.transform(features, rows) for adder in self.adders_]
        return self.inner.transform(self._with(features, rows, added), np.arange(len(rows)))

    def _with(self, features: Features, rows: np.ndarray, added: list[np.ndarray]) -> Features:
        columns = {name: column[rows] for name, column in features.columns.items()}
        for adder, matrix in zip(self.adders_, added, strict=True):
            for name, column in zip(adder.names, matrix.T, strict=True):
                while name in columns:
                    name += "'"
                columns[name] = column.astype(float)
        documents = features.documents if self.documents else None
        return Features(
            columns,
            documents and replace(documents, counts=documents.counts[rows]),
            texts={name: text[rows] for name, text in features.texts.items()},
        )


def fit_transform(preprocessor: Any, dataset: Dataset, rows: np.ndarray, seed: int) -> Any:
    """Fits any of the built-in preprocessors, and gives the estimator's input for the training rows."""
    if isinstance(preprocessor, Encoder | Enriched):
        return preprocessor.fit_transform(dataset, rows, seed)
    return preprocessor.fit(dataset.features, rows).transform(dataset.features, rows)


def share_fits(preprocessors: Iterable[Any]) -> None:
    """Makes equal fits of text one object, so that an ensemble is saved with one copy."""
    first: dict[str, TextFeatures | KeyTerms] = {}
    for one in preprocessors:
        if isinstance(one, Enriched):
            one.adders_ = [
                first.setdefault(own.key, own) if isinstance(own, TextFeatures | KeyTerms) else own
                for own in one.adders_
            ]


def innermost(preprocessor: Any) -> Any:
    return preprocessor.inner if isinstance(preprocessor, Enriched) else preprocessor
