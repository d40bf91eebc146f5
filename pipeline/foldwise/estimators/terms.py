"""Text as the tf-idf of its words, pairs of words, and runs of characters within words.

Terms are counted by their hashes, which depends on no other row. So a column is counted once for all splits,
and no vocabulary can outgrow the memory. Which terms to keep, and their idf, is learned from training rows.
"""

import zlib
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from foldwise.data.text import Text, words
from foldwise.store.keys import digest

_BITS = 21
_MOST_TERMS = 60_000
_LONGEST = 16_384
# The most characters of training text for which runs, pairs and words are counted. Past the last, the
# longest strings are cut short.
_FOR_RUNS, _FOR_PAIRS, _FOR_WORDS = 8e6, 6e7, 1.5e8
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Detail:
    """What is counted."""

    longest: int
    pairs: bool
    runs: bool

    @classmethod
    def affordable(cls, lengths: np.ndarray, n_columns: int) -> "Detail":
        longest = _LONGEST
        while (size := n_columns * np.minimum(lengths, longest).sum()) > _FOR_WORDS and longest > 32:
            longest //= 2
        return cls(longest, bool(size <= _FOR_PAIRS), bool(size <= _FOR_RUNS))


class Terms:
    """For one of `n_columns` columns of text."""

    def __init__(self, text: Text, rows: np.ndarray, n_columns: int) -> None:
        self.detail = Detail.affordable(text.lengths[rows], n_columns)
        times_used = np.bincount(text.codes[rows], minlength=len(text.strings))
        # For each block: the hashes that are kept, and their idf.
        self.blocks: list[tuple[np.ndarray, np.ndarray]] = []
        for counts in self._counts(text):
            in_rows = np.zeros(2**_BITS)
            for start in range(0, len(times_used), 20_000):
                part = counts[start : start + 20_000]
                uses = np.repeat(times_used[start : start + 20_000], np.diff(part.indptr))
                in_rows += np.bincount(part.indices, uses, 2**_BITS)
            kept = np.flatnonzero(in_rows > 1) if in_rows.max() > 1 else np.zeros(1, dtype=int)
            kept = np.sort(kept[np.argsort(-in_rows[kept], kind="stable")[:_MOST_TERMS]])
            idf = 1 + np.log((1 + len(rows)) / (1 + in_rows[kept]))
            self.blocks.append((kept.astype(np.int32), idf.astype(np.float32)))
        self.key = digest(repr(self.detail), self.blocks)

    def of_strings(self, text: Text) -> sparse.csr_matrix:
        """A row for each distinct string, in which each block has length 1."""

        def weighed() -> sparse.csr_matrix:
            blocks = []
            for counts, (kept, idf) in zip(self._counts(text), self.blocks, strict=True):
                block = counts[:, kept]
                block.data *= idf[block.indices]
                blocks.append(normalize(block, copy=False))
            return sparse.hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]

        return text.latest("tf-idf", self.key, weighed)

    def _counts(self, text: Text) -> list[Any]:
        def counted() -> list[Any]:
            parts = [_counted(part, self.detail) for part in text.parts()]
            return [sparse.vstack(block, format="csr") for block in zip(*parts, strict=True)]

        return text.latest("counts", self.detail, counted)


def _counted(strings: pd.Index, detail: Detail) -> list[sparse.csr_matrix]:
    """1 + the log of each term's count: for the words with their pairs, and for the runs."""
    tokens = [words(string[: detail.longest]) for string in strings.tolist()]
    rows = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
    positions, vocabulary = pd.factorize(np.fromiter(chain.from_iterable(tokens), object, len(rows)))
    hashes = np.array([zlib.crc32(word.encode()) for word in vocabulary], dtype=np.uint64)[positions]
    owners = rows
    if detail.pairs:
        joined = rows[:-1] == rows[1:]
        pairs = (hashes[:-1] + np.uint64(1) << np.uint64(32) | hashes[1:])[joined]
        owners, hashes = np.r_[rows, rows[1:][joined]], np.r_[hashes, pairs]
    blocks = [_matrix(owners, hashes * _MIX >> np.uint64(64 - _BITS), (len(tokens), 2**_BITS))]
    if detail.runs:
        # Each distinct word is cut into runs once.
        cutter = HashingVectorizer(
            analyzer="char_wb",
            ngram_range=(3, 4),
            n_features=2**_BITS,
            alternate_sign=False,
            norm=None,
            dtype=np.float32,
        )
        of_words = _matrix(rows, positions, (len(tokens), len(vocabulary) + 1))
        blocks.append(of_words @ cutter.transform([*vocabulary, ""]))
    for block in blocks:
        block.sort_indices()  # so that a row's sums do not depend on the rows that it was counted with
        block.data = 1 + np.log(block.data)
    return blocks


def _matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns.astype(np.int32))), shape)
