"""Matches a later file's categories to those of training."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from foldwise.data.dataset import Features, is_category
from foldwise.data.reading.table import show
from foldwise.errors import counted

# A column with more values than this is expected to bring new ones, and is not checked.
_MOST_LEVELS = 50_000
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0"), "false"),
}


def of(features: Features) -> dict[str, list[str]]:
    found = {name: column.categories for name, column in features.columns.items() if is_category(column)}
    return {name: known.tolist() for name, known in found.items() if len(known) <= _MOST_LEVELS}


def matched(frame: pd.DataFrame, levels: Mapping[str, Collection[str]]) -> tuple[pd.DataFrame, list[str]]:
    """Restores codes that lost their zeros and respelled booleans, and describes what stays unknown."""
    changed, doubts = {}, []
    for name, known in levels.items():
        if name not in frame or not (new := frame[name].notna() & ~frame[name].isin(known)).any():
            continue
        is_boolean = all(level.lower() in _BOOLEANS for level in known)
        meanings: dict[str, list[str]] = {}
        for level in known:
            meanings.setdefault(_meaning(level, is_boolean), []).append(level)
        options = {
            value: meanings.get(_meaning(value, is_boolean), []) for value in frame[name][new].unique()
        }
        renamed = {value: fits[0] for value, fits in options.items() if len(fits) == 1}
        changed[name] = frame[name].replace(renamed)
        if len(unseen := frame[name][new & ~frame[name].isin(renamed)]):
            doubts.append(
                f"Column {show(name)} has a value that training never saw in "
                f"{counted(len(unseen), 'row')}, such as "
                f"{show(unseen.iloc[0])}. The model knows nothing about such values."
            )
    return frame.assign(**changed), doubts


def _meaning(value: str, is_boolean: bool) -> str:
    return _BOOLEANS.get(value.lower(), value) if is_boolean else re.sub(r"^0+(?=\d+$)", "", value)
