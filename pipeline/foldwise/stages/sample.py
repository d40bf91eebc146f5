"""Draws the rows of one experiment from the data set."""

from foldwise.data.splits.holdout import sample_rows
from foldwise.store import files
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> None:
    dataset = files.read_object(workspace.out.work / workspace.plan.dataset)
    files.write_object(workspace / "sample.pkl", sample_rows(dataset, workspace.plan.settings))
