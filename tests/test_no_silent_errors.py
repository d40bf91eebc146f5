"""Inputs that could give a wrong answer with no sign of it."""

import importlib
import pickle
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import codes, compute, model_of, plan, published, write_conf
from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

from foldwise import InputError, RunError, load_model
from foldwise.data import loading
from foldwise.data.dataset import Features
from foldwise.estimators.neighbours import NeighboursRegressor
from foldwise.estimators.preprocessor import Preprocessor
from foldwise.search import building
from foldwise.store import fingerprints

QUICK = ("explain=false", "holdout=none")
CONSTANT = """
import numpy as np
from sklearn.base import BaseEstimator

class Constant(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        import {name}_value
        return np.full(len(X), {name}_value.VALUE + {own})
"""


def own_family(folder, name, value, joint="."):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.py").write_text(CONSTANT.format(name=name, own=value))
    (folder / f"{name}_value.py").write_text(f"VALUE = {10 * value}")
    for module in (name, f"{name}_value"):
        sys.modules.pop(module, None)
    return write_conf(folder, model__mine=f"estimator: {name}{joint}Constant")


def test_a_file_that_changes_while_it_is_read_is_not_remembered_under_its_old_hash(tmp_path):
    words, load = tables.words(tables.houses(50), tmp_path), loading.load

    def edited_meanwhile(*arguments):
        tables.words(tables.houses(30), tmp_path)
        found = load(*arguments)
        tables.words(tables.houses(50), tmp_path)
        return found

    with patch.object(loading, "load", edited_meanwhile), pytest.raises(InputError, match="changed while"):
        plan(tmp_path / "out", *words)
    assert plan(tmp_path / "out", *words).data.rows_read == 50


def test_each_loaded_model_runs_its_own_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    results = []
    for value in (1, 2):
        building._factory.cache_clear()
        conf = own_family(tmp_path / str(value), "twin", value)
        results.append(published(tmp_path / "out", "data=diabetes", "model=mine", conf=conf))
    models = [load_model(result.path) for result in (*results, results[0])]
    assert [model.predict(np.zeros((1, 10)))[0] for model in models] == [11, 22, 11]
    assert importlib.import_module("twin_value").VALUE == 20
    assert pickle.loads(pickle.dumps(models[1])).predict(np.zeros((1, 10))) == 22


def test_code_named_with_a_colon_is_hashed_and_saved(tmp_path):
    keys = []
    for value in (1, 2):
        fingerprints.user_code.cache_clear()
        conf = own_family(tmp_path, "colon", value, ":")
        keys.append(plan(tmp_path / "out", "data=diabetes", "model=mine", conf=conf).candidates[0].key)
    assert keys[0] != keys[1]
    assert (
        published(tmp_path / "out", "data=diabetes", "model=mine", conf=conf).path / "model/code/colon.py"
    ).exists()


def test_a_holdout_file_keeps_its_groups_times_and_weights(tmp_path):
    frame = tables.houses(240)
    frame = frame.assign(street=frame.index % 12, day=frame.index % 170, w=1 + frame.index % 3)[
        ["street", "day", "w", *frame]
    ]
    marked = tables.with_part(frame)
    frame[160:].to_csv(tmp_path / "held.csv", index=False)
    for role, code in (("data.group=street", "groups_overlap"), ("data.time=day", "shuffled_time")):
        common = ("model=linear", "data.weight=w", "data.features=[area,age]", role, "explain=false")
        by_column = compute(tmp_path / "out", *tables.words(marked, tmp_path), *tables.HELD, *common)
        by_file = compute(
            tmp_path / "out",
            *tables.words(frame[:160], tmp_path),
            f"holdout.path={tmp_path / 'held.csv'}",
            *common,
        )
        ends = [[one["holdout"][key] for key in ("score", "low", "high")] for one in (by_file, by_column)]
        assert ends[0] == pytest.approx(ends[1]) and code in codes(by_file) & codes(by_column)


@pytest.mark.parametrize(
    ("words", "estimator"),
    [
        (
            ["model=boosting", "model.max_iter=5,10"],
            HistGradientBoostingClassifier(max_iter=10, early_stopping=False),
        ),
        (
            ["model=lightgbm", "model.n_estimators=5,10", "model.num_leaves=31"],
            LGBMClassifier(n_estimators=10, verbose=-1),
        ),
    ],
)
def test_saturated_probabilities_do_not_lower_the_auc(tmp_path, words, estimator):
    summary = compute(tmp_path, *words, "model.learning_rate=2", "metric=roc_auc", "preprocess=none", *QUICK)
    longest = table(summary, "leaderboard.csv").query("params.str.contains(': 10')").iloc[0]
    rows = table(summary, "predictions.parquet").query("candidate == @longest.candidate")
    X, y = load_breast_cancer(return_X_y=True)
    folds = [(np.setdiff1d(np.arange(len(y)), fold["row"]), fold["row"]) for _, fold in rows.groupby("fold")]
    expected = cross_val_score(
        estimator.set_params(learning_rate=2), X, y, cv=folds, scoring="roc_auc"
    ).mean()
    label = summary["positive"]
    again = [
        roc_auc_score(fold["truth"].map(str) == label, fold[f"score_{label}"])
        for _, fold in rows.groupby("fold")
    ]
    assert [longest["cv_mean"], np.mean(again)] == pytest.approx([expected] * 2)


