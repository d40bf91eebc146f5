"""A row gives one prediction, as a frame, a file or a request."""

import datetime
import json
import sys
from argparse import Namespace

import mlflow
import numpy as np
import pandas as pd
import pytest
import tables
from mlflow.pyfunc import scoring_server
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import foldwise
from foldwise.cli import predict

pytestmark = pytest.mark.usefixtures("inline")
ROWS = 90
QUICK = {"cv": "single", "explain": False, "data": {"trust": "all"}}


def with_gaps(values, generator, dtype):
    return pd.Series(values, dtype=dtype).mask(generator.random(ROWS) < 0.1)


def moments(generator):
    return pd.Timestamp("2024-03-01") + pd.to_timedelta(generator.integers(10**7, size=ROWS), "s")


KINDS = {
    "bool": lambda g: g.random(ROWS) < 0.5,
    "nullable bool": lambda g: with_gaps(g.random(ROWS) < 0.5, g, "boolean"),
    "bools as objects": lambda g: with_gaps((g.random(ROWS) < 0.5).tolist(), g, object),
    "small integer": lambda g: g.integers(9, size=ROWS).astype("int8"),
    "nullable integer": lambda g: with_gaps(g.integers(50, size=ROWS), g, "Int64"),
    "float": lambda g: with_gaps(g.normal(size=ROWS).round(3) + 0, g, float),
    "categorical integer": lambda g: with_gaps(
        g.choice([3, 10, 200], ROWS), g, pd.CategoricalDtype([200, 3, 10])
    ),
    "ordered category": lambda g: pd.Categorical(
        g.choice(["low", "high"], ROWS), ["low", "mid", "high"], True
    ),
    "zoned date": lambda g: with_gaps(moments(g).tz_localize("UTC").tz_convert("Europe/Oslo"), g, None),
    "date": lambda g: moments(g).normalize(),
    "dates as objects": lambda g: moments(g).date,
    "duration": lambda g: with_gaps(pd.to_timedelta(g.integers(10**6, size=ROWS), "s"), g, None),
    "time of day": lambda g: [datetime.time(hour, 30) for hour in g.integers(24, size=ROWS)],
    "padded text": lambda g: with_gaps(g.choice([" Oslo", "Bergen  ", "Tromsø"], ROWS), g, "str"),
    "codes": lambda g: g.choice(["007", "7", "NA", "None", "True"], ROWS),
    "two cases": lambda g: g.choice(["Lyon", "LYON", "Paris"], ROWS).astype(object),
    "all missing": lambda g: np.full(ROWS, np.nan),
    "all None": lambda g: [None] * ROWS,
}


class Exacting(RegressorMixin, BaseEstimator):
    """Its prediction changes with any value, dtype or category of any column."""

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        kinds = repr(X.dtypes.tolist())
        rows = [
            kinds + repr([None if pd.isna(cell) else cell for cell in row])
            for row in X.astype(object).to_numpy()
        ]
        return (pd.util.hash_array(np.array(rows, dtype=object)) % 1000).astype(float)


def from_file(result, path):
    arguments = {
        "file": str(path),
        "output": path.with_name("predicted.csv"),
        "overrides": [],
        "keep": [],
        "top": 5,
    }
    predict.main(Namespace(out=None, result=result.path, explain=False, **arguments))
    return pd.read_csv(arguments["output"])["prediction"].to_numpy()


