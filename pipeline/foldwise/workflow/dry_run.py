"""For --dry-run: how many of a plan's cells the cache already holds."""

from collections.abc import Iterator
from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.data.splits import holdout
from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.search.cached_fitter import split_key
from foldwise.search.cell_cache import CellCache
from foldwise.store import batches, caching, files
from foldwise.store.layout import Out
from foldwise.studies import strategies, trials


def count_cached(out: Out, work: Path, position: int) -> int:
    plan = Plan.read(work / "plans" / f"{position}.json")
    if not caching.files_in(out, f"cells/{plan.context}", batches.SUFFIX) or plan.settings.search.budgeted:
        return 0
    dataset = files.read_object(work / "tables" / f"{plan.entry.dataset}.pkl")
    development, _ = holdout.set_aside(
        dataset, holdout.sample_rows(dataset, plan.settings), plan.settings, ()
    )
    cache, total = CellCache(out, plan.context), 0
    for split in _splits(plan, Population.of(development)):
        found, _ = cache.get(split_key(plan, split), {candidate.key for candidate in plan.candidates})
        total += sum(candidate.key in found for candidate in plan.candidates)
    return min(total, plan.entry.cells)


def _splits(plan: Plan, population: Population) -> Iterator[Split]:
    seed = plan.settings.seed
    if plan.study is None:
        split_plan = SplitPlan(population, plan.settings)
        yield from map(split_plan.as_fitted, range(len(split_plan)))
        return
    for size, number in plan.study.trials:
        trial = trials.draw(population, size, number, plan.study.test_size, seed)
        inner = strategies.distinct_splits(
            plan.settings.study.strategies,
            population.take(trial.train),
            trials.inner_seed(seed, size, number),
        )
        yield from (
            trial,
            *(Split(trial.train[split.train], trial.train[split.validation]) for split in inner),
        )
