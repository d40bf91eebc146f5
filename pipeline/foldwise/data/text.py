"""A column of free text, with each distinct string held once."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from foldwise.data.documents import tokenise

Made = TypeVar("Made")

# Scripts that are written without spaces. A Chinese character or a kana says as much as a short word.
_IDEOGRAPHS = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
# Thai, Lao, Myanmar and Khmer.
_UNSPACED_LETTERS = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")
_STRINGS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class Text:
    # Each row's position in `strings`. A gap is the empty string.
    codes: np.ndarray
    strings: pd.Index
    # By embedding model, a row for each string.
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    # What has been worked out from the strings. Every `text[rows]` shares it.
    memo: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Any) -> "Text":
        return cls(*pd.factorize(pd.Series(values).astype("str").fillna("")))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Text":
        return replace(self, codes=self.codes[rows])

    def take(self, rows: np.ndarray) -> "Text":
        """Unlike `text[rows]`, it holds nothing of the other rows."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Text(codes, self.strings[used], {model: all_[used] for model, all_ in self.vectors.items()})

    def followed_by(self, other: "Text") -> "Text":
        codes, strings = pd.factorize(self.strings.append(other.strings))
        first = np.unique(codes, return_index=True)[1]
        vectors = {key: np.vstack([own, other.vectors[key]])[first] for key, own in self.vectors.items()}
        return Text(codes[np.append(self.codes, len(self.strings) + other.codes)], strings, vectors)

    def latest(self, slot: str, key: Hashable, make: Callable[[], Made]) -> Made:
        """`make()`, which is kept until the slot is asked for another key."""
        if (kept := self.memo.get(slot)) is None or kept[0] != key:
            kept = self.memo[slot] = key, make()
        return kept[1]

    def parts(self) -> list[pd.Index]:
        """The strings, few enough at a time to be held as Python objects."""
        return [
            self.strings[at : at + _STRINGS_AT_ONCE] for at in range(0, len(self.strings), _STRINGS_AT_ONCE)
        ]

    @property
    def lengths(self) -> np.ndarray:
        """Of each row's string, in characters."""
        return self.latest("lengths", None, lambda: self.strings.str.len().to_numpy())[self.codes]

    def hashes(self, any_case: bool = False) -> np.ndarray:
        """Of each row's string."""

        def of_strings() -> np.ndarray:
            parts = ((part.str.lower() if any_case else part).to_numpy(object) for part in self.parts())
            return np.concatenate(
                [np.empty(0, np.uint64), *(pd.util.hash_array(one, categorize=False) for one in parts)]
            )

        return self.latest("hashes", any_case, of_strings)[self.codes]


def words(string: str) -> list[str]:
    return tokenise(string if string.isascii() else spaced(string))


def spaced(string: str) -> str:
    """Cuts up the scripts that have no spaces: into characters, or into overlapping pairs of letters."""

    def pairs(run: re.Match[str]) -> str:
        return "".join(f" {run[0][at : at + 2]} " for at in range(len(run[0])))

    return _UNSPACED_LETTERS.sub(pairs, _IDEOGRAPHS.sub(r" \g<0> ", string))
