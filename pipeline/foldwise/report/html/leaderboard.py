"""The candidates of an experiment, and which of them a page has room for."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.config.plan import BASELINE, short_name
from foldwise.data.writing import unguarded
from foldwise.report.html.scales import Scale, without_stragglers
from foldwise.store.results import Result

_ALL_UP_TO = 25
_TOP = 15
_MOST_FOLDED = 100
_MOST_REASONS = 20


@dataclass(frozen=True, eq=False)
class Row:
    id: str
    rank: int | None
    family: str
    params: dict[str, Any]
    mean: float
    sd: float
    low: float
    high: float
    in_sample: float | None
    error: str | None
    is_winner: bool
    # Its line of comparisons.csv.
    comparison: Any

    @property
    def label(self) -> str:
        return short_name(self.family, self.params, self.id)

    @property
    def is_baseline(self) -> bool:
        return self.family == BASELINE

    @property
    def reading(self) -> str:
        if self.is_winner:
            return "winner"
        if self.is_baseline:
            return "for reference"
        if self.comparison is None:
            return ""
        return "shown to be worse" if self.comparison.differs else "not shown to differ"


@dataclass(frozen=True)
class Leaderboard:
    rows: list[Row]
    winner: Row
    shown: list[Row]
    folded: list[Row]
    left_out: int
    scale: Scale
    # The commonest reasons, each with the candidates that failed for it.
    failures: list[tuple[str, list[Row]]]
    other_failures: int


def read(result: Result) -> Leaderboard:
    rows = _rows(result)
    ranked = [row for row in rows if row.error is None]
    winner = next(row for row in ranked if row.is_winner)
    leaders = {row.family: row.id for row in reversed(ranked)}.values()
    wanted = {winner.id, result.experiment.selection.plain_winner.candidate, *leaders}
    wanted |= {row.id for row in (ranked if len(ranked) <= _ALL_UP_TO else ranked[:_TOP])}
    shown, rest = [row for row in ranked if row.id in wanted], [row for row in ranked if row.id not in wanted]
    reasons: dict[str, list[Row]] = {}
    for row in rows:
        if row.error is not None:
            reasons.setdefault(row.error, []).append(row)
    failures = sorted(reasons.items(), key=lambda reason: -len(reason[1]))
    return Leaderboard(
        rows=rows,
        winner=winner,
        shown=shown,
        folded=rest[:_MOST_FOLDED],
        left_out=len(rest[_MOST_FOLDED:]),
        scale=_scale(shown, winner, result.experiment.higher_is_better),
        failures=failures[:_MOST_REASONS],
        other_failures=sum(len(failed) for _, failed in failures[_MOST_REASONS:]),
    )


def _rows(result: Result) -> list[Row]:
    compared: dict[Any, Any] = {line.candidate: line for line in result.table("comparisons.csv").itertuples()}
    lines: list[Any] = list(result.table("leaderboard.csv").itertuples())
    return [
        Row(
            id=line.candidate,
            rank=None if np.isnan(line.rank) else int(line.rank),
            family=line.family,
            params=json.loads(line.params),
            mean=line.cv_mean,
            sd=line.cv_sd,
            low=line.cv_low,
            high=line.cv_high,
            in_sample=getattr(line, "development_score", None),
            error=unguarded(str(line.error)) if line.status == "failed" else None,
            is_winner=line.candidate == result.experiment.winner.candidate,
            comparison=compared.get(line.candidate),
        )
        for line in lines
    ]


def _scale(shown: list[Row], winner: Row, higher_is_better: bool) -> Scale:
    """The scale for the contenders only: the baseline is often so far off that it would hide their gaps."""
    rivals = [row for row in shown if not row.is_baseline]
    near = {winner.mean, *without_stragglers((row.mean for row in rivals), higher_is_better, reach=6)}
    return Scale.over(end for row in rivals if row.mean in near for end in (row.low, row.mean, row.high))
