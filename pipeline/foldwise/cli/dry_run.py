"""`--dry-run`: plans, and says how much work is left."""

import json

from foldwise.cli import terminal
from foldwise.errors import RunError, counted
from foldwise.workflow.launch import Launch
from foldwise.workflow.records import Records
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers


def show(launch: Launch, as_json: bool) -> int:
    launch.tracks = launch.fits = False
    with launch.ordered() as order:
        out = launch.out
        succeeded, said = launch.snakemake(order, "--until", "plan")
        if not succeeded:
            raise RunError(said)
        work, workers = out.root / order.work, Workers(order.requests[0].code_folder)
        entries = Records(work).entries
        finished = [(out.root / entry.folder).is_dir() for entry in entries]
        pending = [at for at in range(len(entries)) if at not in order.finished]

        def cached_cells(at: int) -> int:
            call = "foldwise.workflow.dry_run:count_cached"
            return (
                entries[at].cells if finished[at] else workers.run(Call(call, (out, work, pending.index(at))))
            )

        counts = [
            (entry, finished[at], cached_cells(at)) for at, entry in enumerate(entries) if not entry.refusal
        ]
    for refusal in (refusals := dict.fromkeys(entry.refusal for entry in entries if entry.refusal)):
        terminal.say(f"error: {refusal}")
    for entry, done, cached in counts if as_json else ():
        cells = {"needed": entry.cells, "cached": cached, "to_compute": entry.cells - cached}
        line = {"id": entry.id, "name": entry.name, "path": str(out.root / entry.folder)}
        print(json.dumps(line | {"finished": done, "cells": cells}))
    if not as_json:
        needed, cached = sum(entry.cells for entry, *_ in counts), sum(cached for *_, cached in counts)
        print(
            f"{counted(len(counts), entries[0].kind)}, {sum(finished):,} finished. "
            f"{counted(needed, 'cell')} needed: {cached:,} already there, {needed - cached:,} to compute."
        )
        if any(entry.searches and not done for entry, done, _ in counts):
            print(
                "That leaves out a budgeted search's cells, which it chooses as it goes; a race needs fewer."
            )
    return 2 if refusals else 0
