"""Warnings about what an experiment found."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foldwise.config.plan import Candidate
from foldwise.config.settings import Settings
from foldwise.errors import counted, quoted
from foldwise.evaluation.wording import number
from foldwise.search import ordering
from foldwise.search.metrics import Metric, plain_name
from foldwise.store.summary import Estimate, ExperimentSummary, Finding

_DRIFT_SHARE = 0.6
# Shares of the error: a step that removes less is flat, and a model that removes more of a constant's is
# useful.
_FLAT, _USEFUL = 0.002, 0.1
# About as many as it takes to see a useful model.
_ROWS_FOR_POWER, _FEW_ROWS = 500, 50
_CHECK_DATA = "Check that each row has its own target, then try other features or models."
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
            remedy="Raise model.max_iter, or keep preprocess=auto."
            if "converge" in heard[0].lower()
            else "The warning is the estimator's own, and its scores stand.",
        )


def grid_edge(
    candidates: Sequence[Candidate], winner: Candidate, means: Mapping[str, float], perfect: float
) -> Iterator[Finding]:
    """`means` holds the finalists' scores by id."""
    for setting in ordering.ordered_settings(candidates, winner.family):
        if not ordering.is_number(value := winner.params.get(setting)):
            continue
        values = [c.params[setting] for c in candidates if c.family == winner.family and setting in c.params]
        numbers = sorted(set(filter(ordering.is_number, values)))
        # The grid cannot extend below 0, or below 1 for a count; None already means unlimited.
        floor = value == 0 or (
            value == 1 and all(isinstance(n, int) for n in numbers) and setting not in ("C", "alpha")
        )
        lowest, highest = value == numbers[0] and not floor, value == numbers[-1] and None not in values
        if (lowest or highest) and len(numbers) >= 3:
            inward = winner.params | {setting: numbers[1 if lowest else -2]}
            beside = next((c.id for c in candidates if (c.family, c.params) == (winner.family, inward)), "")
            if beside in means and _is_flat(means[winner.id], means[beside], perfect):
                continue
            side = "lowest" if lowest else "highest"
            yield Finding(
                code="grid_edge",
                message=f"The winning {setting}, {value}, is the {side} that was tried; "
                "a better one may lie beyond.",
                remedy=f"Widen model.{setting}: only the new values will be fitted.",
            )


def _is_flat(edge: float, beside: float, perfect: float) -> bool:
    """Whether the last step of a grid removed next to none of the error."""
    left = abs(beside) if math.isnan(perfect) else abs(perfect - beside)
    return abs(edge - beside) <= _FLAT * left + ordering.TIE


def baseline(
    summary: ExperimentSummary, metric: Metric, against: Mapping[Any, Any] | None, counts: Sequence[int]
) -> Iterator[Finding]:
    """`against` is the baseline's row of comparisons.csv. `counts` holds the rows of each class, if any."""
    winner, constant = summary.winner.cv_mean, summary.baseline
    if constant is None:
        return
    ahead, room = metric.sign * (winner - constant), abs(metric.perfect - constant)
    # With a handful of rows even a huge gain can be non-significant; do not warn about that.
    if ahead > ordering.TIE and (against is None or against["differs"] or ahead > 0.75 * room):
        return
    message = (
        f"The winner ({number(winner)}) is not shown to beat a constant prediction ({number(constant)})."
    )
    # Only a test that would have seen a useful gain says anything about the features.
    tested = summary.tested_on
    informative = 2 * (sum(counts) - max(counts)) if counts else summary.rows["development"]
    unread = [column.name for column in summary.data.columns if column.role == "left out (free text)"]
    if unread:
        remedy = f"The text in {quoted(unread)} was not used: list it in data.text."
    elif against and tested and informative >= _ROWS_FOR_POWER and against["lead_high"] <= _USEFUL * room:
        remedy = f"It is at most {number(max(against['lead_high'], 0))} ahead. {_CHECK_DATA}"
    elif ahead >= _USEFUL * room or informative < _FEW_ROWS:
        basis = f"{tested.count:,} {tested.unit}" if tested and tested.unit != "folds" else "The rows"
        more = tested.unit if tested and tested.unit == "groups" else "rows"
        remedy = f"{basis} are too few to tell. More {more} would settle it."
    else:
        remedy = f"It is {'behind' if ahead < -_USEFUL * room else 'hardly ahead'}. {_CHECK_DATA}"
    if counts and max(counts) >= 2 * min(counts) and plain_name(summary.metric) == "accuracy":
        remedy += (
            " With unequal classes accuracy hides a useful ranking: try metric=roc_auc or balanced_accuracy."
        )
    yield Finding(code="no_better_than_baseline", message=message, remedy=remedy)


def size_drift(settings: Sequence[str], train_rows: float, refit_rows: int, rule: str) -> Iterator[Finding]:
    if settings and rule != "size_aware" and train_rows <= _DRIFT_SHARE * refit_rows:
        yield Finding(
            code="size_drift",
            message=f"{settings[0]} was tuned on about {train_rows:,.0f} rows but is refitted on "
            f"{refit_rows:,}, where another value may be best.",
            remedy="Use selection=size_aware, or splits with more training rows.",
        )


def holdout_surprise(
    holdout: Estimate, expected: Estimate | None, sign: int, settings: Settings
) -> Iterator[Finding]:
    if expected is None or expected.low is None or expected.high is None or holdout.score is None:
        return
    low, high = (holdout.score if end is None else end for end in (holdout.low, holdout.high))
    below, above = high < expected.low, low > expected.high
    in_time = settings.cv.in_time_order
    # In time order the folds train on fewer rows than the refit, so a better holdout is no surprise.
    if (below if sign > 0 else above) if in_time else below or above:
        yield Finding(
            code="holdout_surprise",
            message=f"The holdout score, {number(holdout.score)}, "
            f"is far outside the {number(expected.low)} to "
            f"{number(expected.high)} expected from cross-validation.",
            remedy="The latest rows are harder: plan on the holdout score, and retrain often."
            if in_time
            else "Both are drawn from the same rows, so look for a few extreme ones, or try another seed."
            if settings.holdout.kind == "random"
            else "The holdout's rows are of another kind. If new rows will be like them, plan on that score.",
        )


def holdout_reused(looks: int) -> Iterator[Finding]:
    if looks > 1:
        yield Finding(
            code="holdout_reused",
            message=f"These holdout rows have now scored {looks} different winners.",
            remedy="Choose by the validation scores: picking among holdout scores makes them optimistic too.",
        )
