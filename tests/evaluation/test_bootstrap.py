import numpy as np
import pytest
from commands import table
from in_process import compute
from selection_bias import simulate

from foldwise.estimators.outputs import Output
from foldwise.evaluation import bootstrap
from foldwise.search.metrics import METRICS, Truth


def test_the_correction_equals_a_literal_loop_over_the_same_draws():
    generator = np.random.default_rng(0)
    y, predictions, groups = generator.normal(size=40), generator.normal(size=(4, 40)), np.arange(40) % 13
    scores = []
    for weights in np.hstack(list(bootstrap._draws(groups, 5, METRICS["rmse"]))).T:
        assert all(len(set(weights[groups == group])) == 1 for group in range(13))
        drawn, others = np.repeat(np.arange(40), weights.astype(int)), weights == 0
        best = min(predictions, key=lambda prediction: np.mean((y[drawn] - prediction[drawn]) ** 2))
        scores.append(np.sqrt(np.mean((y[others] - best[others]) ** 2)))
    found = bootstrap.selection_corrected(
        METRICS["rmse"], Truth(y), [Output(p) for p in predictions], groups, 5
    )
    assert (found.score, found.low, found.high) == pytest.approx(
        (np.mean(scores), *np.percentile(scores, [2.5, 97.5]))
    )


@pytest.mark.parametrize("signal", [0, 0.5])
def test_the_corrected_score_sheds_most_of_the_winners_optimism(signal):
    found = simulate(signal, replications=40)
    assert found["plain bias"] > 0.04
    assert abs(found["corrected bias"]) < found["plain bias"] / 2
    assert found["coverage"] >= 0.9


def test_holdout_intervals_cover_a_known_error():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(100):
        found = bootstrap.holdout_estimate(
            METRICS["mae"], Truth(generator.normal(size=60)), Output(np.zeros(60)), np.arange(60), 0
        )
        covered += found.low <= np.sqrt(2 / np.pi) <= found.high
    assert 88 <= covered < 100


def test_a_perfect_accuracy_keeps_a_wide_interval():
    y = np.arange(10) % 2
    found = bootstrap.holdout_estimate(METRICS["accuracy"], Truth(y, 2), Output(y), np.arange(10), 0)
    assert (found.low, found.high) == pytest.approx((10 / (10 + 1.959964**2), 1))


@pytest.mark.parametrize(
    ("word", "reason"), [("cv=time", "time order"), ("selection=one_se", "selection=best")]
)
def test_there_is_no_corrected_score_where_it_would_not_be_valid(tmp_path, word, reason):
    summary = compute(tmp_path, "data=diabetes", "model=ridge", word)
    assert summary["corrected"] is None
    assert reason in " ".join(summary["notes"])


def test_one_split_gives_no_comparisons(tmp_path):
    summary = compute(tmp_path, "data=diabetes", "model=ridge", "cv=single")
    assert table(summary, "comparisons.csv").empty
    assert "no test" in summary["verdict"]
