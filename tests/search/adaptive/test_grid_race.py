import numpy as np
import pytest
from commands import table
from in_process import codes, compute

GRID = ("data=digits", "sample.size=500", "model=svm", "cv.folds=10", "model.C=0.1,1,10,100")
GRID += ("model.gamma=0.0001,0.0003,0.001,0.003,0.01,0.1",)


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    out = tmp_path_factory.mktemp("race")
    return compute(out, *GRID, "search.race=true"), compute(out, *GRID)


def test_a_race_finds_the_winner_from_two_fifths_of_the_cells(raced):
    race, full = raced
    assert race["cells"]["computed"] <= 0.4 * 240
    assert race["winner"]["cv_mean"] == full["winner"]["cv_mean"]
    assert full["cells"] == {"computed": 250 - race["cells"]["computed"], "reused": race["cells"]["computed"]}


def test_search_csv_gives_each_candidates_mean_on_the_folds_that_it_saw(raced):
    race, full = raced
    scores, tried = table(full, "folds.csv").groupby("candidate")["score"], table(race, "search.csv")
    assert len(tried) == 24
    for row in tried.itertuples():
        np.testing.assert_allclose(row.mean, scores.get_group(row.candidate)[: row.folds].mean())
        assert (row.fate == "finalist") == (row.folds == 10)


def test_a_dropped_candidate_has_not_failed_and_cannot_win(raced):
    race, _ = raced
    finalists = set(table(race, "search.csv").query("fate == 'finalist'")["candidate"])
    assert set(table(race, "leaderboard.csv").query("family == 'svm'")["candidate"]) == finalists
    assert (race["failed"], race["search"]["dropped"]) == (0, 24 - len(finalists))
    assert "failed_candidates" not in codes(race)


def test_a_failure_in_a_race_is_reported(tmp_path):
    summary = compute(tmp_path, "data=iris", "model=knn", "model.n_neighbors=1,5,9,500", "search.race=true")
    (failed,) = table(summary, "search.csv").query("fate == 'failed'").itertuples()
    assert "n_neighbors=500" in failed.error
    assert "failed_candidates" in codes(summary)
