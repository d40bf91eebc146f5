"""Tells free text from ids, codes and plain categories."""

import re
import unicodedata
from collections import Counter

import numpy as np

from foldwise.config.settings import Data
from foldwise.data import names
from foldwise.data.dataset import Dataset, is_category
from foldwise.data.text import spaced

# With no more distinct values than this, a column is simply a category.
_MOST_LEVELS = 20
_STRINGS_READ, _CHARACTERS_READ = 500, 400
_WORDS_OF_PROSE = 4
# Of the strings, those that have several words; of the pieces between spaces, those that are words; and of
# the words, those that another string has too.
_SEVERAL, _WORDLIKE, _SHARED = 0.2, 0.5, 0.1
# A digit, an underscore, or the inside of an address or a path.
_CODE = re.compile(r"[\d_@=\\]|://|\w\.\w\w|/.*/")


def found(development: Dataset, data: Data) -> tuple[str, ...]:
    """Nothing if the user has said which columns are text."""
    return tuple(
        name
        for name, column in development.features.columns.items()
        if data.text is None
        and is_category(column)
        and name not in (*data.categories, data.group)
        and len(known := column.categories) > _MOST_LEVELS
        and is_text(
            name, known[np.unique(np.linspace(0, len(known) - 1, _STRINGS_READ).astype(int))].tolist()
        )
    )


def is_text(name: str, strings: list[str]) -> bool:
    """`strings` are distinct."""
    pieces = [spaced(string[:_CHARACTERS_READ]).casefold().split() for string in strings]
    words = [tuple(word for piece in own if (word := _word_in(piece))) for own in pieces]
    counts, phrases = np.array(list(map(len, words))), set(words)
    if counts.sum() < _WORDLIKE * sum(map(len, pieces)) or len(phrases) < 2:
        return False
    if counts.mean() >= _WORDS_OF_PROSE:
        return not _are_hexadecimal(phrases)
    if names.is_id(name) or names.is_entity(name) or len(phrases) <= _MOST_LEVELS:
        return False
    uses = Counter(word for phrase in phrases for word in set(phrase))
    shared = sum(count for count in uses.values() if count > 1)
    return bool(np.mean(counts > 1) >= _SEVERAL and shared >= _SHARED * uses.total())


def _word_in(piece: str) -> str:
    """Its letters, unless it is a code."""
    if _CODE.search(piece):
        return ""
    return "".join(character for character in piece if unicodedata.category(character)[0] in "LM")


def _are_hexadecimal(phrases: set[tuple[str, ...]]) -> bool:
    return all(re.fullmatch("[a-f]*", "".join(phrase)) for phrase in phrases)
