"""How two results of the same config differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from foldwise.store.results import Result

# Skipped: these depend on other runs under the same --out, or hash versions that are compared separately.
_NOT_FIGURES = ("id", "looks", "rows_key", "winner_key", "table_keys", "warnings", "data", "stopped_by")
# Free text, which a later version may word differently.
_PROSE = ("verdict", "notes", "reason", "error")
# The tests and intervals, which follow from the predictions by a method that has a version of its own.
_BY_METHOD = re.compile(
    r"summary\.json (corrected|not_shown_to_differ|holdout (low|high)) "
    r"|comparisons\.csv (differs in (p_adjusted|differs)\b|had 0 rows)"
)
# Columns that only earlier releases wrote.
_RETIRED = {"comparisons.csv": ["low", "high", "t", "p_one_sided"]}
# Results whose config has no `slices` were written without these.
_NEWER_FILES = ("worst_rows.csv", "background.parquet")
_MOST_SHOWN_PER_FILE = 5
# Another processor adds numbers up in another order. The absolute part is for figures that cancel to zero.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-9, 1e-12
_ROUNDED = "rounding: some numbers agree to nine digits but not to the last, as happens on another processor"


@dataclass(frozen=True)
class Figures:
    not_reproduced: list[str]
    by_newer_method: list[str]
    rounded: list[str]


def same_data(recorded: Result, now: Result) -> bool:
    """The same values or, since a later version may read more of them, the same files."""
    before, after = (list(result.provenance["data_files"].values()) for result in (recorded, now))
    same_files = before == after and 0 < len(before) <= 2
    return same_files or recorded.provenance["data_hash"] == now.provenance["data_hash"]


def of_inputs(recorded: Result, now: Result) -> list[str]:
    before, after = recorded.provenance, now.provenance
    found = []
    if not same_data(recorded, now):
        rows = [result.summary.data.rows_read for result in (recorded, now)]
        found.append(f"data: the content has changed ({rows[0]:,} rows then, {rows[1]:,} now)")
    found += [
        f"versions: {name} was {version}, and is {after['versions'].get(name, 'absent')}"
        for name, version in before["versions"].items()
        if after["versions"].get(name) != version
    ]
    if before["foldwise_code"] != after["foldwise_code"]:
        found.append("versions: foldwise's own code has changed")
    changed = [
        family for family, code in before["user_code"].items() if after["user_code"].get(family) != code
    ]
    return found + [f"code: the source of {family} has changed" for family in changed]


def of_figures(recorded: Result, now: Result) -> Figures:
    found = list(_in_values(recorded.summary_json, now.summary_json, "summary.json"))
    names = {
        path.name
        for result in (recorded, now)
        for path in result.folder.iterdir()
        if path.suffix in (".csv", ".parquet")
    }
    for name in sorted(names):
        if not (now.folder / name).exists():
            continue  # a file that the user put there
        if not (recorded.folder / name).exists():
            if "slices" in recorded.config or name not in _NEWER_FILES:
                found.append(f"{name} is missing")
            continue
        try:
            before = recorded.table(name).drop(columns=_RETIRED.get(name, []), errors="ignore")
            found += _in_tables(before, now.table(name), name)
        except ValueError as error:
            found.append(f"{name} cannot be read ({error})")
    older = recorded.provenance.get("methods", 1) < now.provenance["methods"]
    revised = [line for line in found if older and _BY_METHOD.match(line)]
    others = (line for line in found if line not in (*revised, _ROUNDED))
    by_file = groupby(others, lambda line: line.split()[0])
    return Figures(
        [f"figures: {line}" for _, lines in by_file for line in islice(lines, _MOST_SHOWN_PER_FILE)],
        [f"newer method: {line}" for line in revised],
        [_ROUNDED] if _ROUNDED in found else [],
    )


def _in_values(before: Any, after: Any, where: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before:
            if key not in (*_NOT_FIGURES, *_PROSE):
                yield from _in_values(before[key], after.get(key), f"{where} {key}")
    elif before != after and _within_rounding(before, after):
        yield _ROUNDED
    elif before != after:
        plain = not isinstance(before, str | list | dict) or len(str(before)) < 40
        yield f"{where} was {before}, and is {after}" if plain else f"{where} differs"


def _within_rounding(before: Any, after: Any) -> bool:
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_within_rounding, before, after))
    if isinstance(before, dict) and isinstance(after, dict):
        return before.keys() == after.keys() and all(_within_rounding(before[k], after[k]) for k in before)
    if isinstance(before, float) and isinstance(after, float):
        return _close(np.array([before]), np.array([after]))
    return bool(before == after)


def _close(before: np.ndarray, after: np.ndarray) -> bool:
    sizes = np.abs(before[np.isfinite(before)])
    near_zero = _ABSOLUTE_ROUNDING + (_RELATIVE_ROUNDING * np.median(sizes) if sizes.size else 0)
    return np.allclose(before, after, rtol=_RELATIVE_ROUNDING, atol=near_zero, equal_nan=True)


def _in_tables(before: pd.DataFrame, after: pd.DataFrame, name: str) -> Iterator[str]:
    if len(before) != len(after) or not set(before) <= set(after):
        yield (
            f"{name} had {before.shape[0]:,} rows and {before.shape[1]} columns, "
            f"and has {after.shape[0]:,} and {after.shape[1]}"
        )
        return
    for column in before.columns.drop(list(_PROSE), errors="ignore"):
        old, new = before[column], after[column]
        if old.equals(new) or (old.dtype == object and old.map(repr).equals(new.map(repr))):
            continue
        if old.dtype.kind == new.dtype.kind == "f":
            said = f"{name} differs in {column} (by up to {(old - new).abs().max():.3g})"
            yield _ROUNDED if _close(old.to_numpy(), new.to_numpy()) else said
        elif column == "prediction" and _only_ties_changed(before, after):
            yield _ROUNDED
        else:
            yield f"{name} differs in {column}"


def _only_ties_changed(before: pd.DataFrame, after: pd.DataFrame) -> bool:
    """Whether each changed class was as probable as the one it replaced, so that rounding chose it."""
    old, new = ("probability_" + table["prediction"].astype(str) for table in (before, after))
    old, new = old[old != new], new[old != new]
    if old.empty or not {*old, *new} <= set(before):
        return False
    replaced, chosen = (np.array([before.at[cell] for cell in names.items()]) for names in (old, new))
    # A candidate that gives no probabilities has NaN in their place, which is no tie.
    return not np.isnan(replaced).any() and _close(replaced, chosen)
