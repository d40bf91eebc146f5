"""The separator and quotes of delimited text: the user's, or what DuckDB's sniffer finds."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foldwise.data.reading.options import WHITESPACE, setting
from foldwise.data.reading.source import check_width, quoted
from foldwise.errors import InputError

_NO_EXTENSIONS = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
_SNIFFED = ",;\t|"
_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", WHITESPACE: "spaces"}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None


def describe(separator: str) -> str:
    return _NAMES.get(separator, quoted(separator))


def separator_setting(separator: str) -> str:
    return setting("separator", "tab" if separator == "\t" else separator)


def sniff(lines: Sequence[str], separator: str | None) -> Dialect:
    sample = "".join(_past_titles(lines))
    if separator == WHITESPACE or (separator and '"' not in sample and "'" not in sample):
        return Dialect(separator)
    if lines and '"' not in lines[-1]:  # the sniffer is slow on very many columns
        check_width(1 + max(map(lines[-1].count, separator or _SNIFFED)))
    found = _ask_duckdb(sample, separator)
    if found is None:
        return Dialect(separator or ",")
    delimiter, quote, escape = found
    if quote == "'" and '"' not in sample and all(line.count("'") % 2 == 0 for line in lines):
        return Dialect(delimiter, "'")
    if quote != '"' and delimiter == "\t" and '"' in sample:
        return Dialect(delimiter, None)  # tab-separated text often has quotation marks as plain characters
    return Dialect(delimiter, escape="\\" if escape == "\\" and '\\"' in sample else None)


def _past_titles(lines: Sequence[str]) -> Sequence[str]:
    """The sniffer is led by the first line, so it should not see a title."""
    later = lines[len(lines) // 2 :]
    common = [mark for mark in _SNIFFED if 4 * sum(mark in line for line in later) > 3 * len(later)]
    start = next((index for index, line in enumerate(lines) if any(mark in line for mark in common)), 0)
    return lines[start:] if start < len(lines) - 1 else lines


def _ask_duckdb(sample: str, separator: str | None) -> tuple[str, str, str] | None:
    import duckdb

    given = ", delim = $separator" if separator else ""
    query = (
        "SELECT Delimiter, Quote, Escape FROM sniff_csv($path, all_varchar = true, comment = '', "
        f"ignore_errors = true, max_line_size = {4 * len(sample) + 1024}{given})"
    )
    # DuckDB sees a decoded copy of the first lines, and never the user's path, which it would take as a glob.
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={**_NO_EXTENSIONS, "threads": 1}) as db,
    ):
        copy = Path(folder, "sample.csv")
        copy.write_text(sample, encoding="utf-8", newline="")
        try:
            return db.execute(
                query, {"path": str(copy)} | ({"separator": separator} if separator else {})
            ).fetchone()
        except duckdb.Error:
            return None


def check_settled(rows: Sequence[Sequence[str]], separator: str, title: Sequence[str] = ()) -> None:
    """Refuse a sniffed separator where another divides the rows as evenly.

    `title` is the row above the table, which may be a header that this separator failed to divide.
    """
    one_column = max(map(len, rows)) == 1
    for rival in (";", "\t", "|", ",", WHITESPACE, ":", "~", "^"):
        pattern = r"\s+" if rival == WHITESPACE else re.escape(rival)
        above, *counts = (len(re.findall(pattern, "\0".join(row))) for row in (title, *rows))
        share = counts.count(counts[-1]) / len(counts)
        likely = rival in (";", "\t") or (len(title) == 1 and above == counts[-1] > 1)
        if rival != separator and counts[-1] and (share >= 0.9 if one_column else share == 1 and likely):
            example = quoted(separator.join(rows[-1]))
            raise InputError(
                f"The fields seem to be separated by {describe(rival)}, as in {example}. "
                f"If so, set {separator_setting(rival)} to read them; "
                f"if not, set {separator_setting(separator)} instead."
            )
