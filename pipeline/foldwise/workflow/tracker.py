"""The only worker that imports MLflow, and so a process's only writer to its store."""

import shutil
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from foldwise.config.plan import Entry
from foldwise.config.settings import Tracking
from foldwise.errors import RunError, redact
from foldwise.store import lock
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import TimedOut, Workers


class Tracker:
    def __init__(self, out: Out, tracking: Tracking, workers: Workers) -> None:
        self._out, self._tracking, self._workers = out, tracking.pinned(), workers
        self._turn = threading.Lock()
        # Why the store could not be written to; after one failure the rest is left to `foldwise sync`.
        self.failure: str | None = None

    def warm_up(self, *, with_store: bool) -> None:
        store = self._out if with_store and not self._tracking.uri else None
        self._workers.warm_up("foldwise.stages.track:warm_up", store, turn=self._turn)

    def track(self, entry: Entry, log: str, on_progress: Callable[[float], None]) -> None:
        call = Call(
            "foldwise.stages.track:run", (self._out, self._tracking, entry.folder), log, notifies=True
        )
        try:
            with self._turn, lock.hold(self._out.lock):
                if not self.failure:
                    self._workers.run(call, lambda _, share: on_progress(share))
                    (receipts := _receipts(self._out, self._tracking)).mkdir(parents=True, exist_ok=True)
                    (receipts / entry.key).touch()
        except TimedOut:
            self.failure = "it is busy or does not answer"
        except (RunError, OSError) as error:
            self.failure = redact(str(error))


def warning(failure: str, flags: str = "") -> str:
    return (
        f"The results are complete, but MLflow could not be written to ({failure}). "
        f"When it can, run `foldwise sync{flags}` with the same tracking URI."
    )


def seen(out: Out, tracking: Tracking, entries: dict[int, Entry]) -> tuple[int, ...]:
    """Which of them have been logged. Receipts say so, and spare a rerun the import of MLflow."""
    receipts = _receipts(out, tracking)
    if not tracking.uri and not _is_sound(out.database):
        shutil.rmtree(receipts, ignore_errors=True)
    return tuple(at for at, entry in entries.items() if (receipts / entry.key).exists())


def _receipts(out: Out, tracking: Tracking) -> Path:
    """By the store's location, so that a moved folder is logged again."""
    store = redact(tracking.uri) if tracking.uri else str(out.root)
    return out.cache / "tracked" / digest(store, tracking.sends_rows(out.root), length=12)


def _is_sound(database: Path) -> bool:
    """SQLite notices a file that has been cut short as soon as it is read."""
    with suppress(sqlite3.DatabaseError):
        if database.exists():
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                return bool(connection.execute("SELECT count(*) FROM experiments").fetchone())
    return False
