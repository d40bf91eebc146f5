"""Parses one column as numbers, dates, text or lists."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading import dates, numbers, times
from foldwise.data.reading.cells import (
    MAX_EXACT_INTEGER,
    NULL_TEXT,
    TEXT,
    as_text,
    is_list,
    is_text,
    list_items,
    matches,
    normalise,
    text_series,
)
from foldwise.data.reading.missing import mask_codes, mask_markers, missing_codes, missing_markers
from foldwise.data.reading.numbers import NumberFormat
from foldwise.data.reading.options import DAY_FIRST, MONTH_FIRST, ReadOptions, setting
from foldwise.data.reading.table import Column, show

_MIN_VALUES_PER_WORD = 5  # distinct numbers or dates per distinct word, for the words to count as errors
_MAX_CATEGORIES_WITH_UNIT = 12
_MOST_TIMES_AS_LABELS = 20
# More different words than this among numbers, and this share of the values, are no slips: they are codes.
_MOST_STRAY_WORDS, _STRAY_SHARE = 5, 0.05


class CellError(Exception):
    """A bad value in a column. The caller turns the row index into a line number."""

    def __init__(self, row: int, problem: str, forms: Sequence[NumberFormat] = ()) -> None:
        super().__init__(problem)
        # `forms` are the other number formats that would explain the column.
        self.row, self.forms = row, forms


class Parsed(NamedTuple):
    column: Column
    values: pd.Series
    note: str | None = None
    doubt: str | None = None


def parse_batch_as_numbers(
    cells: pa.Array, options: ReadOptions, known: Column | None, missing: Counter[str]
) -> np.ndarray | None:
    """The fast path: returns a batch as floats, or None if the whole column needs a `ColumnParser`."""
    if (known.unit == "%") if known else ColumnParser("", cells, options).fits_date_format():
        return None
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        if known is None and pa.types.is_integer(cells.type) and (np.abs(values) >= MAX_EXACT_INTEGER).any():
            return None
        missing[""] += int(np.isnan(values).sum())
    elif is_text(cells):
        text = mask_markers(as_text(cells), missing_markers(options), missing)
        values = numbers.parse_numbers(text, NumberFormat.of(options))
        if np.isnan(values).sum() > text.null_count or (known is None and numbers.are_ids(text, values)):
            return None
    else:
        return None
    values = mask_codes(values, options, missing).astype(np.float64, copy=False)
    return None if np.isinf(values).any() else values


class ColumnParser:
    """Parses a column as `known` from training, or infers its type. Each distinct value is parsed once."""

    def __init__(self, name: str, cells: pa.Array, options: ReadOptions, known: Column | None = None) -> None:
        self.name, self.cells, self.options, self.known = name, cells, options, known
        self.number_format = NumberFormat.of(options) if is_text(cells) else NumberFormat()
        self.missing: Counter[str] = Counter()  # filled in by `_encoded`

    def parse(self, may_be_labels: bool) -> Parsed:
        match self.known:
            case None:
                return self._infer(may_be_labels)
            case Column(kind="number", unit=unit):
                return self._as_numbers(unit)
            case Column(kind="date", dates=order):
                return self._as_dates(self.options.dates or order)
            case Column(kind="list"):
                return self._as_lists()
        return self._as_text()

    def as_raw_text(self) -> Parsed:
        """For unused columns: text without any checks."""
        text = mask_markers(as_text(self.cells), pa.array([""], TEXT), self.missing)
        return Parsed(Column(self.name, "text", dict(self.missing)), text_series(text))

    def as_codes(self) -> Parsed | None:
        """For a column that its file declares as text: text, if it holds whole numbers alone."""
        if not len(self._distinct) or not matches(self._distinct, r"\d+").all() or self.fits_date_format():
            return None
        return self._as_text()._replace(note=f"Column {show(self.name)} is text, as its file declares.")

    def fits_date_format(self) -> bool:
        """Whether data.dates is a strftime format that most values fit."""
        pattern = self.options.dates or ""
        return "%" in pattern and self._is_mostly(~np.isnat(dates.parse_format(self._distinct, pattern)))

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        text = mask_markers(as_text(self.cells), missing_markers(self.options), self.missing)
        return text.dictionary_encode()

    @property
    def _distinct(self) -> pa.Array:
        return self._encoded.dictionary

    def _per_row(self, values: np.ndarray, if_missing: object) -> np.ndarray:
        """Expands one result per distinct value to one per row."""
        indices = np.asarray(self._encoded.indices.fill_null(-1))
        return np.append(values, np.array([if_missing], values.dtype))[indices]

    def _is_mostly(self, selected: np.ndarray) -> bool:
        """Whether the selected distinct values fill half of the rows, or far outnumber the other values."""
        rows, present = self._per_row(selected, False).sum(), len(self.cells) - self._encoded.null_count
        outnumber = selected.sum() >= _MIN_VALUES_PER_WORD * max((~selected).sum(), 1)
        return bool(rows and (2 * rows >= present or outnumber))

    def _infer(self, may_be_labels: bool) -> Parsed:
        if is_list(self.cells):
            return self._as_lists()
        if pa.types.is_duration(self.cells.type):
            return self._as_numbers(times.HOURS_FIRST)
        if self.name in self.options.categories or pa.types.is_dictionary(self.cells.type):
            return self._as_text()
        if dates.is_date(self.cells) or self._looks_like_dates():
            by_shape = not dates.is_date(self.cells) and not dates.is_format(self.options.dates)
            words = by_shape and self._unless_many_words(~matches(self._distinct, dates.ANY_DATE), "dates")
            return words or self._as_dates(self.options.dates)
        if not len(self._distinct):
            parsed, note = self._as_text(), f"Column {show(self.name)} has no values."
            return parsed._replace(note=note) if parsed.values.isna().all() else parsed
        if self._is_mostly(are_times := times.is_time(self._distinct)):
            # A few times among words are the choices on a form: 2 days, 1 week, never.
            are_choices = (
                are_times.sum()
                < _MIN_VALUES_PER_WORD * (~are_times & ~matches(self._distinct, r"-?\d+")).sum()
            )
            if are_choices or (may_be_labels and len(are_times) <= _MOST_TIMES_AS_LABELS):
                return self._as_text()
            return self._unless_many_words(~are_times, "times") or self._as_times(are_times)
        unit = numbers.find_unit(self._distinct)
        text = numbers.strip_unit(self._distinct, unit)
        values = numbers.parse_numbers(text, self.number_format)
        numeric = ~np.isnan(values) | matches(text, "|".join(form.pattern for form in numbers.COMMON_FORMATS))
        if not (_are_quantities(unit, values, numeric) if unit else self._is_mostly(numeric)):
            return self._as_text()
        if numbers.are_ids(text, values):
            note = f"Column {show(self.name)} is text: as numbers, its codes would lose digits."
            return self._as_text()._replace(note=note)
        return self._unless_many_words(~numeric, "numbers") or self._as_numbers(unit)

    def _unless_many_words(self, words: np.ndarray, others: str) -> Parsed | None:
        if words.sum() <= max(_MOST_STRAY_WORDS, _STRAY_SHARE * len(words)):
            return None
        examples = show(*self._distinct.filter(words)[:2].to_pylist())
        note = f"Column {show(self.name)} is text: it has many words among its {others}, as in {examples}."
        return self._as_text()._replace(note=note)

    def _looks_like_dates(self) -> bool:
        text = self._distinct
        if ColumnParser(self.name, text, self.options).fits_date_format():  # each distinct value counts once
            return True
        shaped = matches(text, dates.ANY_DATE)
        if not self._is_mostly(shaped):
            return False
        if (matches(text, dates.DOUBTFUL_DATE) != shaped).any():
            return True
        return any(not np.isnat(dates.parse_dates(text, o)[shaped]).any() for o in (DAY_FIRST, MONTH_FIRST))

    def _as_text(self) -> Parsed:
        missing: Counter[str] = Counter()
        text = mask_markers(as_text(self.cells), missing_markers(self.options, in_text=True), missing)
        if missing_codes(self.options):
            values = numbers.parse_numbers(text, self.number_format)
            is_code = np.isnan(mask_codes(values, self.options, missing)) & ~np.isnan(values)
            text = pc.if_else(is_code, NULL_TEXT, text)
        text = normalise(text)
        column = Column(self.name, "text", dict(missing))
        return Parsed(column, text_series(text))

    def _as_lists(self) -> Parsed:
        if not is_list(self.cells) and len(self._distinct):
            problem = ", but held lists in training. Use a JSON Lines or Parquet file with lists."
            raise self._error(np.ones(len(self._distinct), bool), problem)
        cells = self.cells if is_list(self.cells) else pa.nulls(len(self.cells))
        lists = [list_items(items or ()) for items in cells.to_pylist()]
        return Parsed(Column(self.name, "list", _null_count(cells)), pd.Series(lists, dtype=object))

    def _as_times(self, are_times: np.ndarray) -> Parsed:
        bare = numbers.parse_numbers(self._distinct, self.number_format)
        if (others := ~are_times & ~np.isin(bare, [0, *missing_codes(self.options)])).any():
            raise self._error(others, " among times." + self._missing_hint(others))
        if not (unit := times.find_unit(self._distinct)):
            problem = ", which may start with hours or with minutes. Write all the values as h:mm:ss."
            raise self._error(matches(self._distinct, r"-?\d+:\d\d"), problem)
        return self._as_numbers(unit)

    def _as_numbers(self, unit: str | None) -> Parsed:
        note = f"Column {show(self.name)} is read as numbers, without its {show(unit)}." if unit else None
        if unit in times.UNITS:
            note = f"Column {show(self.name)} holds times or durations, which are read as seconds."
            if is_text(self.cells) and matches(self._distinct, r"\d+:\d\d").any():
                note += f" Values such as 12:30 are {unit}."
        per_unit = times.SECONDS_IN.get(unit or "")
        if pa.types.is_duration(self.cells.type):
            seconds = self.cells.to_pandas().dt.total_seconds() / (per_unit or 1)
            return Parsed(Column(self.name, "number", _null_count(self.cells), unit=unit), seconds, note)
        # Training may have had plain numbers that a workbook only displayed with a sign.
        added = numbers.find_unit(self._distinct) if self.known and not unit else None
        added = added if added == "%" or numbers.is_currency(added) else None
        text = numbers.strip_unit(self._distinct, unit or added)
        if self.known and matches(text, "(?i:true|false)").all():
            text = pc.if_else(matches(text, "(?i:true)"), "1", "0").cast(TEXT)
        parsed = numbers.parse_numbers(text, self.number_format)
        # A model may have recorded no unit for a timedelta, whose printed form is beyond doubt.
        if per_unit or (not unit and matches(text, times.WITH_DAYS).any()):
            seconds = times.parse_seconds(self._distinct, unit)
            parsed = np.where(np.isnan(parsed), seconds / (per_unit or 1), parsed)
        if (invalid := np.isnan(parsed)).any():
            if better := numbers.better_formats(text, invalid, self.number_format):
                hints = " ".join(form.hint(self.number_format) for form in better)
                error = self._error(invalid & matches(text, better[0].pattern), f". {hints}")
                raise CellError(error.row, str(error), numbers.for_unit(better, unit or added))
            problem = ", but held numbers in training." if self.known else " among numbers."
            raise self._error(invalid, problem + self._missing_hint(invalid))
        parsed, doubt = self._in_trained_unit(parsed, unit, added)
        values = mask_codes(self._per_row(parsed, np.nan), self.options, self.missing)
        if np.isinf(values).any():
            infinite = np.isinf(parsed) & ~np.isin(parsed, list(missing_codes(self.options)))
            raise self._error(infinite, ", which is infinite." + self._missing_hint(infinite))
        column = Column(self.name, "number", dict(self.missing), unit=unit)
        return Parsed(column, pd.Series(values), note, doubt)

    def _in_trained_unit(
        self, parsed: np.ndarray, unit: str | None, added: str | None
    ) -> tuple[np.ndarray, str | None]:
        """A percentage in place of a plain number, or the reverse, can be wrong a hundredfold."""
        if not self.known or "%" not in (unit, added):
            return parsed, None
        marked, start = numbers.has_unit(self._distinct, "%"), f"Column {show(self.name)} had"
        if added:
            doubt = f"{start} no % in training, but has now: 5% is read as 0.05, as a workbook stores it."
            return np.where(marked, parsed / 100, parsed), doubt
        if not len(bare := parsed[~marked & (parsed != 0)]):
            return parsed, None
        return parsed, f"{start} a % in training, but {bare[0]:g} has none: it is read as {bare[0]:g}%."

    def _as_dates(self, order: str | None) -> Parsed:
        if dates.is_date(self.cells):  # Arrow stores times with a time zone as UTC
            values = np.array(self.cells.to_numpy(zero_copy_only=False), dtype=dates.DATE_TYPE)
            known = values[~np.isnat(values)]
            century = dates.century_of(known, np.zeros(len(known), bool))
            return Parsed(
                Column(self.name, "date", _null_count(self.cells), century=century), pd.Series(values)
            )
        year_last, note = matches(self._distinct, dates.YEAR_LAST), None
        if order is None and year_last.any():
            order = self._infer_date_order(year_last)
            note = f"Column {show(self.name)} has dates with the {order.replace('_', ' ')}."
        values = dates.parse_dates(self._distinct, order)
        invalid = np.isnat(values)
        if (invalid & year_last).any():
            tried = f"as {order}" if dates.is_format(order) else str(order).replace("_", " ")
            other = setting("dates", MONTH_FIRST if order == DAY_FIRST else DAY_FIRST)
            problem = f", not a date when read {tried}. Correct it, or set {other} for the other order."
            raise self._error(invalid & year_last, problem)
        if (serial := invalid & matches(self._distinct, r"[2-5]\d{4}(\.\d+)?")).any():
            problem = ", not a date. If it is a spreadsheet's day count, format the column as dates there."
            raise self._error(serial, problem + self._missing_hint(serial))
        if invalid.any():
            problem = ", but held dates in training." if self.known else " among dates."
            hint = " If it is a date, give its format, as in data.dates=%Y%m%d."
            raise self._error(invalid, problem + self._missing_hint(invalid) + hint)
        needed = order if year_last.any() or dates.is_format(order) else None
        short = dates.has_short_year(self._distinct, order)
        century = self.known.century if self.known else dates.century_of(values, short)
        if century and short.any():
            values[short] = dates.in_century(values[short], century)
            first, last = (str(end)[:4] for end in (values[short].min(), values[short].max()))
            on_years = f"Column {show(self.name)} has two-digit years, read as {first} to {last}."
            note = f"{note} {on_years}" if note else on_years
        column = Column(self.name, "date", dict(self.missing), dates=needed, century=century)
        return Parsed(column, pd.Series(self._per_row(values, "NaT")), note)

    def _infer_date_order(self, year_last: np.ndarray) -> str:
        """Picks the order that makes more of the dates valid, and raises if that is ambiguous."""
        text = self._distinct.filter(year_last)
        bad_by_day, bad_by_month = (
            np.isnat(dates.parse_dates(text, o)).sum() for o in (DAY_FIRST, MONTH_FIRST)
        )
        if bad_by_month < bad_by_day:
            return MONTH_FIRST
        part, order = "month", MONTH_FIRST
        if bad_by_day < bad_by_month:
            if not matches(text, dates.SHORT_YEAR).any():
                return DAY_FIRST
            separator = re.sub(r"\d", "", text[0].as_py())[0]
            part, order = "year", separator.join(["%y", "%m", "%d"])
        hint = f"Set {setting('dates', DAY_FIRST)} or {setting('dates', order)} to say which."
        raise self._error(year_last, f", which may have the day or the {part} first. {hint}")

    def _missing_hint(self, selected: np.ndarray) -> str:
        markers = [*(self.options.missing or ()), *self._distinct.filter(selected)[:5].to_pylist()]
        return f" If that means a missing value, set {setting('missing', markers)}."

    def _error(self, selected: np.ndarray, problem: str) -> CellError:
        """An error for the first row that has one of the selected distinct values."""
        row = int(self._per_row(selected, False).argmax())
        if not self.known:
            categories = setting("categories", [*self.options.categories, self.name])
            problem += f" If the column is categorical, set {categories}."
        return CellError(row, f"has {show(self._encoded[row].as_py())}{problem}")


def _are_quantities(unit: str, values: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether values with a unit are quantities (39.1 mm, $5) rather than categories (2WD, 10+ years)."""
    if numeric.sum() < _MIN_VALUES_PER_WORD * (~numeric).sum():
        return False
    has_fractions = bool((values[np.isfinite(values)] % 1).any())
    return not unit[0].isalpha() or has_fractions or numeric.sum() > _MAX_CATEGORIES_WITH_UNIT


def _null_count(cells: pa.Array) -> dict[str, int]:
    return {"": cells.null_count} if cells.null_count else {}
