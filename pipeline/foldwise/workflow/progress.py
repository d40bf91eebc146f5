"""Turns the chain's events into a share of the work done and a short description."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from foldwise.errors import counted
from foldwise.evaluation.wording import number
from foldwise.workflow.chain import Chain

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


class Progress:
    """Calls `show` with the share done and a description, now and whenever either changes."""

    def __init__(self, chain: Chain, show: Callable[[float, str], None]) -> None:
        campaign, self._show = chain.campaign, show
        self._pending = {entry.key: entry for entry in campaign.entries if entry.key in campaign.pending}
        self._done: dict[tuple[str, str], float] = {}
        self._total = 0.0
        cells = counted(sum(entry.cells for entry in self._pending.values()), "cell")
        searches = any(entry.searches for entry in self._pending.values())
        self._text = "searching" if searches else f"training {cells}"
        chain.on_progress, chain.on_search = self._advance, self._on_search
        if self._pending:
            show(0, self._text)

    def _advance(self, key: str, job: str, share: float) -> None:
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
        self._show(self._total / len(self._pending), self._text)

    def _on_search(self, key: str, status: "Status") -> None:
        best = "no score yet" if status.best is None else f"best {status.metric} {number(status.best)}"
        left = (
            "" if status.seconds_left is None else f", {timedelta(seconds=round(status.seconds_left))} left"
        )
        self._text = f"{counted(status.steps, 'step')}, {best}{left}"
        self._advance(key, "search", status.share)
