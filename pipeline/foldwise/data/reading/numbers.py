"""Numbers from text."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import LARGEST_EXACT_INTEGER, NO_TEXT, flags, matches

_ALWAYS_THOUSANDS = " '\u2019\u00a0\u2009\u202f"
_TO_ASCII = {0x2212: "-", 0x2013: "-", **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}}
_GROUPED_BY_POINTS = r"[+-]?[1-9]\d{0,2}(\.\d{3})+"
_CURRENCY = "[$€£¥₹]"
_WITH_UNIT = re.compile(
    rf"[-+(]?({_CURRENCY})\s?[-+]?[\d.,\s]+\)?"
    rf"|[-+\u2212]?[\d.,]*\d(?:\s?(%|{_CURRENCY}|°[CF]?|(?!st$|nd$|rd$|th$)[^\W\d_]{{2,}}[\w/]*)"
    r"|\s([^\W\d_][\w/]*))"
)
_PROBED = 20


@dataclass(frozen=True)
class Marks:
    decimal: str = "."
    thousands: str | None = None

    @property
    def grouping(self) -> str:
        return f"[{_ALWAYS_THOUSANDS}{re.escape((self.thousands or '').strip())}]"

    @property
    def pattern(self) -> str:
        point = re.escape(self.decimal)
        whole = rf"(\d+|[1-9]\d{{0,2}}({self.grouping}\d{{2,3}})*{self.grouping}\d{{3}})"
        return rf"[+-]?(({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"


USUAL_MARKS = (Marks(), Marks(","), Marks(".", ","), Marks(",", "."))


def parse_numbers(text: pa.Array, marks: Marks) -> np.ndarray:
    """Each cell as Python's float() would round it, and NaN where it is not a number."""
    if marks.decimal == "," and _has_decimal_points(text, marks):
        marks = Marks()
    if marks.decimal == ".":
        with suppress(pa.ArrowInvalid):
            text[:_PROBED].cast(pa.float64())  # a cast is slow to fail on a column of words
            return np.asarray(text.cast(pa.float64()))
    valid = matches(text, marks.pattern)
    if valid.sum() < len(text) - text.null_count:
        text = _with_plain_signs(text)
        valid = matches(text, marks.pattern)
    digits = pc.replace_substring_regex(pc.if_else(valid, text, NO_TEXT), marks.grouping, "")
    return np.asarray(pc.replace_substring(digits, marks.decimal, ".").cast(pa.float64()))


def _has_decimal_points(text: pa.Array, marks: Marks) -> bool:
    """A column of values such as 2.6 needs no setting, even where decimal commas are expected."""
    if pc.match_substring(text, ",").true_count:
        return False
    with_point = text.filter(pc.match_substring(text, "."))
    grouped = matches(with_point, _GROUPED_BY_POINTS)
    if marks.thousands == "." and grouped.any():
        return False
    return bool((matches(with_point, Marks().pattern) & ~grouped).any())


def _with_plain_signs(text: pa.Array) -> pa.Array:
    """Typographic minus signs, full-width digits, and the (5) and 5- of accounts."""
    if pc.string_is_ascii(text).false_count:
        text = pa.array([cell and cell.translate(_TO_ASCII) for cell in text.to_pylist()], text.type)
    return pc.replace_substring_regex(text, r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$", r"-\1\2")


def find_unit(text: pa.Array) -> str | None:
    """The unit or currency sign that most of the first cells carry."""
    first = text.drop_null()[:_PROBED].to_pylist()
    units = [found[found.lastindex or 0] for cell in first if (found := _WITH_UNIT.fullmatch(cell))]
    commonest = max(units, key=units.count, default=None)
    return commonest if commonest and 2 * units.count(commonest) > len(first) else None


def without_unit(text: pa.Array, unit: str | None) -> pa.Array:
    if unit is None:
        return text
    sign, gap = re.escape(unit), "[ \u00a0\u202f]?"
    if re.fullmatch(_CURRENCY, unit):
        text = pc.replace_substring_regex(text, rf"^([-+(]?){sign}{gap}(.+)", r"\1\2")
    return pc.replace_substring_regex(text, rf"(\d){gap}{sign}$", r"\1")


def are_codes(text: pa.Array, numbers: np.ndarray) -> bool:
    """Whole numbers that would lose something as floats: leading zeros, or the last digits of a long id."""
    known = numbers[np.isfinite(numbers)]
    if not len(known) or (known != np.floor(known)).any():
        return False
    if np.abs(known).max() >= LARGEST_EXACT_INTEGER and matches(text, r"-?\d{16,}").any():
        return True
    return bool(matches(text.filter(flags(pc.starts_with(text, "0"))), r"0\d+").any())
