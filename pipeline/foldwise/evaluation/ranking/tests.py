"""Ranks of methods over data sets, and tests of them, after Demšar (JMLR 7, 2006)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.evaluation.comparisons import LEVEL

_MOST_FOR_EXACT = 200


def ranks_of(gains: pd.DataFrame) -> pd.DataFrame:
    """`gains` has a row for each data set and a column for each method. A failure is -inf."""
    return gains.rank(axis=1, ascending=False)


def friedman(gains: pd.DataFrame) -> dict[str, float | None]:
    """It needs three methods and two data sets. SciPy corrects for ties."""
    ranks = ranks_of(gains)
    if len(ranks.columns) < 3 or len(ranks) < 2:
        return {"chi2": None, "p": None}
    if (ranks.nunique(axis=1) == 1).all():
        return {"chi2": 0.0, "p": 1.0}
    found = stats.friedmanchisquare(*ranks.to_numpy().T)
    return {"chi2": float(found.statistic), "p": float(found.pvalue)}


@dataclass(frozen=True)
class Test:
    """Of two methods. Its p is NaN if it could not be made."""

    p: float
    exact_p: float
    favours_first: bool


def wilcoxon(a: np.ndarray, b: np.ndarray) -> Test:
    """Two-sided, without the ties. A failure loses by more than any score does."""
    with np.errstate(invalid="ignore"):
        differences = np.nan_to_num(a - b, nan=0)
    if not len(unequal := differences[differences != 0]):
        return Test(1.0, 1.0, True)
    doubled = (2 * stats.rankdata(np.abs(unequal))).astype(int)
    ahead, behind = doubled[unequal > 0].sum(), doubled[unequal < 0].sum()
    p = float(stats.wilcoxon(differences).pvalue)
    exact = _chance_of_at_most(min(ahead, behind), doubled) if len(unequal) <= _MOST_FOR_EXACT else p / 2
    return Test(p, min(1.0, 2 * exact), bool(ahead >= behind))


def _chance_of_at_most(total: int, ranks: np.ndarray) -> float:
    """For the sum of those ranks that a coin picks."""
    chances = np.append(1.0, np.zeros(ranks.sum()))
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return float(chances[: total + 1].sum())


def holm(p: np.ndarray) -> np.ndarray:
    """A test that could not be made is NaN, and still counts as one."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.minimum(1, p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def pairs(gains: pd.DataFrame, found: dict[tuple[str, str], Test]) -> pd.DataFrame:
    """`wins` are those of `a`, which is the earlier column."""
    table = pd.DataFrame(
        {
            "a": a,
            "b": b,
            "wins": sum(gains[a] > gains[b]),
            "ties": sum(gains[a] == gains[b]),
            "losses": sum(gains[a] < gains[b]),
            "p": found[a, b].p,
        }
        for a, b in combinations(gains.columns, 2)
    )
    # With ties on over 13 data sets SciPy approximates, and can then find a difference that is not there.
    exact = np.array([test.exact_p for test in found.values()])
    if np.any((holm(table["p"].to_numpy()) < LEVEL) & (holm(exact) >= LEVEL)):
        table["p"] = exact
    adjusted = holm(table["p"].to_numpy())
    favoured = pd.Series([pair[not test.favours_first] for pair, test in found.items()])
    return table.assign(
        p_adjusted=adjusted, differs=adjusted < LEVEL, better=favoured.where(adjusted < LEVEL)
    )


def fewest_data_sets(methods: int) -> int:
    """With fewer, not even a method that wins on every one can be shown to differ."""
    return math.floor(math.log2(2 * math.comb(methods, 2) / LEVEL)) + 1


def cliques(order: list[str], differing: set[frozenset[str]]) -> list[tuple[int, int]]:
    """The longest runs of methods in which no pair differs, as first and last positions."""
    found: list[tuple[int, int]] = []
    for first in range(len(order)):
        last = first
        while last + 1 < len(order) and not any(
            {one, order[last + 1]} in differing for one in order[first : last + 1]
        ):
            last += 1
        if last > max(first, found[-1][1] if found else 0):
            found.append((first, last))
    return found
