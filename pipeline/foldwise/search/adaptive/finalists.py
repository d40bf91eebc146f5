"""Limits how many candidates of a long search go on to the leaderboard."""

from collections import defaultdict
from dataclasses import replace

from foldwise.search.adaptive.records import Tried, mean_loss

# Every finalist's predictions are stored, resampled and drawn, which takes time out of the budget.
_MOST_PER_FAMILY = 30


def trimmed(tried: list[Tried]) -> list[Tried]:
    """Drops the finalists that are not among their family's best, by the metric or by the loss."""
    families: dict[str, list[Tried]] = defaultdict(list)
    for one in tried:
        if one.fate == "finalist":
            families[one.candidate.family].append(one)
    beyond: set[Tried] = set()
    for family in families.values():
        by_metric = sorted(family, key=lambda one: -one.gain)
        by_loss = sorted(by_metric, key=lambda one: mean_loss(one.scores) or 0)
        beyond |= set(by_metric[_MOST_PER_FAMILY:]) & set(by_loss[_MOST_PER_FAMILY:])
    return [replace(one, fate="dropped") if one in beyond else one for one in tried]
