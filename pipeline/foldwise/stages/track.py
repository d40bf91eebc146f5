"""The tracker's calls: a run while it is in progress, and then its result."""

from collections.abc import Callable, Sequence
from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.config.settings import Tracking
from foldwise.report.mlflow import live, stores, upkeep, writer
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


def follow(
    out: Out,
    tracking: Tracking,
    plan: Path,
    owner: Path,
    run_id: str | None,
    curve: Sequence[float | None] | None,
    has_ended: bool,
    notify: ProgressCallback,
) -> str | None:
    """Opens the run if need be, and adds a search's new steps. Returns the run's id."""
    advance = _with_deadline(notify, tracking)
    with writer.explained():
        if not run_id:
            steps = (planned := Plan.read(plan)).settings.search.steps
            reach = steps or (None if curve is None else len(curve) + (not has_ended))
            run_id = live.begin(out, tracking, planned, owner, reach, advance)
        if run_id and curve:
            live.advance(out, tracking, run_id, curve)
    return run_id


def fail(
    out: Out, tracking: Tracking, run_id: str, message: str, logs: Path, notify: ProgressCallback
) -> None:
    _with_deadline(notify, tracking)
    with writer.explained():
        live.fail(out, tracking, run_id, message, logs)


def run(out: Out, tracking: Tracking, folder: str, run_id: str | None, notify: ProgressCallback) -> None:
    result = Result(out.root / folder)
    writer.log(out, tracking, result, _with_deadline(notify, tracking, files.size_of(result.folder)))
    if run_id:
        with writer.explained():
            live.drop(out, tracking, run_id)


def catch_up(out: Out, tracking: Tracking, notify: ProgressCallback) -> None:
    _with_deadline(notify, tracking)
    upkeep.catch_up(out, tracking, quickly=True)


def _with_deadline(notify: ProgressCallback, tracking: Tracking, size: int = 0) -> Callable[[float], None]:
    """Starts the clock, and returns what reports progress and starts it again."""

    def advance(share: float) -> None:
        notify("progress", share)
        notify("deadline", _SECONDS_FOR_RETRIES + size / _BYTES_A_SECOND if tracking.uri else None)

    advance(0)
    return advance
