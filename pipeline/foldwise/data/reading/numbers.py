"""Parses numbers from text."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import MAX_EXACT_INTEGER, NULL_TEXT, matches
from foldwise.data.reading.options import ReadOptions, setting

_ALWAYS_THOUSANDS = " '\u2019\u00a0\u2009\u202f"
_TO_ASCII = {0x2212: "-", 0x2013: "-", **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}}
_GROUPED_BY_POINTS = r"[+-]?[1-9]\d{0,2}(\.\d{3})+"
_MAY_BE_GROUPED = r"[-+\x{2212}(€\pZ]*[1-9]\d{0,2}\.\d{3}(([^\d.eE]|[eE]\pL).*)?"
_CURRENCY = "[$€£¥₹]"
_WITH_UNIT = re.compile(
    rf"[-+(]?({_CURRENCY})\s?[-+]?[\d.,\s]+\)?"
    rf"|[-+\u2212]?[\d.,]*\d(?:\s?(%|{_CURRENCY}|°[CF]?|(?!st$|nd$|rd$|th$)[^\W\d_]{{2,}}[\w/]*)"
    r"|\s([^\W\d_][\w/]*))"
)
_WITH_DECIMAL_POINT = ("$", "£", "¥", "₹")
_SAMPLE_SIZE = 20


class NumberFormat(NamedTuple):
    decimal: str = "."
    thousands: str = ""

    @classmethod
    def of(cls, options: ReadOptions) -> "NumberFormat":
        return cls(options.decimal_mark, options.thousands or "")

    @property
    def grouping(self) -> str:
        return f"[{_ALWAYS_THOUSANDS}{re.escape(self.thousands.strip())}]"

    @property
    def pattern(self) -> str:
        point = re.escape(self.decimal)
        whole = rf"(\d+|[1-9]\d{{0,2}}({self.grouping}\d{{2,3}})*{self.grouping}\d{{3}})"
        return rf"[+-]?(({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"

    def hint(self, current: "NumberFormat") -> str:
        """Tells the user which settings change the `current` format to this one."""
        changes = [setting("decimal", self.decimal)] if self.decimal != current.decimal else []
        if self.thousands or current.thousands == self.decimal:
            changes.append(setting("thousands", self.thousands))
        return f"Set {' '.join(changes)} for numbers such as 1{self.thousands}234{self.decimal}5."


COMMON_FORMATS = (NumberFormat(), NumberFormat(","), NumberFormat(".", ","), NumberFormat(",", "."))


def parse_numbers(text: pa.Array, form: NumberFormat) -> np.ndarray:
    """Parses each cell with the same rounding as float(). Invalid cells become NaN."""
    if form.decimal == "," and _has_decimal_points(text, form):
        form = NumberFormat()
    if form.decimal == ".":
        with suppress(pa.ArrowInvalid):
            text[:_SAMPLE_SIZE].cast(pa.float64())  # a cast is slow to fail on a column of words
            return np.asarray(text.cast(pa.float64()))
    valid = matches(text, form.pattern)
    if valid.sum() < len(text) - text.null_count:
        text = _normalise_signs(text)
        valid = matches(text, form.pattern)
    digits = pc.replace_substring_regex(pc.if_else(valid, text, NULL_TEXT), form.grouping, "")
    return np.asarray(pc.replace_substring(digits, form.decimal, ".").cast(pa.float64()))


def better_formats(text: pa.Array, invalid: np.ndarray, current: NumberFormat) -> list[NumberFormat]:
    """The other common formats that parse some invalid cells, and at least as many cells in all."""
    fits = {form: matches(text, form.pattern) for form in COMMON_FORMATS if form != current}
    most = max((~invalid).sum(), *(fit.sum() for fit in fits.values()))
    best = [form for form, fit in fits.items() if fit.sum() == most and (fit & invalid).any()]
    return [form for form in best if not (form.thousands and NumberFormat(form.decimal) in best)]


def for_unit(formats: list[NumberFormat], unit: str | None) -> list[NumberFormat]:
    """Prices in dollars, pounds, yen and rupees have a decimal point."""
    return [form for form in formats if form.decimal == "." or unit not in _WITH_DECIMAL_POINT]


@dataclass
class Points:
    """What a column's text shows about its points: 4.47 has a decimal point, but 4.472 may be 4472."""

    are_decimal: bool = False
    doubtful: str | None = None  # the first value that may be either
    line: int = 0
    beside_integers: bool = False

    def see(self, text: pa.Array, lines: np.ndarray) -> None:
        if not self.beside_integers:
            self.beside_integers = bool(matches(text, r"[^.]*\d[^.]*").any())
        if pc.match_substring(text, ".").true_count:
            grouped = matches(text, _MAY_BE_GROUPED)
            self.are_decimal |= bool((matches(text, r".*(\d\.|\.\d).*") & ~grouped).any())
            if grouped.any() and not self.doubtful:
                self.line, self.doubtful = int(lines[grouped.argmax()]), text[int(grouped.argmax())].as_py()


def _has_decimal_points(text: pa.Array, form: NumberFormat) -> bool:
    """Whether the column clearly uses decimal points (2.6), although decimal commas were expected."""
    if pc.match_substring(text, ",").true_count:
        return False
    with_point = text.filter(pc.match_substring(text, "."))
    grouped = matches(with_point, _GROUPED_BY_POINTS)
    if form.thousands == "." and grouped.any():
        return False
    return bool((matches(with_point, NumberFormat().pattern) & ~grouped).any())


def _normalise_signs(text: pa.Array) -> pa.Array:
    """Rewrites Unicode minus signs, full-width digits, and the accounting negatives (5) and 5-."""
    if pc.string_is_ascii(text).false_count:
        text = pa.array([cell and cell.translate(_TO_ASCII) for cell in text.to_pylist()], text.type)
    return pc.replace_substring_regex(text, r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$", r"-\1\2")


def find_unit(text: pa.Array) -> str | None:
    """The unit or currency sign that most of the first cells have, if any."""
    first = text.drop_null()[:_SAMPLE_SIZE].to_pylist()
    units = [found[found.lastindex or 0] for cell in first if (found := _WITH_UNIT.fullmatch(cell))]
    commonest = max(units, key=units.count, default=None)
    return commonest if commonest and 2 * units.count(commonest) > len(first) else None


def has_unit(text: pa.Array, unit: str) -> np.ndarray:
    return np.asarray(pc.not_equal(strip_unit(text, unit), text).fill_null(False))


def is_currency(unit: str | None) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit or ""))


def strip_unit(text: pa.Array, unit: str | None) -> pa.Array:
    if unit is None:
        return text
    sign, gap = re.escape(unit), "[ \u00a0\u202f]?"
    if is_currency(unit):
        text = pc.replace_substring_regex(text, rf"^([-+(]?){sign}{gap}(.+)", r"\1\2")
    return pc.replace_substring_regex(text, rf"(\d){gap}{sign}$", r"\1")


def are_ids(text: pa.Array, numbers: np.ndarray) -> bool:
    """Whether these are integers that would lose digits as floats: zero-padded codes or very long IDs."""
    known = numbers[np.isfinite(numbers)]
    if not len(known) or (known != np.floor(known)).any():
        return False
    if np.abs(known).max() >= MAX_EXACT_INTEGER and matches(text, r"-?\d{16,}").any():
        return True
    return bool(matches(text.filter(pc.starts_with(text, "0")), r"0\d+").any())
