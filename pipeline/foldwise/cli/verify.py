"""`foldwise verify`."""

import tempfile
from argparse import Namespace
from pathlib import Path

from foldwise.cli import differences, progress, terminal
from foldwise.config.compose import overrides
from foldwise.config.recorded import request_of
from foldwise.config.request import Request
from foldwise.errors import InputError
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.workflow import launch
from foldwise.workflow.session import Session


def main(arguments: Namespace) -> int:
    recorded = Result.at(arguments.result)
    request = _relocated(recorded, overrides.only(arguments.overrides, ("data.path", "holdout.path")))
    with tempfile.TemporaryDirectory(prefix="foldwise-verify-") as folder:
        session = Session(
            Out(Path(folder).resolve()), [request], "foldwise verify", cores=arguments.cores, track=False
        )
        try:
            with session.opened(terminal.say, meanwhile=launch.import_snakemake):
                with progress.bar(session.chain, visible=True):
                    launch.snakemake(session, arguments.cores)
                (outcome,) = session.outcomes()
        except InputError as error:
            print(f"differs\ndata: the recorded config no longer runs: {error}")
            terminal.say("If the file has moved, add data.path=NEW to this command.")
            return 1
        if outcome.result is None:
            print(f"differs\nfigures: the recomputation failed: {outcome.error}")
            return 1
        inputs = differences.of_inputs(recorded, outcome.result)
        figures, revised = differences.of_figures(recorded, outcome.result)
    same_data = recorded.provenance["data_hash"] == outcome.result.provenance["data_hash"]
    identical = same_data and not figures
    lines = ["identical" if identical else "differs", *inputs, *figures, *revised]
    if identical and revised:
        lines.append(
            "The scores, the winner and the predictions are the same. Tests and intervals have been revised."
        )
    terminal.say("\n".join(lines), terminal.console())
    return int(not identical)


def _relocated(result: Result, paths: dict[str, str]) -> Request:
    request = request_of(result.config)
    settings = request.settings
    for key, path in paths.items():
        section = key.removesuffix(".path")
        moved = getattr(settings, section).model_copy(update={"path": str(Path(path).absolute())})
        settings = settings.model_copy(update={section: moved})
    folder = request.code_folder
    if folder and not Path(folder).is_dir():  # the model holds a copy of the winner's module
        folder = str(result.folder / "model" / "code")
    return request.model_copy(update={"settings": settings, "code_folder": folder})
