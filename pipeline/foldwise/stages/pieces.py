"""A grid's or a study's fits in small pieces for a cluster. They fill the cache that `train` then reads."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from foldwise.config.plan import Plan
from foldwise.search import paths
from foldwise.search.cached_fitter import CachedFitter, NotCached, TrainJob, cache_for, split_key
from foldwise.search.cell_cache import CellCache
from foldwise.search.incidents import Incidents, ProgressCallback
from foldwise.search.preparing import Preparer
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.studies.runner import TrialRunner

# A study's size and trial; or a split, and the positions of the candidates that one fit serves.
Piece = tuple[int, Any]


def missing(out: Out, plan: Path, development: Path, splits: Path) -> list[Piece]:
    planned, preparer, cache, found = _opened.__wrapped__(out, plan, development, splits)
    pieces: list[Piece] = []
    if planned.study:
        job = TrainJob(out, 0, Incidents(), lambda event, detail: None, may_fit=False)
        runner = TrialRunner(CachedFitter(planned, preparer, cache, job), preparer.dataset)
        for size, number in found:
            pieces.append((size, number))
            with suppress(NotCached):
                runner.trial(size, number)
                pieces.pop()
        return pieces
    keys, fits = (
        [one.key for one in planned.candidates],
        [paths.fit_key(paths.as_plain(c)) for c in planned.candidates],
    )
    for index in range(len(found)):
        there, _ = cache.get(split_key(planned, found.as_fitted(index)), set(keys))
        together = defaultdict(list)
        for at in (at for at, key in enumerate(keys) if key not in there):
            together[fits[at]].append(at)
        pieces += [(index, positions) for positions in together.values()]
    return pieces


def fit(
    pieces: list[Piece], out: Out, incidents: Incidents, notify: ProgressCallback, **inputs: Path
) -> None:
    plan, preparer, cache, splits = _opened(out, **inputs)
    fitter = CachedFitter(plan, preparer, cache, TrainJob(out, 0, incidents, notify))
    runner = TrialRunner(fitter, preparer.dataset) if plan.study else None
    for first, second in pieces:
        if runner:
            runner.trial(first, second)
        else:
            fitter.cells(splits.as_fitted(first), [plan.candidates[at] for at in second])
    cache.flush()


@lru_cache(maxsize=1)
def _opened(out: Out, plan: Path, development: Path, splits: Path) -> tuple[Plan, Preparer, CellCache, Any]:
    """Kept from call to call, so that a split's preprocessing serves its next piece too."""
    planned = Plan.read(plan)
    preparer = Preparer(files.read_object(development), planned.settings.seed)
    return (
        planned,
        preparer,
        cache_for(planned, out, 0),
        (files.read_json if planned.study else files.read_object)(splits),
    )