def test_an_svms_scores_by_pair_are_not_taken_for_classes(tmp_path):
    words = ("data=wine", "model=svm", "model.C=1", "model.decision_function_shape=ovo,ovr", "metric=roc_auc")
    by_pair, by_class = table(compute(tmp_path, *words, *QUICK), "leaderboard.csv")["cv_mean"][:2]
    assert by_pair == by_class > 0.99


def test_a_regressor_is_refused_as_a_classifier(tmp_path):
    conf = write_conf(tmp_path, model__mine="estimator: sklearn.linear_model.Ridge")
    with pytest.raises(InputError, match="is a regressor"):
        plan(tmp_path / "out", "data=iris", "model=mine", conf=conf)


def test_a_column_that_is_constant_but_for_rounding_stays_at_zero():
    total = np.random.default_rng(0).dirichlet(np.ones(7), 200).sum(axis=1)
    assert np.ptp(total) > 0
    found = (
        Preprocessor("auto")
        .fit(Features({"a": total}), np.arange(200))
        .transform(Features({"a": total}), np.arange(200))
    )
    np.testing.assert_allclose(found, StandardScaler().fit_transform(total[:, None]), atol=1e-12)


def test_a_row_with_no_correlation_does_not_take_another_rows_neighbours():
    X = np.random.default_rng(0).normal(size=(40, 5))
    model, queries = (
        NeighboursRegressor(3, metric="correlation").fit(X, np.arange(40.0)),
        np.r_[[np.ones(5)], X[30:33]],
    )
    assert model.predict(queries).tolist() == [1, *model.predict(queries[1:])]


def test_new_spellings_are_matched_and_the_rest_are_warned_of(tmp_path):
    i = np.arange(40)
    frame = pd.DataFrame(
        {"zip": np.where(i % 2, "10001", "02134"), "vip": i % 3 == 0, "rate": [f"{n}%" for n in i]}
    )
    frame["y"] = 100 * (i % 2 == 0) + 50 * frame["vip"] + i + 0.5
    model = model_of(compute(tmp_path / "out", *tables.words(frame, tmp_path), "model=linear", *QUICK))

    def predicted(*row):
        return model.predict(pd.DataFrame([row], columns=["zip", "vip", "rate"]))[0]

    assert [
        predicted(2134, True, "20%"),
        predicted("02134", 1, "20%"),
        predicted("02134", "yes", "20%"),
    ] == pytest.approx([170.5] * 3)
    with pytest.warns(
        UserWarning, match="'zip' has a value that training never saw in 1 row, such as '99999'"
    ):
        predicted("99999", True, "20%")
    with pytest.warns(UserWarning, match="'rate' had a % in training, but 0.2 has none"):
        predicted("02134", True, 0.2)
    with pytest.warns(UserWarning, match="no value at all in 'vip'"):
        model.predict(frame.assign(vip=None))


def test_a_boolean_target_in_parquet_is_predicted_as_one(tmp_path):
    frame = tables.calls(80)
    frame.assign(sale=(frame["sale"] == "yes").astype("boolean").mask(frame.index == 3)).to_parquet(
        tmp_path / "t.parquet"
    )
    summary = compute(
        tmp_path / "out", f"data.path={tmp_path / 't.parquet'}", "data.target=sale", "model=tree", *QUICK
    )
    assert model_of(summary).predict(frame).dtype == bool


@pytest.mark.parametrize(
    ("word", "task"),
    [
        ("metric=rmse", "regression"),
        ("model=lasso", "regression"),
        ("decision.coverage=0.8", "regression"),
        ("seed=1", "classification"),
    ],
)
def test_a_metric_or_family_settles_the_task_of_ratings(tmp_path, word, task):
    frame = tables.houses(200)
    frame["price"] = np.where(frame.index == 7, 5, 1 + frame.index % 4)
    made = plan(tmp_path / "out", *tables.words(frame, tmp_path), word)
    assert made.task == task
    assert task == "regression" or "data.task=regression" in made.findings[0].remedy


def test_labels_that_differ_only_in_a_final_point_are_warned_of(tmp_path):
    frame = tables.calls(90).assign(sale=["yes.", "yes", "no"] * 30)
    assert [one.code for one in plan(tmp_path / "out", *tables.words(frame, tmp_path)).findings] == [
        "similar_labels"
    ]


def test_a_bad_value_fails_on_the_folds_and_not_at_the_refit(tmp_path):
    with pytest.raises(RunError, match="Every candidate failed"):
        compute(tmp_path, "data=diabetes", "model=ridge", "model.fit_intercept=0")


def test_a_preprocessing_error_fails_only_its_candidates(tmp_path):
    with patch("foldwise.estimators.encoder.Encoder.fit_transform", side_effect=ValueError("no good")):
        summary = compute(tmp_path, "data=diabetes", "model=ridge,extra_trees", *QUICK)
    assert (summary["winner"]["family"], summary["failed"]) == ("ridge", 3)


def test_a_renamed_target_or_text_column_is_another_result(tmp_path):
    def id_of(text, target):
        frame = tables.calls(100).rename(columns={"job": text, "sale": target})
        return plan(
            tmp_path / "out", *tables.words(frame, tmp_path), f"data.text={text}", "model=logistic"
        ).entry.id

    assert len({id_of("body", "sale"), id_of("message", "sale"), id_of("body", "sold")}) == 3
