"""Native values (of workbooks, JSON, Parquet and frames) as Arrow arrays and as text."""

import json
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.source import PADDING

TEXT = pa.large_string()
NO_TEXT = pa.scalar(None, TEXT)
LARGEST_EXACT_INTEGER = 2**53
_SEQUENCES = (list, tuple, np.ndarray)


def is_text(cells: pa.Array) -> bool:
    return cells.type in (TEXT, pa.string(), pa.string_view())


def is_number(cells: pa.Array) -> bool:
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def is_date(cells: pa.Array) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def is_list(cells: pa.Array) -> bool:
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def flags(mask: pa.Array) -> np.ndarray:
    return np.asarray(mask.fill_null(False))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def spell(value: Any) -> str:
    """One value as a clean CSV file would hold it."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    match value:
        case str():
            return value.strip(PADDING)
        case _ if _is_absent(value):
            return ""
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) <= LARGEST_EXACT_INTEGER:
            return str(int(value))
        case datetime() if value.tzinfo is None and value.time() == time():
            return value.date().isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict() | list() | tuple():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _is_absent(value: object) -> bool:
    return value is None or value is pd.NA or value is pd.NaT or (isinstance(value, float) and value != value)


def from_values(values: Sequence[Any], decimal: str) -> pa.Array:
    """An array of the values' own type, or of text where their types are mixed."""
    values = [None if _is_absent(v) or (isinstance(v, str) and not v) else v for v in values]
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, _SEQUENCES) for kind in types):
        return pa.array([None if v is None else list_items(v) for v in values], pa.large_list(TEXT))
    if types == {date, datetime}:  # a sheet gives midnight as a plain date
        return pa.array([datetime.combine(v, time()) if type(v) is date else v for v in values])
    if types in ({int}, {float}, {int, float}, {bool}, {date}, {datetime}):
        try:
            return pa.array(values)
        except (OverflowError, pa.ArrowInvalid):
            pass  # integers too long for the type keep their digits as text
    # Beside numbers typed as text, native ones take the same decimal mark.
    return pa.array(
        [spell(v).replace(".", decimal) if isinstance(v, float) else spell(v) for v in values], TEXT
    )


def list_items(value: Any) -> list[str]:
    spelled = map(spell, value if isinstance(value, _SEQUENCES) else [value])
    return [unicodedata.normalize("NFC", item) for item in spelled if item]


def as_text(cells: pa.Array) -> pa.Array:
    """Text without padding, and "" for an empty cell."""
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices).fill_null("")
    if is_text(cells):
        return pc.utf8_trim(cells.cast(TEXT), PADDING).fill_null("")
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells.cast(TEXT).fill_null("")
    return pa.array([spell(value) for value in cells.to_pylist()], TEXT)


def text_series(text: pa.Array) -> pd.Series:
    return pd.Series(text, dtype=pd.StringDtype("pyarrow", na_value=np.nan))


def verbatim_series(cells: pa.Array) -> pd.Series:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells):
        text = as_text(cells)
        return text_series(pc.if_else(pc.equal(text, ""), NO_TEXT, text))
    if is_list(cells):
        return pd.Series(cells.to_pylist(), dtype=object)
    if pa.types.is_integer(cells.type) and cells.null_count:
        return pd.Series(pd.array(cells.to_pylist()))  # a float would round long ids
    return cells.to_pandas()
