"""Converts cell values between Python objects, Arrow arrays and text."""

import json
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.table import PADDING

TEXT = pa.large_string()
NULL_TEXT = pa.scalar(None, TEXT)
MAX_EXACT_INTEGER = 2**53
_SEQUENCES = (list, tuple, np.ndarray)


def is_text(cells: pa.Array) -> bool:
    return cells.type in (TEXT, pa.string(), pa.string_view())


def is_list(cells: pa.Array) -> bool:
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False))


def format_value(value: Any) -> str:
    """Formats a value as it would appear in a CSV file."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    match value:
        case str():
            return value.strip(PADDING)
        case _ if _is_null(value):
            return ""
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) <= MAX_EXACT_INTEGER:
            return str(int(value))
        case datetime() if value.tzinfo is None and value.time() == time():
            return value.date().isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict() | list() | tuple():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _is_null(value: object) -> bool:
    return value is None or value is pd.NA or value is pd.NaT or (isinstance(value, float) and value != value)


def from_values(values: Sequence[Any], decimal: str) -> pa.Array:
    """Builds an array of the values' type, or of text if their types are mixed."""
    values = [None if _is_null(v) or (isinstance(v, str) and not v) else v for v in values]
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, _SEQUENCES) for kind in types):
        return pa.array([None if v is None else list_items(v) for v in values], pa.large_list(TEXT))
    if types == {date, datetime}:  # workbooks return midnight as a date
        return pa.array([datetime.combine(v, time()) if type(v) is date else v for v in values])
    if types in ({int}, {float}, {int, float}, {bool}, {date}, {datetime}, {timedelta}):
        with suppress(OverflowError, pa.ArrowInvalid):  # integers that overflow become text
            return pa.array(values)
    # Floats get the file's decimal mark, to match the numbers that were entered as text.
    return pa.array(
        [format_value(v).replace(".", decimal) if isinstance(v, float) else format_value(v) for v in values],
        TEXT,
    )


def list_items(value: Any) -> list[str]:
    items = map(format_value, value if isinstance(value, _SEQUENCES) else [value])
    return [unicodedata.normalize("NFC", item) for item in items if item]


def as_text(cells: pa.Array) -> pa.Array:
    """Converts cells to trimmed text, with "" for null."""
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices).fill_null("")
    if is_text(cells):
        return pc.utf8_trim(cells.cast(TEXT), PADDING).fill_null("")
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells.cast(TEXT).fill_null("")
    return pa.array([format_value(value) for value in cells.to_pylist()], TEXT)


def text_series(text: pa.Array) -> pd.Series:
    return pd.Series(text, dtype=pd.StringDtype("pyarrow", na_value=np.nan))


def verbatim_series(cells: pa.Array) -> pd.Series:
    """The cells as the file stores them, without type inference."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells):
        text = as_text(cells)
        return text_series(pc.if_else(pc.equal(text, ""), NULL_TEXT, text))
    if is_list(cells):
        return pd.Series(cells.to_pylist(), dtype=object)
    if pa.types.is_integer(cells.type) and cells.null_count:
        return pd.Series(pd.array(cells.to_pylist()))  # a float would round long ids
    return cells.to_pandas()


def normalise(text: pa.Array) -> pa.Array:
    """Applies Unicode NFC, replaces non-breaking spaces, lowers TRUE and FALSE, and turns 7.0 into 7.

    No cell depends on another, so a single new row gets the same categories as in training.
    """
    if pc.string_is_ascii(text).false_count:
        cells = [c and unicodedata.normalize("NFC", c).replace("\u00a0", " ") for c in text.to_pylist()]
        text = pa.array(cells, text.type)
    if pc.ends_with(text, ".0").true_count:
        text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
    booleans = matches(text, "(?i:true|false)")
    return pc.if_else(booleans, pc.ascii_lower(text), text) if booleans.any() else text
