"""The amount of work planned, and the progress bar."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from foldwise.cli import terminal
from foldwise.errors import counted
from foldwise.workflow.chain import Chain
from foldwise.workflow.progress import Progress
from foldwise.workflow.session import Session

_SECONDS_BETWEEN_LINES = 10


def spinner(message: str) -> AbstractContextManager[object]:
    return terminal.console(sys.stderr).status(message) if os.isatty(2) else nullcontext()


@contextmanager
def bar(chain: Chain, visible: bool) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """A live bar on a terminal. Elsewhere, one line at the start and then one now and then.

    Yields a context in which to print.
    """
    pending = [entry for entry in chain.campaign.entries if entry.key in chain.campaign.pending]
    # Duplicate stderr, because the original is about to be redirected to Snakemake's log.
    with os.fdopen(os.dup(2), "w") as stream:
        if pending and visible and os.isatty(2):
            from rich import progress

            columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
            with progress.Progress(
                "{task.description}",
                *columns,
                console=terminal.console(stream),
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,
                redirect_stderr=False,
            ) as live:
                task = live.add_task("", total=1)
                Progress(chain, lambda share, text: live.update(task, completed=share, description=text))

                @contextmanager
                def paused() -> Iterator[None]:
                    live.stop()
                    yield
                    live.start()

                yield paused
            return
        next_line = 0.0

        def print_line(share: float, text: str) -> None:
            nonlocal next_line
            if text and time.monotonic() >= next_line:
                next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
                print(f"{text[0].upper()}{text[1:]}...", file=stream, flush=True)

        if pending and not any(entry.searches for entry in pending):
            terminal.say(f"Working through {counted(sum(entry.cells for entry in pending), 'cell')}...")
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        Progress(chain, print_line)
        yield nullcontext


def show_dry_run(session: Session, as_json: bool) -> None:
    campaign = session.chain.campaign
    counts = [(entry, session.cached_cells(entry)) for entry in campaign.entries if not entry.refusal]
    for refusal in dict.fromkeys(session.chain.errors.values()):
        terminal.say(f"error: {refusal}")
    for entry, cached in counts if as_json else ():
        cells = {"needed": entry.cells, "cached": cached, "to_compute": entry.cells - cached}
        line = {"id": entry.id, "name": entry.name, "path": str(session.out.root / entry.folder)}
        print(json.dumps(line | {"finished": entry.key not in campaign.pending, "cells": cells}))
    if not as_json:
        needed, cached = sum(entry.cells for entry, _ in counts), sum(cached for _, cached in counts)
        what = counted(len(counts), campaign.entries[0].kind)
        finished = sum(entry.key not in campaign.pending for entry, _ in counts)
        print(
            f"{what}, {finished:,} finished. {counted(needed, 'cell')} needed: "
            f"{cached:,} already there, {needed - cached:,} to compute."
        )
        if any(entry.searches and entry.key in campaign.pending for entry in campaign.entries):
            print(
                "That leaves out a budgeted search's cells, which it chooses as it goes; a race needs fewer."
            )
