"""What the jobs of one order tell each other through its scratch folder."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from foldwise.config.plan import Campaign, Entry
from foldwise.config.settings import Section
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import StudySummary
from foldwise.workflow.order import Order


class Failure(Section):
    message: str
    bad_input: bool = False


class Outcome(Section):
    """How one experiment or study ended."""

    entry: Entry
    # The cells that this command fitted. The rest were reused.
    computed: int = 0
    error: str | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def result(self, out: Out) -> Result:
        return Result(out.root / self.entry.folder)

    def cell_counts(self, out: Out) -> dict[str, int]:
        summary = self.result(out).summary
        cells = summary.cell_count if isinstance(summary, StudySummary) else self.entry.cells
        return {"computed": self.computed, "reused": cells - self.computed}


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def start(self, entries: list[Entry]) -> None:
        for stale in self.folder.glob("*/failure.json"):
            stale.unlink()
        files.write_json(self.folder / "plans" / "entries.json", entries)
        self.entries = entries

    @cached_property
    def entries(self) -> list[Entry]:
        """One for each request, as planned."""
        return TypeAdapter(list[Entry]).validate_json((self.folder / "plans" / "entries.json").read_bytes())

    def curve(self, key: str) -> Path:
        return self.folder / key / "curve.json"

    def failure(self, key: str) -> Failure | None:
        with suppress(OSError):
            return Failure.model_validate_json((self.folder / key / "failure.json").read_bytes())
        return None

    def add_failure(self, key: str, failure: Failure) -> None:
        if not self.failure(key):
            files.write_json(self.folder / key / "failure.json", failure)


def campaign_of(order: Order, entries: list[Entry]) -> Campaign:
    axes = tuple(request.axes for request in order.requests)
    return Campaign(entries=tuple(entries), axes=axes, command=order.invocation.command, by=order.by)


def benchmark_of(order: Order, entries: list[Entry], out: Out) -> Entry | None:
    """An entry that stands for the benchmark's own folder, if there is one."""
    folder = out.campaign(campaign_of(order, entries).id)
    names = {"id": folder.name, "key": f"{folder.name}-all", "folder": str(folder.relative_to(out.root))}
    return entries[0].model_copy(update=names) if order.by and (folder / "summary.json").exists() else None


def products(order: Order, outcomes: list[Outcome], out: Out) -> list[dict[str, Any]]:
    """The `path` and `cells` of each result, or else of the one benchmark."""
    each = [(one.entry, one.cell_counts(out)) for one in outcomes if not one.error]
    if whole := benchmark_of(order, [one.entry for one in outcomes], out):
        each = [(whole, {kind: sum(cells[kind] for _, cells in each) for kind in ("computed", "reused")})]
    return [{"path": str(out.root / entry.folder), "cells": cells} for entry, cells in each]


def campaigns_of(order: Order, entries: list[Entry]) -> list[dict[str, dict[str, Any]]]:
    """For each request, what its notes.json says of the campaign that it is in."""
    campaign = campaign_of(order, entries).id
    return [{campaign: files.plain(one.axes)} if len(entries) > 1 else {} for one in order.requests]


def write_campaign(out: Out, order: Order, outcomes: list[Outcome], planned_id: str) -> None:
    from foldwise.report import campaign  # runs in a worker, and imports Matplotlib

    errors = {at: outcome.error for at, outcome in enumerate(outcomes) if outcome.error}
    campaign.write(
        out, campaign_of(order, [outcome.entry for outcome in outcomes]), order.requests, errors, planned_id
    )
