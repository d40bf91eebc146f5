"""search.race=true on a plain grid: after each fold, fewer candidates go on."""

import math

from foldwise.config.plan import Plan
from foldwise.search.adaptive.records import Fate, Outcome, Score, Status, Task, Tried, mean_gain, mean_loss
from foldwise.search.adaptive.scheduler import Routine, Scheduler

# The share of the grid that outlasts the first cut. The number left then falls as 1 / folds seen.
_FIRST_SURVIVORS = 0.375
_FEWEST_SURVIVORS = 2


def survivors(candidates: int, folds: int) -> dict[int, int]:
    """By the number of folds seen, how many candidates go on to the next fold."""
    first = max(2, folds // 5)
    return {
        seen: max(_FEWEST_SURVIVORS, math.ceil(candidates * _FIRST_SURVIVORS * first / seen))
        for seen in range(first, folds)
    }


class GridRace:
    def __init__(self, plan: Plan) -> None:
        assert plan.search
        self._plan, self._search = plan, plan.search
        self._scores: dict[int, tuple[Score, ...]] = {
            at: () for fit in self._search.shared_fits for at in fit
        }
        self._folds_seen = self._rounds = 0
        self._best: float | None = None
        self._ended: dict[int, Tried] = {}
        routines = iter([self._run()])
        self.scheduler = Scheduler(lambda: next(routines, None), lambda _: None)

    def is_over(self) -> bool:
        return len(self._ended) == len(self._scores)

    def status(self) -> Status:
        best = self._best and self._plan.sign * self._best
        return Status(self._folds_seen / len(self._search.folds), self._rounds, self._plan.metric, best)

    def conclude(self) -> Outcome:
        return Outcome([self._ended[at] for at in sorted(self._ended)], self._rounds, "exhausted")

    def _run(self) -> Routine[None]:
        folds, running = self._search.folds, sorted(self._scores)
        for seen, keep in (survivors(len(running), len(folds)) | {len(folds): len(running)}).items():
            if keep >= len(running) and seen < len(folds):
                continue  # nothing would be dropped, so these folds can run beside the next ones
            yield from self._score(running, folds[self._folds_seen : seen])
            self._folds_seen, self._rounds = seen, self._rounds + 1
            self._end([at for at in running if any(score.error for score in self._scores[at])], "failed")
            ranked = sorted((at for at in running if at not in self._ended), key=self._badness)
            self._end(ranked[keep:], "dropped")
            if not (running := ranked[:keep]):
                return
            self._best = mean_gain(self._scores[running[0]])
        self._end(running, "finalist")

    def _score(self, running: list[int], folds: tuple[int, ...]) -> Routine[None]:
        fits = [kept for fit in self._search.shared_fits if (kept := [at for at in fit if at in running])]
        grid = self._search.grid
        answers = yield [Task(fold, tuple(grid[at] for at in fit)) for fold in folds for fit in fits]
        for fit, scores in zip(fits * len(folds), answers, strict=True):
            for at, score in zip(fit, scores, strict=True):
                self._scores[at] += (score,)

    def _badness(self, at: int) -> tuple[float, float, int]:
        """Accuracy on a few folds has many ties, which the loss breaks."""
        loss = mean_loss(self._scores[at])
        return -round(mean_gain(self._scores[at]), 12), math.inf if loss is None else loss, at

    def _end(self, positions: list[int], fate: Fate) -> None:
        self._ended |= {at: Tried(self._rounds, self._scores[at], fate) for at in positions}
