"""The result of `foldwise compare`, as figures and in words."""

from typing import Literal

import numpy as np
from scipy import stats

from foldwise.errors import counted
from foldwise.evaluation.comparing.drift import Moved
from foldwise.evaluation.comparisons import LEVEL
from foldwise.evaluation.jackknife import Spread, error_and_freedom
from foldwise.evaluation.wording import number
from foldwise.search.ordering import TIE
from foldwise.store.summary import Record

_MOST_MOVED_SHOWN = 8


class Comparison(Record):
    metric: str
    a: float
    b: float | None = None
    # Positive where B is better.
    difference: float | None = None
    # The 95% interval of the difference or, for one model, of its score.
    low: float | None
    high: float | None
    p: float | None = None
    better: Literal["a", "b"] | None = None
    rows: int
    rows_seen: int = 0
    on: Literal["file", "validation", "holdout"]
    drift: list[Moved] = []  # noqa: RUF012
    notes: list[str] = []  # noqa: RUF012

    @property
    def verdict(self) -> str:
        rows = counted(self.rows, "row" if self.on == "file" else f"shared {self.on} row")
        interval = "" if self.low is None else f" (95% interval {number(self.low)} to {number(self.high)})"
        if self.b is None or self.p is None:
            return f"On {rows}, its {self.metric} is {number(self.a)}{interval}."
        finding = (
            f"{self.better.upper()} is shown to be better" if self.better else "Neither is shown to be better"
        )
        return (
            f"{finding}. On {rows}, {self.metric} is {number(self.a)} for A and {number(self.b)} for B. "
            f"B's lead is {number(self.difference)}{interval}, "
            f"{'p < 0.001' if self.p < 0.001 else f'p = {self.p:.3f}'}."
        )

    def lines(self) -> list[str]:
        who = "it was" if self.b is None else "A or B was"
        seen = [f"Left out {counted(self.rows_seen, 'row')} that {who} trained on."] if self.rows_seen else []
        moved = [f"'{one.column}' has moved since training ({one.change})." for one in self.drift]
        more = len(moved) - _MOST_MOVED_SHOWN
        moved[_MOST_MOVED_SHOWN:] = [f"So have {more:,} more columns."] if more > 0 else []
        return [self.verdict, *seen, *self.notes, *moved]


def paired(spread: Spread, flattered: tuple[float, float] = (0, 0)) -> dict[str, float | str | None]:
    """A two-sided test of the second of `spread` against the first, allowing for their selection bias."""
    difference = spread.gains[1] - spread.gains[0]
    difference = difference if abs(difference) > TIE else 0.0
    error, freedom = error_and_freedom(spread.influences[1] - spread.influences[0])
    margin, lead = stats.t.isf(LEVEL / 2, freedom) * error, abs(difference) - flattered[int(difference > 0)]
    with np.errstate(divide="ignore"):
        p = float(2 * stats.t.sf(lead / error, freedom)) if lead > 0 else 1.0
    return {
        "difference": difference,
        "low": difference - margin - flattered[1],
        "high": difference + margin + flattered[0],
        "p": p,
        "better": "ab"[int(difference > 0)] if p < LEVEL else None,
    }
