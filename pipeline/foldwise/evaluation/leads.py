"""Tests the winner's lead over each rival, allowing for its having been picked from the same scores.

The statistic is the largest standardised lead of whichever candidate comes first. Its distribution among
equal candidates is simulated from their joint errors. Rivals are tested from the furthest behind inwards,
each among those that are no further behind (Romano and Wolf's step-down).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from foldwise.evaluation.comparisons import LEVEL
from foldwise.evaluation.jackknife import Spread, error_and_freedom
from foldwise.search.ordering import TIE

# A row trains the models that predict the other folds, so the errors of two rows are correlated. For unstable
# models that can double the variance of a difference, and stored predictions cannot show how stable a model
# is. These factors, for one pass over the rows and for repeats, were chosen by simulation:
# benchmarks/verdicts.py.
_SHARED_ROWS, _SHARED_ROWS_REPEATED = 1.7, 2.1


@dataclass(frozen=True, eq=False)
class Leads:
    """By rival. The interval excludes 0 exactly where the adjusted p is below the level."""

    lead_low: np.ndarray
    lead_high: np.ndarray
    p_adjusted: np.ndarray


def with_shared_rows(spread: Spread, rows: np.ndarray) -> Spread:
    """Allows for the folds' shared training rows. `rows` holds the row of each validation prediction."""
    return spread.inflated(_SHARED_ROWS if len(np.unique(rows)) == len(rows) else _SHARED_ROWS_REPEATED)


def against_first(spread: Spread, seed: int) -> Leads:
    """The winner is the first of `spread`, and its rivals are the others."""
    lead = spread.gains[0] - spread.gains[1:]
    lead[np.abs(lead) < TIE] = 0
    error, freedom = error_and_freedom(spread.influences[0] - spread.influences[1:])
    with np.errstate(divide="ignore", invalid="ignore"):
        tail = stdtr(freedom, np.where(lead == 0, 0, -lead / error))
    order = np.argsort(-tail, kind="stable")
    maxima = _largest_leads(spread.take([0, *(order + 1)]), seed)
    # The simulation is coarse for small p. It lies between one pair's p and Bonferroni's over all pairs.
    pairs = np.cumsum(np.arange(1, len(order) + 1))
    simulated = (maxima >= -ndtri(tail[order])[:, None]).mean(axis=1)
    simulated = np.maximum(simulated, 1 / maxima.shape[1])
    stepped = np.minimum(np.clip(simulated, 2 * tail[order], 2 * pairs * tail[order]), 1)
    p = np.empty(len(order))
    p[order] = np.maximum.accumulate(stepped[::-1])[::-1]
    # The intervals use the critical value of the step at which the test stopped.
    last = max(int(np.count_nonzero(p >= LEVEL)) - 1, 0)
    critical = np.sort(maxima[last])[-round(LEVEL * maxima.shape[1])]
    beyond = np.clip(ndtr(-critical), LEVEL / 2 / pairs[last], LEVEL / 2)
    margin = -stdtrit(freedom, beyond) * error
    return Leads(lead - margin, lead + margin, p)


def _largest_leads(spread: Spread, seed: int) -> np.ndarray:
    """As (step, draw): the statistic among the first 2, 3, ... candidates, if those are equally good."""
    errors, covariance = spread.draws(seed), spread.influences @ spread.influences.T
    own = np.diag(covariance)
    apart = own[:, None] + own - 2 * covariance
    # Candidates with the same predictions never lead each other.
    scale = np.where(apart > 1e-12 * (own[:, None] + own), apart, np.inf) ** -0.5
    draws = np.arange(errors.shape[1])
    first, largest, found = np.zeros_like(draws), np.zeros(len(draws)), []
    for new in range(1, len(errors)):
        lead = (errors[first, draws] - errors[new]) * scale[new, first]
        largest, overtaken = np.maximum(largest, lead), np.flatnonzero(lead < 0)
        first[overtaken] = new
        largest[overtaken] = (
            (errors[new, overtaken] - errors[:new, overtaken]) * scale[new, :new, None]
        ).max(0)
        found.append(largest)
    return np.array(found)
