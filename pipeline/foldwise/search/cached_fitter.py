"""Cells for a train job: from the cache where they are there, fitted where they are not."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split import Split
from foldwise.search.fitting import Cell, Fitter
from foldwise.search.incidents import Incidents, ProgressCallback
from foldwise.store import files, lock
from foldwise.store.cells import CellCache
from foldwise.store.keys import digest
from foldwise.store.layout import Workspace


def split_key(plan: Plan, split: Split) -> str:
    # A study keeps scores in place of predictions, so its cells belong to one metric.
    scored_by = (plan.metric, plan.positive) if plan.study else None
    return digest(split.train, split.validation, scored_by, length=20)


@dataclass
class CachedFitter:
    plan: Plan
    cache: CellCache
    fitter: Fitter
    incidents: Incidents
    notify: ProgressCallback
    counts: dict[str, int] = field(default_factory=lambda: {"computed": 0, "reused": 0})

    def cells(
        self,
        split: Split,
        candidates: Sequence[Candidate],
        keep: Callable[[Cell], Any] = lambda cell: cell,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> list[Any]:
        """What `keep` makes of each candidate's cell; that is also what the cache stores."""
        key = split_key(self.plan, split)
        found, own = self.cache.get(key)
        reused = sum(candidate.key in found and candidate.key not in own for candidate in candidates)
        self.counts["reused"] += reused
        self.counts["computed"] += len(candidates) - reused
        for candidate in candidates:
            if candidate.id in self.incidents.failed:
                found[candidate.key] = keep(Cell(error=self.incidents.failed[candidate.id]))
        missing = {candidate.key: candidate for candidate in candidates if candidate.key not in found}
        done = len(candidates) - len(missing)
        for fitted in self.fitter.cells(split, list(missing.values())):
            self.notify("fitting", [])
            kept = {name: keep(cell) for name, cell in fitted.items()}
            self.cache.put(key, {name: kept[name] for name, cell in fitted.items() if cell.repeatable})
            found |= kept
            done += len(kept)
            on_progress(done / len(candidates))
        return [found[candidate.key] for candidate in candidates]


@contextmanager
def opened(
    workspace: Workspace, development: Dataset, block: int, incidents: Incidents, notify: ProgressCallback
) -> Iterator[CachedFitter]:
    plan = workspace.plan
    # Experiments of one campaign that need the same cells (two metrics, say) take turns and share them.
    with lock.hold(
        workspace.out.work
        / "locks"
        / digest(plan.context, plan.entry.blocks[block][0], plan.settings.cv.model_dump())
    ):
        cache = CellCache(workspace.out.cells(plan.context), f"{plan.invocation}-{workspace.key}-{block}")
        fitter = Fitter(development, plan.settings.seed, lambda ids: notify("fitting", ids), incidents.alone)
        supply = CachedFitter(plan, cache, fitter, incidents, notify)
        yield supply
        cache.flush()
    files.write_json(workspace / f"counts/{block}.json", supply.counts)
