"""`foldwise.run` on frames, estimator objects and splitters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import foldwise

pytestmark = pytest.mark.usefixtures("inline")
QUICK = {"model": "logistic", "model.C": 1}


def pipeline():
    numbers = (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "spend"])
    steps = make_column_transformer(numbers, (OneHotEncoder(), ["city", "member"]))
    return Pipeline([("prepare", steps), ("clf", LogisticRegression(class_weight={"left": 2, "stayed": 1}))])


def winners_folds(result):
    return result.folds.query(f"candidate == '{result.summary['winner']['candidate']}'")["score"]


def development(frame, result):
    return frame.iloc[np.setdiff1d(np.arange(len(frame)), result.table("holdout")["row"])]


def test_a_frame_gives_the_figures_of_the_same_data_in_a_file(customers):
    polars = pytest.importorskip("polars")
    customers.to_csv("customers.csv", index=False)
    tables = (customers, "customers.csv", polars.from_pandas(customers))
    first, *others = (foldwise.run(table, "churn", "model.C=0.1,1", model="logistic") for table in tables)
    for other in others:
        pd.testing.assert_frame_equal(first.leaderboard, other.leaderboard)
        pd.testing.assert_frame_equal(first.table("holdout"), other.table("holdout"))


def test_a_frames_dtypes_are_believed(customers):
    frame = customers.assign(
        zip=["02134", "2134", "NA"] * 80,
        grade=pd.Categorical([1, 2, 3, 4] * 60),
        wait=pd.to_timedelta(np.arange(240) % 9, unit="h"),
        day=["2024-01-02", "2024-01-03"] * 120,
    )
    result = foldwise.run(frame, "churn", **QUICK)
    kinds = {
        column["name"]: (column["kind"], column["missing"]) for column in result.summary["data"]["columns"]
    }
    assert [kinds[name] for name in ("zip", "grade", "day", "wait")] == [("text", {})] * 3 + [("number", {})]
    assert result.model.preprocessor.categories_["zip"] == ["02134", "2134", "NA"]
    holdout = result.table("holdout")
    np.testing.assert_allclose(
        result.model.predict_proba(frame.iloc[holdout["row"]])[:, 0], holdout["probability_left"]
    )


@pytest.mark.parametrize(
    "labels",
    [[True, False], [np.int8(7), np.int8(-1)], [0.0, 1.0], ["007", " 7"], pd.Categorical([10, 2])],
    ids=["bool", "int8", "float", "digits", "categorical"],
)
def test_labels_come_back_in_the_type_that_they_went_in(customers, labels):
    y = pd.Series(labels).iloc[(customers.pop("churn") == "left").astype(int)]
    result = foldwise.run(customers, y, **QUICK)
    predicted, holdout = result.model.predict(customers), result.table("holdout")
    assert set(predicted) == set(holdout["truth"]) == set(holdout["prediction"]) == set(y)
    assert predicted.dtype == np.asarray(y).dtype


def test_a_pipeline_gets_the_raw_frame_and_labels_and_a_splitter_gets_the_development_rows(customers):
    splitter = KFold(4, shuffle=True, random_state=3)
    models = {"mine": (pipeline(), {"clf__C": [0.5]}), "tree": "tree"}
    result = foldwise.run(customers, "churn", model=models, cv=splitter, metric="roc_auc", ensemble=True)
    rows, mine = (
        development(customers, result),
        result.leaderboard.query("family == 'mine'")["candidate"].item(),
    )
    X, y = rows.drop(columns="churn"), rows["churn"]
    expected = cross_val_score(pipeline().set_params(clf__C=0.5), X, y, cv=splitter, scoring="roc_auc")
    np.testing.assert_allclose(result.folds.set_index("candidate").loc[mine, "score"], expected)
    holdout = result.table("holdout")
    shuffled = customers.iloc[holdout["row"], ::-1]
    np.testing.assert_allclose(result.model.predict_proba(shuffled)[:, 0], holdout["probability_left"])


def test_a_wider_grid_of_an_object_fits_only_the_new_values(customers):
    foldwise.run(customers, "churn", model=(pipeline(), {"clf__C": [0.1, 1]}))
    wider = foldwise.run(customers, "churn", "model.clf__C=0.1,1,10", model=pipeline())
    assert wider.cells == {"computed": 5, "reused": 15}
    assert isinstance(wider.model.estimator, Pipeline)


def test_an_object_works_on_a_file_and_under_a_budget(customers):
    stats = pytest.importorskip("scipy.stats")
    customers.to_csv("customers.csv", index=False)
    model = (pipeline(), {"clf__C": stats.loguniform(0.001, 10)})
    result = foldwise.run("customers.csv", "churn", model=model, search={"steps": 7})
    assert result.table("search")["params"].nunique() == 7
    assert set(result.model.predict(customers)) == {"left", "stayed"}


def rule(age):
    class Older(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.where(X["age"] > age, "left", "stayed")

    return Older()


def test_an_edited_class_is_never_answered_from_the_cache(customers):
    first, same, edited = (foldwise.run(customers, "churn", model=rule(age)) for age in (50, 50, 20))
    assert (same.path, same.cells["computed"]) == (first.path, 0)
    assert edited.cells["computed"] == 5
    assert edited.summary["winner"]["cv_mean"] < first.summary["winner"]["cv_mean"]


def test_group_splitters_listed_rows_and_time_order(customers):
    frame = customers.assign(shop=np.arange(240) % 12)[["age", "shop", "member"]]
    X, y, options = frame[["member"]], frame["age"], {"model": Ridge(), "metric": "r2"}
    grouped = foldwise.run(frame, "age", cv=GroupKFold(3), data={"group": "shop"}, holdout=None, **options)
    expected = cross_val_score(Ridge(), X, y, cv=GroupKFold(3), groups=frame["shop"])
    np.testing.assert_allclose(winners_folds(grouped), expected)
    listed = foldwise.run(frame, "age", cv=PredefinedSplit(frame["shop"] % 2), **options).predictions
    assert (listed["row"] % 2 == listed["fold"]).all() and listed["row"].nunique() == 192
    timed = foldwise.run(frame, "age", cv=TimeSeriesSplit(3), **options)
    assert (
        timed.table("holdout")["row"].min() == 192 and timed.summary["tested_on"]["unit"] == "blocks of time"
    )
    with pytest.raises(foldwise.InputError, match=r"Name the column in data\.group"):
        foldwise.run(frame, "age", cv=GroupKFold(3), **options)


def test_a_function_is_a_metric(customers):
    result = foldwise.run(customers, "churn", metric=matthews_corrcoef, **QUICK)
    holdout, score = result.table("holdout"), result.summary["holdout"]
    assert result.summary["metric"] == "matthews_corrcoef"
    assert score["score"] == pytest.approx(matthews_corrcoef(holdout["truth"], holdout["prediction"]))
    assert score["low"] < score["score"] < score["high"]


def test_a_study_and_a_campaign(customers):
    model = (Ridge(), {"alpha": [0.1, 10, 1000]})
    sizes = {"sizes": [20, 60], "trials": 3}
    result = foldwise.study(customers[["age", "member"]], "age", model=model, study=sizes)
    assert result.table("sizes")["size"].tolist() == [20, 60]
    assert "best_mean" in result._repr_html_()
    assert len({one.path for one in foldwise.run("iris", seed=[0, 1], **QUICK)}) == 2


def test_a_result_shows_the_users_text_as_text(customers):
    result = foldwise.run(customers.assign(**{"<i>id": range(240)}), "churn", name="<b>x", **QUICK)
    page = result._repr_html_()
    assert "&lt;b&gt;x" in page and "&lt;i&gt;id" in page and "<i>" not in page
    assert result.verdict in repr(result) and "logistic C=1" in page
    assert foldwise.load_result(result.path).summary == result.summary


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: foldwise.run(frame, "chrun"), "Unknown column 'chrun'. Did you mean 'churn'"),
        (lambda frame: foldwise.run(frame), "Say which column to predict"),
        (lambda frame: foldwise.run(frame, "churn", metrc="f1"), "Did you mean 'metric'"),
        (lambda frame: foldwise.run(frame, "churn", model=Ridge), "must be a scikit-learn estimator object"),
        (lambda frame: foldwise.run(frame, "churn", model=(pipeline(), {"C": [1]})), "Unknown parameter 'C'"),
        (lambda frame: foldwise.run(frame, "churn", model=(pipeline(), {"clf__C": 1})), "must be a list"),
        (lambda frame: foldwise.run(frame[:0], "churn"), "no rows"),
        (lambda frame: foldwise.run(frame[["age", "age", "churn"]], "churn"), "'age' is repeated"),
        (lambda frame: foldwise.run(frame, [1, 2]), "the frame has 240 rows"),
        (lambda frame: foldwise.run({"a": [1]}, "a"), "Give a data frame or a path"),
        (lambda frame: foldwise.run(frame, "churn", cv=2.5), "cv is not a splitter"),
        (lambda frame: foldwise.compare(".", "june.csv"), "table: june.csv does not exist"),
        (lambda frame: foldwise.load_result("."), "is not a result's folder"),
    ],
)
def test_bad_input(customers, call, message):
    with pytest.raises(foldwise.InputError, match=message):
        call(customers)


def test_tab_completion_finds_the_public_names_and_each_has_a_docstring():
    assert dir(foldwise) == sorted(foldwise.__all__)
    assert all(getattr(foldwise, name).__doc__ for name in foldwise.__all__)


def test_an_object_can_be_tried_with_and_without_a_log_target(customers):
    frame = customers[["member", "age"]]
    result = foldwise.run(frame, "age", "preprocess.target=none,log", model=Ridge())
    assert result.leaderboard["status"].tolist() == ["ok"] * 3
