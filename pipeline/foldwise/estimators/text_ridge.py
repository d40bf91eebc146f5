"""Ridge regression on the terms or embeddings of text, with a prediction for each row from other rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, minres

from foldwise.data.dataset import Dataset
from foldwise.estimators.encoder import inner_splits, target_columns

# For each block of length 1: a vector has one, and terms have two.
_PENALTIES = np.array([0.5, 1.5, 4.0, 10.0])
_FITS_AT_ONCE = 32
_TOLERANCE, _MOST_ITERATIONS = 1e-5, 100
# A term's scale is how far the rows that have it lie from the mean target, in standard deviations. That is
# shrunk as if by a few more rows, and has a floor.
_SMOOTHING, _LEAST_SCALE = 2, 0.05


def fitted(
    matrices: list[Any], dataset: Dataset, rows: np.ndarray, seed: int, emphasised: bool = False
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each matrix's coefficients from all the rows, and each row's prediction from an inner split.

    If `emphasised`, each fit first scales the terms by what they say of the target in its own rows.
    """
    targets = target_columns(dataset, rows)
    targets = targets / (targets.std(axis=0).max() or 1)
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    weights, splits = weights / (weights.mean() or 1), list(inner_splits(dataset, rows, seed))
    penalties = _PENALTIES * len(matrices) ** 0.5 * (2 if sparse.issparse(matrices[0]) else 1)
    fit = partial(_fits, matrices, targets, emphasised)

    learn, judge = splits[-1]
    tried = fit([(weights * learn, penalty) for penalty in penalties])
    truth = _centred(targets, weights * judge)[judge] * weights[judge, None]
    penalty = penalties[np.argmax([_agreement(fitted[judge], truth) for _, fitted in tried])]

    predicted = np.zeros(targets.shape, np.float32)
    fits = fit([*((weights * learn, penalty) for learn, _ in splits), (weights, penalty)])
    for (_, encode), (_, fitted) in zip(splits, fits, strict=False):
        predicted[encode] = fitted[encode]
    return next(fits)[0], predicted


def _fits(
    matrices: list[Any], targets: np.ndarray, emphasised: bool, wanted: list[tuple[np.ndarray, float]]
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """For each of some row weights and a penalty: the matrices' coefficients, and every row's prediction."""
    width = targets.shape[1]
    for start in range(0, len(wanted), at_once := max(1, _FITS_AT_ONCE // width)):
        weights, penalties = zip(*wanted[start : start + at_once], strict=True)
        roots = np.repeat(np.sqrt(np.column_stack(weights), dtype="f4"), width, axis=1)
        centred = np.hstack([_centred(targets, own) for own in weights], dtype="f4")
        variances = [_variances(matrix, roots**2, centred, width) if emphasised else 1 for matrix in matrices]
        terms = list(zip(matrices, variances, strict=True))
        duals = _solved(terms, roots, centred, np.repeat(penalties, width).astype("f4"))
        coefficients = [variance * (matrix.T @ duals) for matrix, variance in terms]
        fitted: Any = sum(matrix @ own for matrix, own in zip(matrices, coefficients, strict=True))
        for at in range(0, duals.shape[1], width):
            yield [own[:, at : at + width] for own in coefficients], fitted[:, at : at + width]


def _variances(matrix: Any, weights: np.ndarray, centred: np.ndarray, width: int) -> np.ndarray:
    """The square of each term's scale, in each fit of `width` columns. Rows keep their mean square."""
    has, squares = (
        sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)
        for values in (np.ones_like(matrix.data), np.square(matrix.data))
    )
    of_fits = weights[:, ::width]
    sums = (has.T @ (weights * centred)).reshape(matrix.shape[1], -1, width)
    shifts = np.sqrt(np.square(sums).mean(axis=2)) / (has.T @ of_fits + _SMOOTHING)
    variances, sizes = np.square(shifts + _LEAST_SCALE), squares.T @ of_fits
    variances *= sizes.sum(axis=0) / np.maximum((sizes * variances).sum(axis=0), 1e-9)
    return np.repeat(variances, width, axis=1)


def _solved(
    terms: list[tuple[Any, Any]], roots: np.ndarray, targets: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """The dual solution for each column of `targets`, whose rows are weighted by `roots` squared.

    They are solved as one system, because a pass over the text costs little more for many fits than for one.
    """

    def times(flat: np.ndarray) -> np.ndarray:
        duals = flat.reshape(roots.shape)
        weighted = roots * duals
        fitted = sum(matrix @ (variance * (matrix.T @ weighted)) for matrix, variance in terms)
        return (roots * fitted + penalties * duals).ravel()

    system = LinearOperator((roots.size, roots.size), times, dtype=np.float32)
    # The residual is about the error in the predictions. MINRES lowers it at every step, whereas that of
    # conjugate gradients can jump above the target's own spread where strings repeat.
    duals, _ = minres(system, (roots * targets).ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
    return roots * duals.reshape(roots.shape).astype(np.float32)


def _centred(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return targets - weights @ targets / (weights.sum() or 1)


def _agreement(predicted: np.ndarray, truth: np.ndarray) -> float:
    """In proportion to their correlation, since the model that gets the prediction can rescale it."""
    spread = np.linalg.norm(predicted - predicted.sum(axis=0) / max(1, len(predicted)))
    return float((predicted * truth).sum() / (spread or 1))
