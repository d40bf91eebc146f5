"""Infers the task from the target column, and encodes its values for estimators."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from foldwise.config import limits
from foldwise.config.settings import Data, Task
from foldwise.errors import InputError

MOST_GUESSED_CLASSES = 20
_FEW_LETTERS = 5
_LABEL_SEPARATORS = "[;|,]"


@dataclass(frozen=True, eq=False)
class Target:
    y: np.ndarray
    labels: tuple[str, ...]
    present: np.ndarray
    # The spellings that were taken as another label.
    merged: dict[str, str] = field(default_factory=dict)


def guess_task(values: pd.Series, kind: str, data: Data, implied: Task | None) -> tuple[Task, str | None]:
    """The inferred task, and a note for the user if the target is ambiguous."""
    if data.task != "auto":
        return data.task, None
    if kind == "list" or data.label_separator:
        return "multilabel", None
    if kind == "text":
        if data.text and _holds_label_lists(values):
            return "multilabel", (
                f"'{values.name}' is taken as lists of labels; "
                "data.task=classification keeps each cell whole."
            )
        return "classification", None
    distinct = values.dropna().unique()
    if kind != "number" or np.any(distinct % 1 != 0):
        return "regression", None
    if implied in ("classification", "regression"):
        return (
            implied,
            f"'{values.name}' holds whole numbers, and the metric or model makes the task {implied}.",
        )
    few = len(distinct) <= max(2, min(MOST_GUESSED_CLASSES, values.count() // 3))
    task, other = ("classification", "regression") if few else ("regression", "classification")
    note = (
        f"'{values.name}' holds {len(distinct):,} different whole numbers, so the task is taken as {task}; "
        f"data.task={other} changes that."
    )
    return "classification" if few else "regression", note


def encode(values: pd.Series, spelled: pd.Series | None, kind: str, task: Task, data: Data) -> Target:
    if task == "multilabel":
        lists = values if kind == "list" else _split(values if kind == "text" else spelled, data)
        return encode_lists([item if isinstance(item, list) else [] for item in lists])
    allowed = ("number",) if task == "regression" else ("number", "text")
    if kind not in allowed:
        example = values.dropna().iloc[0] if values.count() else ""
        raise InputError(
            f"The target '{values.name}' holds {kind} such as '{example}', which does not suit {task}. "
            "Choose another data.target or data.task."
        )
    present = values.notna().to_numpy()
    if task == "regression":
        return Target(values.to_numpy(dtype=float), (), present)
    codes, distinct = pd.factorize(values, sort=True)
    limits.check(f"classes in '{values.name}'", len(distinct), limits.CLASSES, "Is it data.task=regression?")
    _, first = np.unique(codes[present], return_index=True)
    spellings = distinct if spelled is None else spelled.to_numpy()[present][first]
    labels = tuple(_label(value, spelling) for value, spelling in zip(distinct, spellings, strict=True))
    return Target(codes.astype(np.int32), labels, present)


def merged(target: Target, trained: np.ndarray) -> Target:
    """Joins labels that differ only in case or padding, spelled as most `trained` rows have them."""
    y, n_labels = target.y[trained & target.present], len(target.labels)
    meanings = [meaning(label) for label in target.labels]
    distinct = len(set(meanings))
    # AA, Aa and aa, or the letters a to Z, are told apart by case on purpose.
    is_alphabet = distinct > _FEW_LETTERS and all(len(one) == 1 for one in meanings)
    if distinct == n_labels or distinct < 2 or is_alphabet:
        return target
    counts = y.sum(axis=0) if y.ndim == 2 else np.bincount(y, minlength=n_labels)
    usual = {meanings[code]: target.labels[code] for code in np.argsort(counts, kind="stable")}
    codes, labels = pd.factorize(pd.Index([usual[one] for one in meanings]), sort=True)
    if y.ndim == 2:
        y = np.column_stack([target.y[:, codes == code].any(axis=1) for code in range(len(labels))])
    else:
        y = np.where(target.present, codes[target.y], -1).astype(np.int32)
    changed = {
        old: labels[code] for old, code in zip(target.labels, codes, strict=True) if old != labels[code]
    }
    return Target(y, tuple(labels), target.present, changed)


def meaning(label: str) -> str:
    return " ".join(label.casefold().split())


def encode_lists(lists: Sequence[Sequence[str]]) -> Target:
    flat = list(itertools.chain.from_iterable(lists))
    codes, labels = pd.factorize(pd.Series(flat, dtype="str"), sort=True)
    limits.check("labels", len(labels), limits.CLASSES, "Check data.label_separator.")
    y = np.zeros((len(lists), len(labels)), dtype=bool)
    y[np.repeat(np.arange(len(lists)), [len(item) for item in lists]), codes] = True
    return Target(y, tuple(labels), np.asarray(y.any(axis=1)))


def _label(value: float | str, spelling: object) -> str:
    """A class label as the file spells it (`+1`, `TRUE`), without a `.0` that a spreadsheet added."""
    if isinstance(value, str):
        return str(spelling) if value in ("true", "false") else value
    if isinstance(spelling, str) and re.fullmatch(r"[+-]?\d+", spelling):
        return spelling
    return str(int(value)) if float(value).is_integer() else str(value)


def _holds_label_lists(values: pd.Series) -> bool:
    """Whether values look like lists of labels: some hold several labels that also occur alone."""
    cells = set(values.dropna())
    split = (re.split(_LABEL_SEPARATORS, cell) for cell in cells)
    return any(len(parts) > 1 and any(part.strip() in cells for part in parts) for parts in split)


def _split(values: pd.Series | None, data: Data) -> list[list[str]]:
    assert values is not None
    cells = values.astype("str").fillna("")
    if data.label_separator:
        pattern = r"\s+" if data.label_separator == "whitespace" else re.escape(data.label_separator)
    else:
        pattern = _LABEL_SEPARATORS
        if not cells.str.contains(pattern).any() and cells.str.contains(" ").any():
            raise InputError(
                f"The labels in '{values.name}' hold spaces and no ; | or comma. If spaces divide them, set "
                "data.label_separator=whitespace; if each cell is one label, set data.label_separator=';'."
            )
    # pandas and spreadsheets save a list as ['a', 'b'].
    bracketed = cells[cells != ""].str.fullmatch(r"\[.*\]").all()
    padding = " []'\"" if bracketed else " "
    return [[label for part in re.split(pattern, cell) if (label := part.strip(padding))] for cell in cells]
