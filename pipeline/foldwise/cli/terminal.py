"""Lines and tables for the terminal. Users' text is never read as markup or control codes."""

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldwise.store import references
from foldwise.store.results import Result

_WIDEST_PROSE = 120
# Snakemake changes the working folder while it runs.
_STARTED_IN = Path.cwd()


def console(file: IO[str] | None = None) -> Console:
    stream = file or sys.stdout
    return Console(
        file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 200
    )


def say(message: str, screen: Console | None = None, style: str = "", *, wrap: bool = True) -> None:
    """Prints a message, word-wrapped on a terminal. Pass `wrap=False` for lines meant to be copied."""
    screen = screen or console(sys.stderr)
    if wrap and screen.is_terminal:
        message = "\n".join(_wrapped(line, min(screen.width, _WIDEST_PROSE)) for line in message.split("\n"))
    screen.print(_text(message, style), soft_wrap=True)


def shown_path(path: Path) -> str:
    return str(path.relative_to(_STARTED_IN) if path.is_relative_to(_STARTED_IN) else path)


def table(
    screen: Console,
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    right: Iterable[int] = (),
    bold: int | None = None,
) -> None:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(headers):
        drawn.add_column(_text(header), justify="right" if position in right else "left", overflow="fold")
    for position, row in enumerate(rows):
        drawn.add_row(*(_text(str(cell)) for cell in row), style="bold" if position == bold else None)
    screen.print(drawn)
    screen.print()


def result(given: str, out: Path | None) -> Result:
    """Says which one that is, unless it was given as a folder."""
    if (found := references.find(given, out)).folder != Path(given).expanduser().absolute():
        say(f"Using {shown_path(found.folder)}", wrap=False)
    return found


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _wrapped(line: str, width: int) -> str:
    indent = "    " if line.startswith(" ") else ""
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _text(message: str, style: str = "") -> Text:
    return Text(printable(message), style)
