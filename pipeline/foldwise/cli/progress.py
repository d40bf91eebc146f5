"""The amount of work planned, and the progress bar."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from foldwise.cli import terminal
from foldwise.errors import counted
from foldwise.workflow.chain import Chain
from foldwise.workflow.session import Session

# For each stage after training: its share of the progress bar, and the label shown once it is done.
_LATER = {
    "aggregate": (0.04, "refitting"),
    "summarise": (0.08, "drawing"),
    "refit": (0.04, "drawing"),
    "report": (0.04, "tracking"),
    "track": (0.04, ""),
}
_TRAINING = 0.84


def spinner(message: str) -> AbstractContextManager[object]:
    return terminal.console(sys.stderr).status(message) if os.isatty(2) else nullcontext()


@contextmanager
def bar(chain: Chain, visible: bool) -> Iterator[None]:
    pending = {entry.key: entry for entry in chain.campaign.entries if entry.key in chain.campaign.pending}
    cells = sum(entry.cells for entry in pending.values())
    if not pending or not visible or not os.isatty(2):
        if pending:
            terminal.say(f"Working through {counted(cells, 'cell')}...")
        yield
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    # Duplicate stderr, because the original is about to be redirected to Snakemake's log.
    with os.fdopen(os.dup(2), "w") as stream:
        columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        progress = Progress(
            *columns,
            console=terminal.console(stream),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = progress.add_task(f"training {counted(cells, 'cell')}", total=len(pending))
        done: dict[tuple[str, str], float] = {}

        def advance(key: str, job: str, share: float) -> None:
            if key in pending and (job.isdigit() or job in _LATER):
                weight = _LATER[job][0] if job in _LATER else _TRAINING / len(pending[key].blocks)
                progress.advance(task, weight * (share - done.get((key, job), 0)))
                done[key, job] = share
            if len(pending) == 1 and job in _LATER:
                progress.update(task, description=_LATER[job][1])

        chain.on_progress = advance
        with progress:
            yield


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
