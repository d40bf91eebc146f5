"""`foldwise list`."""

import json
from argparse import Namespace
from datetime import datetime

from foldwise.cli import terminal
from foldwise.errors import InputError
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.results import Result


def main(arguments: Namespace) -> int:
    out = Out(arguments.out)
    results = readable_results(out)
    if arguments.json:
        for result in results:
            origin = {"path": str(result.folder), "created": result.provenance["created"]}
            print(json.dumps(result.summary_json | origin))
    elif not results:
        terminal.say(
            f"Nothing has been run in {terminal.shown_path(out.root)} yet. Start with `foldwise run`."
        )
    else:
        screen = terminal.console()
        terminal.table(
            screen,
            ["result", "started", "winner", "metric", "validation", "holdout"],
            map(_line, results),
            (4, 5),
        )
        for path in sorted(out.root.glob("campaigns/*/campaign.json")):
            terminal.say(f"{terminal.shown_path(path.parent)}: {files.read_json(path)['verdict']}", screen)
    return 0


def readable_results(out: Out) -> list[Result]:
    """Oldest first. One that cannot be read is reported, and does not hide the others."""
    results = []
    for folder in out.results():
        try:
            result = Result.at(folder)
            results.append((result.provenance["created"], result))
        except InputError as error:
            terminal.say(f"warning: {error}")
    return [result for _, result in sorted(results, key=lambda pair: pair[0])]


def _line(result: Result) -> list[str]:
    started = datetime.fromisoformat(result.provenance["created"]).astimezone().strftime("%Y-%m-%d %H:%M")
    return [terminal.shown_path(result.folder), started, *terminal.outcome_cells(result.summary)]
