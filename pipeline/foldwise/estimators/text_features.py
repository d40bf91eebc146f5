"""Text as a few numbers, for the models that cannot take thousands of terms.

They are each column's length and main directions, and what a ridge regression predicts from all the text.
Embeddings give directions and a prediction of their own.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from foldwise.data.dataset import Dataset, Features
from foldwise.data.text import Text
from foldwise.estimators import sharing, text_ridge
from foldwise.estimators.terms import Terms

# Shared by the columns.
_DIRECTIONS, _FEWEST_DIRECTIONS = 16, 6
_ROWS_FOR_DIRECTIONS = 4_000


class TextFeatures:
    """With `embed`, from that model's vectors, and otherwise from the terms."""

    def __init__(self, key: str, embed: str | None) -> None:
        self.key, self.embed = key, embed
        self.terms_: dict[str, Terms] = {}
        # By column: from its terms or vector to its directions, and then to its part of the prediction.
        self.projections_: dict[str, np.ndarray] = {}
        self.n_predictions_ = 0

    @classmethod
    def fitted(
        cls, dataset: Dataset, rows: np.ndarray, seed: int, embed: str | None
    ) -> tuple["TextFeatures", np.ndarray]:
        """With the training rows' columns, in which each prediction comes from other rows."""
        texts = dataset.features.texts
        seen = [
            text.vectors[embed][text.codes[rows]] if embed else text.hashes()[rows] for text in texts.values()
        ]
        made = cls(sharing.key_of(dataset, rows, seed, embed, list(texts), seen), embed)
        return sharing.once(made.key, lambda: (made, made._fit(dataset, rows, seed)))

    @property
    def nbytes(self) -> int:
        return sum(projection.nbytes for projection in self.projections_.values())

    @property
    def names(self) -> list[str]:
        kind, names = "embedding" if self.embed else "terms", []
        for name, projection in self.projections_.items():
            names += [f"{name} ({kind} {at + 1})" for at in range(projection.shape[1] - self.n_predictions_)]
            names += [] if self.embed else [f"{name} (length)"]
        joined = " + ".join(self.projections_)
        return names + [f"{joined} (prediction {at + 1} from {kind})" for at in range(self.n_predictions_)]

    def transform(self, features: Features, rows: np.ndarray) -> np.ndarray:
        columns, prediction = [], np.zeros((len(rows), self.n_predictions_), np.float32)
        for name in self.projections_:
            text = features.texts[name]
            projected = self._projected(name, text)[text.codes[rows]]
            columns += [projected[:, : -self.n_predictions_]]
            columns += [] if self.embed else [np.log1p(text.lengths[rows], dtype=np.float32)]
            prediction += projected[:, -self.n_predictions_ :]
        return np.column_stack([*columns, prediction])

    def _fit(self, dataset: Dataset, rows: np.ndarray, seed: int) -> np.ndarray:
        texts = dataset.features.texts
        if not self.embed:
            self.terms_ = {name: Terms(text, rows, len(texts)) for name, text in texts.items()}
        matrices = [self._of_strings(name, text)[text.codes[rows]] for name, text in texts.items()]
        coefficients, predicted = text_ridge.fitted(matrices, dataset, rows, seed)
        self.n_predictions_ = predicted.shape[1]
        count = max(_FEWEST_DIRECTIONS, _DIRECTIONS // len(texts))
        for name, matrix, own in zip(texts, matrices, coefficients, strict=True):
            sample = matrix[:: -(-len(rows) // _ROWS_FOR_DIRECTIONS)]
            directions = randomized_svd(
                sample, min(count, *sample.shape), n_oversamples=4, n_iter=1, random_state=seed
            )[2]
            self.projections_[name] = np.column_stack([directions.T, own]).astype(np.float32, order="C")
        columns = self.transform(dataset.features, rows)
        columns[:, -self.n_predictions_ :] = predicted
        return columns

    def _of_strings(self, name: str, text: Text) -> Any:
        return (
            text.vectors[self.embed].astype(np.float32) if self.embed else self.terms_[name].of_strings(text)
        )

    def _projected(self, name: str, text: Text) -> np.ndarray:
        def project() -> np.ndarray:
            matrix, projection = self._of_strings(name, text), self.projections_[name]
            # BLAS's last digits depend on the other rows, and must not reach single precision.
            return (
                matrix @ projection
                if sparse.issparse(matrix)
                else (matrix @ projection.astype(float)).astype("f4")
            )

        return text.latest(f"projected {self.embed}", self.key, project)
