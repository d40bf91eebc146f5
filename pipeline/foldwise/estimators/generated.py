"""Columns that are generated from the user's: residuals, arithmetic on pairs, and mean targets.

Pairs are chosen on the training rows, by how much they explain of what a small forest gets wrong.
"""

import itertools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from foldwise.data.dataset import Dataset, Features, is_category
from foldwise.estimators import sharing
from foldwise.estimators.encoder import cross_fitted_means, inner_splits, level_means, target_columns
from foldwise.estimators.nearby import Nearby, best_plane
from foldwise.estimators.residuals import Residuals

OPERATIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "/": np.divide,
    "*": np.multiply,
    "-": np.subtract,
    "+": np.add,
}
_ROWS_TO_CHOOSE, _COLUMNS_TO_PAIR, _SHORTLIST = 5_000, 14, 60
_MOST_FORMULAS, _MOST_CROSSES, _MOST_MEANS = 12, 6, 60
_BINS = 8
# A number with no more distinct values than this is crossed like a category.
_FEW_VALUES = 12
# With more than this, it may be one side of a plane.
_MANY_VALUES, _COLUMNS_FOR_PLANES = 100, 8
# A number whose values each recur this often may be a code, and gets a mean target too.
_RECURRING = 8


class Generated:
    """`kind` is a value of preprocess.generate."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.residuals_: list[Residuals] = []
        self.formulas_: list[tuple[str, str, str]] = []
        # By one column or two: the hashes of their values, and each one's mean targets with the overall last.
        self.means_: dict[tuple[str, ...], tuple[pd.Index, np.ndarray]] = {}
        self.nearby_: list[Nearby] = []
        # The range of each formula's usual values.
        self.limits_: list[tuple[float, float]] = []

    @classmethod
    def fitted(
        cls, dataset: Dataset, rows: np.ndarray, seed: int, kind: str
    ) -> tuple["Generated", np.ndarray]:
        """With the training rows' columns, in which each mean target comes from other rows."""
        made, features = cls(kind), dataset.features
        seen = {name: _hashes(features, (name,), rows) for name in features.columns}
        key = sharing.key_of(dataset, rows, seed, kind, list(seen.items()))
        return sharing.once(key, lambda: (made, made._fit(dataset, rows, seed)))

    @property
    def nbytes(self) -> int:
        return sum(means.nbytes for _, means in self.means_.values()) + sum(
            2 * one.points.nbytes for one in self.nearby_
        )

    @property
    def names(self) -> list[str]:
        of_means = (
            f"{' x '.join(names)} (mean target {at + 1})"
            for names, (_, means) in self.means_.items()
            for at in range(means.shape[1])
        )
        of_nearby = (name for one in self.nearby_ for name in one.names)
        of_residuals = (name for one in self.residuals_ for name in one.names)
        return [*of_residuals, *(f"({' '.join(one)})" for one in self.formulas_), *of_means, *of_nearby]

    def transform(self, features: Features, rows: np.ndarray) -> np.ndarray:
        means = [
            table[known.get_indexer(_hashes(features, names, rows))]
            for names, (known, table) in self.means_.items()
        ]
        nearby = [one.transform(features, rows) for one in self.nearby_]
        return np.column_stack([self._calculated(features, rows), *means, *nearby])

    def _calculated(self, features: Features, rows: np.ndarray) -> np.ndarray:
        own = self._with_residuals(features, rows)
        columns = [own.columns[name] for one in self.residuals_ for name in one.names] + [
            np.clip(_evaluated(own, formula), *limits)
            for formula, limits in zip(self.formulas_, self.limits_, strict=True)
        ]
        return np.column_stack([np.empty((len(rows), 0)), *columns])

    def _with_residuals(self, features: Features, rows: np.ndarray) -> Features:
        columns = {name: column[rows] for name, column in features.columns.items()}
        for one in self.residuals_:
            columns |= zip(one.names, one.transform(features, rows).T, strict=True)
        return Features(columns)

    def _fit(self, dataset: Dataset, rows: np.ndarray, seed: int) -> np.ndarray:
        features, targets = dataset.features, target_columns(dataset, rows)
        few = np.sort(np.random.default_rng(seed).permutation(len(rows))[:_ROWS_TO_CHOOSE])
        distinct = {
            name: len(pd.unique(column[rows[few]]))
            for name, column in features.columns.items()
            if is_category(column) or column.dtype == float
        }
        numbers = [
            name for name in distinct if not is_category(features.columns[name]) and distinct[name] > 2
        ]
        calculates = self.kind in ("arithmetic", "all")
        if calculates and len(numbers) > 1:
            self.residuals_ = [Residuals(features, numbers, rows[few])]
        sample = self._with_residuals(features, rows[few])
        added = [name for one in self.residuals_ for name in one.names]
        ranked, errors = _errors_of_forest(sample, [*distinct, *added], targets[few], seed)
        if calculates:
            paired = [name for name in ranked if name in numbers or name in added]
            self.formulas_ = _formulas(sample, paired[:_COLUMNS_TO_PAIR], errors)
            self.limits_ = [_limits(_evaluated(sample, one)) for one in self.formulas_]
        ranked = [name for name in ranked if name in distinct]
        numbers.sort(key=ranked.index)
        encoded: list[tuple[str, ...]] = []
        if self.kind in ("targets", "all"):
            encoded = [
                (name,)
                for name in ranked
                if distinct[name] > 2
                and (name not in numbers or _FEW_VALUES < distinct[name] <= len(few) / _RECURRING)
            ]
        if self.kind in ("crosses", "all"):
            levelled = [name for name in ranked if name not in numbers or distinct[name] <= _FEW_VALUES]
            encoded = _crosses(sample, levelled[:_COLUMNS_TO_PAIR], errors) + encoded
        columns, splits = [self._calculated(features, rows)], list(inner_splits(dataset, rows, seed))
        for names in encoded[: max(1, _MOST_MEANS // targets.shape[1])]:
            codes, known = pd.factorize(_hashes(features, names, rows))
            self.means_[names] = pd.Index(known), level_means(codes, targets, len(known))
            columns.append(cross_fitted_means(codes, targets, len(known), splits))
        fine = [name for name in numbers if distinct[name] > _MANY_VALUES and self.kind in ("crosses", "all")]
        if plane := best_plane(features, fine[:_COLUMNS_FOR_PLANES], rows[few], errors):
            self.nearby_ = [Nearby(features, plane, rows, targets)]
            columns.append(self.nearby_[0].cross_fitted(splits))
        return np.column_stack(columns)


def _evaluated(features: Features, formula: tuple[str, str, str]) -> np.ndarray:
    left, operation, right = formula
    with np.errstate(all="ignore"):
        return OPERATIONS[operation](features.columns[left], features.columns[right])


def _limits(values: np.ndarray) -> tuple[float, float]:
    """A division can give any size of number, which would swamp a model that scales its columns."""
    finite = values[np.abs(values) < 1e30]
    low, high = np.quantile(finite, [0.002, 0.998]) if len(finite) else (0, 0)
    return float(low), float(high)


def _hashes(features: Features, names: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
    """Equal in the rows that agree on these columns, in any table."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in (features.columns[name] for name in names):
        if is_category(column):
            own = np.append(pd.util.hash_array(column.categories.to_numpy(object)), np.uint64(0))[
                column.codes[rows]
            ]
        elif column.dtype == float:  # in single precision, as files may have them
            values = np.nan_to_num(np.clip(column[rows], -1e38, 1e38), nan=2e38)
            own = pd.util.hash_array(values.astype(np.float32) + 0)
        else:
            own = pd.util.hash_array(np.asarray(column[rows]))
        hashes = hashes * np.uint64(1_000_003) ^ own
    return hashes


def _errors_of_forest(
    features: Features, names: list[str], targets: np.ndarray, seed: int
) -> tuple[list[str], np.ndarray]:
    """The columns, the most important first, and each row's error by the trees that did not see it."""
    if not names:
        return [], targets
    columns = []
    for name in names:
        if is_category(column := features.columns[name]):
            codes, known = pd.factorize(column.codes)
            halves = np.arange(len(codes)) % 2 == 0
            columns.append(
                cross_fitted_means(codes, targets[:, :1], len(known), [(halves, ~halves), (~halves, halves)])
            )
        else:
            columns.append(pd.Series(column).rank(na_option="top").to_numpy())
    forest = ExtraTreesRegressor(
        24,
        min_samples_leaf=4,
        max_features=min(len(names), 12),
        bootstrap=True,
        oob_score=True,
        random_state=seed,
    )
    centred = targets - targets.mean(axis=0)
    with warnings.catch_warnings(action="ignore"):  # of a row that every tree saw
        forest.fit(np.column_stack(columns), centred.squeeze(axis=1) if centred.shape[1] == 1 else centred)
    errors = centred - forest.oob_prediction_.reshape(centred.shape)
    return [
        names[at] for at in np.argsort(-forest.feature_importances_, kind="stable")
    ], errors - errors.mean(axis=0)


def _formulas(features: Features, names: list[str], errors: np.ndarray) -> list[Any]:
    offered = {
        (left, operation, right): _binned(_evaluated(features, (left, operation, right)))
        for left, right in itertools.combinations(names, 2)
        for operation in OPERATIONS
    }
    singles = [_binned(features.columns[name]) for name in names]
    return _chosen(offered, singles, errors, min(_MOST_FORMULAS, len(names)))


def _crosses(features: Features, names: list[str], errors: np.ndarray) -> list[Any]:
    codes = {name: pd.factorize(features.columns[name], use_na_sentinel=False)[0] for name in names}
    offered = {
        (left, right): pd.factorize(codes[left] * len(errors) + codes[right])[0]
        for left, right in itertools.combinations(names, 2)
    }
    return _chosen(offered, list(codes.values()), errors, _MOST_CROSSES)


def _chosen(
    offered: dict[Any, np.ndarray], singles: list[np.ndarray], errors: np.ndarray, most: int
) -> list[Any]:
    """Greedily, the groupings of the rows that best explain the errors that single columns do not."""
    for codes in singles:
        errors = errors - _explained(codes, errors)[1]
    shortlist, chosen = list(offered), list[Any]()
    while shortlist and len(chosen) < most:
        gains = {one: _explained(offered[one], errors)[0] for one in shortlist}
        best, *shortlist = sorted(gains, key=lambda one: -gains[one])[:_SHORTLIST]
        if gains[best] <= 0:
            break
        chosen.append(best)
        errors = errors - _explained(offered[best], errors)[1]
    return chosen


def _explained(codes: np.ndarray, errors: np.ndarray) -> tuple[float, np.ndarray]:
    """The squared error that groups explain beyond what chance would, and each row's part of it."""
    sizes = np.bincount(codes)[:, None] + _BINS
    sums, squares = (
        np.column_stack([np.bincount(codes, one) for one in part.T]) for part in (errors, errors**2)
    )
    return float(((sums**2 - squares) / sizes).sum()), (sums / sizes)[codes]


def _binned(values: np.ndarray) -> np.ndarray:
    sample = np.sort(values[:: len(values) // 400 + 1])
    return np.searchsorted(sample[len(sample) * np.arange(1, _BINS) // _BINS], values)
