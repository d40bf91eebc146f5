"""Parses dates from text. The order of day and month is never guessed."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import NULL_TEXT, matches
from foldwise.data.reading.options import DAY_FIRST, MONTH_FIRST
from foldwise.data.reading.table import show

DATE_TYPE = "datetime64[us]"
_ZONE = r" ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)"
_TIME = rf"(?:(?:T|-|,? +)\d{{1,2}}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?:{_ZONE})?)?"
_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}"
YEAR_LAST = rf"(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}|\d\d)({_TIME})"
SHORT_YEAR = rf"\d{{1,2}}[-/.]\d{{1,2}}[-/.]\d\d{_TIME}"
_YEAR_AND_MONTH = r"(?:1[89]|2[01])\d\d-\d\d"
_NAMED_MONTH = (
    r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:{_DAY}\.?[- /]?{_MONTH}\.?,?[- /]?(?:\d{{4}}|\d\d)|{_MONTH}\.?[- ](?:{_DAY},?[- ])?\d{{4}}){_TIME}"
)
_WITH_FULL_YEAR = rf"[^:]*\d{{4}}{_TIME}"
# Where nothing else shows the century, a column's middle year is taken to be within 100 years from this one.
_EARLIEST_MIDDLE = 1940
ANY_DATE = f"{_YEAR_FIRST}|{YEAR_LAST}|{_NAMED_MONTH}|{_YEAR_AND_MONTH}"
# These also match seasons (2012-13), times (18.00.00) and versions: they are dates only if all are valid.
DOUBTFUL_DATE = rf"{_YEAR_AND_MONTH}|\d{{1,2}}[-.]\d{{1,2}}[-.]\d\d"


def is_date(cells: pa.Array) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def is_format(order: str | None) -> bool:
    return order not in (None, DAY_FIRST, MONTH_FIRST)


def parse_format(text: pa.Array, pattern: str) -> np.ndarray:
    dates = _parse(text, pattern)
    if re.fullmatch(r"(%[YymdHMSj])+", pattern):
        # Without separators, strptime would also take 123411 for 1 January 1234.
        width = len(pd.Timestamp(2000, 1, 1).strftime(pattern))
        dates[~matches(text, rf"\d{{{width}}}")] = np.datetime64("NaT")
    return dates


def parse_dates(text: pa.Array, order: str | None) -> np.ndarray:
    """Returns naive datetimes (zones become UTC), with NaT for dates that are invalid or need an `order`."""
    if order and is_format(order):
        dates = parse_format(text, order)
        return np.where(np.isnat(dates), parse_dates(text, None), dates)
    text = pc.replace_substring_regex(text, r"^(\d+[-/.]\w+[-/.]\d+)-(\d{1,2}:)", r"\1 \2")
    if order:
        text = _move_year_first(text, order)
    numeric = matches(text, f"{_YEAR_FIRST}|{_YEAR_AND_MONTH}")
    dates = _parse(pc.if_else(numeric, text, NULL_TEXT), "ISO8601")
    # format="mixed" would swap an invalid month with the day, so such dates are kept from it.
    valid_month = matches(text, r"\d{4}[-/.](0?[1-9]|1[0-2])[-/.].*")
    retry = np.isnat(dates) & ((numeric & valid_month) | matches(text, _NAMED_MONTH))
    if retry.any():
        dates[retry] = _parse(text.filter(retry), "mixed")
    return dates


def has_short_year(text: pa.Array, order: str | None) -> np.ndarray:
    by_format = ~np.isnat(parse_format(text, order)) if order and "%y" in order else False
    return matches(text, f"{SHORT_YEAR}|{_NAMED_MONTH}") & ~matches(text, _WITH_FULL_YEAR) | by_format


def century_of(dates: np.ndarray, short: np.ndarray) -> int | None:
    """The first of the hundred years around the column's middle. Short years get their smallest span."""
    years = pd.DatetimeIndex(dates).year.to_numpy()
    if (full := years[~short]).size:
        return int(np.median(full)) - 50
    if not short.any():
        return None
    digits = np.unique(years % 100)
    gaps = np.diff(digits, append=digits[0] + 100)
    middle = digits[gaps.argmax()] - (100 - gaps.max()) // 2
    return int(_EARLIEST_MIDDLE + (middle - _EARLIEST_MIDDLE) % 100) - 50


def in_century(dates: np.ndarray, first_year: int) -> np.ndarray:
    index, moved = pd.DatetimeIndex(dates), dates.copy()
    shifts = (first_year + (index.year - first_year) % 100 - index.year).to_numpy()
    for shift in np.unique(shifts):
        moved[shifts == shift] = index[shifts == shift] + pd.DateOffset(years=int(shift))
    return moved


def _move_year_first(text: pa.Array, order: str) -> pa.Array:
    rewritten = r"\3-\2-\1\4" if order == DAY_FIRST else r"\3-\1-\2\4"
    moved = pc.replace_substring_regex(text, f"^{YEAR_LAST}$", rewritten)
    moved = pc.replace_substring_regex(moved, r"^(69|[7-9]\d)-", r"19\1-")  # strptime's rule for centuries
    moved = pc.replace_substring_regex(moved, r"^(\d\d)-", r"20\1-")
    return pc.if_else(matches(text, YEAR_LAST), moved, text)


def _parse(text: pa.Array, pattern: str) -> np.ndarray:
    parsed = pd.to_datetime(text.to_numpy(zero_copy_only=False), format=pattern, errors="coerce", utc=True)
    return np.array(parsed.tz_localize(None), dtype=DATE_TYPE)


def numeric_date_note(name: str, numbers: np.ndarray) -> str | None:
    """Warns of a numeric column whose range, and perhaps name, suggest dates."""
    if np.isnan(numbers).all():
        return None
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    recent = low >= 40_000 and high <= 48_000 and not (numbers % 1 > 0).any()  # 2009 to 2031
    if not recent and not re.search(r"(?i)date|day(?!s)", name):
        return None
    start = f"Column {show(name)} is read as numbers. If they are"
    if low >= 20_000 and high <= 60_000:  # 1954 to 2064
        return f"{start} a spreadsheet's day counts (serial dates), format them as dates there."
    if low >= 1900_01_01 and high <= 2100_12_31:
        return f"{start} dates, set data.dates=%Y%m%d to say so."
    return None
