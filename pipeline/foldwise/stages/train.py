"""Fits a group of candidates on one fold, or on a block of folds."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.search import cached_fitter
from foldwise.search.cached_fitter import TrainJob
from foldwise.search.fitting import Cell
from foldwise.store import files


def run(plan: Plan, job: TrainJob, development: Path, folds: Path, cells: Path, counts: Path) -> None:
    split_plan, splits = files.read_object(folds), range(*plan.entry.blocks[job.block])
    positions = plan.positions_for(job.block)
    candidates = [plan.candidates[at] for at in positions]
    by_split: dict[int, dict[int, Cell]] = {}

    def progress(share: float) -> None:
        job.notify("progress", (len(by_split) + share) / len(splits))

    with cached_fitter.opened(plan, files.read_object(development), job) as fitter:
        for index in splits:
            fitted = fitter.cells(split_plan.as_fitted(index), candidates, on_progress=progress)
            by_split[index] = dict(zip(positions, fitted, strict=True))
    files.write_json(counts, fitter.counts)
    files.write_object(cells, by_split)
