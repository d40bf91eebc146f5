"""The winner's validation score less its selection bias, with an interval for its score on new data."""

import numpy as np
from scipy.special import stdtrit

from foldwise.evaluation.jackknife import Spread, error_and_freedom
from foldwise.search.metrics import Metric
from foldwise.search.ordering import first_best
from foldwise.store.summary import Estimate

# What the folds' shared training rows add to the variance of the candidates' differences, on average, and to
# that of one score. Both were chosen by simulation: see benchmarks/verdicts.py.
_OF_DIFFERENCES, _OF_ONE_SCORE = 1.5, 1.15


def optimism(contenders: Spread, seed: int) -> float:
    """Tsamardinos et al. (2018) in normal form: choose on scores plus an error, and score them less it.

    The two are then independent, as a bootstrap sample and its out-of-bag rows are.
    """
    errors = contenders.inflated(_OF_DIFFERENCES).draws(seed)
    picks = first_best(contenders.gains[:, None] + errors)
    fair = contenders.gains[picks] - errors[picks, np.arange(len(picks))]
    return max(0.0, round(float(contenders.gains.max() - fair.mean()), 15))


def estimate(metric: Metric, score: float, influences: np.ndarray, trials: int) -> Estimate:
    """The interval leans away from the metric's bounds. `trials` is the evidence behind a perfect score."""
    error, freedom = error_and_freedom(influences * _OF_ONE_SCORE**0.5)
    (lowest, highest), score = metric.bounds, float(metric.clipped(score))
    critical, sides = stdtrit(freedom, 0.975), np.array([-1, 1])
    if np.isfinite(span := highest - lowest):
        # Wilson's interval, for the number of trials that would give this standard error.
        share = (score - lowest) / span
        if error > 1e-12 and 0 < share < 1:
            trials = share * (1 - share) * (span / error) ** 2
        pull = critical**2 / trials
        ends = lowest + span * (
            share + pull / 2 + sides * np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        ) / (1 + pull)
    elif 0 < abs(distance := score - metric.perfect) < np.inf:
        ends = metric.perfect + distance * np.exp(sides * min(critical * error / abs(distance), 10))
    else:
        ends = score + sides * critical * error
    return Estimate(score=score, low=min(*ends, score), high=max(*ends, score))
