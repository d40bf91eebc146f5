import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import compute, model_of
from sklearn.inspection import permutation_importance

from foldwise.evaluation.explaining import workload


def test_importances_are_of_the_users_columns_and_agree_with_scikit_learn(tmp_path):
    frame = tables.with_part(tables.calls(3_000))
    summary = compute(
        tmp_path, *tables.words(frame, tmp_path), *tables.HELD, "model=logistic", "metric=log_loss"
    )
    found, X = (
        table(summary, "importances.csv").set_index("column"),
        frame[2_000:][["minutes", "job", "noise"]],
    )
    theirs = permutation_importance(
        model_of(summary), X, frame["sale"][2_000:], scoring="neg_log_loss", n_repeats=10, random_state=0
    )
    assert list(found.index) == list(X)
    assert list(found["importance"]) == pytest.approx(theirs.importances_mean, abs=0.015)
    assert ((found["low"] < theirs.importances_mean) & (theirs.importances_mean < found["high"])).all()
    assert (found["high"] - found["low"]).max() < 0.1
    assert summary["explanation"] == {
        "searched": 1000,
        "measured_on": "holdout",
        "rows": 1_000,
        "shuffles": 5,
        "drivers": ["minutes", "job"],
    }


def test_effects_are_the_mean_prediction_with_one_column_fixed(tmp_path):
    frame = tables.with_part(tables.calls(120))
    summary = compute(
        tmp_path, *tables.words(frame, tmp_path), *tables.HELD, "model=logistic", "model.C=1", "metric=brier"
    )
    effects, model = table(summary, "effects.csv"), model_of(summary)
    assert {"minutes", "job"} <= set(effects["column"])
    for row in effects.itertuples():
        assert row.mean == pytest.approx(
            model.predict_proba(frame[80:].assign(**{row.column: row.value}))[:, 1].mean()
        )


@pytest.mark.parametrize(
    "words", [["holdout=none"], ["holdout=none", "cv=loo"], ["refit.include_holdout=true"]]
)
def test_a_model_that_memorises_noise_gets_no_credit_for_it(tmp_path, words):
    frame = tables.houses(100).assign(age=lambda frame: frame["age"].to_numpy()[::-1])
    words = [*tables.words(frame, tmp_path), "model=knn", "model.n_neighbors=1", "metric=mae", *words]
    summary = compute(tmp_path, *words)
    found = table(summary, "importances.csv").set_index("column")
    # On its own training rows, shuffling either column would ruin a perfect score.
    assert found.loc["age", "low"] < 0 < found.loc["area", "low"]


def test_dates_and_text_count_as_one_column_each(tmp_path):
    frame = tables.houses(200)
    frame.insert(0, "sold", pd.date_range("2020-01-01", periods=200))
    frame.insert(0, "advert", np.where(frame.index % 2, "sea view", "main road"))
    frame["price"] += 500 * (frame.index % 2) + 3 * frame.index
    summary = compute(tmp_path, *tables.words(frame, tmp_path), "data.text=advert", "model=ridge")
    assert set(summary["explanation"]["drivers"]) >= {"advert", "area", "sold"}
    assert sorted(table(summary, "importances.csv")["column"]) == ["advert", "age", "area", "sold"]


def test_a_wide_table_is_capped_and_keeps_the_column_that_matters(tmp_path, monkeypatch):
    monkeypatch.setattr(workload, "MOST_COLUMNS", 5)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 20))).add_prefix("x")
    summary = compute(
        tmp_path, *tables.words(frame.assign(y=frame["x17"] + frame["x3"] / 2), tmp_path), "model=ridge"
    )
    assert list(table(summary, "importances.csv")["column"][:2]) == ["x17", "x3"]
    assert len(table(summary, "importances.csv")) == 5
    assert "Importances cover the 5 columns" in summary["notes"][-1]


def test_explain_can_be_switched_off(tmp_path):
    summary = compute(tmp_path, "data=iris", "model=tree", "explain=false")
    assert summary["explanation"] is None
    assert not (summary["path"] / "importances.csv").exists()
