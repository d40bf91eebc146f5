"""How two results of the same config differ."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import pandas as pd

from foldwise.store.results import Result

# Skipped: these depend on other runs under the same --out, or hash versions that are compared separately.
_NOT_FIGURES = ("id", "looks", "rows_key", "winner_key", "warnings", "data", "stopped_by")
# Free text, which a later version may word differently.
_PROSE = ("verdict", "notes", "reason", "error")
# The tests and intervals, which follow from the predictions by a method that has a version of its own.
_BY_METHOD = re.compile(
    r"summary\.json (corrected|not_shown_to_differ|holdout (low|high)) "
    r"|comparisons\.csv (differs in (p_adjusted|differs)\b|had 0 rows)"
)
_MOST_SHOWN_PER_FILE = 5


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
    return found + [f"code: the estimator of {family} has changed" for family in changed]


def of_figures(recorded: Result, now: Result) -> tuple[list[str], list[str]]:
    """The figures that were not reproduced, and those that a newer method gives differently."""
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
            found.append(f"{name} is missing")
            continue
        try:
            found += _in_tables(recorded.table(name), now.table(name), name)
        except ValueError as error:
            found.append(f"{name} cannot be read ({error})")
    older = recorded.provenance.get("methods", 1) < now.provenance["methods"]
    revised = [line for line in found if older and _BY_METHOD.match(line)]
    by_file = groupby((line for line in found if line not in revised), lambda line: line.split()[0])
    return (
        [f"figures: {line}" for _, lines in by_file for line in islice(lines, _MOST_SHOWN_PER_FILE)],
        [f"newer method: {line}" for line in revised],
    )


def _in_values(before: Any, after: Any, where: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before:
            if key not in (*_NOT_FIGURES, *_PROSE):
                yield from _in_values(before[key], after.get(key), f"{where} {key}")
    elif before != after:
        plain = not isinstance(before, str | list | dict) or len(str(before)) < 40
        yield f"{where} was {before}, and is {after}" if plain else f"{where} differs"


def _in_tables(before: pd.DataFrame, after: pd.DataFrame, name: str) -> list[str]:
    if len(before) != len(after) or not set(before) <= set(after):
        return [
            f"{name} had {before.shape[0]:,} rows and {before.shape[1]} columns, "
            f"and has {after.shape[0]:,} and {after.shape[1]}"
        ]
    changed = []
    for column in before.columns.drop(list(_PROSE), errors="ignore"):
        old, new = before[column], after[column]
        if not old.equals(new) and not (old.dtype == object and old.map(repr).equals(new.map(repr))):
            numeric = old.dtype.kind == new.dtype.kind == "f"
            changed.append(f"{column} (by up to {(old - new).abs().max():.3g})" if numeric else column)
    return [f"{name} differs in {column}" for column in changed]
