"""Runs one Python call's chain, as `python -m foldwise.api.driver`. Reads a job from stdin and prints events.

The chain sets signal handlers, redirects streams and limits threads, none of which may touch the caller.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from foldwise.errors import InputError, RunError, explain, redact


def main() -> None:
    began, turn = time.time(), threading.Lock()
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # A notebook's kernel ignores this signal between cells, and its children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    from foldwise.api.job import Event, Job

    def send(**fields: Any) -> None:
        with turn:
            print(Event(**fields).model_dump_json(), file=events, flush=True)

    try:
        job = Job.model_validate_json(sys.stdin.readline())
        threading.Thread(target=_exit_with_caller, args=(os.dup(0),), daemon=True).start()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _run(job, began, send)
    except (InputError, RunError, OSError) as error:
        send(error=redact(explain(error)), bad_input=isinstance(error, InputError))
    except KeyboardInterrupt:
        pass
    os._exit(0)


def _run(job: Any, began: float, send: Callable[..., None]) -> None:
    from foldwise.store.layout import Out
    from foldwise.workflow.workers import start_server

    if not (out := Out(Path(job.out))).cache.exists():
        start_server()  # its imports overlap with those below
    from foldwise.api.requests import requests_of
    from foldwise.workflow import tracker
    from foldwise.workflow.launch import Launch
    from foldwise.workflow.progress import Listener
    from foldwise.workflow.records import benchmark_of, products

    os.environ.update(job.environment)
    listener = Listener(lambda share, text: send(share=share, text=text), lambda text: send(text=text))
    launch = Launch(
        requests_of(job),
        out,
        [job.command],
        job.cores,
        job.profile,
        dask=job.dask,
        began=began,
        listener=listener,
    )
    outcomes = launch.run() or []
    if launch.tracking_failure:
        send(warning=tracker.warning(launch.tracking_failure))
    if errors := "\n".join(dict.fromkeys(outcome.error for outcome in outcomes if outcome.error)):
        if not benchmark_of(launch.order, [outcome.entry for outcome in outcomes], out):
            raise RunError(errors)
        send(warning=f"Some experiments failed, and rank last: {errors}")
    send(results=products(launch.order, outcomes, out))


def _exit_with_caller(pipe: int) -> None:
    with suppress(OSError):
        os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
