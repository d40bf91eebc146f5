"""Decides, after a few folds, whether a trial is worth the others.

Trials are judged in step order against those before them, so a decision never depends on timing.
"""

import math
from functools import partial

import numpy as np

from foldwise.config.plan import Plan
from foldwise.search import losses
from foldwise.search.adaptive.records import Score, mean_gain, mean_loss, pooled_values, pooled_weights
from foldwise.search.blending import Loss

# Scores on fewer rows are too noisy to drop a trial by.
_ROWS_TO_JUDGE, _MOST_FIRST_FOLDS = 500, 3
_FOLDS_RATIO = 3
_LEAST_BLEND_GAIN = 0.0005
_BLEND_SHARES = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0])


class _RunningBlend:
    """Mixes in each newcomer that lowers the loss. A cheap stand-in for the final blend."""

    def __init__(self) -> None:
        self._values: np.ndarray | None = None
        self.weights: dict[str, float] = {}

    def takes(self, family: str, values: np.ndarray, loss: Loss) -> bool:
        share = 1.0
        if self._values is not None:
            mixes = self._values + _BLEND_SHARES[:, None] * (values - self._values)
            reached = loss(mixes)
            if reached.min() >= loss(self._values) * (1 - _LEAST_BLEND_GAIN):
                return False
            share, values = float(_BLEND_SHARES[reached.argmin()]), mixes[reached.argmin()]
        self._values = values
        self.weights = {name: (1 - share) * weight for name, weight in self.weights.items()}
        self.weights[family] = self.weights.get(family, 0) + share
        return True


class _Rung:
    def __init__(self) -> None:
        self.blend = _RunningBlend()
        self.merits: list[tuple[str, float]] = []
        self.best_gain, self.best_family = -math.inf, ""


class Race:
    def __init__(self, plan: Plan) -> None:
        assert plan.search
        self._blends = bool(plan.settings.ensemble)
        self._by_loss = self._blends and losses.is_aligned(plan.metric)
        self._loss = partial(losses.loss, plan.task, plan.metric)
        total = len(plan.search.folds)
        folds = min(math.ceil(_ROWS_TO_JUDGE / plan.search.informative_rows), _MOST_FIRST_FOLDS)
        # The numbers of folds after which a trial is judged. The last is all of them.
        self.rungs = []
        while plan.settings.search.races and folds < total:
            self.rungs.append(folds)
            folds *= _FOLDS_RATIO
        self.rungs.append(total)
        self._at = {folds: _Rung() for folds in self.rungs}

    def merit(self, scores: tuple[Score, ...]) -> float:
        """Higher is better. Comparable within a family and, without an ensemble, between families."""
        loss = mean_loss(scores)
        if self._by_loss and loss is not None:
            return -loss
        gain = mean_gain(scores)
        return gain - 1e-9 * abs(gain) * math.tanh(loss or 0)  # the loss only breaks ties

    def judge(self, scores: tuple[Score, ...]) -> bool:
        """Records a trial's scores on the first folds, and says whether it goes on."""
        rung, family = self._at[len(scores)], scores[0].candidate.family
        merit, values = self.merit(scores), pooled_values(scores)
        earlier = [other for name, other in rung.merits if name == family or not self._blends]
        ahead = sum(other > merit for other in earlier)
        rung.merits.append((family, merit))
        if leads := mean_gain(scores) > rung.best_gain:
            rung.best_gain, rung.best_family = mean_gain(scores), family
        if not self._blends:
            return leads or len(earlier) < 2 or ahead < (len(earlier) + 1) / 3
        # A weak model can still help a blend, if it makes different mistakes.
        loss = partial(self._loss, weights=pooled_weights(scores))
        helps = values is not None and rung.blend.takes(family, values, loss)
        return leads or helps or ahead < (len(earlier) + 1) // 4

    @property
    def leaders(self) -> dict[str, float]:
        """Each family's part in the best model so far."""
        last = self._at[self.rungs[-1]]
        return dict(last.blend.weights) or {last.best_family: 1.0}
