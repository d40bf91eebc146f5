"""Formats numbers for display."""

from collections.abc import Callable

from foldwise.config.plan import short_name
from foldwise.store.summary import Estimate, ExperimentSummary, StudySummary


def title(summary: ExperimentSummary | StudySummary) -> str:
    if isinstance(summary, StudySummary):
        return f"study of {summary.family} {summary.setting}"
    return short_name(summary.winner.family, summary.winner.params, summary.winner.candidate)


def number(value: float | None) -> str:
    if value is None or value != value:
        return "-"
    if abs(value) >= 1e4:
        return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.3e}"
    return f"{value:z.4f}" if 0.001 <= abs(value) <= 1 or value == 0 else f"{value:#.4g}".rstrip(".")


def percent(share: float | None) -> str:
    if share is None or share != share:
        return "-"
    return f"{100 * share:z.1f}".removesuffix(".0") + "%"


def with_interval(estimate: Estimate, write: Callable[[float | None], str] = number) -> str:
    if estimate.low is None:
        return write(estimate.score)
    return f"{write(estimate.score)} (95% interval {write(estimate.low)} to {write(estimate.high)})"
