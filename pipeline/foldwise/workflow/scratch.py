"""A command's own scratch folder, so that several can use one --out at once."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from foldwise.store import lock
from foldwise.store.layout import Out
from foldwise.workflow import slurm


@contextmanager
def held(out: Out, token: str, say: Callable[[str], None]) -> Iterator[Path]:
    lock.claim(out)
    others = list(out.work.glob("command-*"))
    if abandoned := [folder for folder in others if not lock.is_held(folder / "lock")]:
        if abandoned == others:  # their jobs cannot be told from those of a command that is running
            slurm.cancel_leftovers(out, say)
        for folder in abandoned:
            shutil.rmtree(folder, ignore_errors=True)
    # It gets its name only once it is locked, or another command could take it for abandoned.
    with lock.hold(out.work / token / "lock"):
        folder = (out.work / token).rename(out.work / f"command-{token}")
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def none_running(out: Out, say: Callable[[str], None]) -> Iterator[list[Path]]:
    """Waits for the commands that are running, and yields the folders that they and others have left."""
    with ExitStack() as stack:
        for folder in (folders := list(out.work.glob("command-*"))):
            with suppress(OSError):
                stack.enter_context(lock.hold(folder / "lock", lambda holder: say(f"Waiting for {holder}.")))
        yield folders


def remove_empty_logs(out: Out, keys: tuple[str, ...]) -> None:
    for folder in (out.logs / key for key in keys):
        with suppress(OSError):
            for log in [log for log in folder.iterdir() if not log.stat().st_size]:
                log.unlink()
            folder.rmdir()
