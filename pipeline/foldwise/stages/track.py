"""Logs a published result to MLflow."""

from foldwise.report.mlflow import stores, writer
from foldwise.search.incidents import ProgressCallback
from foldwise.store.layout import Out
from foldwise.store.results import Result


def warm_up(out: Out | None) -> None:
    """Imports MLflow (with this module) and creates the store early, while other workers train."""
    if out:
        stores.connect(out, None)


def run(out: Out, uri: str | None, folder: str, notify: ProgressCallback) -> None:
    writer.log(out, uri, Result(out.root / folder), lambda share: notify("progress", share))
