"""`foldwise list`."""

import json
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from rich.cells import cell_len, chop_cells, set_cell_size

from foldwise.cli import terminal
from foldwise.evaluation.wording import number
from foldwise.report.history import listing
from foldwise.report.history.listing import Row
from foldwise.report.history.settings import spelled
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.workflow.importing import uncollected

_LEFT, _RIGHT = ("id", "date", "name", "winner", "metric"), ("validation", "holdout")
_GAP, _INDENT = "  ", "    "
_LONGEST_SETTING, _NARROWEST = 60, 6


def main(arguments: Namespace) -> int:
    out = Out(arguments.out)
    conditions = [*arguments.where, *(f"tags.{tag}" for tag in arguments.tag)]
    with uncollected():
        rows = listing.rows(out, conditions, arguments.sort, arguments.name)
    if arguments.json:
        sys.stdout.writelines(json.dumps(_as_json(row)) + "\n" for row in rows)
    elif not rows:
        nothing = f"Nothing has been run in {terminal.shown_path(out.root)} yet. Start with `foldwise run`."
        terminal.say("No result matches." if out.results() else nothing)
    else:
        has_width = sys.stdout.isatty() or "COLUMNS" in os.environ
        print(
            "\n".join(
                _lines(rows, shutil.get_terminal_size().columns if has_width else 10**6, arguments.sort)
            )
        )
        _campaigns(out, {row.facts["id"] for row in rows})
    return 0


def _as_json(row: Row) -> dict[str, object]:
    own = {"path": str(row.result.folder), "created": row.facts["created"]}
    if row.damaged:
        return row.facts | own | {"damaged": row.damaged}
    return (
        row.result.summary_json
        | own
        | {"tags": row.tags, "note": row.facts["note"], "settings": row.settings}
    )


def _campaigns(out: Out, shown: set[str]) -> None:
    screen = terminal.console()
    for path in sorted(out.root.glob("campaigns/*/campaign.json"), key=os.path.getmtime):
        try:
            campaign = files.read_json(path)
            if all(one["error"] or one["id"] in shown for one in campaign["members"]):
                terminal.say(f"{terminal.shown_path(path.parent)}: {campaign['verdict']}", screen)
        except (ValueError, KeyError):
            terminal.say(f"{terminal.shown_path(path.parent)}: damaged", screen)


def _lines(rows: list[Row], width: int, sort: str | None) -> Iterator[str]:
    """A column for everything if there is room. If not, the rest goes below each row, as KEY=VALUE."""
    cells = list(map(_cells, rows))
    others = [
        key for key in dict.fromkeys(key for one in cells for key in one) if key not in (*_LEFT, *_RIGHT)
    ]
    others.sort(
        key=lambda key: (key in ("warnings", "tags", "note", "damaged")) + (key in ("note", "damaged"))
    )
    keys = [*_LEFT, *_RIGHT, *others]
    sizes = {key: max(len(key), *(cell_len(one.get(key, "")) for one in cells)) for key in keys}
    if below := others * (_width(sizes, _GAP) > width):
        sizes = {key: sizes[key] for key in (*_LEFT, *_RIGHT)}
    gap = _GAP if _width(sizes, _GAP) - len("2030- 00:00") <= width else " "
    if _width(sizes, gap) > width:
        sizes["date"] = len("12-31")
        cells = [one | {"date": one["date"][5:10]} for one in cells]
    while (
        _width(sizes, gap) > width
        and sizes[key := max(("name", "winner", "metric"), key=sizes.__getitem__)] > _NARROWEST
    ):
        sizes[key] -= 1
    by_metric = listing.is_score(sort)
    yield _line({key: key for key in sizes}, sizes, gap, width)
    for at, one in enumerate(cells):
        yield from [""] * (by_metric and at > 0 and one.get("metric") != cells[at - 1].get("metric"))
        yield _line(one, sizes, gap, width)
        parts = [
            f"{key}{': ' if key in ('warnings', 'tags', 'note', 'damaged') else '='}{one[key]}"
            for key in below
            if key in one
        ]
        yield from (_INDENT + line for line in _packed(parts, max(1, width - len(_INDENT))))


def _cells(row: Row) -> dict[str, str]:
    facts = row.facts
    date = (
        datetime.fromisoformat(facts["created"]).astimezone().strftime("%Y-%m-%d %H:%M")
        if facts["created"]
        else ""
    )
    cells = {"id": facts["id"], "date": date, "name": facts["name"]}
    if row.damaged:
        cells |= {"winner": "damaged", "damaged": row.damaged.removeprefix(f"{row.result.folder}/")}
    else:
        cells |= {key: facts[key] for key in ("winner", "metric")} | {
            key: number(facts[key]) for key in _RIGHT
        }
        cells |= {
            _header(key): _setting(key, value) for key, value in row.settings.items() if value is not None
        }
        tags = " ".join(f"{key}={value}" for key, value in row.tags.items())
        said = {
            "warnings": ",".join(facts["warnings"]),
            "tags": tags,
            "note": " ".join(facts["note"].split()),
        }
        cells |= {key: text for key, text in said.items() if text}
    return {
        terminal.printable(key): terminal.printable(text).replace("\n", " ") for key, text in cells.items()
    }


def _header(key: str) -> str:
    return "holdout.kind" if key == "holdout" else key


def _setting(key: str, value: object) -> str:
    text = (
        Path(value).name
        if key.endswith(".path") and isinstance(value, str) and len(value) > 40
        else spelled(value)
    )
    return text if len(text) <= _LONGEST_SETTING else f"{text[: _LONGEST_SETTING - 13]}…{text[-12:]}"


def _width(sizes: dict[str, int], gap: str) -> int:
    return sum(sizes.values()) + len(gap) * (len(sizes) - 1)


def _line(cells: dict[str, str], sizes: dict[str, int], gap: str, width: int) -> str:
    def fitted(key: str, size: int) -> str:
        text = cells.get(key, "")
        if (room := size - cell_len(text)) < 0:
            return set_cell_size(text, size - 1) + "…"
        return " " * room + text if key in _RIGHT else text + " " * room

    line = gap.join(fitted(*column) for column in sizes.items()).rstrip()
    return line if _width(sizes, gap) <= width else set_cell_size(line, width).rstrip()


def _packed(parts: list[str], width: int) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if lines and cell_len(lines[-1] + _GAP + part) <= width:
            lines[-1] += _GAP + part
        else:
            lines += chop_cells(part, width)
    return lines
