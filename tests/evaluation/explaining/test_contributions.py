import io
import itertools
import math
import shutil

import numpy as np
import pandas as pd
import pytest
import tables
from commands import foldwise as command
from commands import table
from in_process import compute
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import foldwise
from foldwise.evaluation.explaining import contributions, sampled
from foldwise.store import files
from foldwise.store.results import Result


def flats(n_rows=300):
    """Every kind of column. Only `noise`, `built` and `street` play no part."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": random.uniform(1, 4, n_rows).round(2),
            "kind": random.choice(["loft", "attic", "cellar"], n_rows),
            "noise": np.where(np.arange(n_rows) % 9, random.normal(size=n_rows).round(2), np.nan),
            "built": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=n_rows), "D"),
            "street": random.integers(40, size=n_rows).astype(str).astype(object) + "th",
        }
    )
    return frame.assign(
        price=(10 * frame["area"] + 8 * (frame["kind"] == "loft") + random.normal(size=n_rows)).round(2)
    )


def with_classes(frame, count):
    return frame.assign(price=pd.qcut(frame["price"], count, labels=list("abc"[:count])))


def explained(folder, frame, *more, rows=slice(12)):
    summary = compute(folder, *tables.words(frame, folder), "slices=[]", "data.trust=all", *more)
    return explain_again(folder / summary["path"], frame[rows]), summary


def explain_again(folder, frame):
    model = files.read_pickle(folder / "model.pkl")
    found = contributions.columns(Result(folder), model, model._features(frame), lambda *_: None)
    return pd.concat([model.predict_table(frame).reset_index(drop=True), pd.DataFrame(found)], axis=1)


def assert_adds_up(found, summary):
    if "score" in found or summary["task"] == "regression":
        expected = found["score" if "score" in found else "prediction"]
    else:
        labels = [summary["positive"]] * len(found) if summary["positive"] else found["prediction"]
        assert list(found["explained_class"]) == list(labels)
        expected = [found.at[row, f"probability_{label}"] for row, label in enumerate(labels)]
    np.testing.assert_allclose(
        found["base"] + found.filter(like="contribution_").sum(axis=1), expected, 0, 1e-9
    )


def never_sample(monkeypatch):
    monkeypatch.setattr(sampled, "contributions", lambda *_: pytest.fail("there is an exact method"))


def test_a_linear_models_contributions_are_its_coefficients_times_the_distance_from_the_mean(tmp_path):
    frame = flats(600)[["area", "kind", "price"]]
    found, summary = explained(tmp_path, frame, "model=linear")
    trained = frame.drop(index=table(summary, "holdout.csv")["row"])
    X = pd.get_dummies(frame[["area", "kind"]], dtype=float)
    fitted = LinearRegression().fit(X.loc[trained.index], trained["price"])
    terms = (X[:12] - X.loc[trained.index].mean()) * fitted.coef_
    np.testing.assert_allclose(found["contribution_area"], terms["area"], atol=1e-8)
    np.testing.assert_allclose(found["contribution_kind"], terms.filter(like="kind").sum(axis=1), atol=1e-8)
    np.testing.assert_allclose(found["base"], trained["price"].mean())


def test_a_logistic_models_contributions_are_in_proportion_to_those_in_log_odds(tmp_path):
    frame = with_classes(flats(), 2)[["area", "noise", "price"]].dropna().reset_index(drop=True)
    found, summary = explained(tmp_path, frame, "model=logistic", "model.C=0.1")
    trained = frame.drop(index=table(summary, "holdout.csv")["row"])
    X, probability = (
        frame[["area", "noise"]][:12] - trained[["area", "noise"]].mean(),
        found[f"probability_{summary['positive']}"],
    )
    terms = X * LinearRegression().fit(X, logit(probability)).coef_
    shares = terms["area"] / terms.sum(axis=1)
    np.testing.assert_allclose(found["contribution_area"], shares * (probability - found["base"]), atol=1e-8)


EXACT = {
    "ridge": "model.alpha=1",
    "sparse_linear": "model.C=1",
    "tree": "model.max_depth=4",
    "forest": "model.n_estimators=10",
    "extra_trees": "model.n_estimators=10",
    "lightgbm": "model.n_estimators=20",
    "xgboost": "model.n_estimators=20",
    "catboost": "model.iterations=20",
    "boosting": "model.max_iter=20",
}
SAMPLED = {"knn": "model.n_neighbors=5", "svm": "model.C=1", "mlp": "", "kernel_ridge": ""}


@pytest.mark.parametrize("classes", [0, 2, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("family", [*EXACT, *SAMPLED])
def test_every_family_adds_up_and_credits_the_right_columns(tmp_path, monkeypatch, family, classes):
    if family in EXACT and classes < 3:
        never_sample(monkeypatch)
    frame = with_classes(flats(), classes) if classes else flats()
    setting = (EXACT | SAMPLED)[family]
    found, summary = explained(tmp_path, frame, f"model={family}", "cv=single", *filter(None, [setting]))
    assert_adds_up(found, summary)
    sizes = found.filter(like="contribution_").abs().mean()
    assert list(sizes.index) == [f"contribution_{name}" for name in frame.columns[:-1]]
    assert sizes.idxmax() == "contribution_area"


@pytest.mark.parametrize(
    ("classes", "more"),
    [
        (0, "model=ridge model.alpha=1 preprocess.target=log"),
        (0, "model=polynomial model.degree=2 data.drop=[built,street]"),
        (0, "model=lightgbm model.n_estimators=20 preprocess.generate=all"),
        (0, "model=ridge,knn,tree ensemble=true"),
        (2, "model=logistic,knn ensemble=true metric=log_loss"),
        (2, "model=logistic model.C=1 decision.calibrate=true decision.threshold=0.3"),
        (2, "model=tree model.max_depth=3 data.positive=a"),
    ],
)
def test_it_adds_up_whatever_comes_before_or_after_the_estimator(tmp_path, classes, more):
    assert_adds_up(
        *explained(tmp_path, with_classes(flats(), classes) if classes else flats(), *more.split())
    )


@pytest.mark.parametrize("family", ["logistic", "lightgbm", "sparse_linear", "okapi_knn"])
@pytest.mark.parametrize("columns", [["review"], ["review", "aside"]])
def test_each_text_column_gets_its_own_contribution(tmp_path, family, columns):
    random, good = np.random.default_rng(0), np.arange(200) % 2 == 0
    frame = pd.DataFrame(
        {name: [" ".join(random.choice(list("pqrstuvw"), 6)) for _ in good] for name in columns}
    )
    frame["review"] += np.where(good, " lovely", " dreadful")
    frame["liked"] = np.where(good, "yes", "no")
    found, summary = explained(
        tmp_path, frame, f"model={family}", f"data.text=[{','.join(columns)}]", "cv=single"
    )
    assert_adds_up(found, summary)
    sizes = found.filter(like="contribution_").abs().mean()
    assert len(sizes) == len(columns) and sizes["contribution_review"] > 0.75 * sizes.sum()


def test_the_sampled_method_equals_shapleys_formula_on_few_columns(tmp_path):
    frame = flats(60)[["area", "kind", "noise", "price"]]
    found, summary = explained(tmp_path, frame, "model=knn", "model.n_neighbors=3", rows=slice(2))
    model, others = (
        files.read_pickle(tmp_path / summary["path"] / "model.pkl"),
        table(summary, "background.parquet"),
    )
    names = list(others)
    for row, name in itertools.product(range(2), names):

        def worth(known, row=row):
            return model.predict(others.assign(**{one: frame.at[row, one] for one in known})).mean()

        before = (order[: order.index(name)] for order in itertools.permutations(names))
        expected = sum(worth([*known, name]) - worth(known) for known in before) / math.factorial(len(names))
        assert found.at[row, f"contribution_{name}"] == pytest.approx(expected, abs=1e-8)


def test_a_rows_explanation_depends_on_no_other_row_and_leaves_the_users_seed_alone(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 10))).add_prefix("x")
    many, _ = explained(tmp_path, frame, "model=knn", "model.n_neighbors=3", rows=slice(30))
    one, summary = explained(tmp_path, frame, "model=knn", "model.n_neighbors=3", rows=slice(28, 29))
    np.testing.assert_allclose(one.iloc[0], many.iloc[28], atol=1e-9)
    np.random.seed(5)
    explain_again(tmp_path / summary["path"], frame[:1])
    assert np.random.random() == np.random.RandomState(5).random()


@pytest.mark.slow
def test_the_command_and_python_agree_for_an_estimator_object(tmp_path):
    frame = flats()[["area", "kind", "price"]].astype({"kind": "category"}).set_axis(range(1000, 1300))
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    result = foldwise.run(
        frame,
        target="price",
        model=make_pipeline(columns, KNeighborsRegressor()),
        out=tmp_path / "out",
        tracking="off",
    )
    found = result.explain(frame[:5])
    assert list(found) == ["prediction", "base", "contribution_area", "contribution_kind"]
    assert found.index.equals(frame.index[:5]) and set(result.slices["column"]) == {"area", "kind"}
    assert_adds_up(found, result.summary)
    frame[:5].to_csv(tmp_path / "new.csv", index=False)
    done = command("predict", result.path, tmp_path / "new.csv", "--explain")
    np.testing.assert_allclose(pd.read_csv(io.StringIO(done.stdout)), found)
    assert "Explaining row 1 of 5" in done.stderr

    older = shutil.copytree(result.path, tmp_path / "older", ignore=shutil.ignore_patterns("background.*"))
    assert_adds_up(foldwise.load_result(older).explain(frame[:5]), result.summary)


def test_the_worst_rows_are_the_holdouts_with_the_column_that_misled(tmp_path):
    frame = flats().assign(part=np.where(np.arange(300) < 60, "test", "train"))
    frame.loc[7, "area"] = 9
    frame = frame[["part", "area", "kind", "noise", "price"]]
    more = ("holdout=column", "holdout.column=part", "holdout.value=test", "model=linear")
    summary = compute(tmp_path, *tables.words(frame, tmp_path), *more)
    worst, held = table(summary, "worst_rows.csv"), table(summary, "holdout.csv").set_index("row")
    assert (
        worst["row"].unique().tolist()
        == (held["truth"] - held["prediction"]).abs().nlargest(5).index.tolist()
    )
    assert worst.loc[0, ["row", "column"]].tolist() == [7, "area"] and float(worst.at[0, "value"]) == 9
    assert worst.at[0, "push"] == pytest.approx(10 * (9 - 2.5), rel=0.15)


def test_rows_of_no_weight_are_no_worst_rows_and_a_class_of_them_has_no_curve(tmp_path):
    frame = with_classes(flats(), 3).assign(part=np.where(np.arange(300) < 90, "test", "train"))
    frame["w"] = np.where((frame["part"] == "test") & (frame["price"] == "b"), 0, 1)
    words = tables.words(frame[["part", "w", "noise", "price"]], tmp_path)
    more = ("holdout=column", "holdout.column=part", "holdout.value=test", "data.weight=w", "model=logistic")
    summary = compute(tmp_path, *words, *more)
    assert set(table(summary, "worst_rows.csv")["truth"]) <= {"a", "c"}
    assert [curve["label"] for curve in Result(tmp_path / summary["path"]).plot_data["roc"]] == ["a", "c"]
