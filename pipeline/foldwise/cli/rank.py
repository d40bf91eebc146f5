"""`foldwise rank`."""

import json
import shlex
import sys
from argparse import Namespace

from foldwise.cli import outcomes, terminal
from foldwise.config.compose import overrides
from foldwise.config.compose.validation import dialect_of, keys_of
from foldwise.config.settings import Dialect
from foldwise.data import sources
from foldwise.evaluation.ranking import given
from foldwise.report import benchmark
from foldwise.store import files
from foldwise.store.layout import Out


def main(arguments: Namespace) -> int:
    dialect = dialect_of(overrides.only(arguments.overrides, keys_of(Dialect, "data.")))
    table = given.read(sources.existing("SCORES", arguments.scores), dialect)
    command = shlex.join(["foldwise", *sys.argv[1:]])
    folder = benchmark.of_table(Out(arguments.out), table, arguments.lower_is_better, command)
    screen = terminal.console(sys.stderr if arguments.json else None)
    outcomes.show_benchmark(screen, folder)
    terminal.say(
        f"Files    {(shown := terminal.shown_path(folder))}\nReport   {shown}/report.html", screen, wrap=False
    )
    if arguments.json:
        print(json.dumps(files.read_json(folder / "summary.json") | {"path": str(folder)}))
    return 0
