"""Logs a published result to MLflow."""

from foldwise.config.settings import Tracking
from foldwise.report.mlflow import stores, writer
from foldwise.search.incidents import ProgressCallback
from foldwise.store import files, lock
from foldwise.store.layout import Out
from foldwise.store.results import Result

# How long a command waits for a store that makes no progress: four tries, and then a slow upload.
_SECONDS_FOR_RETRIES, _BYTES_A_SECOND = 25, 200_000


def warm_up(out: Out | None) -> None:
    """Imports MLflow (with this module) and creates the store early, while other workers train."""
    if out:
        with lock.hold(out.lock):
            stores.connect(out, None)


def run(out: Out, tracking: Tracking, folder: str, notify: ProgressCallback) -> None:
    result = Result(out.root / folder)
    patience = _SECONDS_FOR_RETRIES + files.size_of(result.folder) / _BYTES_A_SECOND

    def advance(share: float) -> None:
        notify("progress", share)
        notify("deadline", patience if tracking.uri else None)

    advance(0)
    writer.log(out, tracking, result, advance)
