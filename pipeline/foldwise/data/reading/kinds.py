"""The kind of one column and its typed values: inferred, or as training had them."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading import dates, words
from foldwise.data.reading.cells import (
    LARGEST_EXACT_INTEGER,
    NO_TEXT,
    as_text,
    flags,
    is_date,
    is_list,
    is_number,
    is_text,
    list_items,
    matches,
    text_series,
)
from foldwise.data.reading.missing import MissingRule, blank
from foldwise.data.reading.numbers import (
    USUAL_MARKS,
    Marks,
    are_codes,
    find_unit,
    parse_numbers,
    without_unit,
)
from foldwise.data.reading.options import DAY_FIRST, MONTH_FIRST, ReadOptions, setting
from foldwise.data.reading.source import quoted
from foldwise.data.reading.table import Column

_FEWEST_NUMBERS_AMID_A_WORD = 5
_MOST_LABELS_WITH_A_UNIT = 12
_MOST_STRAYS_LISTED = 5


class CellError(Exception):
    """A fault in one cell; the caller knows which line the row came from."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@dataclass(frozen=True)
class Typed:
    column: Column
    values: pd.Series
    note: str | None = None


@dataclass(frozen=True)
class _Distinct:
    """The different values of a column, less the missing ones: each is parsed once."""

    text: pa.Array
    of_row: np.ndarray  # an index into `text`, or -1 where missing
    missing: Counter[str]

    def spread(self, values: np.ndarray, absent: object) -> np.ndarray:
        return np.append(values, np.array([absent], values.dtype))[self.of_row]

    def mostly(self, chosen: np.ndarray) -> bool:
        """Whether these values make the column: half of its rows, or nearly all of its variety."""
        rows = self.spread(chosen, False).sum()
        varied = chosen.sum() >= _FEWEST_NUMBERS_AMID_A_WORD * max((~chosen).sum(), 1)
        return bool(rows and (2 * rows >= (self.of_row >= 0).sum() or varied))

    def fault(self, chosen: np.ndarray, problem: str) -> CellError:
        row = int(self.spread(chosen, False).argmax())
        return CellError(row, f"has {quoted(self.text[self.of_row[row]].as_py())}{problem}")


