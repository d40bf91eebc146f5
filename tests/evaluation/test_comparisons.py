import numpy as np
import pytest
from scipy import stats

from foldwise.evaluation.comparisons import compare


def test_with_no_overlap_it_is_the_paired_t_test():
    winner, other = np.random.default_rng(0).normal(size=(2, 8))
    found = compare(winner, other[None], 0)
    assert found.p_one_sided[0] == pytest.approx(stats.ttest_rel(winner, other, alternative="greater").pvalue)
    assert (found.low[0], found.high[0]) == pytest.approx(
        stats.ttest_rel(winner, other).confidence_interval()
    )


def test_differences_without_spread():
    found = compare(np.array([0.5, 0.75]), np.array([[0.5, 0.75], [0.25, 0.5]]), 0.25)
    assert found.p_one_sided.tolist() == [0.5, 0]
