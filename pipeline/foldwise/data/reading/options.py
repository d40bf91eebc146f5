"""The `data.*` settings that settle what a file leaves ambiguous."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from foldwise.errors import InputError

WHITESPACE = "whitespace"
DAY_FIRST = "day_first"
MONTH_FIRST = "month_first"


@dataclass(frozen=True)
class ReadOptions:
    missing: tuple[str, ...] | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    header: bool | int | None = None
    sheet: str | None = None
    dates: str | None = None
    categories: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")

    @property
    def delimiter(self) -> str | None:
        """One character, or WHITESPACE for runs of blanks."""
        spelled = {"tab": "\t", "\\t": "\t", " ": WHITESPACE, "space": WHITESPACE}
        return spelled.get(self.separator, self.separator) if self.separator else None

    def check(self) -> None:
        if self.delimiter not in (None, WHITESPACE) and not re.fullmatch(r'[^"\r\n]', self.delimiter or ""):
            raise InputError(f"data.separator is one character, tab or whitespace, not '{self.separator}'.")
        if self.decimal_mark not in (".", ","):
            raise InputError(f"data.decimal is a point or a comma, not '{self.decimal}'.")
        if self.thousands and not re.fullmatch(r"[^\d+\-a-zA-Z]", self.thousands):
            raise InputError(f"data.thousands is one mark, such as a comma, not '{self.thousands}'.")
        if self.thousands == self.decimal_mark:
            raise InputError(f"data.decimal and data.thousands cannot both be '{self.thousands}'.")
        if not isinstance(self.header, bool | None) and self.header < 1:
            raise InputError(f"data.header is true, false or a line counted from 1, not {self.header}.")
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST):
            _check_date_format(str(self.dates))
        if self.encoding:
            _check_encoding(self.encoding)


def _check_date_format(pattern: str) -> None:
    error = InputError(f"data.dates is day_first, month_first or a format such as %d/%m/%Y, not '{pattern}'.")
    if "%" not in pattern:
        raise error
    try:
        pd.to_datetime([datetime(2000, 1, 2).isoformat()], format=pattern, errors="coerce")
    except (ValueError, re.error):
        raise error from None


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(f"Unknown data.encoding '{name}'. Try utf-8, cp1252 or utf-16.") from None


def setting(key: str, value: str | Iterable[str]) -> str:
    """A setting as the user would paste it into a shell."""
    if not isinstance(value, str):
        value = f"[{','.join(map(_list_item, value))}]"
    text = f"data.{key}={value}"
    return shlex.quote(text) if re.search(r"""[\s;|&<>()$`\\"'*!{}]""", text) else text


def _list_item(text: str) -> str:
    mark = "'" if '"' in text else '"'
    return f"{mark}{text}{mark}" if re.search(r"""[,"']""", text) else text
