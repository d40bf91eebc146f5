"""Fits every candidate on one fold, or on a block of them."""

from foldwise.models.fitting import Cell
from foldwise.stages import supply
from foldwise.store import files
from foldwise.store.layout import Workspace
from foldwise.supervision import Incidents, Tell


def run(workspace: Workspace, block: int, incidents: Incidents, tell: Tell) -> None:
    plan, design = workspace.plan, files.read_object(workspace / "folds.pkl")
    development = files.read_object(workspace / "development.pkl")
    splits = range(*plan.entry.blocks[block])
    cells: dict[int, list[Cell]] = {}

    def progress(share: float) -> None:
        tell("progress", (len(cells) + share) / len(splits))

    with supply.opened(workspace, development, block, incidents, tell) as source:
        for index in splits:
            cells[index] = source.cells(design.as_fitted(index), plan.candidates, on_progress=progress)
    files.write_object(workspace / f"train/{block}.pkl", cells)
