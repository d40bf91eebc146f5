"""`foldwise ui`."""

from argparse import Namespace

from foldwise.cli import sync, terminal
from foldwise.errors import redact
from foldwise.report.mlflow import server, views, writer
from foldwise.store.layout import Out


def main(arguments: Namespace) -> int:
    out, uri = Out(arguments.out), sync.tracking_uri(arguments)
    results = sync.results_to_track(out)
    if uri is None and not out.database.exists():
        terminal.say("Building the MLflow store from the results...")
        sync.sync(out, uri, results)
    newest = results[-1]
    experiment = writer.experiment_of(out, uri, newest)
    if experiment is None:
        sync.sync(out, uri, results)
        experiment = writer.experiment_of(out, uri, newest)
    assert experiment is not None
    if uri and uri.startswith("http"):
        print(views.link(redact(uri).replace("***@", ""), experiment, newest.summary.id))
        return 0
    terminal.say("Starting MLflow...")
    with server.running(out, uri, arguments.port) as running:
        print(views.link(running.address, experiment, newest.summary.id), flush=True)
        terminal.say(
            f"That is the leaderboard of {newest.summary.name}/{newest.summary.id}. Ctrl-C stops the server."
        )
        return running.wait()
