"""Prepares features for tree ensembles and networks, learning from the training rows alone."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, Features, is_category
from foldwise.estimators.preprocessor import Preprocessor, commonest, expanded

# A category with more levels than this is also target-encoded.
MANY_LEVELS = 32
# A level's mean target is shrunk towards the overall mean, as if by this many more rows.
SMOOTHING = 10
_INNER_FOLDS = 5
_MOST_ENCODED_CLASSES = 20
_TEXT_COMPONENTS = 64


class Encoder:
    """`kind` is `native` (a data frame that keeps gaps and categories) or `encoded` (a float32 matrix).

    Both add the mean target and the frequency of each level of a large category, and text as SVD components.
    """

    def __init__(self, kind: str, max_categories: int = 100, impute: str = "median") -> None:
        self.kind = kind
        self.max_categories = max_categories
        self.impute = impute

    def fit_transform(self, dataset: Dataset, rows: np.ndarray, seed: int) -> Any:
        """Unlike `transform`, this encodes each row from the targets of other rows only."""
        features, targets = dataset.features, target_columns(dataset, rows)
        self._fit_text(features, rows, seed)
        # name -> (levels, their mean targets with the overall mean last, their frequencies)
        self.levels_: dict[str, tuple[pd.Index, np.ndarray, np.ndarray]] = {}
        self.gappy_ = []
        cross_fitted = {}
        for name, column in features.columns.items():
            if not is_category(column):
                self.gappy_ += [name] if self.kind == "encoded" and np.isnan(column[rows]).any() else []
                continue
            present, codes = np.unique(column.codes[rows], return_inverse=True)
            if len(present) > MANY_LEVELS:
                levels = pd.Index([column.categories[at] if at >= 0 else None for at in present], dtype="str")
                shares = np.append(np.bincount(codes), 0) / len(rows)
                self.levels_[name] = (levels, level_means(codes, targets, len(levels)), shares)
                splits = inner_splits(dataset, rows, seed)
                cross_fitted[name] = cross_fitted_means(codes, targets, len(levels), splits)
        derived, everything = self._derived(features, rows, cross_fitted), np.arange(len(rows))
        if self.kind == "encoded":
            most = min(self.max_categories, MANY_LEVELS)
            self.preprocessor_ = Preprocessor("auto", self.impute, True, most).fit(derived, everything)
        else:
            self.categories_ = {
                name: commonest(values[0], values[1], self.max_categories)
                for name, values in expanded(derived, slice(None))
                if isinstance(values, tuple)
            }
        return self._matrix(derived, len(rows))

    def transform(self, features: Features, rows: np.ndarray) -> Any:
        return self._matrix(self._derived(features, rows, {}), len(rows))

    def _fit_text(self, features: Features, rows: np.ndarray, seed: int) -> None:
        self.tfidf_: Preprocessor | None = None
        if features.documents:
            from sklearn.utils.extmath import randomized_svd

            text = Features({}, features.documents)
            self.tfidf_ = Preprocessor("auto").fit(text, rows)
            weights = self.tfidf_.transform(text, rows)
            count = min(_TEXT_COMPONENTS, *weights.shape)
            self.components_ = randomized_svd(weights, count, n_iter=3, random_state=seed)[2].T

    def _derived(self, features: Features, rows: np.ndarray, encoded: dict[str, np.ndarray]) -> Features:
        """The rows' own columns, then the added ones. Keys are positions, so that no two can clash."""
        columns = [column[rows] for column in features.columns.values()]
        columns += [np.isnan(features.columns[name][rows]).astype(float) for name in self.gappy_]
        for name, (levels, means, shares) in self.levels_.items():
            column = features.columns[name]
            # An unseen level gets -1, which selects the overall mean.
            at = levels.get_indexer(pd.Index([*column.categories, None], dtype="str"))[column.codes[rows]]
            columns += [*encoded.get(name, means[at]).T, shares[at]]
        if self.tfidf_:
            columns += list(
                (self.tfidf_.transform(Features({}, features.documents), rows) @ self.components_).T
            )
        return Features({str(at): column for at, column in enumerate(columns)})

    def _matrix(self, derived: Features, n_rows: int) -> Any:
        if self.kind == "encoded":
            matrix = self.preprocessor_.transform(derived, np.arange(n_rows))
            return np.clip(matrix, -1e30, 1e30, out=matrix).astype(np.float32, order="C")
        columns = []
        for name, values in expanded(derived, slice(None)):
            if isinstance(values, tuple):
                known = {level: at for at, level in enumerate(self.categories_[name])}
                codes = np.array([known.get(level, len(known)) for level in values[1]])[values[0]]
                values = pd.Categorical.from_codes(codes, pd.RangeIndex(len(known) + 1))
            columns.append(values)
        # Boosting libraries refuse some characters in names.
        return pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)}, copy=False)


def category_arguments(estimator: Any, X: Any) -> dict[str, Any]:
    """CatBoost must be told which columns are categories. Other libraries read that from the data frame."""
    if isinstance(X, pd.DataFrame) and "cat_features" in inspect.signature(estimator.fit).parameters:
        names = list(X.select_dtypes("category"))
        return {"cat_features": names} if names else {}
    return {}


def level_means(codes: np.ndarray, targets: np.ndarray, n_levels: int, otherwise: Any = None) -> np.ndarray:
    """The smoothed mean of each target column, by level. A last row holds the overall mean."""
    overall = targets.mean(axis=0) if len(targets) else otherwise
    sums = np.zeros((n_levels + 1, targets.shape[1]))
    np.add.at(sums, codes, targets)
    return (sums + SMOOTHING * overall) / (np.bincount(codes, minlength=n_levels + 1)[:, None] + SMOOTHING)


def cross_fitted_means(
    codes: np.ndarray, targets: np.ndarray, n_levels: int, splits: Iterable[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """For each row, its level's mean targets in the rows that it may learn from."""
    encoded = np.empty_like(targets)
    for learn, encode in splits:
        encoded[encode] = level_means(codes[learn], targets[learn], n_levels, targets.mean(axis=0))[
            codes[encode]
        ]
    return encoded


def inner_splits(dataset: Dataset, rows: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of (rows to learn from, rows to encode): earlier times for later ones, or other groups."""
    if dataset.times is not None:
        times = dataset.times[rows]
        blocks = np.searchsorted(np.quantile(times, np.linspace(0, 1, 4 * _INNER_FOLDS + 1)[1:-1]), times)
        return ((blocks < block, blocks == block) for block in np.unique(blocks))
    units, unit_of = np.unique(
        rows if dataset.together is None else dataset.together[rows], return_inverse=True
    )
    folds = np.random.default_rng(seed).permutation(len(units))[unit_of] % _INNER_FOLDS
    return ((folds != fold, folds == fold) for fold in range(_INNER_FOLDS))


def target_columns(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """The columns whose means encode a level: the target, or an indicator for each common class."""
    y = np.asarray(dataset.y[rows])
    if dataset.task == "regression" or len(dataset.labels) == 2:
        return y.reshape(len(y), -1).astype(float)
    counts = y.sum(axis=0) if y.ndim == 2 else np.bincount(y)
    classes = np.argsort(-counts, kind="stable")[:_MOST_ENCODED_CLASSES]
    return (y[:, classes] if y.ndim == 2 else y[:, None] == classes).astype(float)
