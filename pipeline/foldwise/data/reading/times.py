"""Parses times of day and durations, as seconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import matches

# The units of such columns. They differ in how they read two numbers, as in 14:05.
UNITS = HOURS_FIRST, MINUTES_FIRST = "h:mm", "m:ss"
_SPELLINGS = {
    604_800: "w|wk|wks|week|weeks",
    86_400: "d|day|days",
    3600: "h|hr|hrs|hour|hours",
    60: "m|min|mins|minute|minutes",
    1: "s|sec|secs|second|seconds",
}
# Alone, m is more often metres.
SECONDS_IN = {name: size for size, names in _SPELLINGS.items() for name in names.split("|") if name != "m"}
SECONDS_IN |= dict.fromkeys(UNITS, 1)
_SIXTY, _FRACTION = r"[0-5]\d", r"(?:[.,]\d+)?"
CLOCK = rf"\d+:{_SIXTY}(?::{_SIXTY})?{_FRACTION}"
_AM_OR_PM = rf"(?i:(?:0?\d|1[0-2])(?::{_SIXTY}){{0,2}}{_FRACTION}\pZ?[ap]\.?m\.?)"
WITH_DAYS = rf"(?i:-?\d+ days?,? \+?{CLOCK})"  # as pandas and Python print a timedelta
_AMOUNTS = "".join(
    rf"(?:(?P<s{size}>\d+{_FRACTION})\pZ?(?:{names})[,T\pZ]*)?" for size, names in _SPELLINGS.items()
)
_ANY = (
    rf"(?i)^(?P<sign>-?)(?:PT|P)?{_AMOUNTS}"
    rf"(?:\+?(?P<first>\d+):(?P<second>{_SIXTY}{_FRACTION})(?::(?P<third>{_SIXTY}{_FRACTION}))?)?$"
)


def parse_seconds(text: pa.Array, unit: str | None) -> np.ndarray:
    """Cells that are neither times nor durations become NaN."""
    twelve_hours, past_noon = matches(text, _AM_OR_PM), matches(text, r"(?i:.*p\.?m\.?)")
    bare = pc.replace_substring_regex(text, r"(?i)\pZ?[ap]\.?m\.?$", "")
    bare = pc.if_else(twelve_hours, pc.replace_substring_regex(bare, r"^(\d+)$", r"\1:00"), text)
    parts = pc.extract_regex(bare, _ANY)

    def number(name: str) -> np.ndarray:
        digits = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
        return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))

    clock = 3600 * number("first") + 60 * number("second") + number("third")
    if unit == MINUTES_FIRST:
        clock = np.where(
            matches(text, rf"-?\d+:\d\d{_FRACTION}"), 60 * number("first") + number("second"), clock
        )
    clock = np.where(twelve_hours, clock % 43_200 + 43_200 * past_noon, clock)
    amounts = sum(size * number(f"s{size}") for size in _SPELLINGS)
    # In "-1 days +23:00:00", only the days are negative.
    negative = np.where(matches(text, WITH_DAYS), clock - amounts, -clock - amounts)
    seconds = np.where(matches(text, "-.*"), negative, clock + amounts)
    return np.where(matches(text, r"(?i:-?P?T?)|(?i:-?P(\d+[WD])*\d+M.*)"), np.nan, seconds)  # P1M is a month


def is_time(text: pa.Array) -> np.ndarray:
    """The cells that are times, or none if all may be codes (3d, 5m) or amounts of one unit (90 min)."""
    several = rf"(?i:.*\d\pZ?[a-z]+[,\pZ]*\d.*|-?PT\d.*|1 days)|.*{CLOCK}|{_AM_OR_PM}"
    sure = matches(text, several)
    units = (
        pc.struct_field(pc.extract_regex(text, r"\d\pZ?(?P<unit>[a-zA-Z]+)$"), "unit").unique().drop_null()
    )
    known = [name for name in pc.ascii_lower(units).to_pylist() if name in SECONDS_IN]
    if {"h", "m"} == set(units.to_pylist()):
        known.append("min")
    mixed = len({SECONDS_IN[name] for name in known}) > 1 and max(map(len, known)) > 2
    if not mixed and not sure.any():
        return sure
    found = ~np.isnan(parse_seconds(text, None))
    return found & (mixed or (found & sure).any())


def find_unit(text: pa.Array) -> str | None:
    """Whether 12:30 starts with hours or minutes. None if it may be either, as beside 1:02:03."""
    short, long = matches(text, r"-?\d+:\d\d"), matches(text, rf"-?\d+:\d\d:\d\d{_FRACTION}")
    if matches(text, r"-?\d+:\d\d[.,]\d+").any():
        return MINUTES_FIRST
    if not short.any() or not long.any() or matches(text, _AM_OR_PM).any():
        return HOURS_FIRST
    if 25 <= np.abs(parse_seconds(text.filter(short), None)).max() / 3600 < 60:
        return MINUTES_FIRST
    return HOURS_FIRST if matches(text.filter(long), r"-?\d\d.*").any() else None
