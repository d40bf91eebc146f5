"""Logs a published result to MLflow."""

from foldwise.report.mlflow import stores, writer
from foldwise.store.layout import Out
from foldwise.store.results import Result


def warm_up(out: Out | None) -> None:
    """Importing this module pays for MLflow, and this call for a new store, while others train."""
    if out:
        stores.connect(out, None)


def run(out: Out, uri: str | None, folder: str) -> None:
    writer.log(out, uri, Result(out.root / folder))
