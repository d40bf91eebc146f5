"""What each step tries: carried candidates, then each family's portfolio, then the sampler's draws."""

import json
import math
from collections.abc import Iterator
from typing import Any

from foldwise.config.plan import SearchPlan, Space
from foldwise.search.adaptive import growth
from foldwise.search.adaptive.records import Step, Trial
from foldwise.search.adaptive.sampler import Sampler
from foldwise.store.keys import digest

# Up to this much of the steps follows the families that lead, once results have come in.
_MOST_ADAPTED, _STEPS_TO_HALF = 0.6, 8
# An untried family is ranked as if it had at least this share, so that each gets a turn early.
_FIRST_TURN = 0.14
_RANDOM_RETRIES = 20


class _Family:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.sampler = Sampler(space.axes)
        self.turns = 0
        self.seen = set(map(self.point, space.tried))
        self.size = self.sampler.size

    def point(self, params: dict[str, Any]) -> str:
        return json.dumps([params.get(name) for name in self.space.axes], sort_keys=True)

    @property
    def exhausted(self) -> bool:
        return self.turns >= len(self.space.portfolio) and len(self.seen) >= self.size


class Proposer:
    def __init__(self, search: SearchPlan, seed: int) -> None:
        self._search, self._seed = search, seed
        self._families = {space.template.family: _Family(space) for space in search.spaces}
        self._started = self._told = 0
        self._leaders: dict[str, float] = {}

    @property
    def exhausted(self) -> bool:
        carried_all = self._started >= len(self._search.carried)
        return carried_all and all(family.exhausted for family in self._families.values())

    def tell(self, step: Step, merit: float, leaders: dict[str, float]) -> None:
        """Takes the steps in order. `leaders` is each family's part in the best model up to this step."""
        tried = step.tried
        folds = 0 if tried.error else len(tried.scores)
        self._families[step.trial.family].sampler.tell(
            step.trial.params, merit, folds, tried.fate == "finalist"
        )
        self._told += 1
        self._leaders = leaders

    def propose(self) -> Trial:
        if self._started < len(self._search.carried):
            carried = self._search.carried[self._started]
            return self._trial(self._families[carried.family], carried.params, carried=True)
        family = max((f for f in self._families.values() if not f.exhausted), key=self._priority)
        if family.turns < len(family.space.portfolio):
            return self._trial(family, family.space.portfolio[family.turns])
        draws = self._draws(family)
        first = next(draws)
        if family.point(first) in family.seen:
            first = next((draw for draw in draws if family.point(draw) not in family.seen), first)
        return self._trial(family, first)

    def start(self, trial: Trial) -> None:
        """Takes each trial in order, whether it was just proposed or read from the journal."""
        family = self._families[trial.family]
        self._started += 1
        family.turns += not trial.carried
        # A portfolio entry that is cut short, or that leaves out an axis, does not use up a point.
        grow = family.space.grow
        if trial.params.keys() >= family.space.axes.keys() and (trial.lengths or not grow):
            family.seen.add(family.point(trial.params))

    def _priority(self, family: _Family) -> float:
        planned = self._share(family.space) / sum(map(self._share, self._search.spaces))
        adapted = _MOST_ADAPTED * self._told / (self._told + _STEPS_TO_HALF)
        share = (1 - adapted) * planned + adapted * self._leaders.get(family.space.template.family, 0)
        if family.turns:
            return share / (family.turns + 1)
        # The first space's portfolio starts with a quick model, so that even a short budget gives one.
        return math.inf if family.space is self._search.spaces[0] else max(share, _FIRST_TURN)

    def _share(self, space: Space) -> float:
        """Smaller where a step costs more: boosting fits a tree for each class."""
        return space.share / growth.fits_per_round(space.grow, self._search) ** 0.4

    def _draws(self, family: _Family) -> Iterator[dict[str, Any]]:
        """TPE's choice, then fallbacks in case that has been tried."""
        for attempt in range(1 + _RANDOM_RETRIES):
            seed = int(digest(self._seed, self._started, attempt, length=7), 16)
            yield family.sampler.draw(seed, at_random=attempt > 0)
        yield from family.sampler.everything()

    def _trial(self, family: _Family, params: dict[str, Any], carried: bool = False) -> Trial:
        space, name = family.space, family.space.template.family
        if (grow := space.grow) is None or grow.setting in params:
            return Trial(name, params, carried=carried)
        lengths = growth.lengths(grow, self._search, family.turns)
        if grow.rate and grow.rate not in params:
            params = params | {grow.rate: growth.learning_rate(grow, self._search, family.turns, lengths[-1])}
        return Trial(name, params, lengths, growth.least_gain(grow, self._search, family.turns), carried)