class Typer:
    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.missing = MissingRule.of(options)
        self.marks = Marks(options.decimal_mark, options.thousands or None)

    def plain_numbers(
        self, cells: pa.Array, known: Column | None, missing: Counter[str]
    ) -> np.ndarray | None:
        """A batch as floats, or None if it holds anything that needs a look at the whole column."""
        if known is None and self._in_date_format(cells):
            return None
        if is_number(cells):
            numbers = cells.to_numpy(zero_copy_only=False)
            if known is None and pa.types.is_integer(cells.type) and _too_long(numbers):
                return None
            missing[""] += int(np.isnan(numbers).sum())
        elif is_text(cells):
            text = blank(as_text(cells), self.missing.in_values, missing)
            numbers = parse_numbers(text, self.marks)
            if np.isnan(numbers).sum() > text.null_count or (known is None and are_codes(text, numbers)):
                return None
        else:
            return None
        numbers = self.missing.blank_codes(numbers, missing).astype(np.float64, copy=False)
        return None if np.isinf(numbers).any() else numbers

    def infer(self, name: str, cells: pa.Array) -> Typed:
        if is_list(cells):
            return _as_lists(name, cells)
        if name in self.options.categories or pa.types.is_dictionary(cells.type):
            return self._as_text(name, cells)
        if is_date(cells):
            return _as_native_dates(name, cells)
        distinct = self._distinct(cells)
        if not len(distinct.text):
            typed = self._as_text(name, cells)
            return (
                replace(typed, note=f"Column {quoted(name)} has no values.")
                if typed.values.isna().all()
                else typed
            )
        if self._are_dates(distinct):
            return self._as_dates(name, distinct, self.options.dates, or_else=self._or_categories(name))
        unit = find_unit(distinct.text)
        bare = without_unit(distinct.text, unit)
        numbers = parse_numbers(bare, self._marks_for(cells))
        numeric = ~np.isnan(numbers) | matches(bare, "|".join(marks.pattern for marks in USUAL_MARKS))
        if not (_are_measures(unit, numbers, numeric) if unit else distinct.mostly(numeric)):
            return self._as_text(name, cells)
        if are_codes(bare, numbers):
            note = f"Column {quoted(name)} is text: as numbers, its codes would lose digits."
            return replace(self._as_text(name, cells), note=note)
        return self._as_numbers(name, cells, distinct, unit, or_else=self._or_categories(name))

    def as_known(self, column: Column, cells: pa.Array) -> Typed:
        name = column.name
        if column.kind == "text":
            return self._as_text(name, cells)
        if column.kind == "list":
            return self._as_known_lists(name, cells)
        if column.kind == "number":
            return self._as_numbers(name, cells, self._distinct(cells), column.unit, or_else="")
        if is_date(cells):
            return _as_native_dates(name, cells)
        return self._as_dates(name, self._distinct(cells), self.options.dates or column.dates, or_else="")

    def _distinct(self, cells: pa.Array) -> _Distinct:
        missing: Counter[str] = Counter()
        encoded = blank(as_text(cells), self.missing.in_values, missing).dictionary_encode()
        return _Distinct(encoded.dictionary, np.asarray(encoded.indices.fill_null(-1)), missing)

    def _marks_for(self, cells: pa.Array) -> Marks:
        return self.marks if is_text(cells) else Marks()

    def _or_categories(self, name: str) -> str:
        return (
            f" If the column holds categories, set {setting('categories', [*self.options.categories, name])}."
        )

    def _if_missing(self, strays: pa.Array) -> str:
        spellings = [*(self.options.missing or ()), *strays[:_MOST_STRAYS_LISTED].to_pylist()]
        return f" If that means a missing value, set {setting('missing', spellings)}."

    def _as_text(self, name: str, cells: pa.Array) -> Typed:
        missing: Counter[str] = Counter()
        text = blank(as_text(cells), self.missing.in_text, missing)
        if self.missing.codes:
            numbers = parse_numbers(text, self._marks_for(cells))
            coded = np.isnan(self.missing.blank_codes(numbers, missing)) & ~np.isnan(numbers)
            text = pc.if_else(coded, NO_TEXT, text)
        text = words.tidy(text)
        return Typed(Column(name, "text", dict(missing)), text_series(text), words.lookalike_note(name, text))

    def _as_known_lists(self, name: str, cells: pa.Array) -> Typed:
        if is_list(cells):
            return _as_lists(name, cells)
        distinct = self._distinct(cells)
        if len(distinct.text):
            problem = ", but held lists in training. Give a JSON Lines or Parquet file with lists."
            raise distinct.fault(np.ones(len(distinct.text), bool), problem)
        return _as_lists(name, pa.nulls(len(cells), pa.list_(pa.string())))

    def _as_numbers(
        self, name: str, cells: pa.Array, distinct: _Distinct, unit: str | None, or_else: str
    ) -> Typed:
        bare = without_unit(distinct.text, unit)
        numbers = parse_numbers(bare, self._marks_for(cells))
        if (strays := np.isnan(numbers)).any():
            if remedy := self._other_marks(bare, strays):
                raise distinct.fault(remedy[0], f". {remedy[1]}{or_else}")
            problem = " among numbers." if or_else else ", but held numbers in training."
            raise distinct.fault(strays, problem + self._if_missing(distinct.text.filter(strays)) + or_else)
        missing = distinct.missing.copy()
        values = self.missing.blank_codes(distinct.spread(numbers, np.nan), missing)
        if np.isinf(values).any():
            infinite = np.isinf(numbers) & ~np.isin(numbers, list(self.missing.codes))
            raise distinct.fault(
                infinite, ", which is infinite." + self._if_missing(distinct.text.filter(infinite))
            )
        note = f"Column {quoted(name)} is read as numbers, without its {quoted(unit)}." if unit else None
        return Typed(Column(name, "number", dict(missing), unit=unit), pd.Series(values), note)

    def _other_marks(self, text: pa.Array, strays: np.ndarray) -> tuple[np.ndarray, str] | None:
        """The strays that other decimal or thousands marks would make numbers of, and the settings to try."""
        fits = {marks: matches(text, marks.pattern) for marks in USUAL_MARKS if marks != self.marks}
        most = max(fit.sum() for fit in fits.values())
        best = [marks for marks, fit in fits.items() if fit.sum() == most and (fit & strays).any()]
        best = [m for m in best if not (m.thousands and Marks(m.decimal) in best)]
        if not best or most < (~strays).sum():
            return None
        return fits[best[0]] & strays, " ".join(map(self._advice, best))

    def _advice(self, marks: Marks) -> str:
        names = {".": "point", ",": "comma"}
        changes = [setting("decimal", marks.decimal)] if marks.decimal != self.marks.decimal else []
        if marks.thousands or self.marks.thousands == marks.decimal:
            changes.append(setting("thousands", marks.thousands or ""))
        if marks.thousands:
            form, example = f"{names[marks.thousands]}s between thousands", f"1{marks.thousands}234"
        else:
            form, example = f"a decimal {names[marks.decimal]}", f"2{marks.decimal}5"
        return f"For {form}, set {' '.join(changes)} (as in {example})."

    def _in_date_format(self, cells: pa.Array) -> bool:
        pattern = self.options.dates
        if not pattern or not dates.is_format(pattern):
            return False
        distinct = self._distinct(cells)
        return distinct.mostly(~np.isnat(dates.parse_format(distinct.text, pattern)))

    def _are_dates(self, distinct: _Distinct) -> bool:
        text = distinct.text
        if self._in_date_format(text):
            return True
        shaped = matches(text, dates.ANY_DATE)
        if not distinct.mostly(shaped):
            return False
        if (matches(text, dates.DOUBTFUL_DATE) != shaped).any():
            return True
        return any(not np.isnat(dates.parse_dates(text, o)[shaped]).any() for o in (DAY_FIRST, MONTH_FIRST))

    def _as_dates(self, name: str, distinct: _Distinct, order: str | None, or_else: str) -> Typed:
        text, note = distinct.text, None
        ordered = dates.needs_order(text)
        if order is None and ordered.any():
            order = _evident_order(distinct, ordered, or_else)
            note = f"Column {quoted(name)} has dates with the {order.replace('_', ' ')}."
        values = dates.parse_dates(text, order)
        if (strays := np.isnat(values)).any():
            if (strays & ordered).any():
                other = MONTH_FIRST if order == DAY_FIRST else DAY_FIRST
                reading = f"as {order}" if dates.is_format(order) else str(order).replace("_", " ")
                remedy = f"Correct it, or set {setting('dates', other)} if the file has the other order."
                raise distinct.fault(strays & ordered, f", not a date when read {reading}. {remedy}{or_else}")
            problem = " among dates." if or_else else ", but held dates in training."
            formats = f" For dates in another form, give it, as in {setting('dates', '%Y%m%d')}."
            raise distinct.fault(strays, problem + self._if_missing(text.filter(strays)) + formats + or_else)
        needed = order if ordered.any() or dates.is_format(order) else None
        column = Column(name, "date", dict(distinct.missing), dates=needed)
        return Typed(column, pd.Series(distinct.spread(values, "NaT")), note)


