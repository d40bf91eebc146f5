"""Missing-value markers, such as NA and -200."""

from collections import Counter
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import NULL_TEXT, TEXT
from foldwise.data.reading.options import ReadOptions

_ANY_COLUMN = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "\\N"}
_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
# In a text column these can be real categories: no garage, sodium, a first name.
_NOT_IN_TEXT = {"None", "none", "NONE", "na", "Na", "n.a.", "N.A.", "NAN", "Nan", "Null", "NaT"}


@lru_cache
def missing_markers(options: ReadOptions, *, in_text: bool = False) -> pa.Array:
    """The strings that mean missing in a numeric or date column, or with `in_text` in a text column."""
    markers = {marker.strip() for marker in options.missing or ()}
    if options.missing != ():
        markers |= _ANY_COLUMN | _SPREADSHEET_ERRORS | (set() if in_text else _NOT_IN_TEXT)
    return pa.array(["", *markers - set(options.not_missing)], TEXT)


def missing_codes(options: ReadOptions) -> dict[float, str]:
    """The numeric markers, which match by value: -200 also matches -200.0."""
    codes = {}
    for marker in sorted({marker.strip() for marker in options.missing or ()} - set(options.not_missing)):
        with suppress(ValueError):
            codes[float(marker.replace(options.decimal_mark, "."))] = marker
    return codes


def mask_markers(text: pa.Array, markers: pa.Array, counts: Counter[str]) -> pa.Array:
    """Replaces the markers with null, and adds them to `counts`."""
    found = pc.is_in(text, markers)
    if not found.true_count:
        return text
    counts.update({item["values"]: item["counts"] for item in text.filter(found).value_counts().to_pylist()})
    return pc.if_else(found, NULL_TEXT, text)


def mask_codes(numbers: np.ndarray, options: ReadOptions, counts: Counter[str]) -> np.ndarray:
    """Replaces the numeric markers with NaN, and adds them to `counts`."""
    for code, marker in missing_codes(options).items():
        if (found := numbers == code).any():
            counts[marker] += int(found.sum())
            numbers = np.where(found, np.nan, numbers)
    return numbers
