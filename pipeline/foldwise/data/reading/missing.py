"""Which spellings mean that a value is missing."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import NO_TEXT, TEXT
from foldwise.data.reading.options import ReadOptions

_ANYWHERE = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# Among categories these can be values: no garage, sodium, a given name.
_AMONG_NUMBERS_AND_DATES = ("None", "none", "NONE", "na", "Na", "n.a.", "N.A.", "NAN", "Nan", "Null", "NaT")


@dataclass(frozen=True)
class MissingRule:
    in_text: pa.Array
    in_values: pa.Array  # for columns of numbers or dates
    codes: dict[float, str]  # numbers such as -200, however they are written

    @classmethod
    def of(cls, options: ReadOptions) -> "MissingRule":
        kept = set(options.not_missing)
        given = {str(spelling).strip() for spelling in options.missing or ()} - kept
        defaults = options.missing is None or len(options.missing) > 0
        in_text = {"", *given, *(set(_ANYWHERE) - kept if defaults else ())}
        in_values = in_text | (set(_AMONG_NUMBERS_AND_DATES) - kept if defaults else set())
        codes = {}
        for spelling in sorted(given):
            with suppress(ValueError):
                codes[float(spelling.replace(options.decimal_mark, "."))] = spelling
        return cls(pa.array(sorted(in_text), TEXT), pa.array(sorted(in_values), TEXT), codes)

    def blank_codes(self, numbers: np.ndarray, counts: Counter[str]) -> np.ndarray:
        for code, spelling in self.codes.items():
            found = numbers == code
            if found.any():
                counts[spelling] += int(found.sum())
                numbers = np.where(found, np.nan, numbers)
        return numbers


def blank(text: pa.Array, spellings: pa.Array, counts: Counter[str]) -> pa.Array:
    """The text with null for each of these spellings, which are added to `counts`."""
    found = pc.is_in(text, spellings)
    if not found.true_count:
        return text
    counts.update({item["values"]: item["counts"] for item in text.filter(found).value_counts().to_pylist()})
    return pc.if_else(found, NO_TEXT, text)
