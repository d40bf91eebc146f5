"""Fits every candidate on one fold, or on a block of them."""

from foldwise.search import cached_fitter
from foldwise.search.fitting import Cell
from foldwise.search.incidents import Incidents, ProgressCallback
from foldwise.store import files
from foldwise.store.layout import Workspace


def run(workspace: Workspace, block: int, incidents: Incidents, notify: ProgressCallback) -> None:
    plan, split_plan = workspace.plan, files.read_object(workspace / "folds.pkl")
    development = files.read_object(workspace / "development.pkl")
    splits = range(*plan.entry.blocks[block])
    cells: dict[int, list[Cell]] = {}

    def progress(share: float) -> None:
        notify("progress", (len(cells) + share) / len(splits))

    with cached_fitter.opened(workspace, development, block, incidents, notify) as source:
        for index in splits:
            cells[index] = source.cells(split_plan.as_fitted(index), plan.candidates, on_progress=progress)
    files.write_object(workspace / f"train/{block}.pkl", cells)
