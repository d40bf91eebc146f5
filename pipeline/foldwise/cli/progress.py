"""The amount of work planned, and the progress bar."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import IO, TYPE_CHECKING

from foldwise.cli import terminal
from foldwise.config.plan import Entry
from foldwise.errors import counted
from foldwise.evaluation.wording import number
from foldwise.workflow.chain import Chain
from foldwise.workflow.session import Session

if TYPE_CHECKING:
    from foldwise.search.adaptive.records import Status

# For each stage after training: its share of the progress bar, and the label shown once it is done.
_LATER = {
    "aggregate": (0.04, "refitting"),
    "summarise": (0.08, "drawing"),
    "refit": (0.04, "drawing"),
    "report": (0.04, "tracking"),
    "track": (0.04, ""),
}
_TRAINING = 0.84
_SECONDS_BETWEEN_LINES = 10


def spinner(message: str) -> AbstractContextManager[object]:
    return terminal.console(sys.stderr).status(message) if os.isatty(2) else nullcontext()


@contextmanager
def bar(chain: Chain, visible: bool) -> Iterator[None]:
    pending = {entry.key: entry for entry in chain.campaign.entries if entry.key in chain.campaign.pending}
    if not pending:
        yield
        return
    cells = counted(sum(entry.cells for entry in pending.values()), "cell")
    searches = any(entry.searches for entry in pending.values())
    # Duplicate stderr, because the original is about to be redirected to Snakemake's log.
    with os.fdopen(os.dup(2), "w") as stream:
        if visible and os.isatty(2):
            with _live(chain, pending, "searching" if searches else f"training {cells}", stream):
                yield
            return
        terminal.say("Searching..." if searches else f"Working through {cells}...")
        last_line = time.monotonic()

        def on_search(key: str, status: "Status") -> None:
            nonlocal last_line
            if time.monotonic() > last_line + _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                print(_described(status), file=stream, flush=True)

        chain.on_search = on_search
        yield


def _live(
    chain: Chain, pending: dict[str, Entry], label: str, stream: IO[str]
) -> AbstractContextManager[object]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    progress = Progress(
        *columns,
        console=terminal.console(stream),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = progress.add_task(label, total=len(pending))
    done: dict[tuple[str, str], float] = {}

    def advance(key: str, job: str, share: float) -> None:
        if key not in pending:
            return
        if job in _LATER:
            weight = _LATER[job][0]
        elif pending[key].searches:
            weight = _TRAINING * (job == "search")
        else:
            weight = _TRAINING / len(pending[key].blocks) * job.isdigit()
        progress.advance(task, weight * (share - done.get((key, job), 0)))
        done[key, job] = share
        if len(pending) == 1 and job in _LATER:
            progress.update(task, description=_LATER[job][1])

    def on_search(key: str, status: "Status") -> None:
        advance(key, "search", status.share)
        progress.update(task, description=_described(status))

    chain.on_progress, chain.on_search = advance, on_search
    return progress


def _described(status: "Status") -> str:
    best = "no score yet" if status.best is None else f"best {status.metric} {number(status.best)}"
    left = "" if status.seconds_left is None else f", {timedelta(seconds=round(status.seconds_left))} left"
    return f"{counted(status.steps, 'step')}, {best}{left}"


def show_dry_run(session: Session, as_json: bool) -> None:
    campaign = session.chain.campaign
    counts = [(entry, session.cached_cells(entry)) for entry in campaign.entries]
    for entry, cached in counts if as_json else ():
        cells = {"needed": entry.cells, "cached": cached, "to_compute": entry.cells - cached}
        line = {"id": entry.id, "name": entry.name, "path": str(session.out.root / entry.folder)}
        print(json.dumps(line | {"finished": entry.key not in campaign.pending, "cells": cells}))
    if not as_json:
        needed, cached = sum(entry.cells for entry, _ in counts), sum(cached for _, cached in counts)
        what = counted(len(counts), campaign.entries[0].kind)
        finished = sum(entry.key not in campaign.pending for entry in campaign.entries)
        print(
            f"{what}, {finished:,} finished. {counted(needed, 'cell')} needed: "
            f"{cached:,} already there, {needed - cached:,} to compute."
        )
        if any(entry.searches and entry.key in campaign.pending for entry in campaign.entries):
            print(
                "That leaves out a budgeted search's cells, which it chooses as it goes; a race needs fewer."
            )
