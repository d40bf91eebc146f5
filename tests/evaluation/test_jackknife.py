import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from foldwise.estimators.outputs import Output
from foldwise.evaluation import jackknife
from foldwise.evaluation.comparisons import corrected_error
from foldwise.search.metrics import METRICS, Truth

generator = np.random.default_rng(0)
Y, CHANCE = generator.integers(2, size=60), generator.random(60)
OUTPUT = Output((CHANCE > 0.5).astype(int), np.column_stack([1 - CHANCE, CHANCE]))


def error_of(spread):
    return jackknife.error_and_freedom(spread.influences[0])[0]


@pytest.mark.parametrize("size", [1, 4])
def test_a_mean_over_folds_has_the_standard_error_of_its_rows_or_groups(size):
    folds, truth = np.split(np.arange(60), 5), Truth(Y, 2, 1)
    spread = jackknife.of_rows(
        METRICS["brier"],
        [truth.take(f) for f in folds],
        [[OUTPUT.take(f) for f in folds]],
        np.arange(60) // size,
        0,
    )
    assert error_of(spread) == pytest.approx(stats.sem(np.square(CHANCE - Y).reshape(-1, size).mean(axis=1)))


@pytest.mark.parametrize(
    ("name", "literal", "given"),
    [("roc_auc", metrics.roc_auc_score, CHANCE), ("f1", metrics.f1_score, OUTPUT.prediction)],
)
def test_other_metrics_equal_a_literal_jackknife(name, literal, given):
    scores = [literal(np.delete(Y, row), np.delete(given, row)) for row in range(60)]
    spread = jackknife.of_rows(METRICS[name], [Truth(Y, 2, 1)], [[OUTPUT]], np.arange(60), 0)
    assert (spread.gains[0], error_of(spread)) == pytest.approx(
        (literal(Y, given), np.sqrt(59 * np.var(scores)))
    )


def test_fold_scores_alone_give_nadeau_and_bengios_error():
    assert error_of(jackknife.of_folds(CHANCE[None, :5], 0.25)) == pytest.approx(
        corrected_error(CHANCE[:5], 0.25)
    )
