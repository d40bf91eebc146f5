"""A budgeted search: a fixed sequence of steps, of which the clock chooses only the last."""

import math
import time
from dataclasses import replace
from typing import Literal

from foldwise.config.plan import Plan
from foldwise.errors import RunError
from foldwise.search.adaptive import step
from foldwise.search.adaptive.finishing import Finishing
from foldwise.search.adaptive.journal import Journal
from foldwise.search.adaptive.proposals import Proposer
from foldwise.search.adaptive.race import Race
from foldwise.search.adaptive.records import Outcome, Status, Step, Tried
from foldwise.search.adaptive.scheduler import Routine, Scheduler

# A step that has already finished is kept if the result then comes no later than this share of the budget.
_LATEST, _LATEST_FOR_FIRST = 1.02, 1.1
_FAILURES_TO_GIVE_UP = 12
_SECONDS_BETWEEN_SAVES = 1.0


def visible(earlier: int, width: int | None = None) -> int:
    """How many of the `earlier` steps a proposal may know of. The rest may still be running."""
    return max(0, earlier + 1 - (width or min(max(earlier // 4, 4), 32)))


class BudgetedSearch:
    """`started` is the time.time() from which this command's share of the budget counts."""

    def __init__(self, plan: Plan, journal: Journal, cores: int, started: float) -> None:
        assert plan.search
        search = plan.settings.search
        self._plan, self._search, self._journal = plan, plan.search, journal
        self._origin = started - journal.spent
        # Slow start-up costs a search its later steps, but not the time for a first model.
        self._start_up = time.time() - started
        self._budget = None if search.steps else search.time
        # A budget that has been run before stops where it did then.
        self._last = search.steps or journal.last_steps.get(str(self._budget)) or math.inf
        self._timed = self._last == math.inf
        self._race, self._finishing = Race(plan), Finishing(plan, cores)
        self._proposer = Proposer(plan.search, plan.settings.seed if search.seed is None else search.seed)
        self.scheduler = Scheduler(self._begin, self._finish)
        self._steps: list[tuple[Step, dict[str, float]]] = []
        self._tried: list[Tried] = []
        self._best: float | None = None
        self._curve: list[float | None] = []
        self._begun = self._told = 0
        self._out_of_time = self._worked = False
        self._resume()

    def is_over(self) -> bool:
        if self._worked and self._spent > self._journal.spent + _SECONDS_BETWEEN_SAVES:
            self._save(self._spent)
        if self._timed and self._budget:
            room = self._budget - self._spent
            fits = room > -self._start_up if self._best is None else self._finishing.fits(self._tried, room)
            self._out_of_time |= not fits
        hopeless = self._best is None and len(self._tried) >= _FAILURES_TO_GIVE_UP
        return self._out_of_time or hopeless or len(self._tried) >= self._last or self._exhausted

    def status(self) -> Status:
        best = self._best and self._plan.sign * self._best
        if self._timed and self._budget:
            left = max(0.0, self._budget - self._spent)
            return Status(
                1 - left / self._budget, len(self._tried), self._plan.metric, best, left, self._curve
            )
        return Status(
            len(self._tried) / self._last, len(self._tried), self._plan.metric, best, None, self._curve
        )

    def conclude(self) -> Outcome:
        if self._best is None and self._out_of_time:
            # Start-up alone is not held against the next budget.
            self._save(self._spent if any(self._journal.steps()) else 0.0)
            raise RunError(
                f"search.time={self._budget:g} is too short to cross-validate and refit one model "
                f"({self._spent:.1f} s spent so far). Finished fits are kept: run again with a larger "
                "search.time, or with search.steps=1."
            )
        spent = self._spent
        if self._budget and self._best is not None:
            self._journal.last_steps[str(self._budget)] = len(self._tried)
        # What follows is only estimated, so it takes nothing from a later, larger budget.
        at_end = min(spent + self._finishing.seconds(self._tried, 0), max(spent, self._budget or math.inf))
        self._save(at_end if self._worked else self._journal.spent)
        reason: Literal["time", "steps"] = "time" if self._budget else "steps"
        ran_out = self._exhausted and len(self._tried) != self._plan.settings.search.steps
        return Outcome(self._tried, len(self._tried), "exhausted" if ran_out else reason, spent)

    @property
    def _spent(self) -> float:
        return time.time() - self._origin

    @property
    def _exhausted(self) -> bool:
        return self._proposer.exhausted and len(self._tried) == self._begun

    def _save(self, spent: float) -> None:
        self._journal.spent = spent
        self._journal.save_clock()

    def _resume(self) -> None:
        for done in self._journal.steps():
            if self._begun >= self._last or self._out_of_time:
                return
            self._begun += 1
            self._proposer.start(done.trial)
            for scores in done.judged:
                self._race.judge(scores)
            self._count(done)

    def _begin(self) -> Routine[Step] | None:
        known = visible(self._begun, self._plan.settings.search.width)
        if self._begun >= self._last or len(self._steps) < known or self._proposer.exhausted:
            return None
        for done, leaders in self._steps[self._told : known]:
            merit = -math.inf if done.tried.error else self._race.merit(done.tried.scores)
            self._proposer.tell(done, merit, leaders)
        self._told, self._worked = known, True
        self._begun += 1
        self._proposer.start(trial := self._proposer.propose())
        return step.run(self._begun, trial, self._search, self._race)

    def _finish(self, done: Step) -> None:
        self._journal.add(done := replace(done, finished_at=self._spent))
        self._count(done)

    def _count(self, done: Step) -> None:
        """Adds a finished step to the search, unless the result would then come too late."""
        self._out_of_time = self._out_of_time or not self._in_time(done)
        if self._out_of_time:
            return
        if done.tried.fate == "finalist":
            self._race.judge(done.tried.scores)
            self._best = done.tried.gain if self._best is None else max(self._best, done.tried.gain)
        self._steps.append((done, self._race.leaders))
        self._tried.append(done.tried)
        self._curve.append(self._best and self._plan.sign * self._best)

    def _in_time(self, done: Step) -> bool:
        if not self._timed or not self._budget:
            return True
        if self._best is None:
            refit = self._finishing.refits([done.tried] if done.tried.fate == "finalist" else [], self._begun)
            return done.finished_at + refit <= _LATEST_FOR_FIRST * self._budget + self._start_up
        room = _LATEST * self._budget - done.finished_at
        return self._finishing.fits([*self._tried, done.tried], room)