def _evident_order(distinct: _Distinct, ordered: np.ndarray, or_else: str) -> str:
    text = distinct.text.filter(ordered)
    by_day, by_month = (dates.parse_dates(text, order) for order in (DAY_FIRST, MONTH_FIRST))
    surplus = np.isnat(by_month).sum() - np.isnat(by_day).sum()
    if surplus < 0:
        return MONTH_FIRST
    if surplus > 0 and not dates.has_short_year(text):
        return DAY_FIRST
    rival, order = "month", MONTH_FIRST
    if surplus > 0:
        mark = re.sub(r"\d", "", text[0].as_py())[0]
        rival, order = "year", mark.join(["%y", "%m", "%d"])
    remedy = f"Set {setting('dates', DAY_FIRST)} or {setting('dates', order)} to say which."
    raise distinct.fault(ordered, f", which may have the day or the {rival} first. {remedy}{or_else}")


def _are_measures(unit: str, numbers: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether values with a unit are amounts (39.1 mm, $5) rather than a few labels (2WD, 10+ years)."""
    if not numeric.all() and numeric.sum() < _FEWEST_NUMBERS_AMID_A_WORD * (~numeric).sum():
        return False
    has_fractions = bool((numbers[np.isfinite(numbers)] % 1).any())
    return not unit[0].isalpha() or has_fractions or numeric.sum() > _MOST_LABELS_WITH_A_UNIT


def _too_long(integers: np.ndarray) -> bool:
    return bool((np.abs(integers) >= LARGEST_EXACT_INTEGER).any())


def _empty_cells(cells: pa.Array) -> dict[str, int]:
    return {"": cells.null_count} if cells.null_count else {}


def _as_native_dates(name: str, cells: pa.Array) -> Typed:
    return Typed(Column(name, "date", _empty_cells(cells)), pd.Series(dates.native_dates(cells)))


def _as_lists(name: str, cells: pa.Array) -> Typed:
    lists = [list_items(items or ()) for items in cells.to_pylist()]
    return Typed(Column(name, "list", _empty_cells(cells)), pd.Series(lists, dtype=object))


def untyped(name: str, cells: pa.Array) -> Typed:
    """A column that nobody will use, as text with no questions asked."""
    text = as_text(cells)
    empty = flags(pc.equal(text, ""))
    missing = {"": int(empty.sum())} if empty.any() else {}
    return Typed(Column(name, "text", missing), text_series(pc.if_else(empty, NO_TEXT, text)))
