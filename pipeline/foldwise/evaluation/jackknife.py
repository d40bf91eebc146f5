"""How scores would vary with other rows, found by leaving out one block of stored predictions at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from foldwise.estimators.outputs import Output
from foldwise.search.metrics import Metric, Truth

_MOST_BLOCKS, _FEWEST_BLOCKS, _MOST_WEIGHTS = 200, 50, 4_000_000
# A metric from outside the table is called once for each block.
_BLOCKS_IF_SLOW = 40
_DRAWS = 2_000


@dataclass(frozen=True, eq=False)
class Spread:
    """Each candidate's gain (its score, signed so that higher is better), and each block's part in its error.

    The gains' covariance is `influences @ influences.T`.
    """

    gains: np.ndarray
    influences: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Spread"]) -> "Spread":
        return cls(np.concatenate([one.gains for one in parts]), np.vstack([one.influences for one in parts]))

    def take(self, candidates: Sequence[int]) -> "Spread":
        return Spread(self.gains[candidates], self.influences[candidates])

    def inflated(self, variance: float) -> "Spread":
        return replace(self, influences=self.influences * variance**0.5)

    def draws(self, seed: int) -> np.ndarray:
        """Normal errors of the gains, as (candidate, draw). Each draw also comes with its sign reversed."""
        half = self.influences @ _normal(self.influences.shape[1], seed)
        return np.hstack([half, -half])


@lru_cache(maxsize=1)
def _normal(blocks: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((blocks, _DRAWS // 2))


def error_and_freedom(influences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standard error over the last axis, and its degrees of freedom: fewer if few blocks make it up."""
    blocks, squares = influences.shape[-1], np.square(influences)
    variance = squares.sum(axis=-1, keepdims=True)
    shares = np.divide(squares, variance, out=np.zeros_like(squares), where=variance > 0)
    # Satterthwaite's approximation. For normal influences the sum of squared shares is near 3 / blocks.
    freedom = 2 / np.maximum(np.square(shares).sum(axis=-1) - 1 / blocks, 2 / (blocks - 1))
    return np.sqrt(variance[..., 0]), freedom


def of_rows(
    metric: Metric,
    truths: Sequence[Truth],
    outputs: Iterable[Sequence[Output]],
    units: np.ndarray,
    seed: int,
) -> Spread:
    """For scores that are means over folds. `outputs` is by candidate and then, like `truths`, by fold.

    `units` holds the code of each prediction, with the folds end to end.
    """
    sizes = [len(truth.y) for truth in truths]
    blocks = _blocks(units, sizes, metric, seed)
    count, folds = blocks.max() + 1, []
    for truth, own in zip(truths, np.split(blocks, np.cumsum(sizes)[:-1]), strict=True):
        present, codes = np.unique(own, return_inverse=True)
        mass = np.bincount(codes, truth.weights)
        folds.append((truth, present, codes, mass / (mass.sum() or 1)))
    gains, influences = [], []
    for by_fold in outputs:
        found = [
            metric.sign * metric.without_each(f[0], o, f[2]) for f, o in zip(folds, by_fold, strict=True)
        ]
        mean, influence = np.mean([scores[-1] for scores in found]), np.zeros(count)
        for (_, present, _, share), scores in zip(folds, found, strict=True):
            within = np.nan_to_num(scores[-1] - scores[:-1]) * (1 - share)
            influence[present] += within + (scores[-1] - mean) * share
        gains.append(mean)
        influences.append((influence - influence.mean()) / len(folds) * np.sqrt(count / (count - 1)))
    return Spread(np.array(gains), np.array(influences))


def of_folds(gains: np.ndarray, validation_per_train: float) -> Spread:
    """From (candidate, fold) alone, with Nadeau and Bengio's correction for the shared training rows."""
    count, means = gains.shape[1], gains.mean(axis=1)
    return Spread(means, (gains - means[:, None]) * np.sqrt((1 / count + validation_per_train) / (count - 1)))


def _blocks(units: np.ndarray, sizes: list[int], metric: Metric, seed: int) -> np.ndarray:
    """Merges units at random into a limited number of blocks, mostly within a fold."""
    most = int(np.clip(_MOST_WEIGHTS // len(units), _FEWEST_BLOCKS, _MOST_BLOCKS))
    _, first, codes = np.unique(units, return_index=True, return_inverse=True)
    fold = np.searchsorted(np.cumsum(sizes), first, "right")
    rank = np.lexsort((np.random.default_rng(seed).permutation(len(first)), fold)).argsort()
    return (rank * min(_BLOCKS_IF_SLOW if metric.is_slow else most, len(first)) // len(first))[codes]
