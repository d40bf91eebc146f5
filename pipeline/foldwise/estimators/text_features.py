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
_DIRECTIONS, _FEWEST_DIRECTIONS = 16, 6
_ROWS_FOR_DIRECTIONS = 4_000
# For each block of length 1: a vector has one, and terms have two.
_PENALTIES = np.array([0.5, 1.5, 4.0, 10.0])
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
        penalties = _PENALTIES * len(texts) ** 0.5 * (1 if self.embed else 2)
        coefficients, predicted = _ridge(matrices, dataset, rows, seed, penalties)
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


def _ridge(
    matrices: list[Any], dataset: Dataset, rows: np.ndarray, seed: int, penalties: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each matrix's coefficients from all the rows, and each row's prediction from an inner split."""
    targets = target_columns(dataset, rows)
    targets = targets / (targets.std(axis=0).max() or 1)
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    weights, splits = weights / (weights.mean() or 1), list(inner_splits(dataset, rows, seed))

    learn, judge = splits[-1]
    tried = _fits(matrices, targets, [(weights * learn, penalty) for penalty in penalties])
    truth = _centred(targets, weights * judge)[judge] * weights[judge, None]
    penalty = penalties[np.argmax([_agreement(fitted[judge], truth) for _, fitted in tried])]

    predicted = np.zeros(targets.shape, np.float32)
    fits = _fits(
        matrices, targets, [*((weights * learn, penalty) for learn, _ in splits), (weights, penalty)]
    )
    for (_, encode), (_, fitted) in zip(splits, fits, strict=False):
        predicted[encode] = fitted[encode]
    return next(fits)[0], predicted


def _fits(
    matrices: list[Any], targets: np.ndarray, wanted: list[tuple[np.ndarray, float]]
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """For each of some row weights and a penalty: the matrices' coefficients, and every row's prediction."""
    width = targets.shape[1]
    for start in range(0, len(wanted), at_once := max(1, _FITS_AT_ONCE // width)):
        weights, penalties = zip(*wanted[start : start + at_once], strict=True)
        roots = np.repeat(np.sqrt(np.column_stack(weights), dtype="f4"), width, axis=1)
        centred = np.hstack([_centred(targets, own) for own in weights], dtype="f4")
        duals = _solved(matrices, roots, centred, np.repeat(penalties, width).astype("f4"))
        coefficients = [matrix.T @ duals for matrix in matrices]
        fitted: Any = sum(matrix @ own for matrix, own in zip(matrices, coefficients, strict=True))
        for at in range(0, duals.shape[1], width):
            yield [own[:, at : at + width] for own in coefficients], fitted[:, at : at + width]


def _solved(matrices: list[Any], roots: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The dual solution for each column of `targets`, whose rows are weighted by `roots` squared.

    They are solved as one system, because a pass over the text costs little more for many fits than for one.
    """

    def times(flat: np.ndarray) -> np.ndarray:
        duals = flat.reshape(roots.shape)
        weighted = roots * duals
        return (
            roots * sum(matrix @ (matrix.T @ weighted) for matrix in matrices) + penalties * duals
        ).ravel()

    system = LinearOperator((roots.size, roots.size), times, dtype=np.float32)
    duals, _ = cg(system, (roots * targets).ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
    return roots * duals.reshape(roots.shape)


def _centred(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return targets - weights @ targets / (weights.sum() or 1)


def _agreement(predicted: np.ndarray, truth: np.ndarray) -> float:
    """In proportion to their correlation, since the model that gets the prediction can rescale it."""
    spread = np.linalg.norm(predicted - predicted.sum(axis=0) / max(1, len(predicted)))
    return float((predicted * truth).sum() / (spread or 1))
