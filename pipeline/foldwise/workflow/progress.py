"""Follows the chain's events: how far the work is, and how it ended."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from foldwise.config.plan import Entry
from foldwise.errors import counted
from foldwise.evaluation.wording import number
from foldwise.workflow.records import Failure, Outcome
from foldwise.workflow.tracker import Tracker

if TYPE_CHECKING:
    from foldwise.search.adaptive.records import Status

# For each stage after training: its share of the work, and the description once it is done.
_LATER = {
    "aggregate": (0.04, "refitting"),
    "summarise": (0.08, "drawing"),
    "refit": (0.04, "drawing"),
    "report": (0.04, "saving"),
    "publish": (0, ""),
    "track": (0.04, ""),
}
_TRAINING = 0.84


class Listener(logging.Handler):
    """Each event calls the method of its name. `show` gets the share of the work done, and a description."""

    def __init__(
        self,
        show: Callable[[float, str], None] = lambda share, text: None,
        say: Callable[[str], None] = lambda text: None,
        on_outcomes: Callable[[list[Outcome]], None] = lambda outcomes: None,
    ) -> None:
        super().__init__()
        self._show, self.say, self._on_outcomes = show, say, on_outcomes
        self._pending: dict[str, Entry] = {}
        self._done: dict[tuple[str, str], float] = {}
        self._total, self._text, self._began = 0.0, "", 0.0
        self.tracker: Tracker | None = None
        self.failures: dict[str | None, Failure] = {}
        # Set as soon as every result is there, while MLflow may still be catching up.
        self.outcomes: list[Outcome] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        getattr(self, record.msg)(*record.args or ())

    def planned(self, pending: list[tuple[str, Entry]]) -> None:
        self._pending = {key: entry for key, entry in pending if not entry.refusal}
        self._began = time.monotonic()
        cells = counted(sum(entry.cells for entry in self._pending.values()), "cell")
        self._text = (
            "searching"
            if any(entry.searches for entry in self._pending.values())
            else f"working through {cells}"
        )
        if self._pending:
            self._show(0, self._text)

    def advanced(self, key: str, job: str, share: float) -> None:
        if not (entry := self._pending.get(key)):
            return
        if job == "track" and share < 1:
            weight, self._text = _LATER[job][0], "logging to MLflow" + f", {share:.0%}" * (share > 0)
        elif job in _LATER:
            weight = _LATER[job][0]
            self._text = _LATER[job][1] if len(self._pending) == 1 else self._text
        elif entry.searches:
            weight = _TRAINING * (job == "search")
        else:
            weight = _TRAINING / len(entry.blocks) * job.isdigit()
        self._total += weight * (share - self._done.get((key, job), 0))
        self._done[key, job] = share
        self._show(self._total / len(self._pending), self._of_campaign() or self._text)

    def _of_campaign(self) -> str | None:
        done, count = (
            sum(self._done.get((key, "report"), 0) == 1 for key in self._pending),
            len(self._pending),
        )
        if not 0 < done < count:
            return None
        left = (time.monotonic() - self._began) * max(0, count / self._total - 1)
        return f"{done:,} of {count:,} done, about {timedelta(seconds=round(left))} left"

    def searched(self, key: str, status: "Status") -> None:
        best = "no score yet" if status.best is None else f"best {status.metric} {number(status.best)}"
        left = (
            "" if status.seconds_left is None else f", {timedelta(seconds=round(status.seconds_left))} left"
        )
        self._text = f"{counted(status.steps, 'step')}, {best}{left}"
        self.advanced(key, "search", status.share)

    def noticed(self, text: str) -> None:
        self.say(text)

    def tracking(self, tracker: Tracker) -> None:
        self.tracker = tracker

    def failed(self, key: str | None, failure: Failure) -> None:
        self.failures.setdefault(key, failure)

    def gathered(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes
        self._on_outcomes(outcomes)
