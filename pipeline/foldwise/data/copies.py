"""Finds rows that are copies of each other, and tells them from rows that are alike by nature."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, is_category
from foldwise.data.text import words

# Fewer copies than both of these cannot move a score.
_FEWEST, _SMALLEST_SHARE = 3, 0.01
# Copies have a twin this many times as often as rows that are put together at random.
_TIMES_CHANCE = 3
# Copies agree on the target. Above this share of repeated patterns that do not, the repeats are natural.
_MOST_MIXED = 0.1
# A pattern that fills more of the table than this is a kind of row, such as "no activity".
_COMMON = 0.1
_FEWEST_PATTERNS = 20
_NEARLY_ALL, _GLANCE = 0.9, 2_000
# No two people write the same text of this many different words.
_WORDS_OF_ORIGINAL, _CHARACTERS_READ = 8, 200


def find(dataset: Dataset, always: bool = False, texts: Collection[str] = ()) -> np.ndarray | None:
    """A code that each row shares with its copies, if there are any. `always` joins natural repeats too.

    `texts` names the columns that are free text.
    """
    columns = list(dataset.features.columns.values())
    telling = [
        one for name, one in dataset.features.columns.items() if name in texts or not _numbers_rows(one)
    ]
    for compared in [telling] if len(telling) == len(columns) else [telling, columns]:
        if not compared and not dataset.features.documents:
            continue
        patterns = _hashes(_parts(dataset, compared), len(dataset))
        codes = pd.factorize(_hashes([patterns, *dataset.y.reshape(len(dataset), -1).T], len(dataset)))[0]
        joined = _has_twin(codes) if always else _copied(dataset, compared, patterns, codes, texts)
        if joined.any():
            codes = pd.factorize(np.where(joined, codes, -1 - np.arange(len(codes))))[0]
            return None if _within_groups(dataset, codes) else codes
    return None


def count(codes: np.ndarray) -> int:
    """The rows that repeat an earlier one."""
    return len(codes) - len(pd.unique(codes))


def _copied(
    dataset: Dataset, columns: list[Any], patterns: np.ndarray, codes: np.ndarray, texts: Collection[str]
) -> np.ndarray:
    """Which rows have a twin that chance does not explain, by class: oversampling copies only one."""
    size, nothing = len(dataset), np.zeros(len(dataset), dtype=bool)
    twinned = _has_twin(codes) & (np.bincount(codes)[codes] <= max(_FEWEST, _COMMON * size))
    if twinned.sum() < max(_FEWEST, _SMALLEST_SHARE * size) or codes.max() < _FEWEST_PATTERNS:
        return nothing
    repeated = _has_twin(patterns)
    if (pd.Series(codes[repeated]).groupby(patterns[repeated]).nunique() > 1).mean() > _MOST_MIXED:
        return nothing
    classes = dataset.y if dataset.task == "classification" else np.zeros(size, dtype=int)
    shuffled, original = _shuffled(dataset, columns, classes), _has_original_text(dataset, texts)
    shuffled[original] = np.flatnonzero(original)
    by_chance = _has_twin(_hashes([classes, shuffled], size))
    seen, expected = (np.bincount(classes, twins) for twins in (twinned, by_chance))
    copied = twinned & ((seen >= _TIMES_CHANCE * expected) & (seen - expected >= _FEWEST))[classes]
    return copied if copied.sum() >= _SMALLEST_SHARE * size else nothing


def _shuffled(dataset: Dataset, columns: list[Any], classes: np.ndarray) -> np.ndarray:
    """The hashes of rows whose every value comes from a random row of the same class."""
    generator, size = np.random.default_rng(0), len(dataset)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    places = np.concatenate(members).argsort()
    return _hashes(
        (
            part[np.concatenate([generator.permutation(rows) for rows in members])[places]]
            for part in _parts(dataset, columns)
        ),
        size,
    )


def _has_original_text(dataset: Dataset, texts: Collection[str]) -> np.ndarray:
    documents = dataset.features.documents
    n_words = np.diff(documents.counts.indptr) if documents else np.zeros(len(dataset), dtype=int)
    for column in (dataset.features.columns[name] for name in texts):
        each = [len(set(words(string[:_CHARACTERS_READ]))) for string in column.categories]
        n_words = n_words + np.array([*each, 0])[column.codes]
    return n_words >= _WORDS_OF_ORIGINAL


def _parts(dataset: Dataset, columns: list[Any]) -> Iterator[np.ndarray]:
    yield from (column.codes if is_category(column) else column for column in columns)
    if dataset.times is not None:
        yield dataset.times
    if documents := dataset.features.documents:
        yield documents.counts @ np.random.default_rng(0).random(documents.counts.shape[1])


def _hashes(parts: Iterable[np.ndarray], size: int) -> np.ndarray:
    hashes = np.zeros(size, dtype=np.uint64)
    for part in parts:
        hashes = hashes * np.uint64(1_000_003) ^ pd.util.hash_array(np.asarray(part))
    return hashes


def _has_twin(values: np.ndarray) -> np.ndarray:
    return pd.Index(values).duplicated(keep=False)


def _numbers_rows(column: Any) -> bool:
    """Whether it could be an id or a time stamp, which a copy may have got anew."""
    values = column.codes if is_category(column) else column
    glance = values[:_GLANCE]
    if glance.dtype.kind == "f" and np.any(glance % 1 > 0):
        return False
    return all(len(pd.unique(part)) > _NEARLY_ALL * len(part) for part in (glance, values))


def _within_groups(dataset: Dataset, codes: np.ndarray) -> bool:
    """Whether data.group already keeps every row with its copies."""
    return dataset.groups is not None and count(_hashes([codes, dataset.groups], len(codes))) == count(codes)
