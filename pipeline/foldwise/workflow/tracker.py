"""Drives the only worker that imports MLflow, and so a process's only writer to its store.

A thread follows the runs that are in progress. No job but `track` ever waits for the store.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldwise.config.plan import Entry
from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, redact
from foldwise.store import files, lock
from foldwise.store.layout import Out
from foldwise.workflow import receipts
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import TimedOut, Workers

_SECONDS_BETWEEN_LOOKS, _SECONDS_AFTER_AN_ERROR = 2, 6
_ERRORS = (InputError, RunError, OSError)


@dataclass
class Live:
    """An experiment or study that has no result yet."""

    plan: Path
    # Where a search writes its best score after each step.
    curve: Path
    logs: Path
    result: Path
    run_id: str | None = None
    # The curve's length when MLflow was last told, with -1 for no curve.
    told: int | None = None


class Tracker:
    def __init__(self, out: Out, tracking: Tracking, workers: Workers, token: str) -> None:
        self._out, self._tracking, self._workers = out, tracking.pinned(), workers
        self._owner, self._owning = out.owners(tracking.store_key) / token, ExitStack()
        self._turn, self._live = threading.Lock(), dict[str, Live]()
        self._has_caught_up, self._timed_out_at = False, 0.0
        # Why the store could not be written to; after one failure the rest is left to `foldwise sync`.
        self.failure: str | None = None

    def warm_up(self, *, with_store: bool) -> None:
        store = self._out if with_store and not self._tracking.uri else None
        self._workers.warm_up("foldwise.stages.track:warm_up", store, turn=self._turn)

    def follow(self, runs: dict[str, Live]) -> None:
        if new := {key: one for key, one in runs.items() if key not in self._live}:
            self._live |= new
            threading.Thread(target=self._follow, args=(list(new),), daemon=True).start()

    def track(
        self, entry: Entry, key: str = "", on_progress: Callable[[float], None] = lambda share: None
    ) -> None:
        with self._last_turn(key) as one:
            if not self.failure:
                if one and one.curve.exists():
                    self._tell(one, has_ended=True)
                self._call("run", entry.folder, one and one.run_id, on_progress=on_progress)
                receipts.keep(self._out, self._tracking, entry)

    def fail(self, key: str, message: str) -> None:
        with self._last_turn(key) as one:
            if one and not self.failure and self._tell(one):
                self._call("fail", one.run_id, message, one.logs)

    def catch_up(self) -> None:
        with self._last_turn(""):
            pass

    @contextmanager
    def _last_turn(self, key: str) -> Iterator[Live | None]:
        asked_at = time.monotonic()
        try:
            with self._turn, lock.hold(self._out.lock):
                if self._timed_out_at > asked_at:  # it has waited for the store already
                    raise TimedOut
                yield self._live.pop(key, None)
                if not self.failure:
                    self._catch_up()
                    if not self._live:
                        self._owner.unlink(missing_ok=True)
        except TimedOut:
            self.failure = "it is busy or does not answer"
        except _ERRORS as error:
            self.failure = redact(str(error))

    def _follow(self, keys: list[str]) -> None:
        while (keys := [key for key in keys if key in self._live]) and not (
            self._workers.closed or self.failure
        ):
            try:
                for key in keys:
                    with self._turn:
                        if (one := self._live.get(key)) and not one.result.exists():
                            self._tell_if_changed(one)
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            except _ERRORS:
                time.sleep(_SECONDS_AFTER_AN_ERROR)

    def _tell_if_changed(self, one: Live) -> None:
        if one.told != (len(files.read_json(one.curve)) if one.curve.exists() else -1):
            with lock.hold(self._out.lock):
                self._tell(one)
                self._catch_up()

    def _tell(self, one: Live, *, has_ended: bool = False) -> str | None:
        if not self._owner.exists():
            self._owning.enter_context(lock.hold(self._owner))
        curve = files.read_json(one.curve) if one.curve.exists() else None
        one.run_id = self._call("follow", one.plan, self._owner, one.run_id, curve, has_ended)
        one.told = -1 if curve is None else len(curve)
        return one.run_id

    def _catch_up(self) -> None:
        if not self._has_caught_up:
            self._call("catch_up")
            self._has_caught_up = True

    def _call(
        self, name: str, *arguments: Any, on_progress: Callable[[float], None] = lambda share: None
    ) -> Any:
        (log := self._out.logs / "tracking.log").parent.mkdir(exist_ok=True)
        call = Call(
            f"foldwise.stages.track:{name}", (self._out, self._tracking, *arguments), str(log), notifies=True
        )
        try:
            return self._workers.run(call, lambda _, share: on_progress(share))
        except TimedOut:
            self._timed_out_at = time.monotonic()
            raise


def warning(failure: str, flags: str = "") -> str:
    return (
        f"The results are complete, but MLflow could not be written to ({failure}). "
        f"When it can, run `foldwise sync{flags}` with the same tracking URI."
    )
