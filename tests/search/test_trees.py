"""However a tree's training rows are laid out, it predicts what scikit-learn's does on the rows as given."""

import numpy as np
import pytest
from scipy import sparse

from foldwise.config.plan import Candidate
from foldwise.config.settings import Preprocess
from foldwise.data.dataset import Dataset, Features
from foldwise.data.splits.split import Split
from foldwise.search import building, trees
from foldwise.search.fitting import Fitter
from foldwise.search.preparing import Preparer

ROWS = trees.LEAST_ROWS_TO_ORDER + 500
SPLIT = Split(np.arange(ROWS - 500), np.arange(ROWS - 500, ROWS))


@pytest.mark.parametrize(
    ("kind", "arguments", "weighted", "reordered"),
    [
        ("Classifier", {}, False, True),
        ("Classifier", {"criterion": "entropy", "max_features": 2, "min_samples_leaf": 3}, False, True),
        ("Classifier", {"splitter": "random", "max_leaf_nodes": 200, "ccp_alpha": 1e-4}, False, True),
        ("Classifier", {"class_weight": "balanced"}, False, False),
        ("Classifier", {}, True, False),
        ("Regressor", {}, False, False),
    ],
)
def test_a_large_tree_is_scikit_learns(kind, arguments, weighted, reordered):
    generator = np.random.default_rng(0)
    columns = {f"x{n}": generator.integers(n, size=ROWS).astype(float) for n in (2, 3, 5, 50, 1000)}
    y = columns["x3"] + generator.normal(size=ROWS)
    weights = generator.uniform(size=ROWS) if weighted else None
    if kind == "Classifier":
        task, y, labels = "classification", np.digitize(y, [0.5, 1.5]), ("x", "y", "z")
    else:
        task, labels = "regression", ()
    data = Dataset(task, Features(columns), y, labels, np.arange(ROWS), weights=weights)
    settings = {"estimator": f"sklearn.tree.DecisionTree{kind}", "arguments": arguments, "input": "features"}
    tree = Candidate(id="", family="tree", params={}, preprocess=Preprocess(), **settings).keyed()
    preparer = Preparer(data, 0)
    prepared = preparer.prepared(SPLIT, tree)
    assert np.array_equal(prepared.training_for(tree)[1], prepared.y) != reordered

    (cells,) = Fitter(preparer).cells(SPLIT, [tree])
    expected = building.build(tree, 0).fit(prepared.X, prepared.y, sample_weight=prepared.weights)
    np.testing.assert_array_equal(cells[tree.key].output.prediction, expected.predict(prepared.validation))
    if labels:
        probabilities = expected.predict_proba(prepared.validation)
        np.testing.assert_array_equal(cells[tree.key].output.probability, probabilities)


def with_rare_categories(weighted=False):
    """Indicators that tell the class, some of them set in just more or fewer rows than fill a leaf."""
    generator = np.random.default_rng(0)
    columns = {}
    y = generator.integers(2, size=ROWS)
    for at, count in enumerate([3, 19, 20, 21, 5, *range(40, 600, 40)]):
        rows = np.append(generator.choice(SPLIT.train, count, replace=False), SPLIT.validation[at::25])
        columns[f"x{at}"] = np.isin(np.arange(ROWS), rows).astype(float)
        y[rows[:count]] = at % 2 if count < 30 else generator.random(count) < count / 700
    columns["number"] = generator.normal(size=ROWS).round(1)
    weights = generator.uniform(size=ROWS) if weighted else None
    return Dataset("classification", Features(columns), y, ("x", "y"), np.arange(ROWS), weights=weights)


def check_against_a_plain_fit(data, estimator, **arguments):
    settings = {"estimator": estimator, "arguments": arguments, "input": "features"}
    one = Candidate(id="", family="f", params={}, preprocess=Preprocess(scale=False), **settings).keyed()
    preparer = Preparer(data, 0)
    (cells,) = Fitter(preparer).cells(SPLIT, [one])
    prepared = preparer.prepared(SPLIT, one)
    plain = building.build(one, 0).fit(prepared.X, prepared.y, sample_weight=prepared.weights)
    np.testing.assert_array_equal(cells[one.key].output.probability, plain.predict_proba(prepared.validation))
    return one, prepared, plain


@pytest.mark.parametrize(
    "arguments", [{}, {"max_features": 4, "criterion": "entropy"}, {"splitter": "random"}, {"max_depth": 1}]
)
def test_a_shallow_tree_grown_from_sparse_columns_is_scikit_learns(arguments):
    tree, prepared, _ = check_against_a_plain_fit(
        with_rare_categories(), "sklearn.tree.DecisionTreeClassifier", **{"max_depth": 8} | arguments
    )
    assert sparse.issparse(prepared.training_for(tree)[0])


def test_missing_values_keep_a_matrix_dense():
    X = np.eye(10)
    assert sparse.issparse(trees.sparse_if_mostly_zeros(X))
    X[3, 4] = np.nan
    assert trees.sparse_if_mostly_zeros(X) is X


@pytest.mark.parametrize(
    ("arguments", "weighted", "left_out"),
    [
        ({}, False, 2),
        ({}, True, 2),
        ({"min_samples_leaf": 21}, False, 3),
        ({"max_features": 0.5}, False, 0),
        ({"monotonic_cst": [1] * 20}, False, 0),
        ({"interaction_cst": [[2, 3]]}, False, 0),
        ({"categorical_features": [2, 3]}, False, 0),
    ],
)
def test_boosting_without_the_columns_that_cannot_split_is_scikit_learns(arguments, weighted, left_out):
    _, prepared, plain = check_against_a_plain_fit(
        with_rare_categories(weighted),
        "sklearn.ensemble.HistGradientBoostingClassifier",
        max_iter=10,
        early_stopping=False,
        **arguments,
    )
    assert trees.splittable(plain, prepared.X, prepared.validation)[0].shape[1] == 20 - left_out
