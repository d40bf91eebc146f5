import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import compute, plan


def waves(rows, columns=3):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=np.sin(2 * frame["x0"] + frame["x1"]) + generator.normal(0, 0.1, rows))


def families(folder, frame, *words, **options):
    made = plan(folder, *tables.words(frame, folder), "holdout=none", *words, **options)
    return [candidate.family for candidate in made.candidates]


@pytest.mark.parametrize(
    ("shape", "words", "count"),
    [((20_000, 3), [], 1), ((20_001, 3), [], 0), ((10_001, 200), [], 0), ((100, 3), ["model.alpha=1,2"], 0)],
)
def test_one_gaussian_process_is_compared_where_it_is_quick(tmp_path, shape, words, count):
    assert families(tmp_path, waves(*shape), *words).count("gaussian_process") == count


def test_a_study_of_alpha_is_one_of_ridge(tmp_path):
    assert set(families(tmp_path, waves(400), "study.setting=alpha", kind="study")) <= {"ridge", "baseline"}


def test_a_smooth_target_is_won_by_the_gaussian_process(tmp_path):
    summary = compute(tmp_path, *tables.words(waves(300), tmp_path), "explain=false")
    assert summary["winner"]["family"] == "gaussian_process"


def test_the_gaussian_process_loses_a_tie(tmp_path):
    board = table(compute(tmp_path, "data=wine", "explain=false"), "leaderboard.csv")
    assert board["family"][0] == "logistic"
    assert board.query("family == 'gaussian_process'")["cv_mean"].item() == pytest.approx(board["cv_mean"][0])
