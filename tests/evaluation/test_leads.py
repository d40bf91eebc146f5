import numpy as np
import pytest
from scipy import linalg, stats

from foldwise.evaluation.jackknife import Spread
from foldwise.evaluation.leads import against_first

# Independent errors of variance 1, each spread evenly over 1,024 blocks.
INDEPENDENT = linalg.hadamard(1024)[1:] / 32


def leads(*gains):
    return against_first(Spread(np.array(gains, dtype=float), INDEPENDENT[: len(gains)]), 0)


def test_two_candidates_get_a_two_sided_test():
    assert leads(3, 0).p_adjusted == pytest.approx(2 * stats.t.sf(3 / np.sqrt(2), 1023))


def test_independent_candidates_get_tukeys_range_test():
    found = leads(4, *[0] * 9)
    assert found.p_adjusted == pytest.approx(stats.studentized_range.sf(4, 10, 1023), abs=0.025)


def test_rivals_that_are_far_behind_cost_no_power():
    assert leads(3, 0, *[-50] * 20).p_adjusted[0] == leads(3, 0).p_adjusted[0] < 0.05


def test_twins_never_differ_and_cost_no_power():
    found = against_first(Spread(np.array([3.0, 3, 0, 0]), INDEPENDENT[[0, 0, 1, 1]]), 0)
    assert found.p_adjusted[0] == 1 and found.p_adjusted[1:].max() < 0.05


@pytest.mark.parametrize("seed", range(20))
def test_an_interval_excludes_zero_where_the_rival_differs(seed):
    found = leads(*-np.sort(np.random.default_rng(seed).uniform(0, 8, 12)))
    assert ((found.lead_low > 0) == (found.p_adjusted < 0.05)).all()
