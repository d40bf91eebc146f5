"""Joins the spellings of one category, and matches a later file's categories to those of training."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from foldwise.config.settings import Data, Holdout
from foldwise.data.dataset import Features, is_category
from foldwise.data.reading.table import Table, show
from foldwise.errors import counted

# A column with more values than this is expected to bring new ones, and is neither merged nor checked.
_MOST_LEVELS = 50_000
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0"), "false"),
}
_OTHER_WIDTH = re.compile("[\uff01-\uffef]+")
_LONGEST_CODE, _MOST_LETTERS_IN_CODE = 4, 2


def of(features: Features) -> dict[str, list[str]]:
    found = {name: column.categories for name, column in features.columns.items() if is_category(column)}
    return {name: known.tolist() for name, known in found.items() if len(known) <= _MOST_LEVELS}


def merged(table: Table, data: Data, holdout: Holdout) -> Table:
    """Gives the spellings of each category their commonest form, except in data.categories."""
    frame, notes = table.frame.copy(deep=False), list(table.notes)
    used = {*(frame if data.features is None else data.features), data.group} - {
        *data.drop,
        *data.declared_text,
    }
    used.add(data.target)
    for name in [column.name for column in table.columns if column.kind == "text" and column.name in used]:
        if len(counts := frame[name].value_counts()) > _MOST_LEVELS or _is_prose(name, counts, data):
            continue
        groups = _grouped(counts.index.tolist(), _folded).values()
        renamed = {old: one[0] for one in groups if _are_one(one) for old in one[1:]}
        if renamed and name not in (data.target, holdout.column, *data.categories):
            frame[name] = _renamed(frame[name], renamed)
            old, new = next(iter(renamed.items()))
            notes.append(
                f"Column {show(name)} has {counted(len(renamed), 'other spelling')} of its categories: "
                f"{show(old)} is read as {show(new)}. List it in data.categories to keep them apart."
            )
        # The target's spellings are joined later, and have a note of their own.
        left = {v.casefold() if name == data.target else v: None for v in frame[name].dropna().unique()}
        alike = _grouped(left, lambda value: _folded(value).casefold().rstrip(".")).values()
        if pair := next((one for one in alike if len(one) > 1 and len(one[1]) > 1), None):
            notes.append(f"Column {show(name)} has {show(pair[0])} and {show(pair[1])} as different values.")
    return replace(table, frame=frame, notes=tuple(notes))


def matched(
    frame: pd.DataFrame, levels: Mapping[str, Collection[str]], open_ended: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Restores respelled categories and booleans, and codes that lost their zeros. Describes the rest.

    New values are to be expected in the `open_ended` columns.
    """
    changed, doubts = {}, []
    for name, known in levels.items():
        if name not in frame or not (new := frame[name].notna() & ~frame[name].isin(known)).any():
            continue
        meaning = partial(_meaning, is_boolean=all(level.lower() in _BOOLEANS for level in known))
        meanings = _grouped(known, meaning)
        options = {value: meanings[meaning(value)] for value in frame[name][new].unique()}
        renamed = {old: fits[0] for old, fits in options.items() if len(fits) == 1 and _are_one([old, *fits])}
        changed[name] = _renamed(frame[name], renamed)
        if name not in open_ended and len(unseen := frame[name][new & ~frame[name].isin(renamed)]):
            doubts.append(
                f"Column {show(name)} has a value that training never saw in "
                f"{counted(len(unseen), 'row')}, such as "
                f"{show(unseen.iloc[0])}. The model knows nothing about such values."
            )
    return frame.assign(**changed), doubts


def _is_prose(name: str, counts: pd.Series, data: Data) -> bool:
    seldom_repeats = name not in (data.target, data.group) and len(counts) > counts.sum() / 2
    return seldom_repeats and np.mean([value.count(" ") for value in counts.index[:1_000]]) >= 3


def _renamed(values: pd.Series, renamed: dict[str, str]) -> pd.Series:
    return values.map(renamed).astype(values.dtype).fillna(values)  # `replace` makes one pass per name


def _grouped(values: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


def _folded(value: str) -> str:
    """Equal for Lyon, LYON and their full-width forms, but not for short codes such as mW and MW."""
    value = " ".join(_OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), value).split())
    is_code = len(value) <= _LONGEST_CODE and sum(map(str.isalpha, value)) <= _MOST_LETTERS_IN_CODE
    return value if is_code and value.lower() not in ("no", "ok") else value.casefold()


def _are_one(spellings: Iterable[str]) -> bool:
    """Nobody mistypes a word as AaBb and again as aaBb: there the case is the content."""
    return sum(bool(re.fullmatch(r"\w*[a-z]\d*[A-Z]\w*", spelling)) for spelling in spellings) < 2


def _meaning(value: str, is_boolean: bool) -> str:
    value = re.sub(r"^(-?\d+)[.,]00?$", r"\1", _folded(value))
    return _BOOLEANS.get(value.lower(), value) if is_boolean else re.sub(r"^0+(?=\d+$)", "", value)
