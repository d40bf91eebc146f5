"""Text as term counts."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
from scipy import sparse

# Lower-cases letters, and makes a space of whatever is not part of a word.
_ASCII_WORDS = "".join(c.lower() if c.isalnum() or c == "_" else " " for c in map(chr, range(128)))
# Apart from variation selectors, all combining marks are in Unicode's first two planes.
_END_OF_MARKS = 0x20000


@dataclass(frozen=True)
class Documents:
    """A row per document and a column per term of the sorted vocabulary.

    One more column, the last, counts tokens outside the vocabulary, so that a row's sum is always the
    document's length.
    """

    counts: sparse.csr_matrix
    vocabulary: tuple[str, ...]


def tokenise(text: str) -> list[str]:
    """Runs of letters, digits, underscores and combining marks, in lower case."""
    if text.isascii():
        return text.translate(_ASCII_WORDS).split()
    return _unicode_word().findall(unicodedata.normalize("NFC", text.lower()))


def count_terms(texts: Iterable[str | None], vocabulary: Sequence[str] | None = None) -> Documents:
    """Count the terms of each text, in the given vocabulary or else in the texts' own."""
    column_of: dict[str, int] = defaultdict(count().__next__)
    columns, counts, row_ends = array("i"), array("I"), array("q", [0])
    for text in texts:
        # Tables mark missing text with NaN as well as None.
        frequencies = Counter(tokenise(text) if isinstance(text, str) else ())
        columns.extend(map(column_of.__getitem__, frequencies))
        counts.extend(frequencies.values())
        row_ends.append(len(columns))

    terms = tuple(sorted(column_of) if vocabulary is None else vocabulary)
    position = {term: column for column, term in enumerate(terms)}
    renumbered = np.array([position.get(term, len(terms)) for term in column_of], dtype=np.int32)
    matrix = sparse.csr_matrix(
        (np.asarray(counts), renumbered[np.asarray(columns)], np.asarray(row_ends)),
        shape=(len(row_ends) - 1, len(terms) + 1),
    )
    matrix.sum_duplicates()
    if matrix.data.max(initial=0) <= np.iinfo(np.uint16).max:
        matrix.data = matrix.data.astype(np.uint16)
    return Documents(matrix, terms)


@cache
def _unicode_word() -> re.Pattern[str]:
    # \w alone would cut Indic, Thai and Arabic words at every vowel sign.
    marks = "".join(c for c in map(chr, range(_END_OF_MARKS)) if unicodedata.category(c).startswith("M"))
    return re.compile(rf"\w[\w{marks}]*")
