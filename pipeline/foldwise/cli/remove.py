"""`foldwise rm`."""

import shutil
import sys
import uuid
from argparse import Namespace
from pathlib import Path

from foldwise.cli import terminal
from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, counted
from foldwise.report.history import listing
from foldwise.store import layout, lock, looks, references, registered
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.workflow import receipts


def main(arguments: Namespace) -> int:
    folders = list(dict.fromkeys(_own_folder(given, arguments.out) for given in arguments.results))
    tracking = Tracking().pinned()
    for folder in folders:
        _check_not_registered(folder, tracking)
    rows = list(map(listing.row_of, folders))
    for row in rows:
        about = (
            "damaged" if row.damaged else " ".join([row.facts["winner"], *row.facts["note"].splitlines()[:1]])
        )
        terminal.say(f"{terminal.shown_path(row.result.folder)}  {about}", wrap=False)
    if not arguments.yes and not _agreed(
        f"Remove {counted(len(folders), 'result')}, with any runs in MLflow? [y/N] "
    ):
        terminal.say("Nothing was removed.")
        return 1
    runs = sum(_remove(row.result.folder, row.facts["name"], tracking) for row in rows)
    print(f"Removed {counted(len(folders), 'result')} and {counted(runs, 'run')}.")
    return 0


def _own_folder(given: str, out: Path | None) -> Path:
    folder = references.folder_of(given, out).resolve()
    try:
        own = references.original(Result.at(folder)).folder
    except InputError:
        is_damaged = folder.is_dir() and layout.has_id(folder) and layout.is_result(folder)
        if is_damaged and (home := Out(folder.parent.parent)).lock.exists() and folder in home.results():
            return folder
        raise
    if own.resolve() != folder:
        raise InputError(f"Nothing was removed: {given} is a copy of {terminal.shown_path(own)}.")
    return folder


def _has_store(out: Out, tracking: Tracking) -> bool:
    return bool(tracking.uri or out.database.exists())


def _check_not_registered(folder: Path, tracking: Tracking) -> None:
    if _has_store(out := Out(folder.parent.parent), tracking):
        from foldwise.report.mlflow import upkeep  # MLflow is slow to import

        try:
            with lock.hold_store(out, terminal.say):
                upkeep.catch_up(out, tracking)
        except RunError as error:
            raise RunError(
                f"Nothing was removed, since MLflow's registry could not be checked ({error})."
            ) from None
    _check_saved_registry(out, folder)


def _check_saved_registry(out: Out, folder: Path) -> None:
    if versions := registered.versions_of(out, folder):
        raise InputError(
            f"Nothing was removed: {terminal.shown_path(folder)} is registered as {' and '.join(versions)}. "
            "Delete that version in MLflow first."
        )


def _agreed(question: str) -> bool:
    print(question, end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        raise InputError("There was no answer, so nothing was removed. --yes removes without asking.")
    return answer.strip().lower() in ("y", "yes")


def _remove(folder: Path, name: str, tracking: Tracking) -> int:
    """The runs go first: after a kill, a result can still be named, and `sync` can log it again."""
    runs = 0
    with lock.hold_store(out := Out(folder.parent.parent), terminal.say):
        _check_saved_registry(out, folder)  # it may have been registered while the question waited
        looks.add_missing(out)
        receipts.forget(out, folder.name)
        if _has_store(out, tracking):
            from foldwise.report.mlflow import upkeep

            runs = upkeep.remove(out, tracking, name, folder.name)
        out.work.mkdir(exist_ok=True)
        shutil.rmtree(folder.rename(out.work / f"command-{uuid.uuid4().hex[:8]}"), ignore_errors=True)
    return runs
