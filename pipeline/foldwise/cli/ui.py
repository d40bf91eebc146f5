"""`foldwise ui`."""

from argparse import Namespace
from pathlib import Path

from foldwise.cli import sync, terminal
from foldwise.errors import redact
from foldwise.report.mlflow import server, views, writer
from foldwise.store.results import Result, out_for


def main(arguments: Namespace) -> int:
    chosen = None
    if arguments.overrides and ("=" not in arguments.overrides[0] or Path(arguments.overrides[0]).is_dir()):
        chosen = Result.at(Path(arguments.overrides.pop(0)))
    out, tracking = out_for(arguments.out, *filter(None, [chosen])), sync.tracking(arguments)
    uri = tracking.uri
    results = sync.results_to_track(out)
    if uri is None and not out.database.exists():
        terminal.say("Building the MLflow store from the results...")
        sync.sync(out, tracking, results)
    shown = chosen or results[-1]
    experiment = writer.experiment_of(out, uri, shown)
    if experiment is None:
        sync.sync(out, tracking, [*results, shown])
        experiment = writer.experiment_of(out, uri, shown)
    assert experiment is not None
    if uri and uri.startswith("http"):
        print(views.link(redact(uri).replace("***@", ""), experiment, shown.summary.id))
        return 0
    terminal.say("Starting MLflow...")
    with server.running(out, uri, arguments.port) as running:
        print(views.link(running.address, experiment, shown.summary.id), flush=True)
        terminal.say(
            f"That is the leaderboard of {shown.summary.name}/{shown.summary.id}. Ctrl-C stops the server."
        )
        return running.wait()