def routes(result, X, folder):
    X.to_csv(folder / "rows.csv", index=False)
    X.to_parquet(folder / "rows.parquet")
    loaded = mlflow.pyfunc.load_model(str(result.path / "model"))

    def served(body):
        kind, text = ("text/csv", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        answer = scoring_server.invocations(text, kind, loaded, loaded.metadata.get_input_schema())
        return json.loads(answer.response)["predictions"]

    records = json.loads(X.to_json(orient="records", date_format="iso"))
    yield from ((name, from_file(result, folder / f"rows.{name}")) for name in ("csv", "parquet"))
    yield "pyfunc", loaded.predict(X)
    yield "one row as a dict", np.r_[loaded.predict(records[0]), loaded.predict(records[1:])]
    yield "CSV request", served((folder / "rows.csv").read_text())
    yield from ((key, served({key: records})) for key in ("dataframe_records", "instances", "inputs"))


@pytest.mark.parametrize("model", ["ridge", "lightgbm", Exacting()], ids=str)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_every_route_gives_one_prediction(tmp_path, monkeypatch, model, seed):
    monkeypatch.setattr(sys, "path", list(sys.path))
    generator = np.random.default_rng(seed)
    kinds = generator.permutation(list(KINDS))[: generator.integers(2, 8) if seed else None]
    X = pd.DataFrame(
        {"x": generator.normal(size=ROWS).round(2) + 0} | {kind: KINDS[kind](generator) for kind in kinds}
    )
    y = sum(generator.normal(size=ROWS + 1)[pd.factorize(X[name])[0]] for name in X)
    result = foldwise.run(X.assign(y=y), "y", model=model, **QUICK)
    expected, held = result.model.predict(X), result.table("holdout")
    np.testing.assert_allclose(expected[held["row"]], held["prediction"], rtol=1e-9)
    assert len(set(expected)) > 1
    for route, predicted in routes(result, X, tmp_path):
        np.testing.assert_allclose(predicted, expected, rtol=1e-9, err_msg=route)


@pytest.fixture
def flagged():
    frame = tables.calls(200).assign(
        flag=lambda f: f["sale"] == "yes", job=lambda f: f["job"].astype("category")
    )
    return frame, foldwise.run(frame, "sale", model=HistGradientBoostingClassifier(max_iter=5), **QUICK).model


def test_a_value_that_cannot_be_converted_names_its_column(flagged):
    frame, model = flagged
    for column in ("flag", "minutes"):
        with pytest.raises(foldwise.InputError, match=f"'{column}' has 'perhaps'"):
            model.predict(frame.assign(**{column: "perhaps"}))


def test_a_series_or_a_dict_is_a_row_and_no_rows_are_refused(flagged):
    frame, model = flagged
    expected = model.predict_proba(frame.head(1))
    for row in (frame.iloc[0], frame.iloc[0].to_dict(), frame.head(1).to_dict("list")):
        np.testing.assert_array_equal(model.predict_proba(row), expected)
    for nothing in (frame.head(0), [], {}):
        with pytest.raises(foldwise.InputError, match="no rows"):
            model.predict(nothing)
    with pytest.raises(foldwise.InputError, match="rows of the 4 columns"):
        model.predict([[1, 2]])


@pytest.mark.parametrize(
    "model", ["logistic", HistGradientBoostingClassifier(max_iter=5)], ids=["own", "object"]
)
def test_a_true_false_target_comes_back_as_pandas_reads_it(tmp_path, model):
    frame = (
        tables.calls(200)
        .drop(columns="job")
        .assign(sale=lambda f: np.where(f["minutes"] > 0, "TRUE", "FALSE"))
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    result, read = (
        foldwise.run(tmp_path / "t.csv", "sale", model=model, **QUICK),
        pd.read_csv(tmp_path / "t.csv"),
    )
    assert result.model.score(read, read["sale"]) > 0.9
    assert result.model.fit(read, read["sale"]).predict(read).dtype == bool
    assert list(result.model.predict_table(read)) == ["prediction", "probability_FALSE", "probability_TRUE"]


EXPORTS = {
    "the same": lambda f: f,
    "rounded": lambda f: f.round({"a": 2, "b": 1, "c": 3}),
    "four digits": lambda f: f.assign(**{name: f[name].map("{:.4g}".format).astype(float) for name in "abc"}),
    "one column refreshed": lambda f: f.assign(b=f["b"] + 1),
}


@pytest.mark.parametrize("model", ["tree", DecisionTreeRegressor()], ids=["own", "object"])
def test_compare_finds_the_trained_rows_of_an_export(tmp_path, model):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(900, 4)) * [1, 10, 1, 1], columns=list("abcy"))
    if model == "tree":
        frame["city"] = generator.choice([" Oslo", "Bergen "], 900)
    else:
        frame["wait"] = pd.to_timedelta(generator.integers(9_000, size=900), "s")
        model = make_pipeline(FunctionTransformer(lambda X: X.select_dtypes(float)), model)
    result = foldwise.run(frame[:600], "y", model=model, holdout=None, **QUICK)
    for name, export in EXPORTS.items():
        export(frame).to_csv(tmp_path / "export.csv", index=False)
        for given in (tmp_path / "export.csv", export(frame)):
            assert 600 <= foldwise.compare(result, None, given).rows_seen <= 602, name
    assert foldwise.compare(result, None, frame[600:].round(1)).rows_seen <= 2
