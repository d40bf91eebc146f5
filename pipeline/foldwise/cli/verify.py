"""`foldwise verify`."""

import tempfile
from argparse import Namespace
from pathlib import Path

from foldwise.cli import differences, progress, terminal
from foldwise.config.compose import overrides
from foldwise.config.recorded import request_of
from foldwise.errors import InputError
from foldwise.store.layout import Out
from foldwise.workflow.launch import Launch


def main(arguments: Namespace) -> int:
    recorded = terminal.result(arguments.result, arguments.out)
    request = request_of(recorded, overrides.only(arguments.overrides, ("data.path", "holdout.path")))
    with tempfile.TemporaryDirectory(prefix="foldwise-verify-") as folder:
        out = Out(Path(folder).resolve())
        try:
            with progress.Display() as display:
                launch = Launch(
                    [request],
                    out,
                    ["foldwise verify"],
                    arguments.cores,
                    tracks=False,
                    shares=False,
                    listener=display.listener(),
                )
                (outcome,) = launch.run() or []
        except InputError as error:
            print(f"differs\ndata: the recorded config no longer runs: {error}")
            terminal.say("If the file has moved, add data.path=NEW to this command.")
            return 1
        if outcome.error:
            print(f"differs\nfigures: the recomputation failed: {outcome.error}")
            return 1
        inputs = differences.of_inputs(recorded, outcome.result(out))
        figures = differences.of_figures(recorded, outcome.result(out))
        identical = differences.same_data(recorded, outcome.result(out)) and not figures.not_reproduced
    lines = ["identical" if identical else "differs", *inputs, *figures.not_reproduced]
    lines += [*figures.rounded, *figures.by_newer_method]
    if identical and figures.by_newer_method:
        lines.append(
            "The scores, the winner and the predictions are the same. Tests and intervals have been revised."
        )
    terminal.say("\n".join(lines), terminal.console())
    return int(not identical)
