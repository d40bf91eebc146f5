"""However a tree's training rows are laid out, it predicts what scikit-learn's does on the rows as given."""

import numpy as np
import pytest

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
