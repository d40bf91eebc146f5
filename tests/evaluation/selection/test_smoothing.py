import numpy as np
import pytest

from foldwise.evaluation.selection.curves import Curves
from foldwise.evaluation.selection.smoothing import choose_smoothed, log_axis, smooth

KS = np.arange(1.0, 61)


def curves(values, scores):
    scores = np.atleast_2d(np.asarray(scores, dtype=float))
    return Curves(np.asarray(values, dtype=float), scores, np.full(len(scores), 80), np.full(len(scores), 20))


def hill(values, peak):
    return -0.03 * np.log(values / peak) ** 2


@pytest.mark.parametrize("values", [KS, np.logspace(-4, 4, 9), np.arange(1.0, 2001)])
@pytest.mark.parametrize("peak", [1, 10])
def test_a_clean_peak_stays_where_it_is(values, peak):
    choice = choose_smoothed(curves(values, hill(values, peak)))
    assert values[choice.index] == pytest.approx(peak)
    assert choice.reason == f"{peak} has the best validation score, before and after smoothing the curve."


def test_a_lucky_value_is_passed_over():
    scores = np.tile(hill(KS, 10), (5, 1))
    scores[0, 39] += 0.35
    choice = choose_smoothed(curves(KS, scores))
    assert KS[choice.index] == 10
    assert choice.reason.startswith("40 has the best validation score, but")
    assert choice.reason.endswith("peaks at 10. Their own scores differ by 0.012.")


def test_a_sharp_peak_that_every_split_shows_is_kept():
    scores = np.tile(hill(KS, 10), (5, 1)) + np.random.default_rng(0).normal(0, 0.001, (5, 60))
    scores[:, 39] += 0.07
    assert KS[choose_smoothed(curves(KS, scores)).index] == 40


def test_one_wild_score_does_not_bend_the_curve():
    scores = hill(KS, 10)
    scores[-1] = -1e9
    assert KS[choose_smoothed(curves(KS, scores)).index] in (9, 10, 11)


def test_smoothing_has_less_regret_than_the_plain_winner_on_noisy_curves():
    truth = hill(KS, 12)
    noisy = truth + np.random.default_rng(0).normal(0, 0.03, (60, 5, 60))
    smoothed = np.mean([-truth[choose_smoothed(curves(KS, scores)).index] for scores in noisy])
    assert smoothed < -truth[noisy.mean(axis=1).argmax(axis=1)].mean() / 3


def test_a_value_that_failed_on_any_split_is_never_chosen():
    scores = np.tile(hill(KS, 50), (5, 1))
    scores[2, 30:] = np.nan
    assert KS[choose_smoothed(curves(KS, scores)).index] == 30
    scores[0, :30] = np.nan
    with pytest.raises(ValueError, match="Every value failed"):
        choose_smoothed(curves(KS, scores))


@pytest.mark.parametrize(
    ("values", "scores", "index"),
    [([0], [0.5], 0), ([0, 1], [0.4, 0.5], 1), ([1, 2, 3], [0.1, 0.3, 0.2], 1), (KS, np.full(60, 0.7), 0)],
)
def test_short_and_flat_curves_get_the_plain_winner(values, scores, index):
    assert choose_smoothed(curves(values, scores)).index == index


@pytest.mark.parametrize(
    ("values", "moved"),
    [
        ([0, 1, 2], [1, 2, 3]),
        ([0, 0.01, 1], [0.01, 0.02, 1.01]),
        ([-2, 0, 2], [2, 4, 6]),
        ([1, 2, np.inf], [1, 2, 4]),
    ],
)
def test_every_grid_has_a_place_on_the_log_axis(values, moved):
    assert log_axis(np.array(values)) == pytest.approx(np.log(moved))


def test_the_peak_is_placed_between_the_values_of_a_coarse_grid():
    values = np.logspace(-2, 3, 6)
    assert np.exp(smooth(log_axis(values), hill(values, 25)[None]).peak()) == pytest.approx(25, rel=1e-3)
