import numpy as np
import pytest
from scipy import stats

from foldwise.evaluation.comparisons import corrected_error, half_width


def test_with_no_overlap_it_gives_the_t_interval():
    scores = np.random.default_rng(0).normal(size=8)
    margin = half_width(corrected_error(scores, 0), len(scores))
    assert scores.mean() + margin == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval().high)
