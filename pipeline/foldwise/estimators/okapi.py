"""k nearest neighbours for text, with Okapi term weights (Olsson, SIGIR 2006)."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data


class OkapiKNN(ClassifierMixin, BaseEstimator):
    """Each of the k most similar training documents adds its similarity to the score of its labels.

    Similarity is the inner product of the weights `tf / (0.5 + 1.5 * dl / avdl + tf) * idf`, where
    `idf = max(0, log((N - df + 0.5) / (df + 0.5)))`. Ties go to the lowest row or label. A neighbour of
    similarity zero casts no vote.

    Parameters
    ----------
    n_neighbors : the number of training documents that vote.
    idf : "both" puts idf on both vectors, as the paper does; "once" puts it on the query alone.

    Attributes
    ----------
    counts_, lengths_, average_length_ : the training documents' term counts and numbers of tokens.
    idf_ : per term; 0 for a term that no training document has.
    labels_ : sparse indicator matrix, a row per training document and a column per entry of `classes_`.
    classes_ : the sorted classes, or the column numbers of a multi-label `y`.
    multilabel_ : whether `y` was an indicator matrix.
    """

    def __init__(self, n_neighbors: int = 10, idf: str = "both") -> None:
        self.n_neighbors = n_neighbors
        self.idf = idf

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the term counts `X`, with `y`: an indicator matrix of labels, or one class a row."""
        from foldwise.estimators import okapi_search

        if self.idf not in ("both", "once"):
            raise ValueError(f"idf must be 'both' or 'once', not {self.idf!r}.")
        _check_positive("n_neighbors", self.n_neighbors)
        if y is None:
            raise ValueError("OkapiKNN requires y to be passed, but the target y is None.")
        self.counts_ = self._as_counts(X, reset=True)
        self.labels_, self.classes_, self.multilabel_ = _encode(y)
        check_consistent_length(self.counts_, self.labels_)
        self.lengths_, self.idf_ = okapi_search.lengths_and_idf(self.counts_)
        self.average_length_ = float(self.lengths_.mean())
        return self

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Similarities and rows of each document's neighbours, most similar first; both (n, k)."""
        from foldwise.estimators import okapi_search

        check_is_fitted(self)
        (k,) = self._checked([self.n_neighbors if n_neighbors is None else n_neighbors])
        training_idf = self.idf_ if self.idf == "both" else np.ones_like(self.idf_)
        return okapi_search.nearest(
            self._query_weights(X), self.counts_, self._damping(self.lengths_), training_idf, int(k)
        )

    def decision_function(self, X: Any) -> np.ndarray:
        """Multi-label: summed votes. Multiclass: vote shares. Binary: second share minus first."""
        check_is_fitted(self)
        if self.multilabel_:
            return self._label_scores(*self.kneighbors(X))
        shares = self.predict_proba(X)
        return shares[:, 1] - shares[:, 0] if len(self.classes_) == 2 else shares

    def predict(self, X: Any) -> np.ndarray:
        """The class with most votes. Multi-label: the top label, and any with at least half the votes."""
        check_is_fitted(self)
        if not self.multilabel_:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        similarities, rows = self.kneighbors(X)
        scores = self._label_scores(similarities, rows)
        chosen = scores >= similarities.sum(axis=1, keepdims=True) / 2
        chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return (chosen & (scores > 0)).astype(np.int64)

    @available_if(lambda self: not getattr(self, "multilabel_", False))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the votes, or its training frequency if no neighbour votes."""
        return next(self.predict_proba_path(X, [self.n_neighbors]))

    def predict_proba_path(self, X: Any, ks: Iterable[int]) -> Iterator[np.ndarray]:
        """`predict_proba` for each k in turn, from one neighbour search."""
        check_is_fitted(self)
        if self.multilabel_:
            raise ValueError("Probabilities need one class a document: use decision_function or rank_labels.")
        checked = self._checked(ks)
        return self._vote_shares(*self.kneighbors(X, checked.max()), checked)

    def rank_labels(self, X: Any, top: int | None = None) -> np.ndarray:
        """Positions in `classes_`, best first, then -1 where no further label got a vote; (n, top)."""
        return self.rank_labels_path(X, [self.n_neighbors], top)[0]

    def rank_labels_path(self, X: Any, ks: Iterable[int], top: int | None = None) -> np.ndarray:
        """`rank_labels` for each k, from one neighbour search; (len(ks), n, top)."""
        from foldwise.estimators import okapi_votes

        check_is_fitted(self)
        checked = self._checked(ks)
        top = len(self.classes_) if top is None else top
        _check_positive("top", top)
        return okapi_votes.ranked_labels(*self.kneighbors(X, checked.max()), self.labels_, checked, top)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        tags.classifier_tags.multi_label = True
        # In dense data every column is in most rows, and so has no weight.
        tags.classifier_tags.poor_score = True
        return tags

    def _checked(self, ks: Iterable[int]) -> np.ndarray:
        listed = list(ks)
        if not listed:
            raise ValueError("ks is empty: give at least one number of neighbours.")
        for k in listed:
            _check_positive("n_neighbors", k)
        if max(listed) > len(self.lengths_):
            raise ValueError(
                f"n_neighbors={max(listed)} is more than the {len(self.lengths_)} training documents "
                f"(n_samples={len(self.lengths_)})."
            )
        return np.array(listed, dtype=np.int64)

    def _as_counts(self, X: Any, *, reset: bool) -> sparse.csr_matrix:
        given = sparse.csr_matrix(validate_data(self, X, accept_sparse="csr", reset=reset))
        if given.data.min(initial=0) < 0:
            raise ValueError("Negative values in data passed to OkapiKNN, which takes term counts.")
        # Only the values are copied; SciPy's own astype would copy the indices too.
        values = given.data.astype(np.float32, copy=False)
        counts = sparse.csr_matrix((values, given.indices, given.indptr), shape=given.shape)
        if not counts.has_canonical_format or values.min(initial=1) == 0:
            counts = counts.copy()
            counts.sum_duplicates()
            counts.eliminate_zeros()
        return counts

    def _damping(self, lengths: np.ndarray) -> np.ndarray:
        # An average of zero means that every idf is zero too, so any divisor will do.
        return 0.5 + 1.5 * lengths / (self.average_length_ or 1.0)

    def _query_weights(self, X: Any) -> sparse.csr_matrix:
        weights = self._as_counts(X, reset=False).astype(np.float64)
        damping = self._damping(weights @ np.ones(weights.shape[1]))
        tf = weights.data
        weights.data = tf / (np.repeat(damping, np.diff(weights.indptr)) + tf) * self.idf_[weights.indices]
        weights.eliminate_zeros()
        return weights

    def _label_scores(self, similarities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        n, k = rows.shape
        votes = sparse.csr_matrix(
            (similarities.ravel(), rows.ravel(), np.arange(n + 1) * k), shape=(n, len(self.lengths_))
        )
        return (votes @ self.labels_).toarray()

    def _vote_shares(
        self, similarities: np.ndarray, rows: np.ndarray, ks: np.ndarray
    ) -> Iterator[np.ndarray]:
        class_of = self.labels_.indices
        prior = np.bincount(class_of) / len(class_of)
        queries = np.arange(len(rows))
        votes, counted = np.zeros((len(rows), len(prior))), 0
        for k in ks:
            if k < counted:
                votes[:], counted = 0, 0
            for rank in range(counted, k):
                votes[queries, class_of[rows[:, rank]]] += similarities[:, rank]
            counted = k
            total = votes.sum(axis=1, keepdims=True)
            yield np.divide(votes, total, out=np.tile(prior, (len(rows), 1)), where=total > 0)


def _check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def _encode(y: Any) -> tuple[sparse.csr_matrix, np.ndarray, bool]:
    """The labels as an indicator matrix, the classes, and whether `y` was such a matrix already."""
    y = y if sparse.issparse(y) else np.asarray(y)
    if y.ndim == 2 and (sparse.issparse(y) or y.shape[1] > 1):
        labels = sparse.csr_matrix(y, copy=True) if sparse.issparse(y) else _compressed(y)
        labels.sum_duplicates()
        labels.eliminate_zeros()
        if (labels.data != 1).any():
            raise ValueError("A two-dimensional y must be an indicator matrix, of zeros and ones.")
        return labels.astype(np.int8, copy=False), np.arange(y.shape[1]), True
    y = column_or_1d(y, warn=True)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    labels = sparse.csr_matrix((np.ones(len(y), dtype=np.int8), codes, np.arange(len(y) + 1)))
    return labels, classes, False


def _compressed(matrix: np.ndarray) -> sparse.csr_matrix:
    """Several times faster than SciPy's own conversion, which scans with two indices."""
    filled = np.flatnonzero(matrix)
    starts = np.searchsorted(filled, matrix.shape[1] * np.arange(len(matrix) + 1))
    return sparse.csr_matrix((matrix.ravel()[filled], filled % matrix.shape[1], starts), shape=matrix.shape)
