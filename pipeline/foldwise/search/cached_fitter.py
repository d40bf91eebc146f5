"""Cells for a train job: read from the cache, or fitted and added to it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.labels import label_values
from foldwise.data.splits.split import Split
from foldwise.search import building, own_metric
from foldwise.search.adaptive.growth import Growing
from foldwise.search.cell_cache import CellCache
from foldwise.search.fitting import Cell, Fitter
from foldwise.search.incidents import Incidents, ProgressCallback
from foldwise.search.metrics import Metric
from foldwise.search.preparing import Preparer
from foldwise.search.scorers import Replay
from foldwise.store import fingerprints, lock
from foldwise.store.keys import digest
from foldwise.store.layout import Out


@dataclass(frozen=True)
class TrainJob:
    out: Out
    # Which of the plan's blocks of splits it fits.
    block: int
    incidents: Incidents
    notify: ProgressCallback
    may_fit: bool = True


class NotCached(Exception):
    """A job that may not fit needs a cell that is not there."""


def cache_for(plan: Plan, out: Out, job: int | str) -> CellCache:
    return CellCache(out, plan.context, f"{plan.invocation}-{plan.entry.key}-{job}")


def split_key(plan: Plan, split: Split) -> str:
    # A study keeps scores in place of predictions, so its cells belong to one metric.
    scored_by = (plan.metric, _source_of(plan), plan.positive) if plan.study else None
    return digest(split.train, split.validation, scored_by, length=20)


def _source_of(plan: Plan) -> str:
    return own_metric.fingerprint(plan.request) or _built_in_source(own_metric.metric_of(plan))


@cache
def _built_in_source(metric: Metric) -> str:
    return fingerprints.of_functions(metric.terms, metric.formula, metric.area, Metric.score)


class CachedFitter:
    def __init__(self, plan: Plan, preparer: Preparer, cache: CellCache, job: TrainJob) -> None:
        building.check_code_unchanged(plan)
        self.plan, self._cache, self._job, self._dataset = plan, cache, job, preparer.dataset
        self._fitter = Fitter(preparer, lambda ids: job.notify("fitting", ids), job.incidents.alone)
        self.counts = Counter(computed=0, reused=0)
        # The keys of the candidates that the latest call found in another job's batches.
        self.reused: set[str] = set()

    def cells(
        self,
        split: Split,
        candidates: Sequence[Candidate],
        keep: Callable[[Cell], Any] = lambda cell: cell,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> list[Any]:
        """`keep(cell)` for each candidate. That value is also what the cache stores."""
        key, failed = split_key(self.plan, split), self._job.incidents.failed
        found, own = self._cache.get(key, {candidate.key for candidate in candidates})
        self.reused = found.keys() - own
        reused = sum(candidate.key in self.reused for candidate in candidates)
        self.counts.update(reused=reused, computed=len(candidates) - reused)
        found |= {
            c.key: keep(Cell(error=failed[c.id], repeatable=False)) for c in candidates if c.id in failed
        }
        missing = {candidate.key: candidate for candidate in candidates if candidate.key not in found}
        if missing and not self._job.may_fit:
            raise NotCached
        done = len(candidates) - len(missing)
        for fitted in self._fitter.cells(split, list(missing.values())):
            self._job.notify("fitting", [])
            kept = {name: keep(cell) for name, cell in fitted.items()}
            self._cache.put(key, {name: kept[name] for name, cell in fitted.items() if cell.repeatable})
            found |= kept
            done += len(kept)
            on_progress(done / len(candidates))
        return self._with_scores([found[candidate.key] for candidate in candidates], split)

    def _with_scores(self, cells: list[Any], split: Split) -> list[Any]:
        """Adds SearchCV's scores. They are not cached, so that another scorer needs no fit."""
        request, dataset = self.plan.request, self._dataset
        if not request.scorers or request.scorers.on_cells != "predictions" or not dataset.features.raw:
            return cells
        scorers, rows = own_metric.scorers_of(request), dataset.features.raw.take(split.validation)
        classes = label_values(dataset.labels, dataset.reading)
        trained = np.unique(dataset.y[split.train]) if dataset.labels else np.empty(0, dtype=int)
        return [
            replace(cell, scores=scorers.scores(Replay(cell.output, classes, trained), rows))
            if cell.output
            else cell
            for cell in cells
        ]

    def grown(
        self, split: Split, lengths: Sequence[Candidate], rule: Growing, kept: int
    ) -> list[tuple[Candidate, Cell]]:
        """Grows a fit through `lengths` until `rule` stops it. Returns the last `kept` of the useful ones."""
        key, record = split_key(self.plan, split), digest(lengths[0].key, lengths[-1].key, rule.key, kept)
        if (count := self._cache.get(key, [record])[0].get(record)) is not None:
            window = lengths[:count][-kept:]
            return list(zip(window, self.cells(split, window), strict=True))
        if error := self._job.incidents.failed.get(lengths[0].id):
            return [(lengths[0], Cell(error=error, repeatable=False))]
        if not self._job.may_fit:
            raise NotCached
        cells = self._fitter.grow(split, lengths, rule.go_on)
        self._job.notify("fitting", [])
        count = 1 if cells[0].error else rule.worth_keeping()
        pairs = list(zip(lengths[:count], cells, strict=False))[-kept:]
        self.counts.update(computed=len(pairs))
        if not cells[0].error:
            self._cache.put(key, {candidate.key: cell for candidate, cell in pairs} | {record: count})
        return pairs


@contextmanager
def opened(plan: Plan, development: Dataset, job: TrainJob) -> Iterator[CachedFitter]:
    # Lock, so that experiments needing the same cells (two metrics, say) compute them only once.
    group = job.block % (len(plan.groups) or 1)
    turn = digest(plan.context, plan.entry.blocks[job.block][0], group, plan.settings.cv.model_dump())
    with lock.hold(job.out.locks / turn):
        cache = cache_for(plan, job.out, job.block)
        yield CachedFitter(plan, Preparer(development, plan.settings.seed), cache, job)
        cache.flush()
