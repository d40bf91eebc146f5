"""Tie-breaking, and ordering candidates along numeric settings."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate

TIE = 1e-12


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def value_order(value: Any) -> tuple[int, Any]:
    """Ascending: numbers, lists of numbers, text, anything else, and None (no bound) last."""
    if isinstance(value, int | float):
        return (0, value)
    if isinstance(value, list) and all(is_number(item) for item in value):
        return (1, value)
    if isinstance(value, str):
        return (2, value)
    return (4, 0) if value is None else (3, json.dumps(value, sort_keys=True))


def canonical(candidate: Candidate) -> tuple[Any, ...]:
    return (
        # It loses a tie, being slower to apply and harder to read than the families that it is compared with.
        candidate.estimator.startswith("foldwise.estimators.gaussian_process."),
        candidate.family,
        [(name, value_order(value)) for name, value in sorted(candidate.params.items())],
    )


def first_best(gains: np.ndarray) -> Any:
    """The first index along axis 0 that ties with the highest gain. NaN never wins."""
    gains = np.where(np.isnan(gains), -np.inf, gains)
    return np.argmax(gains >= gains.max(axis=0) - TIE, axis=0)


def ranked(gains: np.ndarray) -> list[int]:
    """Positions from best to worst, ties in the order given, NaN left out."""
    tiers: list[list[int]] = []
    for position in np.argsort(-gains, kind="stable")[: np.count_nonzero(~np.isnan(gains))].tolist():
        if not tiers or gains[position] < gains[tiers[-1][0]] - TIE:
            tiers.append([])
        tiers[-1].append(position)
    return [position for tier in tiers for position in sorted(tier)]


def ordered_settings(candidates: Sequence[Candidate], family: str) -> list[str]:
    """The parameters that take two or more numbers within a family."""
    numbers: dict[str, set[float]] = {}
    for candidate in candidates:
        for name, value in candidate.params.items():
            if candidate.family == family and is_number(value):
                numbers.setdefault(name, set()).add(value)
    return [name for name, values in numbers.items() if len(values) > 1]


def line_through(candidates: Sequence[Candidate], position: int, setting: str) -> list[int]:
    """The candidates that differ from the one at `position` only in `setting`, by ascending value."""
    anchor = candidates[position]
    line = [
        at
        for at, other in enumerate(candidates)
        if other.family == anchor.family
        and is_number(other.params.get(setting))
        and other.params | {setting: None} == anchor.params | {setting: None}
    ]
    return sorted(line, key=lambda at: candidates[at].params[setting])
