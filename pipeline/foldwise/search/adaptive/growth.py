"""How long a model trains: boosting rounds, epochs or trees.

One fold finds roughly where the loss stops falling. Every other fold is scored at the same few lengths, and
the best mean wins. Stopping each fold at its own best length would flatter the score.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.config.plan import SearchPlan
from foldwise.config.request import Growth
from foldwise.estimators.outputs import Output

_RATIO = 1.25
_PATIENCE = 2
_LEAST_GAIN = 0.001
# The learning rate for a table of 10,000 values. Larger tables get higher rates, and so fewer rounds.
_RATE, _RATE_SIZE, _HIGHEST_RATE = 0.03, 10_000, 0.2
# Later trials of a family are more thorough: the rate falls, and the limit on work rises, by up to this much.
_MOST_THOROUGH, _TRIALS_TO_DOUBLE = 4, 36


def lengths(grow: Growth, search: SearchPlan, earlier_trials: int) -> tuple[int, ...]:
    affordable = grow.work * _thoroughness(earlier_trials) / _size(search)
    limit = min(grow.limit, max(affordable, 4 * grow.start))
    count = max(0, math.floor(math.log(limit / grow.start, _RATIO))) + 1
    return tuple(sorted({round(grow.start * _RATIO**power) for power in range(count)}))


def learning_rate(search: SearchPlan, earlier_trials: int) -> float:
    first = min(_RATE * max(1, _size(search) / _RATE_SIZE) ** 0.25, _HIGHEST_RATE)
    return float(f"{first / _thoroughness(earlier_trials):.2g}")


def _size(search: SearchPlan) -> float:
    return search.train_rows * search.columns * search.outputs


def _thoroughness(earlier_trials: int) -> float:
    return min(_MOST_THOROUGH, math.sqrt(1 + 3 * earlier_trials / _TRIALS_TO_DOUBLE))


class Growing:
    """Watches a fit's loss at rising lengths. `key` identifies `loss_of`, for the cache."""

    def __init__(self, loss_of: Callable[[Output], float], key: Any) -> None:
        self.key = key
        self._loss_of = loss_of
        self._losses: list[float] = []
        self._last_gain = 0

    def go_on(self, output: Output) -> bool:
        self._losses.append(self._loss_of(output))
        best = self._losses[self._last_gain]
        if self._losses[-1] < best - _LEAST_GAIN * abs(best):
            self._last_gain = len(self._losses) - 1
        return len(self._losses) - 1 - self._last_gain < _PATIENCE

    def worth_keeping(self) -> int:
        """How many of the lengths to try on other folds: those up to one past the best."""
        return min(len(self._losses), int(np.argmin(self._losses)) + 2)
