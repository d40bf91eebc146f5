"""Which results a store has, with their notes as they are now. That spares a rerun the import of MLflow."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from foldwise.config.plan import Entry
from foldwise.config.settings import Tracking
from foldwise.store import files, notes
from foldwise.store.keys import digest, file_digest
from foldwise.store.layout import Out


def keep(out: Out, tracking: Tracking, entry: Entry) -> None:
    files.write_text(_folder(out, tracking) / entry.key, _of_notes(out, entry))


def seen(out: Out, tracking: Tracking, entries: dict[int, Entry]) -> tuple[int, ...]:
    folder = _folder(out, tracking)
    if not tracking.uri and not _is_sound(out.database):
        shutil.rmtree(folder, ignore_errors=True)
    paths = {at: folder / entry.key for at, entry in entries.items()}
    return tuple(
        at for at, path in paths.items() if path.exists() and path.read_text() == _of_notes(out, entries[at])
    )


def forget(out: Out, result_id: str) -> None:
    for path in out.receipts.glob(f"*/{result_id}-*"):
        path.unlink()


def _of_notes(out: Out, entry: Entry) -> str:
    return file_digest(path) if (path := out.root / entry.folder / notes.FILE).exists() else ""


def _folder(out: Out, tracking: Tracking) -> Path:
    """By the store's location, so that a moved folder is logged again."""
    store = tracking.store_key if tracking.uri else str(out.root)
    return out.receipts / digest(store, tracking.sends_rows(out.root), length=12)


def _is_sound(database: Path) -> bool:
    """SQLite notices a file that has been cut short as soon as it is read."""
    with suppress(sqlite3.DatabaseError):
        if database.exists():
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                return bool(connection.execute("SELECT count(*) FROM experiments").fetchone())
    return False
