"""The Python names that e17fdad made public."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import MultiLabelBinarizer

from foldwise import OkapiKNN, count_terms, load_model


def test_okapi_knn_ranks_labels_from_counted_terms():
    training = count_terms(["Oil prices rise", "Wheat harvest fails", "Bank cuts rates", "Gold mine opens"])
    topics = MultiLabelBinarizer()
    y = topics.fit_transform([["crude"], ["grain", "wheat"], ["interest"], ["gold"]])
    model = OkapiKNN(n_neighbors=2).fit(training.counts, y)
    new = count_terms(["A poor wheat harvest lifts prices"], training.vocabulary)
    ranked = model.rank_labels(new.counts)[0]
    assert list(topics.classes_[ranked[ranked >= 0]]) == ["grain", "wheat", "crude"]


def test_a_new_model_loads_and_predicts_as_the_release_did(then, now):
    (result,) = now.results("regression")
    holdout = then["figures regression"]["holdout.csv"]
    rows = pd.read_csv(now.folder / "houses.csv").iloc[holdout["row"]]
    np.testing.assert_allclose(load_model(result["path"]).predict(rows), holdout["prediction"], rtol=1e-9)
