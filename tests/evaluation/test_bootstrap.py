import numpy as np
import pytest
from scipy import stats
from small_holdouts import CASES, metrics_of, simulate

from foldwise.estimators.outputs import Output
from foldwise.evaluation.bootstrap import holdout_estimate
from foldwise.search.metrics import METRICS, Truth

Y = np.repeat([0, 1], [20, 10])
PERFECT = {
    "classification": (Truth(Y, 2, 1), Output(Y, np.eye(2)[Y])),
    "regression": (Truth(np.arange(1.0, 31)), Output(np.arange(1.0, 31))),
    "multilabel": (Truth(np.eye(2, dtype=bool)[Y], 2), Output(Y[:, None])),
}


@pytest.mark.parametrize("metric", METRICS.values(), ids=list(METRICS))
def test_a_perfect_score_on_thirty_rows_leaves_room_for_doubt(metric):
    found = holdout_estimate(metric, *PERFECT[metric.task], np.arange(30), 0)
    assert found.score == pytest.approx(metric.perfect)
    assert found.low <= found.score <= found.high and found.high - found.low > 0.03


def test_accuracy_has_wilsons_interval():
    found = holdout_estimate(METRICS["accuracy"], *PERFECT["classification"], np.arange(30), 0)
    assert (found.low, found.high) == pytest.approx((30 / (30 + 1.959964**2), 1))


@pytest.mark.parametrize(
    ("case", "name", "widest"),
    [
        ("10 of 100 positive, good", "recall", 0.65),
        ("10 of 30 positive, near perfect", "roc_auc", 0.3),
        ("skewed errors", "rmse", 1.2),
    ],
)
def test_small_holdouts_are_covered_without_being_vague(case, name, widest):
    coverage, width = simulate(case, METRICS[name], 80)
    assert coverage >= 0.9 and width < widest


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_every_metric_is_covered(case):
    assert min(simulate(case, metric, 300)[0] for metric in metrics_of(case)) >= 0.89


def test_with_many_rows_it_is_the_t_interval():
    errors = np.random.default_rng(0).normal(size=1_500)
    found = holdout_estimate(
        METRICS["mae"], Truth(errors + 9), Output(np.full(1_500, 9.0)), np.arange(1_500), 0
    )
    low, high = stats.ttest_1samp(np.abs(errors), 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.15 * (high - low))
