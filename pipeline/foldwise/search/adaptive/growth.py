"""How long a model trains: boosting rounds, epochs or trees.

One fold finds roughly where the loss stops falling. Every other fold is scored at the same few lengths, and
the best mean wins. Stopping each fold at its own best length would flatter the score.
"""

import math
from collections.abc import Callable
from typing import Any

from foldwise.config.plan import SearchPlan
from foldwise.config.request import Growth
from foldwise.estimators.outputs import Output

_RATIO = 1.25
_PATIENCE = 2
# For a small table: the learning rate, and the share by which the loss must fall to count as falling.
_RATE, _LEAST_GAIN = 0.03, 0.001
# Both rise with the fourth root of a larger table's size, which shortens its fits.
_SMALL_SIZE, _MOST_HASTE = 10_000, 6
# Later trials of a family are more thorough: both fall, by up to this much.
_MOST_THOROUGH, _TRIALS_TO_DOUBLE = 4, 36
# The limit on work starts low, so that a short budget gets through several families, and rises by trial.
_TRIALS_TO_DOUBLE_WORK, _USUAL_FOLDS = 3, 5
_RATE_TIMES_ROUNDS, _HIGHEST_RATE = 20, 0.25


def lengths(grow: Growth, search: SearchPlan, earlier_trials: int) -> tuple[int, ...]:
    work = grow.work * (1 + earlier_trials / _TRIALS_TO_DOUBLE_WORK)
    cost = _size(grow, search) + search.train_rows * grow.extra_columns
    affordable = work / (cost * min(len(search.folds), _USUAL_FOLDS))
    limit = min(grow.limit, max(affordable, 2 * grow.start))
    count = max(0, math.floor(math.log(limit / grow.start, _RATIO))) + 1
    return tuple(sorted({round(grow.start * _RATIO**power) for power in range(count)}))


def learning_rate(grow: Growth, search: SearchPlan, earlier_trials: int, most_rounds: int) -> float:
    """High enough to get most of the way within `most_rounds`."""
    rate = max(
        _RATE * _haste(grow, search, earlier_trials), min(_RATE_TIMES_ROUNDS / most_rounds, _HIGHEST_RATE)
    )
    return float(f"{rate:.2g}")


def least_gain(grow: Growth, search: SearchPlan, earlier_trials: int) -> float:
    return float(f"{_LEAST_GAIN * _haste(grow, search, earlier_trials):.2g}")


def fits_per_round(grow: Growth | None, search: SearchPlan) -> int:
    return search.outputs if grow and grow.per_class else 1


def _haste(grow: Growth, search: SearchPlan, earlier_trials: int) -> float:
    return min(max(1, _size(grow, search) / _SMALL_SIZE) ** 0.25, _MOST_HASTE) / _thoroughness(earlier_trials)


def _size(grow: Growth, search: SearchPlan) -> float:
    return search.train_rows * search.columns * fits_per_round(grow, search)


def _thoroughness(earlier_trials: int) -> float:
    return min(_MOST_THOROUGH, math.sqrt(1 + 3 * earlier_trials / _TRIALS_TO_DOUBLE))


class Growing:
    """Watches a fit's loss at rising lengths. `key` identifies `loss_of`, for the cache."""

    def __init__(self, loss_of: Callable[[Output], float], key: Any, least_gain: float) -> None:
        self.key = (key, least_gain)
        self._loss_of, self._least_gain = loss_of, least_gain
        self._losses: list[float] = []
        self._last_gain = 0

    def go_on(self, output: Output) -> bool:
        self._losses.append(self._loss_of(output))
        best = self._losses[self._last_gain]
        if self._losses[-1] < best - self._least_gain * abs(best):
            self._last_gain = len(self._losses) - 1
        return len(self._losses) - 1 - self._last_gain < _PATIENCE

    def worth_keeping(self) -> int:
        """How many of the lengths to try on other folds: those up to one past the last real gain."""
        return min(len(self._losses), self._last_gain + 2)
