"""How long everything after the search will take, so that the clock can stop it in time."""

import heapq
import time
from functools import partial

import numpy as np

from foldwise.config.plan import Plan
from foldwise.search import blending, losses, stand_ins
from foldwise.search.adaptive.finalists import trimmed
from foldwise.search.adaptive.records import Tried, pooled_values

# Seconds on the machine where `_pace` gives 1: for the later rules, for each candidate tried, and for each
# finalist, by itself and per validation prediction.
_FIXED, _PER_RUN, _PER_FINALIST, _PER_PREDICTION = 2.2, 0.01, 0.005, 2.5e-6
_PACE_LOOPS, _PACE_SECONDS, _MORE_LOOKS = 1_000_000, 0.075, 2
# The baseline, the ensemble and the slices cost about as much as this many finalists.
_MORE = 5
# Saving, reloading and logging a model, as a share of the time to fit it.
_SAVING = 0.2
# For the importances, whose work is capped, and for a decision.
_EXPLAINING, _DECIDING = 1.0, 0.7


class Finishing:
    def __init__(self, plan: Plan, cores: int) -> None:
        assert plan.search
        self._plan, self._search, self._cores = plan, plan.search, cores
        twice = plan.settings.refit.include_holdout and plan.rows["holdout"]
        self._refit_rows = (plan.rows["development"], *([plan.rows["sample"]] if twice else []))
        self._pace, self._looks_left = _pace(), _MORE_LOOKS
        self._refits: dict[tuple[int, int, bool], float] = {}
        self._blends: dict[int, list[Tried]] = {}

    def fits(self, tried: list[Tried], room: float) -> bool:
        """Before it says no, it measures the pace again: a busy moment must not end a search."""
        while (late := self.seconds(tried, room) >= room) and self._looks_left:
            self._pace, self._looks_left = min(self._pace, _pace()), self._looks_left - 1
        return not late

    def seconds(self, tried: list[Tried], room: float) -> float:
        """An estimate. If even the slowest blend fits into `room`, the real one is not worked out."""
        finalists = [one for one in trimmed(tried) if one.fate == "finalist"]
        predictions = self._search.validation_rows * len(self._search.folds) * (1 + self._search.outputs / 10)
        per_finalist = _PER_FINALIST + _PER_PREDICTION * predictions
        settings = self._plan.settings
        fixed = _FIXED + _EXPLAINING * settings.explain + _DECIDING * settings.decision.wanted
        others = self._pace * (fixed + _PER_RUN * len(tried) + per_finalist * (len(finalists) + _MORE))
        if tried and self._plan.texts:
            # Each refit counts the words anew. Of the search's fits, only the very first shows that cost.
            others += len(self._refit_rows) * tried[0].scores[0].seconds
        at_most = others + self.refits(finalists, len(tried), blended=False)
        return at_most if at_most < room else others + self.refits(finalists, len(tried))

    def refits(self, finalists: list[Tried], steps: int, blended: bool = True) -> float:
        """The time to refit the blend's members side by side or, unless `blended`, the slowest finalists."""
        if not finalists:
            return 0.0
        if (key := (finalists[-1].step, steps, blended)) not in self._refits:
            leader = max(finalists, key=lambda one: one.gain)
            best = self._refit(leader, steps) + self._stand_in(leader)
            if blended and finalists[-1].step not in self._blends:
                self._blends[finalists[-1].step] = self._members(finalists)
            members = self._blends[finalists[-1].step] if blended else finalists
            # Of a real blend, only the heaviest members have a stand-in.
            explained = members[: stand_ins.MOST_MEMBERS] if blended else members
            each = (
                self._refit(one, steps) + (self._stand_in(one) if one in explained else 0) for one in members
            )
            fits = sorted(each, reverse=True)[: blending.PICKS]
            loads = [0.0] * self._cores
            for seconds in fits if self._plan.settings.ensemble else ():
                heapq.heapreplace(loads, loads[0] + seconds)
            self._refits[key] = max(best * (1 + _SAVING), max(loads) + _SAVING * sum(loads))
        return self._refits[key]

    def _members(self, finalists: list[Tried]) -> list[Tried]:
        usable = [(one, values) for one in finalists if (values := pooled_values(one.scores)) is not None]
        if not usable or not self._plan.settings.ensemble:
            return []
        values, families = np.array([own for _, own in usable]), [one.candidate.family for one, _ in usable]
        loss = partial(losses.loss, self._plan.task, self._plan.metric)
        weights = blending.greedy_weights(values, families, loss, self._plan.task)
        if blending.is_geometric(self._plan.metric):
            weights[blending.with_family_leaders(weights, loss(values), families)] += 1
        return [usable[at][0] for at in np.argsort(-weights, kind="stable") if weights[at]]

    def _stand_in(self, finalist: Tried) -> float:
        if not stand_ins.wanted(self._plan):
            return 0.0
        search = self._search
        share = min(1, stand_ins.MOST_TRAINING_ROWS / search.train_rows)
        return share * stand_ins.count(len(search.folds), search.validation_rows) * _fit_seconds(finalist)

    def _refit(self, finalist: Tried, steps: int) -> float:
        candidate, total = finalist.candidate, 0.0
        for count in self._refit_rows:
            work = candidate.work_with(self._search.for_refit(candidate, count, steps))
            total += work * count / self._search.train_rows
        return total * _fit_seconds(finalist)


def _fit_seconds(finalist: Tried) -> float:
    return float(np.mean([score.seconds for score in finalist.scores]))


def _pace() -> float:
    """How much slower this machine is, under its present load, than the one that gave the constants."""
    started = time.perf_counter()
    sum(number * number for number in range(_PACE_LOOPS))
    return min(max((time.perf_counter() - started) / _PACE_SECONDS, 0.5), 4.0)
