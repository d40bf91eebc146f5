"""Formats and orders setting values and user text for the report."""

import math
from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from foldwise.evaluation.wording import number
from foldwise.search.ordering import is_number


def is_finite(value: Any) -> bool:
    return is_number(value) and math.isfinite(value)


def spelled(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def unbroken(name: str) -> Markup:
    """A name that wraps between its settings, and not inside one."""
    return Markup(" ").join(Markup('<span class="word">{}</span>').format(word) for word in name.split(" "))


def like(value: float | None, model: float) -> str:
    """Formats `value` with as many decimals as `model`, so that a column lines up."""
    written = number(model)
    if value is None or not is_finite(value) or "e" in written or abs(value) > 100 * (abs(model) or 1):
        return number(value)
    commas, decimals = "," if abs(value) >= 1e4 else "", len(written.partition(".")[2])
    return f"{value:z{commas}.{decimals}f}"


def distinct(values: Iterable[Any]) -> list[Any]:
    """Numbers ascending, then the rest as text, with None (no bound) last."""

    def order(value: Any) -> tuple[int, Any]:
        return (0, value) if is_finite(value) else (2 if value is None else 1, str(value))

    return sorted({repr(value): value for value in values}.values(), key=order)
