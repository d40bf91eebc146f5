"""Figures from books and other tools, out of `foldwise run`."""

import json

import pytest
from commands import run, table
from in_process import write_conf
from scipy import stats
from shared_data import shared

from foldwise.evaluation.comparisons import corrected_error


@pytest.fixture(scope="module")
def worked_example(tmp_path_factory):
    return run(tmp_path_factory.mktemp("worked") / "results", "experiment=worked_example")[0]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("published"), shared("published")
    write_conf(
        folder,
        experiment__auto=f"""
data: {{path: {data}/Auto.csv, target: mpg, features: [horsepower]}}
holdout: none
cv: loo
metric: mse
sweep: {{model: polynomial, model.degree: "range(1,11)"}}
""",
        experiment__prostate=f"""
data: {{path: {data}/prostate.csv, target: lpsa, drop: [id]}}
holdout: {{column: train, value: F}}
model: linear
metric: mse
""",
        experiment__moons=f"""
defaults: [{{override /holdout: none}}, {{override /preprocess: none}}, {{override /model: svm}}]
data: {{path: {data}/moons.csv, target: y}}
cv: {{folds: 10, repeats: 10}}
model: {{C: 1, kernel: "rbf,linear,poly", degree: [2, 3]}}
metric: roc_auc
""",
        experiment__mtcars=f"""
data: {{path: {data}/mtcars.csv, target: mpg}}
holdout: none
cv: loo
model: linear
metric: rmse
""",
    )
    return {
        result["name"]: result for result in run(folder / "results", "experiment=auto,prostate,moons,mtcars")
    }


def by_params(summary, *names):
    board = table(summary, "leaderboard.csv").query("family != 'baseline'")
    return board.set_index(
        board["params"].map(lambda text: " ".join(str(json.loads(text)[n]) for n in names))
    )


def test_the_worked_example_gives_the_exhibit(worked_example):
    board = table(worked_example, "leaderboard.csv").set_index("family")
    line = board.loc["linear", "candidate"]
    folds = table(worked_example, "folds.csv").query(f"candidate == {line!r}")
    assert folds["score"].round(2).tolist() == [1.98, 0.94, 2.02]
    assert folds["validation_rss"].tolist() == pytest.approx(4 * folds["score"])
    assert board.loc["linear", ["cv_mean", "cv_sd"]].astype(float).round(2).tolist() == [1.65, 0.50]
    fitted = table(worked_example, "coefficients.csv").query(f"candidate == {line!r} and fold == 1")
    assert dict(zip(fitted["term"], fitted["value"].round(3), strict=True)) == {
        "intercept": 0.430,
        "x": 1.088,
    }


def test_the_quadratic_wins_in_sample_and_loses_in_validation(worked_example):
    board = table(worked_example, "leaderboard.csv").set_index("family")
    assert round(board.loc["polynomial", "cv_mean"], 2) == 3.74
    assert board.loc["polynomial", "development_score"] < board.loc["linear", "development_score"]
    assert worked_example["winner"]["family"] == "linear"
    assert worked_example["rows"] == {"sample": 16, "development": 12, "holdout": 4, "refit": 12}


@pytest.mark.slow
def test_auto_gives_the_leave_one_out_errors_of_islr(published):
    expected = [
        24.23151,
        19.24821,
        19.33498,
        19.42443,
        19.03321,
        18.97864,
        18.83305,
        18.96115,
        19.06863,
        19.49093,
    ]
    means = by_params(published["Auto"], "degree")["cv_mean"]
    assert [means[str(degree)] for degree in range(1, 11)] == pytest.approx(expected, abs=6e-6)


@pytest.mark.slow
def test_prostate_gives_the_holdout_error_of_esl(published):
    assert round(published["prostate"]["holdout"]["score"], 3) == 0.521


@pytest.mark.slow
def test_mtcars_gives_the_pooled_rmse_of_caret(published):
    assert published["mtcars"]["winner"]["cv_mean"] == pytest.approx(3.490209, abs=1e-6)
    assert published["mtcars"]["pooled"]


@pytest.mark.slow
def test_moons_gives_the_scores_and_the_corrected_t_of_scikit_learn(published):
    board = by_params(published["moons"], "kernel", "degree")
    assert board.loc[["rbf 2", "linear 2", "poly 3", "poly 2"], "cv_mean"].round(4).tolist() == [
        0.94,
        0.93,
        0.9044,
        0.6852,
    ]
    assert published["moons"]["winner"]["params"]["kernel"] == "rbf"
    scores = table(published["moons"], "folds.csv").pivot(index="fold", columns="candidate", values="score")
    leads = (
        scores[published["moons"]["winner"]["candidate"]] - scores[board.loc["linear 2", "candidate"]]
    ).to_numpy()
    t = leads.mean() / corrected_error(leads, 1 / 9)
    assert (round(t, 3), round(stats.t.sf(t, 99), 3)) == (0.750, 0.227)
