"""Warnings about what an experiment found."""

from collections.abc import Iterator, Sequence

from foldwise.config.plan import Candidate
from foldwise.errors import counted
from foldwise.evaluation.wording import number
from foldwise.search import ordering
from foldwise.search.metrics import Metric
from foldwise.store.summary import Estimate, ExperimentSummary, Finding

_DRIFT_SHARE = 0.6
_MOST_FAILURES_LISTED = 10


def all_failed(failed: Sequence[tuple[Candidate, str]]) -> str:
    lines = [f"  {candidate.label}: {error}" for candidate, error in failed[:_MOST_FAILURES_LISTED]]
    more = len(failed) - len(lines)
    return "\n".join(["Every candidate failed:", *lines, *([f"  and {more:,} more"] if more else [])])


def failures(failed: Sequence[tuple[Candidate, str]], table: str = "leaderboard.csv") -> Iterator[Finding]:
    if failed:
        yield Finding(
            code="failed_candidates",
            message=f"{counted(len(failed), 'candidate')} failed and cannot win; "
            f"{failed[0][0].label}, {failed[0][1].rstrip('.')}.",
            remedy=f"{table} gives each reason.",
        )


def fit_warning(winner: Candidate, warnings: Sequence[str | None]) -> Iterator[Finding]:
    if heard := [warning for warning in warnings if warning]:
        yield Finding(
            code="fit_warning",
            message=f"{winner.label} warned on {counted(len(heard), 'fold')}: {heard[0]}",
            remedy="If it did not converge, raise model.max_iter or keep preprocess=auto.",
        )


def grid_edge(candidates: Sequence[Candidate], winner: Candidate) -> Iterator[Finding]:
    for setting in ordering.ordered_settings(candidates, winner.family):
        values = {other.params[setting] for other in candidates if other.family == winner.family}
        numbers, value = sorted(filter(ordering.is_number, values)), winner.params[setting]
        # The grid cannot extend below 0, or below 1 for a count; None already means unlimited.
        floor = value == 0 or (
            value == 1 and all(isinstance(n, int) for n in numbers) and setting not in ("C", "alpha")
        )
        lowest, highest = value == numbers[0] and not floor, value == numbers[-1] and None not in values
        if (lowest or highest) and len(numbers) >= 3:
            side = "lowest" if lowest else "highest"
            yield Finding(
                code="grid_edge",
                message=f"The winning {setting}, {value}, is the {side} that was tried; "
                "a better one may lie beyond.",
                remedy=f"Widen model.{setting}: only the new values will be fitted.",
            )


def baseline(
    summary: ExperimentSummary, metric: Metric, pooled_baseline: float, p_against_baseline: float | None
) -> Iterator[Finding]:
    winner, constant = summary.winner.cv_mean, summary.baseline
    sign = metric.sign
    if constant is None:
        return
    corrected = summary.corrected
    if corrected and (worst := corrected.low if sign > 0 else corrected.high) is not None:
        shown = sign * (worst - pooled_baseline) > 0
    else:
        shown = p_against_baseline is None or p_against_baseline < 0.05
    # With few or uneven folds even a huge gain can be non-significant; do not warn about that.
    far_ahead = abs(metric.perfect - winner) < abs(metric.perfect - constant) / 4
    if sign * (winner - constant) <= ordering.TIE or not (shown or far_ahead):
        yield Finding(
            code="no_better_than_baseline",
            message=f"The winner ({number(winner)}) is not shown to beat a constant prediction "
            f"({number(constant)}).",
            remedy="Look for better features or more rows; with unequal classes, "
            "try metric=balanced_accuracy or roc_auc.",
        )


def size_drift(settings: Sequence[str], train_rows: float, refit_rows: int, rule: str) -> Iterator[Finding]:
    if settings and rule != "size_aware" and train_rows <= _DRIFT_SHARE * refit_rows:
        yield Finding(
            code="size_drift",
            message=f"{settings[0]} was tuned on about {train_rows:,.0f} rows but is refitted on "
            f"{refit_rows:,}, where another value may be best.",
            remedy="Use selection=size_aware, or splits with more training rows.",
        )


def holdout_surprise(holdout: Estimate, expected: Estimate | None) -> Iterator[Finding]:
    if expected is None or expected.low is None or expected.high is None or holdout.score is None:
        return
    low, high = (holdout.score if end is None else end for end in (holdout.low, holdout.high))
    if high < expected.low or low > expected.high:
        yield Finding(
            code="holdout_surprise",
            message=f"The holdout score, {number(holdout.score)}, "
            f"is far outside the {number(expected.low)} to "
            f"{number(expected.high)} expected from cross-validation.",
            remedy="See whether the holdout differs in time, source or group; if so, "
            "set data.time or data.group.",
        )


def holdout_reused(looks: int) -> Iterator[Finding]:
    if looks > 1:
        yield Finding(
            code="holdout_reused",
            message=f"These holdout rows have now scored {looks} different winners.",
            remedy="Choose by the validation scores: picking among holdout scores makes them optimistic too.",
        )
