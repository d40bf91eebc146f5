"""The only worker that imports MLflow, and so the only writer to its store."""

import shutil
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from foldwise.config.plan import Entry
from foldwise.config.settings import Tracking
from foldwise.errors import RunError, redact
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import TimedOut, Workers


class Tracker:
    def __init__(self, out: Out, tracking: Tracking, code_folder: str | None) -> None:
        self._out, self._tracking, self._uri = out, tracking.pinned(), tracking.store
        self._workers = Workers(code_folder)
        self._turn = threading.Lock()
        # Why the store could not be written to; after one failure the rest is left to `foldwise sync`.
        self.failure: str | None = None
        if self._uri is None and not _is_sound(out.database):
            shutil.rmtree(self._receipts, ignore_errors=True)

    def has_seen(self, entry: Entry) -> bool:
        return (self._receipts / entry.key).exists()

    def warm_up(self, *, with_store: bool) -> None:
        store = self._out if with_store and not self._uri else None
        self._workers.warm_up("foldwise.stages.track:warm_up", store, turn=self._turn)

    def track(self, entry: Entry, log: str, on_progress: Callable[[float], None]) -> None:
        if self.failure:
            return
        call = Call(
            "foldwise.stages.track:run", (self._out, self._tracking, entry.folder), log, notifies=True
        )
        try:
            with self._turn:
                self._workers.run(call, lambda _, share: on_progress(share))
            self._receipts.mkdir(parents=True, exist_ok=True)
            (self._receipts / entry.key).touch()
        except TimedOut:
            self.failure = "it is busy or does not answer"
        except (RunError, OSError) as error:
            self.failure = redact(str(error))

    def close(self) -> None:
        self._workers.close()

    @property
    def _receipts(self) -> Path:
        """Records what has been logged, so that a rerun with nothing to do need not import MLflow.

        Keyed by the store's location, so that a moved folder is logged again.
        """
        store = redact(self._uri) if self._uri else str(self._out.root)
        return (
            self._out.cache / "tracked" / digest(store, self._tracking.sends_rows(self._out.root), length=12)
        )


def _is_sound(database: Path) -> bool:
    """SQLite notices a file that has been cut short as soon as it is read."""
    with suppress(sqlite3.DatabaseError):
        if database.exists():
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                return bool(connection.execute("SELECT count(*) FROM experiments").fetchone())
    return False
