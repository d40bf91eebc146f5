"""Formats numbers and counts for display."""

from foldwise.store.summary import Estimate


def number(value: float | None) -> str:
    if value is None or value != value:
        return "-"
    if abs(value) >= 1e4:
        return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.3e}"
    return f"{value:z.4f}" if 0.001 <= abs(value) <= 1 or value == 0 else f"{value:#.4g}".rstrip(".")


def with_interval(estimate: Estimate) -> str:
    if estimate.low is None:
        return number(estimate.score)
    return f"{number(estimate.score)} (95% interval {number(estimate.low)} to {number(estimate.high)})"
