"""`foldwise diff`."""

import json
from argparse import Namespace
from typing import Any

from foldwise.cli import terminal
from foldwise.errors import quoted
from foldwise.evaluation.wording import number
from foldwise.report.history import diff, listing
from foldwise.report.history.settings import spelled
from foldwise.store import references


def main(arguments: Namespace) -> int:
    a, b = (references.find(given, arguments.out) for given in (arguments.a, arguments.b))
    found = diff.between(a, b)
    if arguments.json:
        print(json.dumps(found))
        return 0
    screen = terminal.console()
    for letter, result in zip("AB", (a, b), strict=True):
        terminal.say(f"{letter}  {terminal.shown_path(result.folder)}", screen, wrap=False)
    screen.print()
    for part, heading in diff.HEADINGS.items():
        if found[part]:
            terminal.table(
                screen, [heading, "A", "B"], (_line(key, *pair) for key, pair in found[part].items())
            )
        if part == "code" and found[part] and (lines := diff.changed_lines(a, b)):
            terminal.say("\n".join([*(line.expandtabs(4) for line in lines), ""]), screen, wrap=False)
    if same := [heading.lower() for part, heading in diff.HEADINGS.items() if not found[part]]:
        terminal.say(f"The same: {', '.join(same)}.", screen)
    if found["verdict"]:
        terminal.say(found["verdict"], screen)
    return 0


def _line(key: str, a: Any, b: Any) -> list[str]:
    if key == "columns":
        only = ([name for name in own if name not in other] for own, other in ((a, b), (b, a)))
        return ["only its columns", *(quoted(names, 12) or "-" for names in only)]
    return [
        key,
        *(
            number(one) if key in listing.SCORES and not isinstance(one, str) else spelled(one)
            for one in (a, b)
        ),
    ]
