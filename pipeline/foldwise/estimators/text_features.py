"""Text as a few numbers, for the models that cannot take thousands of terms.

They are each column's length and main directions, and what a ridge regression predicts from all the text.
Embeddings give directions and a prediction of their own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils.extmath import randomized_svd

from foldwise.data.dataset import Dataset, Features
from foldwise.data.text import Text
from foldwise.estimators import sharing
from foldwise.estimators.encoder import inner_splits, target_columns
from foldwise.estimators.terms import Terms

# Shared by the columns.
DIRECTIONS, _FEWEST_DIRECTIONS = 16, 6
_ROWS_FOR_DIRECTIONS = 4_000
_PENALTY, _PENALTY_FOR_VECTORS = 3.0, 1.0
_FITS_AT_ONCE = 32
_TOLERANCE, _MOST_ITERATIONS = 0.02, 30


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
            text.vectors[embed][text.codes[rows]] if embed else text.hashes[rows] for text in texts.values()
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
        penalty = _PENALTY_FOR_VECTORS if self.embed else _PENALTY
        coefficients, predicted = _ridge(matrices, dataset, rows, seed, penalty * len(texts) ** 0.5)
        self.n_predictions_ = predicted.shape[1]
        count = max(_FEWEST_DIRECTIONS, DIRECTIONS // len(texts))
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


def _ridge(
    matrices: list[Any], dataset: Dataset, rows: np.ndarray, seed: int, penalty: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each matrix's coefficients from all the rows, and each row's prediction from an inner split."""
    targets = target_columns(dataset, rows)
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    weights, spread = weights / (weights.mean() or 1), targets.std(axis=0).max() or 1
    splits = [*inner_splits(dataset, rows, seed), (np.ones(len(rows), bool), np.zeros(len(rows), bool))]
    predicted = np.zeros(targets.shape, np.float32)
    for batch in _batches(splits, max(1, _FITS_AT_ONCE // targets.shape[1])):
        roots, centred = [], []
        for learn, _ in batch:
            own = weights * learn
            roots.append(np.repeat(np.sqrt(own)[:, None], targets.shape[1], axis=1))
            centred.append((targets - own @ targets / (own.sum() or 1)) / spread)
        duals = _solved(matrices, np.hstack(roots, dtype="f4"), np.hstack(centred, dtype="f4"), penalty)
        coefficients = [matrix.T @ duals for matrix in matrices]
        fitted = sum(matrix @ own for matrix, own in zip(matrices, coefficients, strict=True))
        for (_, encode), part in zip(batch, np.hsplit(fitted, len(batch)), strict=True):
            predicted[encode] = part[encode]
    return [own[:, -targets.shape[1] :] for own in coefficients], predicted


def _solved(matrices: list[Any], roots: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The dual solution for each column of `targets`, whose rows are weighted by `roots` squared.

    They are solved as one system, because a pass over the text costs little more for many fits than for one.
    """

    def times(flat: np.ndarray) -> np.ndarray:
        duals = flat.reshape(roots.shape)
        weighted = roots * duals
        return (roots * sum(matrix @ (matrix.T @ weighted) for matrix in matrices) + penalty * duals).ravel()

    system = LinearOperator((roots.size, roots.size), times, dtype=np.float32)
    duals, _ = cg(system, (roots * targets).ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
    return roots * duals.reshape(roots.shape)


def _batches(items: list[Any], size: int) -> Iterator[list[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))
