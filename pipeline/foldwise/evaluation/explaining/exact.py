"""Shapley values that need no sampling: a linear model's in closed form, and trees' by TreeSHAP."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse, special

from foldwise.data.dataset import Features
from foldwise.estimators.linear import linear_part
from foldwise.estimators.model import Model
from foldwise.estimators.sparse_linear import SparseLinearRegressor
from foldwise.evaluation.explaining import sources

_BOOSTING_LIBRARIES = ("lightgbm", "xgboost", "catboost")
_FORESTS = ("DecisionTree", "ExtraTree", "RandomForest")
# TreeSHAP takes leaves times depth squared steps a row. Past this, sampling is much the quicker.
_MOST_STEPS = 5e7
# From a sum of terms to the number that is explained. The second class has the higher sum.
_LINKS = (np.positive, np.negative, special.expit, lambda sums: special.expit(-sums), np.exp)
# XGBoost works in single precision.
_ROUNDING = 1e-4


def contributions(
    model: Model,
    features: Features,
    background: Features,
    classes: np.ndarray,
    values: np.ndarray,
    names: list[str],
) -> np.ndarray | None:
    """As (row, base and then each of `names`). None if there is no exact method that gives `values`."""
    if model.estimator is None or None in (made_from := sources.of(model.preprocessor, features)):
        return None
    X = model.preprocessor.transform(features, np.arange(len(values)))
    if np.shape(X)[1] != len(made_from):
        return None
    places = (np.arange(len(made_from)), [names.index(str(name)) for name in made_from])
    summing = sparse.csr_matrix((np.ones(len(made_from)), places), (len(made_from), len(names)))
    found: np.ndarray | None
    if (linear := linear_part(model.estimator)) is not None:
        found = _of_linear(linear, X, _mean_input(model, background), summing, classes)
        if isinstance(model.estimator, SparseLinearRegressor):  # it fits a standardised target
            found *= model.estimator.spread_
            found[:, 0] += model.estimator.mean_
    else:
        found = _of_trees(model.estimator, X, summing, classes)
    if found is None:
        return None
    sums, tolerance = found.sum(axis=1), _ROUNDING * np.abs(values).max()
    with np.errstate(over="ignore"):
        link = next((link for link in _LINKS if np.allclose(link(sums), values, _ROUNDING, tolerance)), None)
    return None if link is None else _through(link, found, values)


def _through(link: Any, found: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Scales each row's terms alike, from log-odds or logs to the value, as in DeepLIFT's rescale rule."""
    start, terms = found[:, 0], found[:, 1:]
    step = np.where(np.abs(terms.sum(axis=1)) < 1e-6, 1e-6, terms.sum(axis=1))
    if link in _LINKS[:2]:
        terms = link(terms)
    else:
        terms = terms * ((link(start + step) - link(start)) / step)[:, None]
    largest = np.arange(len(terms)), np.abs(terms).argmax(axis=1)
    terms[largest] += values - link(start) - terms.sum(axis=1)
    return np.column_stack([link(start), terms])


def _mean_input(model: Model, background: Features) -> np.ndarray:
    if model.mean_input is not None:
        return model.mean_input
    X = model.preprocessor.transform(background, np.arange(background.count_rows()))
    return np.asarray(X.mean(axis=0), dtype=float).ravel()


def _of_linear(linear: Any, X: Any, mean: np.ndarray, summing: Any, classes: np.ndarray) -> np.ndarray:
    X, weights = sparse.csr_matrix(X, dtype=float), np.atleast_2d(linear.coef_)
    intercepts, found = (
        np.broadcast_to(linear.intercept_, len(weights)),
        np.empty((X.shape[0], summing.shape[1] + 1)),
    )
    classes = np.minimum(classes, len(weights) - 1) if len(weights) > 1 else np.zeros(len(classes), int)
    for code in np.unique(classes):
        rows, by_name = classes == code, sparse.diags(weights[code]) @ summing
        found[rows, 0] = intercepts[code] + mean @ weights[code]
        found[rows, 1:] = (X[rows] @ by_name).toarray() - mean @ by_name
    return found


def _of_trees(estimator: Any, X: Any, summing: Any, classes: np.ndarray) -> np.ndarray | None:
    if not _suits_tree_shap(estimator):
        return None
    import shap

    with warnings.catch_warnings(action="ignore"):  # of the shape that it gives for LightGBM
        explainer = shap.TreeExplainer(estimator)
        terms = explainer.shap_values(X.toarray() if sparse.issparse(X) else X, check_additivity=False)
    base, rows = np.ravel(explainer.expected_value), np.arange(len(classes))
    if terms.ndim == 3:
        at = np.minimum(classes, len(base) - 1)
        return np.column_stack([base[at], terms[rows, :, at] @ summing])
    return np.column_stack([np.full(len(rows), base[-1]), terms @ summing])


def _suits_tree_shap(estimator: Any) -> bool:
    library, kind = type(estimator).__module__.partition(".")[0], type(estimator).__name__
    if library == "sklearn" and kind.startswith(_FORESTS):
        trees = getattr(estimator, "estimators_", [estimator])
        return sum(tree.get_n_leaves() * tree.get_depth() ** 2 for tree in trees) <= _MOST_STEPS
    # Several classes' probabilities do not follow from one sum, and SHAP misreads scikit-learn's categories.
    if len(getattr(estimator, "classes_", ())) > 2 or getattr(estimator, "is_categorical_", None) is not None:
        return False
    return library in _BOOSTING_LIBRARIES or (library == "sklearn" and "GradientBoosting" in kind)
