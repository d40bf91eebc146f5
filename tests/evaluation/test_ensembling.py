import json
import sys

import numpy as np
import pandas as pd
import pytest
from commands import table
from in_process import compute, model_of
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

WORDS = ("model=ridge,tree", "model.alpha=1,300", "model.max_depth=2,3,4", "ensemble=true")


def literal_weights(predictions, y):
    """Caruana's selection with replacement, and a penalty on the weights: the best of the first 25 blends."""
    least = min(((predictions[name] - y) ** 2).mean() for name in predictions)

    def cost(picks):
        weights = np.unique(picks, return_counts=True)[1] / len(picks)
        return ((predictions[picks].mean(axis=1) - y) ** 2).sum() / (2 * least) + 15 * weights @ weights

    picks, blends = [], []
    for _ in range(25):
        errors = {name: cost([*picks, name]) for name in predictions}
        picks.append(min(errors, key=errors.get))
        blends.append((errors[picks[-1]], len(picks)))
    return pd.Series(picks[: min(blends)[1]]).value_counts(normalize=True)


def run_on_diabetes(folder, *words):
    frame = load_diabetes(as_frame=True).frame
    # A step that only trees can learn, so that a blend beats either family.
    frame["target"] += 70 * (frame["age"].abs() > 0.04)
    frame.assign(day=range(len(frame)), clinic=np.arange(len(frame)) // 6).to_csv(
        folder / "d.csv", index=False
    )
    features = f"data.features=[{','.join(frame.columns[:-1])}]"
    summary = compute(folder, f"data.path={folder / 'd.csv'}", "data.target=target", features, *WORDS, *words)
    board = table(summary, "leaderboard.csv")
    wide = table(summary, "predictions.parquet").pivot(index=["fold", "row"], columns="candidate")[
        "prediction"
    ]
    singles = wide[board.query("family in ('ridge', 'tree')")["candidate"]]
    y = frame["target"].to_numpy()[wide.index.get_level_values("row")]
    return summary, frame, singles, wide[summary["ensemble"]["candidate"]], pd.Series(y, wide.index)


@pytest.fixture(scope="module")
def blended(tmp_path_factory):
    return run_on_diabetes(tmp_path_factory.mktemp("blend"))


def check_folds(singles, ensemble, y, others, first=0):
    folds = singles.index.get_level_values("fold")
    for fold in range(first, 5):
        weights = literal_weights(singles[others(folds, fold)], y[others(folds, fold)])
        np.testing.assert_allclose(ensemble[folds == fold], singles[folds == fold][weights.index] @ weights)


def test_each_fold_is_scored_with_weights_chosen_on_the_others(blended):
    check_folds(*blended[2:], others=lambda folds, fold: folds != fold)


def test_in_time_order_the_weights_come_from_earlier_folds(tmp_path):
    check_folds(
        *run_on_diabetes(tmp_path, "data.time=day")[2:], others=lambda folds, fold: folds < fold, first=1
    )


@pytest.mark.parametrize("words", [["cv.repeats=2"], ["cv.repeats=2", "data.group=clinic"]])
def test_a_rows_repeats_never_choose_its_weights(tmp_path, words):
    _, _, singles, ensemble, y = run_on_diabetes(tmp_path, *words)
    rows = singles.index.get_level_values("row")
    own = rows.isin(singles.loc[0].index)
    weights = literal_weights(singles[~own], y[~own])
    np.testing.assert_allclose(ensemble[own], singles[own][weights.index] @ weights)


def test_the_winning_ensemble_is_its_members_refitted_on_all_development_rows(blended):
    summary, frame, singles, _, y = blended
    assert summary["winner"]["family"] == "ensemble"
    weights = dict(zip(*summary["winner"]["params"].values(), strict=True))
    assert weights == pytest.approx(literal_weights(singles, y).to_dict())
    holdout = table(summary, "holdout.csv")
    X, target, expected = frame.drop(columns="target"), frame["target"], 0
    for member in summary["ensemble"]["members"]:
        kind = Ridge if member["family"] == "ridge" else DecisionTreeRegressor
        model = make_pipeline(StandardScaler(), kind(**member["params"], random_state=0))
        model.fit(X.drop(holdout["row"]), target.drop(holdout["row"]))
        expected += member["weight"] * model.predict(X.loc[holdout["row"]])
    np.testing.assert_allclose(holdout["prediction"], expected)


def test_the_best_single_model_is_named_beside_it(blended):
    summary = blended[0]
    second = table(summary, "leaderboard.csv").iloc[1]
    assert (summary["best_single"]["candidate"], summary["best_single"]["params"]) == (
        second["candidate"],
        json.loads(second["params"]),
    )
    assert (
        summary["verdict"].startswith("An ensemble of")
        and summary["alternative"]["family"] in summary["verdict"]
    )


def test_models_without_probabilities_are_not_blended(tmp_path):
    summary = compute(tmp_path, "data=iris", "model=svm", "ensemble=true")
    assert summary["ensemble"] is None
    assert any("No ensemble" in note for note in summary["notes"])


def test_a_single_split_is_cut_into_parts(tmp_path):
    summary = compute(tmp_path, "model=logistic,knn", "cv=single", "metric=log_loss", "ensemble=true")
    assert summary["ensemble"]["members"]
    assert summary["ensemble"]["cv_mean"] < summary["baseline"] / 3


def test_for_log_loss_the_saved_model_is_the_geometric_blend_of_its_members(tmp_path):
    words = (
        "data=wine",
        "model=logistic,extra_trees",
        "model.C=0.01",
        "model.min_samples_leaf=5",
        "explain=false",
    )
    model = model_of(compute(tmp_path, *words, "metric=log_loss", "ensemble=true"))
    X = load_wine(as_frame=True).data
    product = np.prod(
        [
            (one.predict_proba(X) + 2e-5) ** (w / model.temperature)
            for one, w in zip(model.members, model.weights, strict=True)
        ],
        axis=0,
    )
    assert model.temperature < 0.7, "these members are too timid"
    np.testing.assert_allclose(model.predict_proba(X), product / product.sum(axis=1, keepdims=True))


def test_size_aware_selection_among_the_singles_is_the_same_beside_an_ensemble(tmp_path):
    words = ("data=iris", "model=knn", "model.n_neighbors=1,5,15", "selection=size_aware", "explain=false")
    alone, beside = compute(tmp_path, *words), compute(tmp_path, *words, "ensemble=true")
    assert beside["ensemble"]["members"]
    assert (beside["winner"], beside["selection"]) == (alone["winner"], alone["selection"])


def test_an_ensemble_that_the_metric_refuses_has_failed_and_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "counts.py").write_text(
        "def closeness(truth, predicted):\n"
        "    return float('nan') if (predicted % 1).any() else -abs(truth - predicted).mean()\n"
    )
    # Both predict a target that they have seen, and so whole numbers, which their blend does not.
    words = ["data=diabetes", "model=knn,tree", "model.n_neighbors=1", "model.max_depth=99", "explain=false"]
    words += ["model.min_samples_leaf=1", "metric=counts.closeness"]
    alone, beside = compute(tmp_path / "out", *words), compute(tmp_path / "out", *words, "ensemble=true")
    board = table(beside, "leaderboard.csv").set_index("family")
    assert (board.loc["ensemble", "status"], beside["ensemble"]) == ("failed", None)
    assert beside["winner"] == alone["winner"]
    assert beside["holdout"]["score"] == alone["holdout"]["score"]
    assert not any("No ensemble" in note for note in beside["notes"])
