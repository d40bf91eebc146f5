import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit

from foldwise.data.splits.smaller import drift_splits
from foldwise.data.splits.split import Split
from foldwise.evaluation.selection.curves import Curves
from foldwise.evaluation.selection.size_aware import choose_size_aware
from foldwise.evaluation.selection.smoothing import choose_smoothed

KS = np.arange(1.0, 61)
SMALLER = np.repeat([200, 300, 400], 5)


def splits_of(splitter, rows, groups=None):
    return [Split(rows[train], rows[validation]) for train, validation in splitter.split(rows, groups=groups)]


def hills(sizes, peaks):
    sizes = np.asarray(sizes)
    return Curves(KS, -0.03 * np.log(KS / np.reshape(peaks, (-1, 1))) ** 2, sizes, 1000 - sizes)


@pytest.mark.parametrize(("splitter", "n_train"), [(KFold(5), 80), (LeaveOneOut(), 99)])
def test_drift_splits_are_few_smaller_and_within_the_given_rows(splitter, n_train):
    rows = np.arange(100) * 3
    drawn = drift_splits(splits_of(splitter, rows), None, seed=1)
    assert [len(split.train) for split in drawn] == list(np.repeat([0.4, 0.6, 0.8], 5).dot(n_train).round())
    for split in drawn:
        assert sorted([*split.train, *split.validation]) == rows.tolist()


def test_drift_splits_follow_from_the_seed():
    splits = splits_of(KFold(5), np.arange(100))
    first, again, other = ([s.train.tolist() for s in drift_splits(splits, None, seed)] for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(map(tuple, first))) == 15


def test_validation_rows_are_no_more_than_a_large_fold_has():
    drawn = drift_splits(splits_of(KFold(5), np.arange(20_000)), None, seed=1)
    assert {len(split.validation) for split in drawn} == {4_000}


@pytest.mark.parametrize("n_groups", [2, 3, 30])
def test_groups_stay_whole_and_apart(n_groups):
    groups = np.random.default_rng(0).integers(n_groups, size=200)
    drawn = drift_splits(splits_of(GroupKFold(2), np.arange(200), groups), groups, seed=1)
    assert len(drawn) == 15
    for split in drawn:
        assert 0 < len(split.train) == 200 - len(split.validation) < 200
        assert not set(groups[split.train]) & set(groups[split.validation])


def test_in_time_order_training_comes_before_validation():
    latest_first = np.arange(120)[::-1]
    drawn = drift_splits(splits_of(TimeSeriesSplit(5), latest_first), None, seed=1, in_time_order=True)
    assert [len(split.train) for split in drawn[:5]] == [8, 16, 24, 32, 40]
    for split in drawn:
        assert (np.diff([*split.train, *split.validation]) < 0).all()


@pytest.mark.parametrize(("exponent", "expected"), [(0.5, 28), (0, 20), (-0.5, 14)])
def test_a_clean_drift_is_carried_to_the_refit_size(exponent, expected):
    choice = choose_size_aware(hills([500], [20]), hills(SMALLER, 20 * (SMALLER / 500) ** exponent), 1000)
    assert KS[choice.index] == expected
    factor = re.search(r"a factor of (\S+) when the rows double", choice.reason)[1]
    assert float(factor) == pytest.approx(2**exponent, abs=0.01)
    assert choice.reason.endswith(f"point to {expected} for the refit's 1,000 rows.")


def test_a_drift_that_the_splits_disagree_on_is_mostly_ignored():
    scatter = np.tile(np.exp([-0.8, -0.4, 0, 0.4, 0.8]), 3)
    drift = hills(SMALLER, 20 * (SMALLER / 500) ** 0.5 * scatter)
    assert 15 <= KS[choose_size_aware(hills([500], [20]), drift, 1000).index] <= 20


@pytest.mark.parametrize("drift", [hills(SMALLER, np.full(15, np.nan)), hills([], [])])
def test_without_drift_scores_it_is_the_smoothed_choice(drift):
    curves = hills([500], [20])
    choice = choose_size_aware(curves, drift, 1000)
    assert choice.index == choose_smoothed(curves).index
    assert "no drift is assumed" in choice.reason


def test_a_value_may_fail_on_smaller_splits_but_not_on_the_given_ones():
    curves, drift = hills([500], [20]), hills(SMALLER, 20 * (SMALLER / 500) ** 0.5)
    drift.scores[:, 24:] = drift.scores[3] = np.nan
    assert KS[choose_size_aware(curves, drift, 1000).index] in (27, 28)
    curves.scores[0, 25:] = np.nan
    assert KS[choose_size_aware(curves, drift, 1000).index] == 25


@pytest.mark.filterwarnings("error")
@given(st.sets(st.sampled_from([-1, 0, 1e-9, 0.1, 1, 2, 3, 50, 1e9, np.inf]), min_size=1), st.data())
def test_any_grid_and_scores_give_a_value_that_did_not_fail(grid, data):
    values = np.array(sorted(grid))
    cells = st.sampled_from([np.nan, -np.inf, -1e12, 0.0, 0.5]) | st.floats(0, 1)
    scores = data.draw(arrays(float, (18, len(values)), elements=cells))
    scores[:3, data.draw(st.integers(0, len(values) - 1))] = 0.5
    curves = Curves(values, scores[:3], np.full(3, 500), np.full(3, 250))
    drift = Curves(values, scores[3:], SMALLER, 750 - SMALLER)
    for choice in (choose_smoothed(curves), choose_size_aware(curves, drift, 750)):
        assert np.isfinite(curves.scores[:, choice.index]).all()
        assert "nan" not in choice.reason
