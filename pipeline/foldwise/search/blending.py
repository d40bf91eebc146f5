"""Greedy ensemble selection with replacement (Caruana et al. 2004), on per-row validation values."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from foldwise.search.metrics import plain_name

Loss = Callable[[np.ndarray], np.ndarray]

PICKS = 25
# Only a family's best few may be picked: among many similar candidates, greedy picks fit the noise.
_MOST_PER_FAMILY = 8
# On the squared weights, against the log likelihood of all rows. With few rows, one candidate often leads by
# luck, and this spreads the weight over those that are nearly as good.
_PENALTY = 15


def greedy_weights(values: np.ndarray, families: Sequence[str], loss: Loss, task: str) -> np.ndarray:
    """A weight for each candidate, summing to 1. `values` is (candidate, row), from `losses.row_values`."""
    alone = loss(values)
    penalty = _PENALTY * (2 * alone.min() if task == "regression" else 1) / values.shape[1]
    seen: Counter[str] = Counter()
    library = []
    for at in np.argsort(alone, kind="stable"):
        seen[families[at]] += 1
        library += [at] if seen[families[at]] <= _MOST_PER_FAMILY else []
    offered, total = values[library], np.zeros(values.shape[1])
    times, blends = np.zeros(len(library)), []
    for count in range(1, PICKS + 1):
        losses = loss((total + offered) / count) + penalty * (times @ times + 2 * times + 1) / count**2
        best = int(losses.argmin())
        total += offered[best]
        times[best] += 1
        blends.append((losses[best], times / count))
    weights = np.zeros(len(values))
    weights[library] = min(blends, key=lambda one: one[0])[1]
    return weights


def is_geometric(metric: str) -> bool:
    """Only metrics of the probabilities themselves gain from a geometric blend."""
    return plain_name(metric) in ("log_loss", "brier")


def with_family_leaders(weights: np.ndarray, losses: np.ndarray, families: Sequence[str]) -> np.ndarray:
    """The positions of a geometric blend's possible members: the greedy picks, and each family's best."""
    leaders = {families[at]: at for at in np.argsort(losses, kind="stable")[::-1]}
    return np.union1d(np.flatnonzero(weights), list(leaders.values()))
