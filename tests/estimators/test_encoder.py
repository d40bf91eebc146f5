from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

from foldwise.data.dataset import Dataset, Features
from foldwise.estimators.encoder import SMOOTHING, Encoder

ROWS = np.arange(600)


def table(levels=150, **more):
    generator = np.random.default_rng(0)
    city = pd.Categorical([f"c{code}" for code in generator.integers(levels, size=800)])
    age = np.where(generator.random(800) < 0.1, np.nan, generator.normal(size=800))
    y = generator.integers(2, size=800)
    return Dataset(
        "classification", Features({"city": city, "age": age}), y, ("a", "b"), np.arange(800), **more
    )


def training_means(dataset):
    return Encoder("native").fit_transform(dataset, ROWS, 0)["x2"].to_numpy()


def test_new_rows_are_encoded_as_by_scikit_learn():
    dataset, encoder = table(levels=300), Encoder("native")
    encoder.fit_transform(dataset, ROWS, 0)
    cities = np.asarray(dataset.features.columns["city"], dtype=object)[:, None]
    assert set(cities[600:, 0]) - set(cities[:600, 0]), "some are unseen"
    theirs = TargetEncoder(smooth=SMOOTHING).fit(cities[:600], dataset.y[:600]).transform(cities[600:])
    np.testing.assert_allclose(encoder.transform(dataset.features, np.arange(600, 800))["x2"], theirs[:, 0])


def test_a_training_row_is_not_encoded_from_its_own_target():
    dataset, encoder = table(), Encoder("native")
    cross_fitted = encoder.fit_transform(dataset, ROWS, 0)["x2"]
    assert roc_auc_score(dataset.y[ROWS], cross_fitted) < 0.56
    assert roc_auc_score(dataset.y[ROWS], encoder.transform(dataset.features, ROWS)["x2"]) > 0.7


def test_only_training_targets_are_used():
    dataset = table()
    flipped = replace(dataset, y=np.r_[dataset.y[:600], 1 - dataset.y[600:]])
    np.testing.assert_array_equal(training_means(dataset), training_means(flipped))


def test_a_row_is_not_encoded_from_its_own_group():
    dataset = table(groups=np.arange(800) // 20)
    flipped = replace(dataset, y=np.where(dataset.groups == 3, 1 - dataset.y, dataset.y))
    changed = training_means(dataset) != training_means(flipped)
    assert changed.any() and not changed[60:80].any()


def test_a_row_is_not_encoded_from_later_rows():
    dataset = table(times=np.arange(800))
    flipped = replace(dataset, y=np.where(dataset.times >= 300, 1 - dataset.y, dataset.y))
    changed = training_means(dataset) != training_means(flipped)
    assert changed.any() and not changed[30:300].any(), "the first rows have no past, and share a constant"


@pytest.mark.parametrize("kind", ["native", "encoded"])
def test_gaps_reach_only_the_estimators_that_take_them(kind):
    matrix = Encoder(kind).fit_transform(table(levels=4), ROWS, 0)
    assert pd.DataFrame(matrix).isna().any(axis=None) == (kind == "native")
