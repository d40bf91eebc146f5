"""For --dry-run: how many of a plan's cells the cache already holds."""

from collections.abc import Iterator

from foldwise.plan import Plan
from foldwise.selection import strategies
from foldwise.selection.design import Design
from foldwise.splits import holdout, trials
from foldwise.splits.population import Population
from foldwise.splits.split import Split
from foldwise.stages.supply import split_key
from foldwise.store import files
from foldwise.store.cells import CellCache
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> int:
    plan = workspace.plan
    folder = workspace.out.cells(plan.context)
    if not folder.exists():
        return 0
    dataset = files.read_object(workspace.out.work / plan.dataset)
    development, _ = holdout.set_aside(dataset, holdout.sample_rows(dataset, plan.settings), plan.settings)
    cache, total = CellCache(folder), 0
    for split in _splits(plan, Population.of(development)):
        found, _ = cache.get(split_key(plan, split))
        total += sum(candidate.key in found for candidate in plan.candidates)
    return min(total, plan.entry.cells)


def _splits(plan: Plan, population: Population) -> Iterator[Split]:
    seed = plan.settings.seed
    if plan.study is None:
        design = Design(population, plan.settings)
        yield from map(design.as_fitted, range(len(design)))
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
