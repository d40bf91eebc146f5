"""Retries a train job after a crash or timeout, so that only the candidate at fault fails."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from foldwise.search.incidents import Incidents
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import TimedOut, WorkerLost, Workers

_MOST_LOSSES_BETWEEN_FITS = 2


def supervise(
    workers: Workers,
    call: Call,
    timeout: float | None,
    on_progress: Callable[[float], None] = lambda share: None,
    incidents: Incidents | None = None,
) -> Any:
    incidents, losses_between_fits = incidents or Incidents(), 0
    fitting: list[str] = []

    def hear(event: str, detail: Any) -> None:
        if event == "progress":
            on_progress(detail)
        else:
            fitting[:] = detail
            worker.deadline = time.monotonic() + timeout if timeout and detail else None

    while True:
        fitting.clear()
        try:
            with workers.lease() as worker:
                return worker.run(
                    replace(call, keywords=call.keywords | {"incidents": incidents}, notifies=True), hear
                )
        except WorkerLost as loss:
            if not fitting and (losses_between_fits := losses_between_fits + 1) > _MOST_LOSSES_BETWEEN_FITS:
                raise
            if len(fitting) == 1 and isinstance(loss, TimedOut):
                incidents.failed[fitting[0]] = f"it ran past train.timeout={timeout:g} seconds"
            elif len(fitting) == 1 and fitting[0] in incidents.alone:
                incidents.failed[fitting[0]] = f"it crashed: {loss}"
            # A first crash may have an outside cause, such as a kill signal, so retry once.
            incidents.alone.update(fitting)
