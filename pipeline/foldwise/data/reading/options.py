"""The `data.*` settings that control how a file is read."""

import re
import shlex
from collections.abc import Iterable

import pandas as pd

from foldwise.config.compose.literals import list_text
from foldwise.config.settings import Dialect
from foldwise.errors import InputError

WHITESPACE = "whitespace"
DAY_FIRST = "day_first"
MONTH_FIRST = "month_first"


class ReadOptions(Dialect):
    """The reading settings, with their validation and the values derived from them."""

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")

    @property
    def delimiter(self) -> str | None:
        """One character, or WHITESPACE for runs of spaces and tabs."""
        aliases = {"tab": "\t", "\\t": "\t", " ": WHITESPACE, "space": WHITESPACE}
        return aliases.get(self.separator, self.separator) if self.separator else None

    @property
    def lines_to_skip(self) -> int:
        return 0 if isinstance(self.header, bool | None) else self.header - 1

    def check(self) -> None:
        if self.delimiter and not re.fullmatch(rf'[^"\r\n]|{WHITESPACE}', self.delimiter):
            raise InputError(f"data.separator is one character, tab or whitespace, not '{self.separator}'.")
        if self.decimal_mark not in (".", ","):
            raise InputError(f"data.decimal is a point or a comma, not '{self.decimal}'.")
        if self.thousands and not re.fullmatch(r"[^\d+\-a-zA-Z]", self.thousands):
            raise InputError(f"data.thousands is one character, such as a comma, not '{self.thousands}'.")
        if self.thousands == self.decimal_mark:
            raise InputError(f"data.decimal and data.thousands cannot both be '{self.thousands}'.")
        if self.lines_to_skip < 0:
            raise InputError(f"data.header is true, false or a line number from 1, not {self.header}.")
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST) and not _is_valid_format(str(self.dates)):
            raise InputError(
                f"data.dates is day_first, month_first or a format such as %d/%m/%Y, not '{self.dates}'."
            )
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(f"Unknown data.encoding '{self.encoding}'. Try cp1252 or utf-16.") from None


def _is_valid_format(pattern: str) -> bool:
    try:
        pd.to_datetime(["2000-01-02"], format=pattern, errors="coerce")
    except (ValueError, re.error):
        return False
    return "%" in pattern


def setting(key: str, value: str | Iterable[str]) -> str:
    """Formats a setting so that it can be pasted into a shell."""
    text = f"data.{key}={value if isinstance(value, str) else list_text(value)}"
    return shlex.quote(text) if re.search(r"""[\s;|&<>()$`\\"'*!{}\[]""", text) else text
