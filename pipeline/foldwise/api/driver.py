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
    from foldwise.api.requests import requests_of
    from foldwise.store.layout import Out
    from foldwise.workflow import launch, workers
    from foldwise.workflow.progress import Progress
    from foldwise.workflow.session import Session

    out = Out(Path(job.out))
    if not out.cache.exists():
        workers.start_server()
    profile = launch.find_profile(job.profile) if job.profile else None
    cores = launch.cores_for(job.cores, profile)
    session = Session(
        out, requests_of(job), job.command, cores=cores, queued=launch.is_queued(profile), began=began
    )
    with session.opened(lambda text: send(text=text), launch.import_snakemake):
        Progress(session.chain, lambda share, text: send(share=share, text=text))
        launch.snakemake(session, cores, profile)
        outcomes = session.outcomes()
    if failure := session.tracker.failure:
        send(warning=f"The results are complete, but MLflow could not be written to ({failure}).")
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise RunError("\n".join(dict.fromkeys(errors)))
    send(results=[{"path": str(out.root / one.entry.folder), "cells": one.cells} for one in outcomes])


def _exit_with_caller(pipe: int) -> None:
    with suppress(OSError):
        os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
