"""Logs a published result to MLflow."""

from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.tracking import packaging, stores, writer  # noqa: F401


def warm_up(out: Out | None) -> None:
    """Importing this module pays for MLflow, and this call for a new store, while others train."""
    if out:
        stores.connect(out, None)


def run(out: Out, uri: str | None, folder: str) -> None:
    writer.log(out, uri, Result(out.root / folder))
