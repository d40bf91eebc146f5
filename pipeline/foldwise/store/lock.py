"""File locks that are released when their process exits, so none is ever left stale."""

import fcntl
import os
import shlex
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from foldwise.errors import InputError, redact
from foldwise.store.layout import Out


@contextmanager
def hold(path: Path, on_wait: Callable[[str], None] = lambda holder: None) -> Iterator[None]:
    """Waits for the lock; if it is taken, `on_wait` is first told who holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait(path.read_text(encoding="utf-8", errors="replace") or "another process")
            fcntl.flock(file, fcntl.LOCK_EX)
        command = shlex.join([Path(sys.argv[0]).name, *map(redact, sys.argv[1:])])
        with suppress(OSError):  # `prune` must work on a full disk
            file.truncate(0)
            file.write(os.fsencode(f"process {os.getpid()} on {socket.gethostname()} ({command})"))
        yield


def is_held(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def abandoned(folder: Path) -> list[Path]:
    """The lock files there whose processes have ended."""
    return [path for path in folder.glob("*") if not is_held(path)]


def claim(out: Out) -> None:
    """Makes the output folder. Its lock file marks it as foldwise's."""
    try:
        out.root.mkdir(parents=True, exist_ok=True)
        out.lock.touch()
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"--out: cannot use {out.root} as a folder: {error.strerror}.") from None


def hold_store(out: Out, say: Callable[[str], None]) -> AbstractContextManager[None]:
    """Only one process at a time writes the folder's results to MLflow."""
    claim(out)
    return hold(out.lock, lambda holder: say(f"Waiting for {out.root}, which is held by {holder}."))
