import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from foldwise.data.dataset import Features
from foldwise.estimators.preprocessor import Preprocessor


@pytest.mark.parametrize("impute", ["median", "mean"])
def test_it_equals_scikit_learns_steps_fitted_on_the_training_rows(impute):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": generator.normal(5, 3, 60), "flat": 0.1, "kind": generator.choice(["x", "y", None], 60)}
    )
    frame["words"] = [" ".join(generator.choice(["red", "green", "blue", "sky"], 4)) for _ in range(60)]
    frame.loc[::7, "a"] = np.nan
    frame.loc[55, ["kind", "words"]] = ["only in validation", "unseen red"]
    train, validation = np.arange(45), np.arange(45, 60)
    theirs = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy=impute), StandardScaler()), ["a", "flat"]),
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]),
        (TfidfVectorizer(), "words"),
        sparse_threshold=0,
    ).fit(frame.iloc[train])
    features = Features.from_frame(frame, ["a", "flat", "kind"], ["words"])
    ours = Preprocessor("auto", impute).fit(features, train)
    assert ours.transform(features, validation).toarray() == pytest.approx(
        theirs.transform(frame.iloc[validation])
    )


def test_a_date_gives_a_trend_and_its_place_in_the_calendar():
    frame = pd.DataFrame({"day": pd.to_datetime(["1970-01-02", "1970-03-01", None])})
    features, rows = Features.from_frame(frame, ["day"], []), np.arange(3)
    fitted = Preprocessor("auto", scale=False).fit(features, rows)
    matrix = pd.DataFrame(fitted.transform(features, rows), columns=fitted.names)
    assert matrix["day (days)"].tolist() == [1, 59, 30]
    assert matrix["day (month)=3"].tolist() == matrix["day (weekday)=6"].tolist() == [0, 1, 0]


def test_only_the_commonest_categories_get_a_column():
    features = Features.from_frame(pd.DataFrame({"k": list("abbcccdddd")}), ["k"], [])
    assert Preprocessor("auto", max_categories=2).fit(features, np.arange(10)).names == ["k=c", "k=d"]


def test_a_table_built_in_parts_is_the_same():
    values = np.random.default_rng(0).normal(size=(120_001, 2))
    features, rows = Features({"a": values[:, 0], "b": values[:, 1]}), np.arange(120_001)[::-1]
    found = Preprocessor("auto").fit(features, rows).transform(features, rows)
    np.testing.assert_allclose(found, StandardScaler().fit_transform(values[rows]), atol=1e-12)
